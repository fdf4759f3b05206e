//! The prompts and the output of `connect`.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use secrecy::SecretString;

use crate::cli::output;
use crate::settings::repos::{one_secret, read_secret};
use crate::text::printable;

const MAX_TOKEN_BYTES: u64 = 4 << 10;

pub fn read_token(file: Option<&Path>, project: &str) -> anyhow::Result<SecretString> {
    let mut text = String::new();
    match file {
        Some(file) => return read_secret(file),
        None if io::stdin().is_terminal() => {
            let prompt = format!("A token of an administrator of {project}, which is not kept: ");
            text = rpassword::prompt_password(prompt).context("cannot read the terminal")?;
        }
        None => drop(io::stdin().take(MAX_TOKEN_BYTES).read_to_string(&mut text)?),
    }
    one_secret(text.trim_start_matches('\u{feff}')).context("the administrator's token")
}

pub fn agrees(changes: &[String], has_agreed: bool) -> io::Result<bool> {
    if changes.is_empty() {
        output::line("There is nothing to change.")?;
        return Ok(true);
    }
    list("This will:", changes)?;
    if has_agreed {
        return Ok(true);
    }
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        eprint!("Go on? [y/N] ");
        io::stderr().flush()?;
        io::stdin().read_line(&mut answer)?;
    }
    let is_yes = matches!(&*answer.trim().to_lowercase(), "y" | "yes");
    if !is_yes {
        eprintln!("Nothing was changed. To agree without a terminal, pass --yes.");
    }
    Ok(is_yes)
}

fn list(heading: &str, items: &[String]) -> io::Result<()> {
    output::line(heading)?;
    items.iter().try_for_each(|item| output::line(format_args!("  - {}", printable(item))))
}

/// Keeps what is left for a person until the end, so that it is the last thing on the screen.
#[derive(Default)]
pub struct Report {
    steps: Vec<String>,
}

impl Report {
    pub fn remains(&mut self, step: String) {
        self.steps.push(step);
    }

    pub fn note(&self, text: impl Display) -> io::Result<()> {
        output::line(printable(&text.to_string()))
    }

    pub fn proof(&mut self, what: &str, result: anyhow::Result<()>) -> io::Result<()> {
        match result {
            Ok(()) => return self.note(format_args!("Proven: {what}.")),
            Err(why) => self.remains(format!("{what} is not proven: {why:#}")),
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<ExitCode> {
        if self.steps.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        list("This is left for you:", &self.steps)?;
        Ok(ExitCode::FAILURE)
    }
}
