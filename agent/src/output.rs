//! Where the commands' results go: the terminal, a pipe or a file.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Context;
use nodewell_base::atomic_file::{self, Access};

/// The exit status when a command could not run. 1 and 2 are grades.
pub(crate) const COULD_NOT_RUN: u8 = 3;

/// Colours reach only a terminal that wants them. A closed pipe is not an error.
pub(crate) fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// None when stdout is not a terminal.
pub(crate) fn terminal_width() -> Option<usize> {
    let size = io::stdout().is_terminal().then(terminal_size::terminal_size)??;
    Some(size.0.0.into())
}

/// Breaks text at spaces into lines of at most `width` characters. A longer word stays whole,
/// and so does a `quoted command`, so that it can be copied.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    let mut is_quoted = false;
    let is_break = |char: char| {
        is_quoted ^= char == '`';
        char.is_whitespace() && !is_quoted
    };
    for word in text.split(is_break).filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.is_empty() => line.push_str(word),
            Some(line) if line.chars().count() + word.chars().count() < width => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Writes a file so that a reader sees all of it or what was there before.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        if is_special(path) {
            return fs::write(path, bytes);
        }
        atomic_file::replace(path, bytes, Access::Umask)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if `write_atomically` could not make this file.
pub(crate) fn check_writable(path: &Path) -> anyhow::Result<()> {
    if !is_special(path) {
        atomic_file::draft(path, Access::Umask)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// A device, a pipe or a link, such as /dev/stdout, must not be replaced.
fn is_special(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_is_never_broken() {
        assert_eq!(
            super::wrap("Run `swapoff -a` as root now.", 12),
            ["Run", "`swapoff -a`", "as root now."]
        );
    }

    #[test]
    fn a_link_is_written_through() {
        let directory = tempfile::tempdir().unwrap();
        let (link, file) = (directory.path().join("stdout"), directory.path().join("file"));
        std::fs::write(&file, "").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        super::write_atomically(&link, b"report").unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "report");
    }
}
