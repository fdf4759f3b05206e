//! GitHub asks for a second between writes. That holds for all repositories of an account together.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

const GAP: Duration = Duration::from_secs(1);

static NEXT: Mutex<Option<Instant>> = Mutex::const_new(None);

pub async fn wait_for_turn() {
    let mut next = NEXT.lock().await;
    if let Some(next) = *next {
        sleep_until(next).await;
    }
    *next = Some(Instant::now() + GAP);
}
