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

/// Who asks. The caller has made sure that they may.
#[derive(Clone, Debug, strum::Display)]
pub enum Actor {
    #[strum(to_string = "the operator")]
    Operator,
    /// By their name on the forge.
    #[strum(to_string = "{0}")]
    Person(String),
}
