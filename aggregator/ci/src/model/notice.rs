//! The news that a workflow went red or recovered.

use super::run::Run;

pub struct Notice {
    /// For a matrix that went red, a cell that failed.
    pub run: Run,
    pub is_red: bool,
    /// What happened, in one line.
    pub text: String,
    /// The run's page, if the operator has said where the dashboard is.
    pub url: Option<String>,
}
