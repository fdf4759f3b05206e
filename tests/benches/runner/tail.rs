//! Notes when lines reach a run's log. It reads the file, since asking the API so often would be a load.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nodewell_tests::{Server, WAIT_TIMEOUT};

const PAUSE: Duration = Duration::from_millis(2);
/// What is waited for must lie this near to the log's end at some look.
const WINDOW: u64 = 8 << 10;

pub struct Tail(PathBuf);

impl Tail {
    pub fn of(server: &Server, run: &str) -> Self {
        Self(server.state_dir.join(format!("logs/{run}.log")))
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Instant {
        self.wait_until(text, || self.end().is_some_and(|end| end.contains(text)))
    }

    #[track_caller]
    pub fn wait_for_size(&self, bytes: u64) -> Instant {
        self.wait_until("its size", || self.0.metadata().is_ok_and(|file| file.len() >= bytes))
    }

    #[track_caller]
    fn wait_until(&self, what: &str, holds: impl Fn() -> bool) -> Instant {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < WAIT_TIMEOUT, "waited for {what:?} in:\n{:?}", self.end());
            sleep(PAUSE);
        }
        Instant::now()
    }

    fn end(&self) -> Option<String> {
        let file = File::open(&self.0).ok()?;
        let length = file.metadata().ok()?.len();
        let mut bytes = vec![0; length.min(WINDOW) as usize];
        file.read_exact_at(&mut bytes, length.saturating_sub(WINDOW)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
