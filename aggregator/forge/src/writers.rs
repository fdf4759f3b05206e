//! Caches who may write, so that listing pulls does not cost a request for each author.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Result, User};

const CACHE_TTL: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub struct Writers(Mutex<HashMap<i64, (bool, Instant)>>);

impl Writers {
    /// Awaits `ask` only if the last answer is too old.
    pub async fn include(
        &self,
        user: &User,
        ask: impl Future<Output = Result<bool>>,
    ) -> Result<bool> {
        let known = {
            let mut answers = self.answers();
            answers.retain(|_, (_, asked)| asked.elapsed() < CACHE_TTL);
            answers.get(&user.id).copied()
        };
        if let Some((can_write, _)) = known {
            return Ok(can_write);
        }
        let can_write = ask.await?;
        self.answers().insert(user.id, (can_write, Instant::now()));
        Ok(can_write)
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<i64, (bool, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
