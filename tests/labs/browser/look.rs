//! Looking at a page: wide and narrow, light and dark.

use std::fs;
use std::path::PathBuf;

use crate::browser::Browser;

const WIDTHS: [(u32, &str); 2] = [(390, "narrow"), (1360, "wide")];

/// Asserts that the page fits each screen, and keeps pictures of it if asked to.
pub fn look_at(browser: &Browser, name: &str) {
    let folder = std::env::var_os("SCREENSHOTS").map(PathBuf::from);
    for (width, size) in WIDTHS {
        for &scheme in if folder.is_some() { &["dark", "light"][..] } else { &["light"] } {
            browser.set_screen(width, scheme);
            assert_eq!(
                browser.value("document.documentElement.scrollWidth"),
                width,
                "{name} is too wide"
            );
            if let Some(folder) = &folder {
                fs::write(folder.join(format!("{name}-{size}-{scheme}.png")), browser.screenshot())
                    .unwrap();
            }
        }
    }
    // With the HTML, a style sheet can be tried with no build.
    if let Some(folder) = folder {
        let html = browser.value("document.documentElement.outerHTML");
        fs::write(
            folder.join(format!("{name}.html")),
            format!("<!DOCTYPE html>{}", html.as_str().unwrap()),
        )
        .unwrap();
    }
}
