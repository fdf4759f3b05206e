//! Asks each GPU in turn, on a thread that may never come back.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use nodewell_proto::{Nvml, NvmlFailure, NvmlGpu};

use crate::gpu;
use crate::library::Library;

/// The start gets this many timeouts. Without persistence mode it wakes every GPU, and takes
/// seconds for each.
const START_TIMEOUTS: u32 = 3;
/// Once one call hangs, others mostly wait for its lock, so their timeout is divided by this.
const AFTER_A_HANG: u32 = 10;

/// `timeout` is for each GPU.
pub fn survey(library: &Library, timeout: Duration) -> Nvml {
    let started = within(library, timeout * START_TIMEOUTS, |library, answer| {
        _ = answer.send(library.start())
    });
    let count = match started {
        (Some(Ok(count)), _) => count,
        (Some(Err(error)), _) => return Nvml { failure: Some(error.into()), ..Nvml::default() },
        (None, hang) => return Nvml { failure: hang, ..Nvml::default() },
    };
    let (mut nvml, mut has_hung) = (Nvml::default(), false);
    for index in 0..count {
        let timeout = if has_hung { timeout / AFTER_A_HANG } else { timeout };
        let (gpu, hang) =
            within(library, timeout, move |library, progress| gpu::read(library, index, progress));
        let mut gpu: NvmlGpu = gpu.unwrap_or_default();
        if let Some(hang) = hang {
            gpu.failure = Some(NvmlFailure { behind_another: has_hung, ..hang });
            has_hung = true;
        }
        nvml.gpus.push(gpu);
    }
    if !has_hung {
        within(library, timeout, |library, answer| _ = answer.send(library.stop()));
    }
    nvml
}

/// The last thing that `work` sent, and the call in which it hangs if it has not ended in time.
fn within<T: Send + 'static>(
    library: &Library,
    timeout: Duration,
    work: impl FnOnce(&Library, &Sender<T>) + Send + 'static,
) -> (Option<T>, Option<NvmlFailure>) {
    let (watched, (sender, answers)) = (library.for_another_thread(), mpsc::channel());
    let (library, deadline, mut last) = (watched.clone(), Instant::now() + timeout, None);
    std::thread::spawn(move || work(&library, &sender));
    loop {
        match answers.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(answer) => last = Some(answer),
            Err(RecvTimeoutError::Disconnected) => return (last, None),
            Err(RecvTimeoutError::Timeout) => {
                return (
                    last,
                    Some(NvmlFailure {
                        call: watched.last_call().into(),
                        ..NvmlFailure::default()
                    }),
                );
            }
        }
    }
}
