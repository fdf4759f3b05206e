//! The builder with which a rule writes a check.

mod logged;
mod verdict;

use nodewell_proto::{
    Attachment, Check, CheckId, Device, DeviceClass, Fault, Gauge, GaugeKind, Grade, HistoryStep,
    MAX_EXACT_INTEGER, Obstacle, Remedy, Unread, Value,
};

use crate::context::Context;
use crate::faults;
use crate::history::{self, Growth};
use crate::limits::Limits;
use crate::settings::Span;

pub(crate) use self::verdict::{GONE, UNMEASURED};

/// Builds one check. End it with `finish`, `skip`, `asleep` or `unknown`.
#[must_use]
pub(crate) struct CheckBuilder<'s, 'a> {
    context: &'s mut Context<'a>,
    check: Check,
    /// What could not be read, and the advice for that. It keeps the check from passing.
    doubt: Option<(String, String)>,
    is_measured: bool,
    /// The faults that were looked for and not found, whatever else could not be read.
    ruled_out: Vec<&'static str>,
    /// A fault that only an acknowledgement ends.
    lasting: Option<&'static str>,
    lapse: Lapse,
    /// A sentence that identifies the device. It is appended to any advice to replace it.
    label: String,
}

/// What it means when a check that was measured no longer is.
#[derive(Clone, Copy, PartialEq)]
enum Lapse {
    Warns,
    /// The check stands for an unreadable list, and warns if that list's subjects were measured
    /// before.
    WarnsForList,
    Harmless,
    /// The rule knows that its source has stopped.
    Certain,
}

/// Sets the optional properties of a fault.
pub(crate) struct FaultOptions<'f>(&'f mut Fault);

impl<'a> Context<'a> {
    pub fn check(&mut self, id: CheckId, subject: &str, identity: &str) -> CheckBuilder<'_, 'a> {
        self.start(id.name(), subject, identity)
    }

    /// Starts one of the operator's custom checks.
    pub fn custom_check(&mut self, id: &str, subject: &str) -> CheckBuilder<'_, 'a> {
        self.start(id, subject, subject)
    }

    fn start(&mut self, id: &str, subject: &str, identity: &str) -> CheckBuilder<'_, 'a> {
        let check = Check {
            id: id.into(),
            subject: subject.into(),
            identity: identity.into(),
            ..Check::default()
        };
        CheckBuilder {
            context: self,
            check,
            doubt: None,
            is_measured: false,
            ruled_out: Vec::new(),
            lasting: None,
            lapse: Lapse::Warns,
            label: String::new(),
        }
    }

    /// A check of the host as a whole.
    pub fn host_check(&mut self, id: CheckId) -> CheckBuilder<'_, 'a> {
        self.check(id, "", "")
    }
}

impl CheckBuilder<'_, '_> {
    /// Makes this the check that stands for a device. A new device in `place` replaces that one.
    pub fn stands_for(
        &mut self,
        class: DeviceClass,
        attachment: Attachment,
        model: &str,
        place: &str,
    ) {
        self.check.device = Some(Device {
            class: class.into(),
            identity: self.check.identity.clone(),
            attachment: attachment.into(),
            model: model.to_owned(),
            place: place.to_owned(),
        });
    }

    /// Names the device that the subject is a part of.
    pub fn belongs_to(&mut self, device: Option<Device>) {
        self.check.device = device;
    }

    /// Says how a person finds the device, should it have to be replaced.
    pub fn label_part(&mut self, label: String) {
        self.label = label;
    }

    /// Adds evidence that only describes, such as a model. It does not count as a measurement.
    pub fn note(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.as_number() >= Some(MAX_EXACT_INTEGER as f64) {
            self.check.evidence.insert(format!("{key}_clamped"), true.into());
        }
        if value.as_text() != Some("") {
            self.check.evidence.insert(key.to_owned(), value);
        }
    }

