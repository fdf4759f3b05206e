//! A long log and a large fleet.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal::SIGTERM;

use crate::history::multiply_nodes;
use crate::hosts::smart;
use crate::look::look_at;
use crate::scene::Scene;

#[test]
fn a_link_finds_its_line_among_100_000() {
    let scene = Scene::new();
    let workflow = r#"steps:
  - name: talk
    run: awk 'BEGIN { for (n = 1; n <= 100000; n++) printf "test case_%d ... \033[32mok\033[0m\n", n }'
"#;
    let id = scene.run_id("ci", &scene.repo.workflow("ci", workflow).commit());
    scene.ends_as(&id, "success");

    // The link outlives the login. A step's first line is its heading.
    let browser = scene.log_in("read", &format!("/runs/{id}#L1-77778"));
    let started = Instant::now();
    browser.sees(".linked", "case_77777 ... ok");
    browser.wait_until("document.querySelector('#S1 .log').hasAttribute('data-done')");
    println!("100,000 lines were in the page after {:.1?}", started.elapsed());
    assert_eq!(browser.value("document.querySelectorAll('#S1 .fg2').length"), 100_000);
    browser.wait_until("Math.abs(document.querySelector('.linked').getBoundingClientRect().top - innerHeight / 2) < 100");
    browser.click("#L1-77780 a");
    browser.sees(".linked", "case_77779");
    assert_eq!(browser.value("location.search + location.hash"), "?attempt=1#L1-77780");
}

#[test]
fn the_fleet_page_is_quick_and_short_with_5_000_nodes() {
    let mut scene = Scene::new();
    scene.add_healthy("gpu", 8);
    scene.add_healthy("build", 23);
    scene.add_healthy("store", 6);
    scene.break_the_failing_node();
    scene.break_node("build-07", "warn", |facts| smart(facts, 1).percentage_used = Some(93));
    scene.aggregator.stop(SIGTERM);
    multiply_nodes(&scene, 5_000);
    scene.aggregator.start_again();

    // The least of several, since other tests share the machine.
    let time = |_| {
        let started = Instant::now();
        scene.text("/");
        started.elapsed()
    };
    let least = (0..20).map(time).min().unwrap();
    // The target is 200 ms. This build is not optimised and shares its cores with another lab, so
    // the limit here only catches a page whose cost has changed in kind.
    assert!(least < Duration::from_secs(2), "the page took {least:?}");
    println!(
        "the fleet page of 5,000 nodes took {least:.0?}, and has {} bytes",
        scene.text("/").len()
    );

    let browser = scene.log_in("read", "/");
    browser.sees("#nodes footer", "5,000 nodes · page 1 of 167");
    assert_eq!(browser.value("document.querySelectorAll('.tiles a').length"), 5_000);
    assert_eq!(browser.value("document.querySelectorAll('#attention li').length"), 2);
    look_at(&browser, "fleet-5000");
    browser.type_into("[name=search]", "rack077-1");
    browser.sees("#nodes footer", "10 of 5,000 nodes");
}
