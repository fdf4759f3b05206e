//! A sysfs directory, whose files each hold one short value.

use std::str::FromStr;

use super::Root;
use crate::unread::{Read, garbled};

/// Longer than any model name or label.
const MAX_LABEL_CHARS: usize = 128;

pub(crate) struct Dir<'a> {
    pub root: &'a Root,
    pub path: String,
}

impl<'a> Dir<'a> {
    pub(super) fn new(root: &'a Root, path: String) -> Self {
        Self { root, path }
    }

    pub fn join(&self, name: &str) -> String {
        [&self.path, name].join("/")
    }

    pub fn dir(&self, name: &str) -> Dir<'a> {
        Dir::new(self.root, self.join(name))
    }

    pub fn canonical(&self) -> Dir<'a> {
        Dir::new(self.root, self.root.canonical(&self.path))
    }

    pub fn name(&self) -> &str {
        base_name(&self.path)
    }

    pub fn exists(&self) -> bool {
        self.root.exists(&self.path)
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.exists(&self.join(name))
    }

    pub fn list(&self) -> Read<Vec<String>> {
        self.root.list(&self.path)
    }

    pub fn bytes(&self, name: &str) -> Read<Vec<u8>> {
        self.root.bytes(&self.join(name))
    }

    pub fn text(&self, name: &str) -> Read<String> {
        self.root.text(&self.join(name))
    }

    /// Reads an optional description. It is empty if the file cannot be read.
    pub fn label(&self, name: &str) -> String {
        self.text(name).map(|text| clean(&text)).unwrap_or_default()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Read<T> {
        self.text(name)?.trim().parse().map_err(|_| garbled(self.join(name)))
    }

    pub fn hex(&self, name: &str) -> Read<u32> {
        let text = self.text(name)?;
        u32::from_str_radix(text.trim().trim_start_matches("0x"), 16)
            .map_err(|_| garbled(self.join(name)))
    }

    pub fn flag(&self, name: &str) -> Read<bool> {
        self.number::<u8>(name).map(|number| number != 0)
    }

    /// The value of a `KEY=value` line of the device's `uevent` file.
    pub fn property(&self, key: &str) -> Option<String> {
        let text = self.text("uevent").ok()?;
        text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).map(clean)
    }

    /// The name of what a link points at. None if `name` is not a link.
    pub fn link(&self, name: &str) -> Option<String> {
        let target = self.dir(name).canonical();
        (target.name() != name).then(|| clean(target.name()))
    }

    /// The driver that is bound to this device, or nothing.
    pub fn driver(&self) -> String {
        self.link("driver").or_else(|| self.property("DRIVER")).unwrap_or_default()
    }

    /// Whether the kernel has put this device to sleep. Asking does not wake it.
    pub fn is_asleep(&self) -> bool {
        self.label("power/runtime_status").starts_with("suspend")
    }
}

/// A device's string as one short line with no control characters.
pub(crate) fn clean(text: &str) -> String {
    let printable = text.chars().map(|char| if char.is_control() { ' ' } else { char });
    printable.take(MAX_LABEL_CHARS).collect::<String>().trim().to_owned()
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}
