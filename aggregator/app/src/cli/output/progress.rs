//! A line on a terminal's stderr that shows that a long wait is going on.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use crate::text::printable;

/// A wait that ends sooner shows nothing.
const QUIET: Duration = Duration::from_millis(700);
const FRAMES: [char; 4] = ['|', '/', '-', '\\'];
/// Turns wrapping off and on again around the line, so that one erasure always clears it.
const START: &str = "\r\x1b[?7l";
const END: &str = "\x1b[K\x1b[?7h";

/// `work` must print nothing. The line is gone when this returns.
pub async fn with_progress<T>(what: &str, work: impl Future<Output = T>) -> T {
    if !stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        return work.await;
    }
    let (started, what) = (Instant::now(), printable(what));
    let mut work = std::pin::pin!(work);
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    let mut frames = FRAMES.iter().cycle();
    loop {
        let (frame, seconds) = (frames.next().unwrap_or(&' '), started.elapsed().as_secs());
        eprint!("{START}{frame} {seconds}s {what}{END}");
        if let Ok(done) = tokio::time::timeout(Duration::from_millis(150), &mut work).await {
            eprint!("{START}{END}");
            return done;
        }
    }
}
