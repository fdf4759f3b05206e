//! What every user of checks needs: their order, a node's grade, and evidence values.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::value::Kind;
use crate::{Check, CheckId, DeviceClass, Family, Fault, Grade, Remedy, Value};

/// Up to here, a JSON reader that uses doubles keeps every integer exact.
pub const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// A node's grade, which is always shown with the count of what could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The worst measured grade, or `Unknown` if nothing was measured.
    pub grade: Grade,
    pub unknown: u32,
}

impl Verdict {
    pub fn of<'a>(checks: impl IntoIterator<Item = &'a Check>) -> Self {
        let mut verdict = Self::default();
        for check in checks {
            match check.grade() {
                Grade::Unknown => verdict.unknown += 1,
                Grade::Skip => {}
                measured => verdict.grade = verdict.grade.max(measured),
            }
        }
        verdict
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.unknown {
            0 => self.grade.fmt(formatter),
            unknown => formatter.pad(&format!("{}, {unknown} unread", self.grade)),
        }
    }
}

impl Grade {
    /// Every grade, in the order in which it needs attention.
    pub const WORST_FIRST: [Self; 5] =
        [Self::Fail, Self::Warn, Self::Unknown, Self::Pass, Self::Skip];

    /// The name in JSON and in tables.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// Higher for what needs attention sooner. Unlike `Ord`, it puts unknown above pass.
    pub fn urgency(self) -> u8 {
        match self {
            Self::Skip => 0,
            Self::Pass => 1,
            Self::Unknown => 2,
            Self::Warn => 3,
            Self::Fail => 4,
        }
    }

    pub fn is_measured(self) -> bool {
        self >= Self::Pass
    }

    pub fn is_alarm(self) -> bool {
        self >= Self::Warn
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Check {
    /// What tells this check from every other on its node.
    pub fn key(&self) -> (&str, &str) {
        (&self.id, &self.identity)
    }

    pub fn is(&self, id: CheckId) -> bool {
        self.id == id.name()
    }

    /// None for a family that only a newer agent knows.
    pub fn family(&self) -> Option<Family> {
        Family::of(&self.id)
    }

    /// Whether it is about a device of this class, or about a part of one.
    pub fn is_of(&self, class: DeviceClass) -> bool {
        self.device.as_ref().is_some_and(|device| device.class() == class)
    }

    pub fn fault(&self, key: &str) -> Option<&Fault> {
        self.faults.iter().find(|fault| fault.key == key)
    }

    /// Whether its advice is to replace the device.
    pub fn advises_replacement(&self) -> bool {
        let worst = self.faults.iter().find(|fault| !fault.acknowledged);
        worst.is_some_and(|fault| fault.remedy() == Remedy::Replace)
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.evidence.get(key)?.as_number()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.evidence.get(key)?.as_text()
    }
}

impl Value {
    pub fn as_number(&self) -> Option<f64> {
        match self.kind {
            Some(Kind::Integer(integer)) => Some(integer as f64),
            Some(Kind::Real(real)) => Some(real),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Some(Kind::Text(text)) => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Some(Kind::Integer(integer)) => integer.fmt(formatter),
            Some(Kind::Real(real)) => real.fmt(formatter),
            Some(Kind::Text(text)) => text.fmt(formatter),
            Some(Kind::Flag(flag)) => flag.fmt(formatter),
            None => Ok(()),
        }
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        let largest = MAX_EXACT_INTEGER as i64;
        Self { kind: Some(Kind::Integer(integer.clamp(-largest, largest))) }
    }
}

impl From<u64> for Value {
    fn from(integer: u64) -> Self {
        i64::try_from(integer).unwrap_or(i64::MAX).into()
    }
}

impl From<i32> for Value {
    fn from(integer: i32) -> Self {
        i64::from(integer).into()
    }
}

impl From<u32> for Value {
    fn from(integer: u32) -> Self {
        i64::from(integer).into()
    }
}

impl From<f64> for Value {
    /// A whole number becomes an integer, which is shorter on the wire and in JSON.
    fn from(real: f64) -> Self {
        if real.fract() == 0.0 {
            (real as i64).into()
        } else {
            Self { kind: real.is_finite().then_some(Kind::Real(real)) }
        }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self { kind: Some(Kind::Flag(flag)) }
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self { kind: Some(Kind::Text(text)) }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(grades: &[Grade]) -> String {
        let check = |grade: &Grade| Check { grade: (*grade).into(), ..Check::default() };
        Verdict::of(&grades.iter().map(check).collect::<Vec<_>>()).to_string()
    }

    #[test]
    fn a_node_has_its_worst_measured_grade_and_its_unread_count() {
        assert_eq!(verdict(&[Grade::Pass, Grade::Unknown, Grade::Unknown]), "pass, 2 unread");
        assert_eq!(verdict(&[Grade::Warn, Grade::Fail, Grade::Skip]), "fail");
        assert_eq!(verdict(&[Grade::Skip, Grade::Unknown]), "unknown, 1 unread");
    }
}
