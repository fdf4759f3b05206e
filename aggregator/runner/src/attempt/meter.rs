//! Takes readings of what a sandbox uses, and asks whether its disk still takes writes.

use std::time::{Duration, Instant};

use nodewell_base::shell_quote;

use super::control::Control;
use super::process_tree;
use crate::executor::{SandboxPaths, Stopped};
use crate::spec::{Counters, Observer, Progress};

const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(3);
/// Neither dash nor busybox says why a write failed.
const WRITE_FAILED: &str = "a write to a new file failed";
const DISK_COMPLAINTS: [&str; 4] =
    ["No space left on device", "Read-only file system", "Input/output error", WRITE_FAILED];

/// Sets `_counters` in a shell. Outside a container, the control group is not the run's.
pub fn script(paths: &SandboxPaths) -> &'static str {
    if paths.is_container { "read_counters /sys/fs/cgroup 2>/dev/null" } else { "_counters=-" }
}

/// Returns only when the sandbox no longer answers. A short run is read more often.
pub async fn keep_reading(
    paths: &SandboxPaths,
    control: &Control,
    observer: &dyn Observer,
) -> Stopped {
    let started = Instant::now();
    let question = format!("{}; answer $_counters", script(paths));
    loop {
        tokio::time::sleep((started.elapsed() / 10).clamp(MIN_PAUSE, MAX_PAUSE)).await;
        let counters = match paths.is_container {
            true => match control.ask(&question).await {
                Ok(answer) => Counters::parse(&answer),
                Err(stopped) => return stopped,
            },
            false => process_tree::measure(control.session_pid()).await,
        };
        observer.progress(Progress::Reading(counters));
    }
}

/// A full disk may be empty again before the node's agent next looks, so this tests a write at
/// once.
pub async fn try_disk(
    paths: &SandboxPaths,
    control: &Control,
    observer: &dyn Observer,
) -> Result<(), Stopped> {
    let file = shell_quote(&paths.scratch(&nodewell_base::random_id(12)));
    let script = format!(
        "true >{file} && {{ printf %65536s '' >{file} || echo {WRITE_FAILED}; true >{file}; }}; answer"
    );
    report_disk_complaint(&control.output_of(&script).await?, observer);
    Ok(())
}

pub fn report_disk_complaint(output: &str, observer: &dyn Observer) {
    if let Some(words) = DISK_COMPLAINTS.iter().find(|words| output.contains(*words)) {
        observer.progress(Progress::Unwritable(words));
    }
}
