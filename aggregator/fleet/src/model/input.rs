//! Limits times and texts to what can be stored.

use std::time::Duration;

use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::settings::MAX_TIME;

const MAX_TEXT_BYTES: usize = 1_024;

/// To the millisecond, which is what the database keeps.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

pub fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}

/// When something that an operator starts now, for this long, will end.
pub fn end_of(duration: Duration) -> Result<Timestamp> {
    if duration.is_zero() || duration > MAX_TIME {
        return Err(Error::Invalid("the time must be above zero and at most 10y".into()));
    }
    Ok(now() + duration)
}

pub fn required_reason(reason: &str) -> Result<String> {
    match reason.trim() {
        "" => Err(Error::Invalid("give a reason".into())),
        reason => Ok(clipped(reason)),
    }
}
