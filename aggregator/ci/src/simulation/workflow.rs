//! A random workflow: its file, and what the model knows of it.

use fastrand::Rng;
use nodewell_workflow::Event;

use super::order::Order;

/// Besides these there are docs, which are in no workflow's `paths`.
pub const SOURCES: usize = 3;

pub struct Workflow {
    pub name: String,
    pub after: Vec<usize>,
    /// With no paths, every change counts.
    pub paths: Vec<usize>,
    has_finish: bool,
    outlives_newer_push: bool,
    /// One cell means no matrix.
    pub cells: usize,
    fail_fast: bool,
    pub condition: Option<Condition>,
    /// Its step has an `if` of its own.
    finishes_only_pushes: bool,
    pub concurrency: Option<&'static str>,
    cron: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Always,
    Failure,
    OnMain,
    NotOnTicks,
    NotTheSecondCell,
}

impl Workflow {
    /// A plain workflow has only `after`, `paths` and deploys, so that their rules are exercised
    /// often.
    pub fn random(index: usize, is_plain: bool, dice: &mut Rng) -> Self {
        use Condition::{Always, Failure, NotOnTicks, NotTheSecondCell, OnMain};
        let sometimes = |dice: &mut Rng| !is_plain && dice.u8(..5) < 2;
        let cells = if sometimes(dice) { dice.usize(2..=3) } else { 1 };
        let conditions = [Always, Failure, OnMain, NotOnTicks, NotTheSecondCell];
        let fits = |it: &Condition| *it != NotTheSecondCell || cells > 1;
        let outlives_newer_push = dice.u8(..4) == 0;
        Self {
            name: format!("w{index}"),
            after: (0..index).filter(|_| dice.u8(..5) < 2).collect(),
            paths: (0..SOURCES).filter(|_| dice.u8(..3) == 0).collect(),
            has_finish: dice.bool(),
            outlives_newer_push,
            cells,
            fail_fast: cells > 1 && dice.bool(),
            condition: dice.choice(conditions).filter(|it| fits(it) && sometimes(dice)),
            finishes_only_pushes: !outlives_newer_push && sometimes(dice),
            concurrency: dice.choice(["a", "b"]).filter(|_| sometimes(dice)),
            cron: dice.choice(["0 * * * *", "0 */2 * * *"]).filter(|_| sometimes(dice)),
        }
    }

    pub fn has_finish(&self, order: &Order) -> bool {
        self.has_finish && (order.kind == Event::Push || !self.finishes_only_pushes)
    }

    pub fn may_deploy(&self, order: &Order) -> bool {
        self.has_finish(order) || self.outlives_newer_push
    }

    pub fn may_run_after_red(&self) -> bool {
        matches!(self.condition, Some(Condition::Always | Condition::Failure))
    }

    /// Whether its `if` is false once all before it has passed.
    pub fn leaves_out(&self, order: &Order) -> bool {
        match self.condition {
            None | Some(Condition::Always) => false,
            Some(Condition::Failure) => true,
            Some(Condition::OnMain) => order.full_ref.branch() != "main",
            Some(Condition::NotOnTicks) => order.kind == Event::Schedule,
            Some(Condition::NotTheSecondCell) => order.cell == 1,
        }
    }

    pub fn yaml(&self) -> String {
        let list = |prefix, items: &[usize]| {
            items.iter().map(|it| format!("{prefix}{it},")).collect::<String>()
        };
        let paths =
            (!self.paths.is_empty()).then(|| format!("paths: [{}]", list("s", &self.paths)));
        let schedule = self.cron.map(|cron| format!("schedule: {{cron: '{cron}'}}"));
        let step_if = if self.finishes_only_pushes { "if: event == 'push'" } else { "" };
        let (paths, schedule) = (paths.unwrap_or_default(), schedule.unwrap_or_default());
        let mut lines = vec![
            format!("on: {{asked: {{}}, push: {{{paths}}}, {schedule}}}"),
            format!("after: [{}]", list("w", &self.after)),
            format!("superseded: {}", if self.outlives_newer_push { "finish" } else { "cancel" }),
            format!("steps: [{{run: x, finish: {}, {step_if}}}]", self.has_finish),
        ];
        if self.cells > 1 {
            lines.push(format!("matrix: {{N: [{}]}}", list("", &Vec::from_iter(0..self.cells))));
            lines.push(format!("fail_fast: {}", self.fail_fast));
        }
        lines.extend(self.concurrency.map(|name| format!("concurrency: {name}")));
        lines.extend(self.condition.map(|condition| format!("if: {}", condition.text())));
        lines.join("\n")
    }
}

impl Condition {
    fn text(self) -> &'static str {
        match self {
            Self::Always => "always()",
            Self::Failure => "failure()",
            Self::OnMain => "branch == 'main'",
            Self::NotOnTicks => "event != 'schedule'",
            Self::NotTheSecondCell => "matrix.N != '1'",
        }
    }
}
