//! The JSON schemas of times, for `#[schemars(with)]`. Schemars has none for jiff 1.

use schemars::JsonSchema;

/// A point in time, in the format of RFC 3339.
#[derive(JsonSchema)]
#[schemars(extend("format" = "date-time"))]
pub struct Time(pub String);

/// A length of time, such as `2h` or `7d`.
#[derive(JsonSchema)]
pub struct Span(pub String);
