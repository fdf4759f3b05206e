//! Waits until each service that names a `port` listens on it.

use std::time::Duration;

use nodewell_base::units::show_duration;
use nodewell_workflow::Service;

use super::context::Attempt;
use super::control::Control;
use super::stopwatch::Stopwatch;
use crate::executor::Stopped;
use crate::fault::Fault;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Reads the kernel's socket table and makes no connection, since an image need have no program for
/// that.
pub async fn wait(attempt: &Attempt<'_>, control: &Control) -> Result<(), Stopped> {
    let (mut stopwatch, limit) = (Stopwatch::start(), attempt.limits.start_timeout);
    for Service { name, port, .. } in &attempt.job.services {
        let Some(port) = port else { continue };
        let question =
            format!("{}\nis_listening {port:04X}; answer $?", include_str!("services.sh"));
        attempt.log.note(format_args!("waiting for the service {name} on port {port}"));
        while control.ask(&question).await? != "0" {
            if stopwatch.read() > limit {
                let limit = show_duration(limit);
                let why =
                    format!("the service {name} did not listen on port {port} within {limit}");
                return Err(Fault::code(why).into());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
    Ok(())
}
