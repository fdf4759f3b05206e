//! What a rule writes a check with.

use nodewell_proto::{
    Acknowledgement, Check, Facts, Gauge, GaugeKind, Grade, LARGEST_EXACT, Obstacle, TrailStep,
    Unread, Value,
};

use crate::limits::Limits;
use crate::policy::{Policy, Span};
use crate::trails::{self, Growth};
use crate::{CheckId, Past};

/// The evidence that names the keys which are at fault, with a space between them.
pub(crate) const FAULTS_KEY: &str = "faults";
const BOOT_KEY: &str = "boot_id";

/// The checks of one sample.
pub(crate) struct Sheet<'a> {
    pub facts: &'a Facts,
    pub policy: &'a Policy,
    pub past: &'a mut Past,
    pub now: f64,
    pub checks: Vec<Check>,
    acknowledgements: &'a [Acknowledgement],
}

/// One check in the making. It ends with `finish`, `skip` or `unknown`.
#[must_use]
pub(crate) struct Draft<'s, 'a> {
    sheet: &'s mut Sheet<'a>,
    id: CheckId,
    check: Check,
    faults: Vec<Fault>,
    /// What could not be read, and the advice for that. It keeps the check from passing.
    doubt: Option<(String, String)>,
}

struct Fault {
    grade: Grade,
    /// The key of the evidence that tells how large the fault is.
    measure: &'static str,
    summary: String,
    advice: String,
}

impl<'a> Sheet<'a> {
    pub fn new(
        facts: &'a Facts,
        policy: &'a Policy,
        acknowledgements: &'a [Acknowledgement],
        past: &'a mut Past,
        now: f64,
    ) -> Self {
        Self { facts, policy, past, now, checks: Vec::new(), acknowledgements }
    }

    pub fn draft(&mut self, id: CheckId, subject: &str, identity: &str) -> Draft<'_, 'a> {
        let check = Check {
            id: id.name().into(),
            subject: subject.into(),
            identity: identity.into(),
            ..Check::default()
        };
        Draft { sheet: self, id, check, faults: Vec::new(), doubt: None }
    }

    /// A check of the host as a whole.
    pub fn draft_for_host(&mut self, id: CheckId) -> Draft<'_, 'a> {
        self.draft(id, "", "")
    }

    pub fn into_checks(self) -> Vec<Check> {
        self.checks
    }
}

