//! A probe is a few reads about one subject. It finds facts, or further probes.
//!
//! A probe is the unit of isolation: when one of its reads hangs, only its subject is unread.

mod pool;
mod schedule;

use std::time::Duration;

use nodewell_proto::{DeviceClass, Unlisted};

pub(crate) use self::schedule::Schedule;
use crate::Root;
use crate::assemble::Fact;
use crate::unread::{Read, ReadExt};

/// How often a probe is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// For values that can change from one second to the next.
    Live,
    /// For error counters.
    Steady,
    /// For reads that send the device a command, or open many files.
    Slow,
    /// For values that change only with the hardware. A uevent triggers an early read.
    Inventory,
    /// For values that are costly to read and almost never change.
    Rare,
}

impl Pace {
    pub const MAX_INVENTORY_PERIOD: Duration = Duration::from_secs(60);

    pub fn period(self, interval: Duration) -> Duration {
        let (samples, at_most_seconds) = match self {
            Self::Live => (0, 0),
            Self::Steady => (5, 5),
            Self::Slow => (6, 60),
            Self::Inventory => (15, Self::MAX_INVENTORY_PERIOD.as_secs()),
            Self::Rare => (300, 600),
        };
        interval.saturating_mul(samples).min(Duration::from_secs(at_most_seconds))
    }
}

#[derive(Default)]
pub(crate) struct Found {
    pub facts: Vec<Fact>,
    pub probes: Vec<Probe>,
}

/// It gives `None` if it found just what it found the last time.
type Reader = Box<dyn FnMut(&Root) -> Option<Found> + Send>;

/// When a parent finds a probe again with the same name and subject, the running one is kept,
/// with whatever its closure remembers.
pub(crate) struct Probe {
    name: String,
    pace: Pace,
    /// What is known without reading. It is reported, as unread, if the probe hangs.
    subject: Fact,
    read: Reader,
}

impl Probe {
    pub fn new<F: Into<Found>>(
        name: impl Into<String>,
        pace: Pace,
        subject: impl Into<Fact>,
        mut read: impl FnMut(&Root) -> F + Send + 'static,
    ) -> Self {
        let read = Box::new(move |root: &Root| Some(read(root).into()));
        Self { name: name.into(), pace, subject: subject.into(), read }
    }

    /// Lists a directory in every sample, and has `describe` look at each wanted entry.
    pub fn each_in(
        directory: &'static str,
        class: DeviceClass,
        is_wanted: fn(&str) -> bool,
        describe: fn(&Root, &str) -> Read<Vec<Probe>>,
    ) -> Self {
        let entry = move |name: String| {
            Self::listing(class, name.clone(), Pace::Inventory, move |root| describe(root, &name))
        };
        let subject = Unlisted { class: class.into(), ..Unlisted::default() };
        let (unlisted, mut last) = (subject.clone(), None);
        let read = Box::new(move |root: &Root| {
            let earlier = last.take();
            let mut names = match root.list(directory).optional() {
                Ok(names) => names.unwrap_or_default(),
                Err(why) => return Some(Unlisted { unread: Some(why), ..unlisted.clone() }.into()),
            };
            names.retain(|name| is_wanted(name));
            let probes = || Vec::from_iter(names.iter().cloned().map(entry)).into();
            let found = (earlier.as_ref() != Some(&names)).then(probes);
            last = Some(names);
            found
        });
        Self { name: String::new(), pace: Pace::Live, subject: subject.into(), read }
    }

    /// A probe that finds others. If it cannot, `name` of `class` is reported as unlisted.
    pub fn listing(
        class: DeviceClass,
        name: String,
        pace: Pace,
        mut find: impl FnMut(&Root) -> Read<Vec<Probe>> + Send + 'static,
    ) -> Self {
        let subject = Unlisted { class: class.into(), name: name.clone(), unread: None };
        Self::new(name, pace, subject.clone(), move |root| match find(root) {
            Ok(probes) => Found::from(probes),
            Err(why) => Unlisted { unread: Some(why), ..subject.clone() }.into(),
        })
    }
}

impl<T: Into<Fact>> From<T> for Found {
    fn from(fact: T) -> Self {
        Self { facts: vec![fact.into()], probes: Vec::new() }
    }
}

impl<T: Into<Fact>> From<Option<T>> for Found {
    fn from(fact: Option<T>) -> Self {
        fact.map(Self::from).unwrap_or_default()
    }
}

impl From<Vec<Probe>> for Found {
    fn from(probes: Vec<Probe>) -> Self {
        Self { facts: Vec::new(), probes }
    }
}
