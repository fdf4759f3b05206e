//! Reads a secret's value from stdin.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, anyhow, ensure};
use nix::fcntl::OFlag;
use nodewell_runner::secrets::MAX_VALUE_BYTES;

pub fn read_value(name: &str) -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        let typed = rpassword::prompt_password(format!("The value of {name}, on one line: "));
        let typed = typed.context("cannot read the terminal")?;
        let rest = drain_terminal().context("cannot read the terminal")?;
        ensure!(rest.trim_ascii().is_empty(), "that is more than one line; pipe it in");
        return Ok(typed);
    }
    let (mut bytes, max) = (Vec::new(), 2 * MAX_VALUE_BYTES);
    io::stdin().take(max as u64).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() < max, "the value is over {} KiB", MAX_VALUE_BYTES >> 10);
    let text = String::from_utf8(bytes);
    let text = text.map_err(|_| anyhow!("the value is not UTF-8; encode it with base64"))?;
    Ok(without_line_end(&text).to_owned())
}

/// Takes the further lines of a paste, which the shell would otherwise run and remember.
fn drain_terminal() -> io::Result<Vec<u8>> {
    let mut terminal =
        File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open("/dev/tty")?;
    let mut rest = Vec::new();
    match terminal.read_to_end(&mut rest) {
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Ok(rest),
    }
}

/// Strips the newline that `echo` or an editor adds to one line. A key file keeps its last one.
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