impl<'a> Draft<'_, 'a> {
    pub fn policy(&self) -> &'a Policy {
        self.sheet.policy
    }

    pub fn note(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.as_number() >= Some(LARGEST_EXACT as f64) {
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

    /// Notes a number that goes up and down, and gives its grade if it alarms.
    pub fn level(&mut self, key: &'static str, value: f64, limits: Limits) -> Option<Grade> {
        self.gauge(key, value, limits.kind, limits);
        let samples = if limits.must_last { self.policy().daemon.confirm_samples } else { 1 };
        let (check, settler) = (&self.check, &mut self.sheet.past.settler);
        let key = || trails::key(&check.id, &check.identity, key);
        let measured = limits.grade(value, settler.shown(key));
        Some(settler.settle(key, measured, samples)).filter(|grade| grade.is_alarm())
    }

    /// Whether a condition holds, once it has done so, or not, for some samples.
    pub fn lasts(&mut self, condition: &str, holds: bool) -> bool {
        let key = || trails::key(&self.check.id, &self.check.identity, condition);
        let samples = self.sheet.policy.daemon.confirm_samples;
        let measured = if holds { Grade::Warn } else { Grade::Pass };
        self.sheet.past.settler.settle(key, measured, samples).is_alarm()
    }

    /// Notes a counter that the device keeps for life. `limits` are those of its total.
    pub fn counter(
        &mut self,
        key: &'static str,
        value: u64,
        limits: Limits,
        window: Span,
    ) -> Growth {
        self.gauge(key, value, GaugeKind::Counter, limits);
        let key = self.trail_key(key);
        self.sheet.past.trails.follow(key, value, false, window.0)
    }

    /// Notes a counter that starts again at boot.
    pub fn boot_counter(&mut self, key: &'static str, value: u64, window: Span) -> Growth {
        self.gauge(key, value, GaugeKind::BootCounter, Limits::NONE);
        let key = self.trail_key(key);
        self.sheet.past.trails.follow(key, value, true, window.0)
    }

    pub fn steps(&self, counter: &str) -> &[TrailStep] {
        self.sheet.past.trails.steps(&self.trail_key(counter))
    }

    pub fn peak_ever(&mut self, name: &str, value: u64) -> u64 {
        let key = self.trail_key(name);
        self.sheet.past.trails.peak(key, value, false)
    }

    /// Whether a condition has held at any time since boot.
    pub fn has_held(&mut self, condition: &str, holds: bool) -> bool {
        let key = self.trail_key(condition);
        self.sheet.past.trails.peak(key, holds.into(), true) > 0
    }

    /// `measure` is the evidence that tells the fault's size. A fault with no size gets a flag.
    pub fn fault(
        &mut self,
        grade: Grade,
        measure: &'static str,
        summary: impl Into<String>,
        advice: impl Into<String>,
    ) {
        self.check.evidence.entry(measure.to_owned()).or_insert(true.into());
        self.faults.push(Fault { grade, measure, summary: summary.into(), advice: advice.into() });
    }

    pub fn doubt(&mut self, summary: impl Into<String>, advice: impl Into<String>) {
        self.doubt.get_or_insert((summary.into(), advice.into()));
    }

    pub fn unread(&mut self, why: Option<&Unread>) {
        let Some(why) = why else { return };
        let advice = match why.obstacle() {
            Obstacle::Asleep => "Nothing: it is left asleep, and is read when it next wakes.",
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

    /// Adds words that hold for all of the faults so far.
    pub fn qualify(&mut self, words: String) {
        if let Some(last) = self.faults.iter_mut().rev().min_by_key(|fault| fault.grade) {
            last.summary = format!("{} ({words})", last.summary);
        }
    }

    /// `summary` is what the check says if nothing is wrong.
    pub fn finish(self, summary: impl Into<String>) {
        self.end(Grade::Pass, summary.into());
    }

    /// Ends a check that had nothing to judge, unless it has a fault or a doubt after all.
    pub fn skip(self, summary: impl Into<String>) {
        self.end(Grade::Skip, summary.into());
    }

    /// Ends a check whose measure could not be read.
    pub fn unknown(mut self, why: Option<&Unread>) {
        self.unread(why);
        self.doubt("not read", "Look at the kernel log for its driver.");
        self.end(Grade::Unknown, String::new());
    }

    fn end(mut self, otherwise: Grade, summary: String) {
        self.faults.sort_by_key(|fault| std::cmp::Reverse(fault.grade));
        self.note_faults();
        let (known, new): (Vec<_>, Vec<_>) =
            self.faults.iter().partition(|fault| self.is_acknowledged(fault));
        let joined = |faults: &[&Fault]| {
            faults.iter().map(|fault| &*fault.summary).collect::<Vec<_>>().join("; ")
        };
        let ignore = self.sheet.policy.ignoring(self.id, &self.check.subject, &self.check.identity);
        let (grade, summary, advice) = match (ignore, new.first(), self.doubt) {
            (Some(ignore), ..) => (Grade::Skip, ignore.summary(), String::new()),
            (_, Some(worst), _) => (worst.grade, joined(&new), worst.advice.clone()),
            (_, _, Some((summary, advice))) => (Grade::Unknown, summary, advice),
            _ if !known.is_empty() => {
                (Grade::Pass, format!("acknowledged: {}", joined(&known)), String::new())
            }
            _ => (otherwise, summary, String::new()),
        };
        self.sheet.checks.push(Check { grade: grade.into(), summary, advice, ..self.check });
    }

    fn note_faults(&mut self) {
        let measures: Vec<_> = self.faults.iter().map(|fault| fault.measure).collect();
        if measures.iter().any(|measure| kind_of(&self.check, measure) == GaugeKind::BootCounter) {
            self.note(BOOT_KEY, self.sheet.past.trails.boot_id.clone());
        }
        self.note(FAULTS_KEY, measures.join(" "));
    }

    fn is_acknowledged(&self, fault: &Fault) -> bool {
        self.sheet.acknowledgements.iter().any(|it| {
            (&*it.check_id, &*it.identity) == self.check.key()
                && fault.grade <= it.grade()
                && is_covered(&self.check, fault.measure, it)
        })
    }

    fn gauge(
        &mut self,
        key: &'static str,
        value: impl Into<Value>,
        kind: GaugeKind,
        limits: Limits,
    ) {
        self.note(key, value);
        let Limits { warn, fail, .. } = limits;
        self.check.gauges.push(Gauge { key: key.to_owned(), warn, fail, kind: kind.into() });
    }

    fn trail_key(&self, name: &str) -> String {
        trails::key(&self.check.id, &self.check.identity, name)
    }
}

/// Whether one measure of a check has gone no further than was acknowledged.
pub(crate) fn is_covered(check: &Check, measure: &str, acknowledgement: &Acknowledgement) -> bool {
    let (Some(now), Some(then)) =
        (check.evidence.get(measure), acknowledgement.evidence.get(measure))
    else {
        return false;
    };
    match (now.as_number().zip(then.as_number()), kind_of(check, measure)) {
        (None, _) => now == then,
        (Some((now, then)), GaugeKind::Reserve) => now >= then,
        (Some((now, then)), GaugeKind::BootCounter) => {
            now <= then && check.evidence.get(BOOT_KEY) == acknowledgement.evidence.get(BOOT_KEY)
        }
        (Some((now, then)), _) => now <= then,
    }
}

fn kind_of(check: &Check, key: &str) -> GaugeKind {
    check.gauges.iter().find(|gauge| gauge.key == key).map_or(GaugeKind::Level, Gauge::kind)
}
