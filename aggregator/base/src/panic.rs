//! A panic ends the process, so that systemd or Kubernetes restarts it.

/// The collector's threads catch their own panics, and report that one device as unread.
const PROBE_THREAD: &str = "probe";

/// Without this a task would die alone, and leave a process that looks well and does nothing.
///
/// This is a hook, since cargo ignores a profile's `panic = "abort"` for the binaries that tests
/// run.
pub fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        if std::thread::current().name() != Some(PROBE_THREAD) {
            std::process::abort();
        }
    }));
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use super::*;

    /// The test runs itself again, with the name of the thread that panics in this variable.
    const THREAD: &str = "PANICKING_THREAD";
    const SIGABRT: i32 = 6;

    #[test]
    fn a_panic_in_any_thread_but_a_probe_aborts() {
        if let Ok(name) = std::env::var(THREAD) {
            abort_on_panic();
            let thread = std::thread::Builder::new().name(name).spawn(|| panic!("a bug"));
            thread.unwrap().join().unwrap_err();
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let statuses = ["tokio-rt-worker", PROBE_THREAD].map(|name| {
            let mut again = Command::new(std::env::current_exe().unwrap());
            again.arg("a_panic_in_any_thread").env(THREAD, name).current_dir(&folder);
            again.output().unwrap().status
        });
        assert_eq!((statuses[0].signal(), statuses[1].code()), (Some(SIGABRT), Some(0)));
    }
}
