//! `nodewell login`, and the link that `serve` prints as it starts.

use std::io::{self, IsTerminal};
use std::os::unix::process::parent_id;
use std::process::ExitCode;

use super::client::{Client, ClientFlags};
use super::output;
use crate::access::{Access, Role};
use crate::api::login::{LoginLink, NewLoginLink};
use crate::text::printable;

pub async fn execute(flags: &ClientFlags) -> anyhow::Result<ExitCode> {
    let query = NewLoginLink { origin: flags.origin() };
    let answer = Client::new(flags)?.post(&["login-links"]).query(&query).answer().await?;
    answer.print(|LoginLink { url, expires }| {
        output::line(printable(&url))?;
        eprintln!("It logs one browser in, until {expires:.0}.");
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Only a person at a terminal gets a link, since a pipe or a file is somebody's log.
pub fn announce(url: &str, access: &Access) -> io::Result<()> {
    output::line(format_args!("dashboard: {url}"))?;
    // A container's runtime logs the terminal of its first process, which is often an init.
    let is_containers_own = std::process::id() == 1 || parent_id() == 1;
    if !io::stdout().is_terminal() || is_containers_own {
        return output::line("`nodewell login` prints a link that logs a browser in");
    }
    let link = access.login_links.issue(Role::Operator, url, jiff::Timestamp::now());
    output::line(format_args!("open this link to log in, once: {}", link.url))
}
