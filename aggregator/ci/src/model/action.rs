//! What a person did to a run.

use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Action {
    pub verb: Verb,
    pub by: String,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Start,
    Retry,
    Cancel,
}

/// Who made a request. The caller has checked their permission.
#[derive(Clone, Debug, strum::Display)]
pub enum Actor {
    #[strum(to_string = "the operator")]
    Operator,
    /// The person's name on the forge.
    #[strum(to_string = "{0}")]
    Person(String),
}