    pub fn note_some(&mut self, key: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.note(key, value);
        }
    }

    /// Adds a measurement that has no history. A level or a counter is a measurement too.
    pub fn measure(&mut self, key: &str, value: impl Into<Value>) {
        self.is_measured = true;
        self.note(key, value);
    }

    /// Measures a number that goes up and down, and gives its grade if it alarms.
    pub fn level(&mut self, key: &'static str, value: f64, limits: Limits) -> Option<Grade> {
        self.gauge(key, value, limits.kind, limits);
        let samples = if limits.must_last { self.context.daemon.confirm_samples } else { 1 };
        let (check, debouncer) = (&self.check, &mut self.context.state.debouncer);
        let key = || history::key(&check.id, &check.identity, key);
        let measured = limits.grade(value, debouncer.shown(key));
        let grade = Some(debouncer.settle(key, measured, samples)).filter(|it| it.is_alarm())?;
        let worse = if limits.kind == GaugeKind::Reserve { f64::min } else { f64::max };
        debouncer.note_reading(&key(), value, limits.grade(value, Grade::Pass), worse);
        Some(grade)
    }

    /// The reading that raised a level's alarm, while the level is back and the alarm waits to
    /// clear.
    pub fn cause(&self, key: &str) -> Option<f64> {
        self.context.state.debouncer.cause(|| self.history_key(key))
    }

    /// Debounces a condition: the answer changes only after `confirm_samples` samples in a row.
    pub fn lasts(&mut self, condition: &str, holds: bool) -> bool {
        let key = || history::key(&self.check.id, &self.check.identity, condition);
        let samples = self.context.daemon.confirm_samples;
        let measured = if holds { Grade::Warn } else { Grade::Pass };
        self.context.state.debouncer.settle(key, measured, samples).is_alarm()
    }

    /// Measures a counter that the device keeps for life. `limits` apply to its total.
    pub fn counter(
        &mut self,
        key: &'static str,
        value: u64,
        limits: Limits,
        window: Span,
    ) -> Growth {
        self.gauge(key, value, GaugeKind::Counter, limits);
        let key = self.history_key(key);
        self.context.state.histories.follow(key, value, false, window.0)
    }

    /// Measures a counter that starts again at boot.
    pub fn boot_counter(&mut self, key: &'static str, value: u64, window: Span) -> Growth {
        self.gauge(key, value, GaugeKind::BootCounter, Limits::NONE);
        let key = self.history_key(key);
        self.context.state.histories.follow(key, value, true, window.0)
    }

    pub fn steps(&self, counter: &str) -> &[HistoryStep] {
        self.context.state.histories.steps(&self.history_key(counter))
    }

    pub fn peak_ever(&mut self, name: &str, value: u64) -> u64 {
        let key = self.history_key(name);
        self.context.state.histories.peak(key, value, false)
    }

    pub fn peak_since_boot(&mut self, name: &str, value: u64) -> u64 {
        let key = self.history_key(name);
        self.context.state.histories.peak(key, value, true)
    }

    /// Whether a condition has held at any time since boot.
    pub fn has_held(&mut self, condition: &str, holds: bool) -> bool {
        self.peak_since_boot(condition, holds.into()) > 0
    }

    /// Whether the check had this fault in the last sample, even if that was before a reboot.
    pub fn had_fault(&self, key: &str) -> bool {
        self.context.state.faults.of(&faults::key(&self.check)).iter().any(|it| it.key == key)
    }

    /// `key` is the evidence that tells the fault's size. A fault with no size gets a flag.
    pub fn fault(
        &mut self,
        grade: Grade,
        key: &'static str,
        summary: impl Into<String>,
        advice: impl Into<String>,
    ) -> FaultOptions<'_> {
        self.check.evidence.entry(key.to_owned()).or_insert(true.into());
        let (summary, advice) = (summary.into(), advice.into());
        let fault =
            Fault { key: key.to_owned(), grade: grade.into(), summary, advice, ..Fault::default() };
        FaultOptions(self.check.faults.push_mut(fault))
    }

    /// Records that these faults were looked for, so that an earlier one ends even if the check has
    /// a doubt. This is implied for a key that is in the evidence.
    pub fn rule_out(&mut self, keys: &[&'static str]) {
        self.ruled_out.extend(keys);
    }

    /// Keeps this fault until it is acknowledged, even if its source forgets it.
    pub fn hold_until_acknowledged(&mut self, key: &'static str) {
        self.lasting = Some(key);
    }

    /// Says what could not be read. Earlier faults stay, and the check cannot pass.
    pub fn doubt(&mut self, summary: impl Into<String>, advice: impl Into<String>) {
        self.doubt.get_or_insert((summary.into(), advice.into()));
    }

    /// As `doubt`, for a source that is known to have worked and stopped. It warns at once.
    pub fn stopped(&mut self, summary: impl Into<String>, advice: impl Into<String>) {
        self.doubt = Some((summary.into(), advice.into()));
        self.lapse = Lapse::Certain;
    }

    /// Says that it is no fault if this check was measured and no longer is.
    pub fn may_lapse(&mut self) {
        self.lapse = Lapse::Harmless;
    }

    pub fn unread(&mut self, why: Option<&Unread>) {
        let Some(why) = why else { return };
        let advice = match why.obstacle() {
            Obstacle::Asleep => {
                self.may_lapse();
                "Nothing: it is left asleep, and is read when it next wakes."
            }
            Obstacle::Denied => {
                "Let the agent's user read it, or loosen the sandbox that the agent runs in."
            }
            Obstacle::Missing => {
                "Check that the host's /proc and /sys are mounted under the agent's root."
            }
            Obstacle::TimedOut => {
                "A read that hangs points to a wedged device or driver. Look at the kernel log."
            }
            Obstacle::Failed | Obstacle::Garbled | Obstacle::Unsupported => {
                "Look at the kernel log. If it is always so, switch this check off in the policy."
            }
        };
        self.doubt(format!("not read: {}", why.detail), advice);
    }

    fn gauge(
        &mut self,
        key: &'static str,
        value: impl Into<Value>,
        kind: GaugeKind,
        limits: Limits,
    ) {
        self.measure(key, value);
        let Limits { warn, fail, .. } = limits;
        self.check.gauges.push(Gauge { key: key.to_owned(), warn, fail, kind: kind.into() });
    }

    fn history_key(&self, name: &str) -> String {
        history::key(&self.check.id, &self.check.identity, name)
    }
}

impl FaultOptions<'_> {
    pub fn remedy(self, remedy: Remedy) -> Self {
        self.0.set_remedy(remedy);
        self
    }

    /// The kernel forgets this fault at a reboot, and it then stays until it is acknowledged.
    pub fn latched(self) -> Self {
        self.0.latched = true;
        self
    }

    /// The fault comes and goes with the load, so an acknowledgement covers its return. This is
    /// implied for a level.
    pub fn recurring(self) -> Self {
        self.0.recurring = true;
        self
    }

    /// Names the members that are at fault. An acknowledgement covers no other.
    pub fn of_parts(self, parts: impl IntoIterator<Item = impl ToString>) -> Self {
        self.0.parts = parts.into_iter().map(|part| part.to_string()).collect();
        self
    }
}
