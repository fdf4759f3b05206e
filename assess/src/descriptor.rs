//! A check's descriptor: all that the rest of the program knows of it. Each is defined beside its
//! rule.

use nodewell_proto::{DeviceClass, Facts, Grade, Unlisted};

use crate::settings::Section;

pub(crate) struct Descriptor {
    /// This, `reads` and `judges` are what `explain` and the manual say.
    pub title: &'static str,
    pub reads: &'static str,
    /// `{key}` stands for the value of a key of `section`.
    pub judges: &'static str,
    pub section: Option<&'static Section>,
    pub subjects: Subjects,
}

pub(crate) enum Subjects {
    /// The rule itself decides whether there is a check.
    Host,
    /// There is a check for each thing of a kind.
    Each {
        /// The device lists in which the subjects appear. While the first cannot be read, the check
        /// is unknown.
        lists: &'static [DeviceClass],
        /// What the check says on a host that has no such thing.
        none: &'static str,
        vanished: Vanished,
    },
}

/// What happens when a subject is no longer there.
#[derive(Clone, Copy)]
pub(crate) enum Vanished {
    /// Its faults go with it.
    Ends,
    /// Its faults stay until they are acknowledged, unless it was detachable.
    KeepsFaults,
    /// As `KeepsFaults`, and the absence of a fitted device is itself a fault.
    Missed { grade: Grade, advice: &'static str },
}

impl Descriptor {
    pub fn vanished(&self) -> Vanished {
        match self.subjects {
            Subjects::Host => Vanished::Ends,
            Subjects::Each { vanished, .. } => vanished,
        }
    }

    /// Whether a subject could be there unseen, since its entry or its whole list was not read.
    pub fn may_be_unlisted(&self, facts: &Facts, subject: &str, identity: &str) -> bool {
        let Subjects::Each { lists, .. } = self.subjects else { return false };
        let hides = |it: &Unlisted| {
            lists.contains(&it.class()) && ["", subject, identity].contains(&&*it.name)
        };
        facts.unlisted.iter().any(hides)
    }
}
