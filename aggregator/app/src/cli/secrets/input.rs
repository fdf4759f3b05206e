//! Reads a secret's value from stdin.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, anyhow, ensure};
use nodewell_runner::secrets::LONGEST_VALUE;
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

/// A terminal cuts a longer line short, and does not say so.
const LONGEST_TYPED: usize = 4095;

pub fn read_value(name: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if io::stdin().is_terminal() {
        read_unseen(name, &mut bytes).context("cannot read the terminal")?;
        ensure!(bytes.len() < LONGEST_TYPED, "that is too long to type; pipe it in");
    } else {
        let most = 2 * LONGEST_VALUE as u64;
        io::stdin().take(most).read_to_end(&mut bytes).context("cannot read stdin")?;
        ensure!(bytes.len() < most as usize, "the value is over {} KiB", LONGEST_VALUE >> 10);
    }
    let text = String::from_utf8(bytes);
    let text = text.map_err(|_| anyhow!("the value is not UTF-8; encode it with base64"))?;
    Ok(without_line_end(&text).to_owned())
}

fn read_unseen(name: &str, line: &mut Vec<u8>) -> io::Result<()> {
    let stdin = io::stdin();
    let usual = tcgetattr(&stdin)?;
    let mut unseen = usual.clone();
    // A signal would end the process with echo off. So its key is read, and Ctrl-C ends the line.
    let signal_keys = [SpecialCodeIndex::VINTR, SpecialCodeIndex::VQUIT, SpecialCodeIndex::VSUSP]
        .map(|key| usual.special_codes[key]);
    unseen.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
    unseen.special_codes[SpecialCodeIndex::VEOL] = usual.special_codes[SpecialCodeIndex::VINTR];
    tcsetattr(&stdin, OptionalActions::Now, &unseen)?;
    eprint!("The value of {name}, on one line: ");
    let read = read_line(stdin.lock(), &signal_keys, line);
    eprintln!();
    // Flushed, so that the further lines of a paste do not reach the shell.
    tcsetattr(&stdin, OptionalActions::Flush, &usual)?;
    read
}

fn read_line(typed: impl BufRead, signal_keys: &[u8], line: &mut Vec<u8>) -> io::Result<()> {
    for key in typed.bytes() {
        let key = key?;
        if signal_keys.contains(&key) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        line.push(key);
        if key == b'\n' {
            break;
        }
    }
    Ok(())
}

/// `echo` and editors end a line, and that is no part of a token. A key file needs its last one.
fn without_line_end(text: &str) -> &str {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let line = text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n'));
    line.filter(|line| !line.contains('\n')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_line_loses_its_end() {
        assert_eq!(without_line_end("\u{feff} token \r\n"), " token ");
        assert_eq!(without_line_end("two\nlines\n"), "two\nlines\n");
    }
}
