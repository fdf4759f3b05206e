//! `nodewell login` and `logout`, and the link that `serve` prints as it starts.

use std::io::{self, IsTerminal, Read};
use std::os::unix::process::parent_id;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use nodewell_base::text_file;
use secrecy::ExposeSecret;

use super::client::{Client, ClientFlags, saved};
use super::output;
use crate::access::{Access, Role};
use crate::api::login::{LoginLink, NewLoginLink};
use crate::api::viewer::Viewer;
use crate::settings::repos::one_secret;
use crate::text::printable;

const MAX_TOKEN_BYTES: u64 = 4 << 10;

#[derive(clap::Args)]
#[group(id = "login")]
pub struct Args {
    /// Log this command line in as yourself, with your account on the forge. It needs --url
    #[arg(long)]
    as_me: bool,
    #[command(flatten)]
    client: ClientFlags,
}

pub async fn execute(Args { as_me, client: flags }: &Args) -> anyhow::Result<ExitCode> {
    if *as_me {
        return as_person(flags).await;
    }
    let query = NewLoginLink { origin: flags.origin() };
    let answer = Client::new(flags)?.post(&["login-links"]).query(&query).answer().await?;
    answer.print(|LoginLink { url, expires }| {
        output::line(printable(&url))?;
        eprintln!("It logs one browser in, until {expires:.0}.");
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn as_person(flags: &ClientFlags) -> anyhow::Result<ExitCode> {
    let url = flags.url().context("pass --url, with the address of the dashboard")?;
    eprintln!("Open {}, log in with the forge, and press \"Make a token\".", url.join("/account")?);
    let token = match io::stdin().is_terminal() {
        true => rpassword::prompt_password("The token: "),
        false => io::read_to_string(io::stdin().take(MAX_TOKEN_BYTES)),
    };
    let token = one_secret(token?.trim_start_matches('\u{feff}')).context("the token")?;
    let client = Client::with_token(flags, Some(token.expose_secret()))?;
    let Viewer::Person { name, .. } = client.get(&["me"]).read().await? else {
        bail!("that is one of the aggregator's own tokens; pass its file as --token-file");
    };
    saved::save(url, token.expose_secret())?;
    output::line(printable(&format!(
        "Commands with this --url, or NODEWELL_URL, now act as {name}."
    )))?;
    Ok(ExitCode::SUCCESS)
}

pub async fn log_out(flags: &ClientFlags) -> anyhow::Result<ExitCode> {
    let url = flags.url().context("pass --url, with the address of the dashboard")?;
    let path = saved::path(url)?;
    ensure!(path.exists(), "this command line is not logged in to {url}");
    let client = Client::with_token(flags, Some(&text_file::read(&path)?))?;
    client.log_out()?.confirm("logged out").await?;
    std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// Prints a login link only to a terminal, since a pipe or a file may end up in a log.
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
