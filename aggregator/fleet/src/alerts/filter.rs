//! Which alerts a webhook takes.

use nodewell_proto::{CheckId, Grade};

use crate::model::event::{Event, EventKind};
use crate::pattern::Pattern;
use crate::settings::{Severity, WebhookSettings};

/// What `checks` calls a node that is lost, and an alarm of the aggregator. Both count as failures.
pub const LOST: &str = "node.lost";
pub const ALARM: &str = "aggregator.alarm";
/// What `checks` calls a workflow that goes red, which also counts as a failure.
pub const RED: &str = "workflow.red";

/// An empty list takes all.
#[derive(Clone, Default)]
pub struct Filter {
    groups: Vec<String>,
    grades: Vec<Severity>,
    checks: Vec<Pattern>,
}

impl Filter {
    /// Refuses an unknown group or check, since a typo would silently lose alerts.
    pub fn new(settings: &WebhookSettings, known_groups: &[&str]) -> Result<Self, String> {
        let WebhookSettings { groups, grades, checks, .. } = settings.clone();
        if let Some(unknown) = groups.iter().find(|group| !known_groups.contains(&group.as_str())) {
            return Err(format!("there is no [[group]] {unknown:?}"));
        }
        let ids = CheckId::ALL
            .iter()
            .map(|id| id.name())
            .chain(super::fleet_checks())
            .chain([LOST, ALARM, RED]);
        let is_known = |pattern: &&Pattern| {
            pattern.as_str().starts_with("custom.")
                || ids.clone().any(|id| pattern.matches_check(id))
        };
        match checks.iter().find(|pattern| !is_known(pattern)) {
            Some(unknown) => Err(format!("no check matches {:?}", unknown.as_str())),
            None => Ok(Self { groups, grades, checks }),
        }
    }

    /// Tells two webhooks at one URL apart. Empty for a filter that takes all.
    pub fn fingerprint(&self) -> String {
        let grades = self.grades.iter().map(|severity| severity.grade().name());
        let checks = self.checks.iter().map(Pattern::as_str);
        self.groups
            .iter()
            .map(String::as_str)
            .chain(grades)
            .chain(checks)
            .flat_map(|it| [" ", it])
            .collect()
    }

    pub fn takes(&self, groups: &[String], check: &str, grade: Grade) -> bool {
        (self.groups.is_empty() || groups.iter().any(|group| self.groups.contains(group)))
            && (self.grades.is_empty() || self.grades.iter().any(|it| it.grade() == grade))
            && (self.checks.is_empty() || self.checks.iter().any(|it| it.matches_check(check)))
    }

    /// A webhook that takes a fault's start also takes its end.
    pub fn takes_event(&self, event: &Event) -> bool {
        let takes = |check, grade| self.takes(&event.groups, check, grade);
        match &event.kind {
            EventKind::Grade { check, from, to, .. } => {
                from.iter().chain(to).any(|it| takes(check, *it))
            }
            EventKind::Reminder { check: Some(check), grade: Some(grade) } => takes(check, *grade),
            EventKind::Alarm { .. } => takes(ALARM, Grade::Fail),
            EventKind::Workflow(_) => takes(RED, Grade::Fail),
            _ => takes(LOST, Grade::Fail),
        }
    }
}
