//! Where a number starts to alarm, and where it stops.

use nodewell_proto::{GaugeKind, Grade};

use crate::settings::Limit;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub warn: Option<f64>,
    pub fail: Option<f64>,
    pub kind: GaugeKind,
    /// How far a value must come back before its alarm clears.
    margin: f64,
    pub must_last: bool,
}

impl Limits {
    pub const NONE: Self =
        Self { warn: None, fail: None, kind: GaugeKind::Level, margin: 0.0, must_last: false };

    pub fn new<const MAX: u64>(warn: Limit<MAX>, fail: Limit<MAX>) -> Self {
        Self { warn: warn.0, fail: fail.0, ..Self::NONE }
    }

    pub fn warn<const MAX: u64>(warn: Limit<MAX>) -> Self {
        Self::new(warn, Limit(None))
    }

    pub fn fail<const MAX: u64>(fail: Limit<MAX>) -> Self {
        Self::new(Limit(None), fail)
    }

    /// Makes low values alarm, and not high ones.
    pub fn falling(self) -> Self {
        Self { kind: GaugeKind::Reserve, ..self }
    }

    pub fn clearing_by(self, margin: f64) -> Self {
        Self { margin, ..self }
    }

    /// Debounces the level, so that one sample does not change the grade.
    pub fn lasting(self) -> Self {
        Self { must_last: true, ..self }
    }

    pub fn reached_by(self, count: u64) -> Option<Grade> {
        Some(self.grade(count as f64, Grade::Pass)).filter(|grade| grade.is_alarm() && count > 0)
    }

    /// `shown` is the grade that the value had so far.
    pub fn grade(self, value: f64, shown: Grade) -> Grade {
        let sign = if self.kind == GaugeKind::Reserve { -1.0 } else { 1.0 };
        let reaches = |(grade, limit): &(Grade, Option<f64>)| {
            let margin = if shown >= *grade { self.margin } else { 0.0 };
            limit.is_some_and(|limit| sign * value >= sign * limit - margin)
        };
        let levels = [(Grade::Fail, self.fail), (Grade::Warn, self.warn)];
        levels.into_iter().find(reaches).map_or(Grade::Pass, |(grade, _)| grade)
    }
}
