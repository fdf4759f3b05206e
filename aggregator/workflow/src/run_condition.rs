//! A workflow's own `if`.

use serde::{Deserialize, Serialize};

use crate::after::{After, Outcome};
use crate::expression::{Condition, Status, Work};
use crate::matrix::Cell;
use crate::mistake::Mistake;
use crate::scope::{EventContext, Scope, Templates};
use crate::variables::Env;

/// The `if` of a file, with those of that file's variables that it reads. So a pull cannot change
/// what its base's `if` gives through its own `env`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub condition: Condition,
    pub env: Env,
    pub env_templates: Templates,
}

/// The `if` of one run, with all that it reads but `after`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunCondition {
    #[serde(flatten)]
    pub(crate) guard: Guard,
    #[serde(rename = "occasion")]
    pub(crate) event_context: EventContext,
    pub(crate) cell: Cell,
}

impl RunCondition {
    /// Call this once all of `after` has ended. A condition with no status function means
    /// `success() && …`.
    pub fn holds(&self, after: &After) -> Result<bool, Mistake> {
        let (scope, work) =
            (Scope::new(&self.event_context, &self.cell, Some(after)), Work::default());
        let any = |outcomes: &[Outcome]| after.values().any(|it| outcomes.contains(&it.outcome));
        let failure = any(&[Outcome::Failure, Outcome::Error, Outcome::Blocked]);
        let cancelled = any(&[Outcome::Cancelled]);
        let success = !failure && !cancelled && !any(&[Outcome::NotRun]);
        let status = Status { success, failure, cancelled };
        if !status.success && !self.has_status_function() {
            return Ok(false);
        }
        let mut env = self.guard.env.clone();
        env.extend(scope.render(&self.guard.env_templates, &work)?);
        self.guard.condition.holds(&scope.with_env(&env), status, &work)
    }

    /// A condition with a status function may hold although `after` did not pass.
    pub fn has_status_function(&self) -> bool {
        self.guard.condition.expression.has_status_function()
    }

    pub fn reads_after(&self) -> bool {
        let Guard { condition, env_templates, .. } = &self.guard;
        condition.reads("after") || env_templates.values().any(|it| it.reads("after"))
    }

    pub fn text(&self) -> &str {
        self.guard.condition.text()
    }
}
