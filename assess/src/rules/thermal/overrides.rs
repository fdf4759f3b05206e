//! `[[sensor]]` in the policy: the operator's limits for one sensor, in place of its own.

use serde::Deserialize;

use crate::settings::{Limit, is_named};

/// No plausible reading is higher.
const MAX_CELSIUS: u64 = 150;

/// A level that is not given stays as it was.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "Table")]
pub struct SensorLimits {
    pub subject: String,
    pub warn: Option<Limit>,
    pub fail: Option<Limit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    subject: String,
    warn: Option<Limit<MAX_CELSIUS>>,
    fail: Option<Limit<MAX_CELSIUS>>,
}

impl TryFrom<Table> for SensorLimits {
    type Error = &'static str;

    fn try_from(Table { subject, warn, fail }: Table) -> Result<Self, Self::Error> {
        let [warn, fail] = [warn, fail].map(|level| level.map(|it| Limit(it.0)));
        match (warn, fail) {
            (None, None) => Err("a [[sensor]] needs `warn`, `fail` or both"),
            (Some(Limit(Some(warn))), Some(Limit(Some(fail)))) if warn >= fail => {
                Err("a [[sensor]] must have `warn` below `fail`")
            }
            _ => Ok(Self { subject, warn, fail }),
        }
    }
}

impl SensorLimits {
    /// The first that names this subject or identity.
    pub(crate) fn find<'a>(all: &'a [Self], names: [&str; 2]) -> Option<&'a Self> {
        all.iter().find(|limits| is_named(&limits.subject, names))
    }
}
