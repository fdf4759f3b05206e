//! `nodewell logs`, and the copying of a download to stdout.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use super::status::exit_code;
use crate::api::runs::Run;
use crate::api::status::Status;
use crate::cli::client::{Call, Client};
use crate::cli::output::{self, Format, with_progress};
use crate::text::printable;

const QUEUE_POLL: Duration = Duration::from_millis(300);

pub async fn print(client: &Client, id: &str, follow: bool) -> anyhow::Result<ExitCode> {
    if follow {
        wait_for_start(client, id).await?;
    }
    let call = client.get(&["runs", id, "log"]).query(&[("follow", follow)]);
    if client.format == Format::Json {
        let log = with_progress("reading the log", call.send().await?.bytes()).await?;
        output::json(&json!({ "id": id, "log": String::from_utf8_lossy(&log) }))?;
    } else {
        // If the reader has gone, the exit code must still be the run's.
        let copied = copy_out(call, output::log_writer()).await;
        copied.or_else(|error| if output::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    }
    if !follow {
        return Ok(ExitCode::SUCCESS);
    }
    let run: Run = client.get(&["runs", id]).read().await?;
    if !run.passed {
        let reason = run.reason.as_deref().map(|it| format!(": {}", printable(it)));
        eprintln!("{}{}", run.status.as_ref(), reason.unwrap_or_default());
    }
    Ok(exit_code([&run]))
}

/// Waits until the run starts, and shows meanwhile what it waits for.
async fn wait_for_start(client: &Client, id: &str) -> anyhow::Result<()> {
    let fetch = || client.get(&["runs", id]).read::<Run>();
    let mut run = fetch().await?;
    while run.status == Status::Queued && run.attempts == 0 {
        let change = async {
            loop {
                tokio::time::sleep(QUEUE_POLL).await;
                let now = fetch().await?;
                if (now.status, &now.reason) != (run.status, &run.reason) {
                    return anyhow::Ok(now);
                }
            }
        };
        run = with_progress(run.reason.as_deref().unwrap_or("queued"), change).await?;
    }
    Ok(())
}

pub async fn copy_out(call: Call<'_>, mut out: impl Write) -> anyhow::Result<()> {
    let mut response = call.send().await?;
    while let Some(chunk) =
        response.chunk().await.context("the connection to the aggregator was lost")?
    {
        out.write_all(&chunk).and_then(|()| out.flush())?;
    }
    Ok(())
}
