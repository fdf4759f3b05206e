//! Finds the evidence against a node in one attempt's own observations.

use std::time::Duration;

use nodewell_runner::{Fault, FaultKind, Sign};
use nodewell_workflow::Needs;
use serde::{Deserialize, Serialize};

use crate::decide::placement::Policy;
use crate::model::fitness::Problem;
use crate::model::observation::Xids;
use crate::model::report::{Evidence, EvidenceKind};

/// What was seen while an attempt went on.
#[derive(Clone, Debug, Default)]
pub struct Signs {
    pub has_agent: bool,
    /// The last step that began.
    pub step: Option<usize>,
    pub elapsed: Duration,
    pub failing_from_the_start: Vec<Problem>,
    pub began_to_fail: Vec<Problem>,
    /// The node's agent was online at the start, and then was lost.
    pub was_lost: bool,
    pub memory_kill: Option<MemoryKill>,
    pub unwritable: Option<String>,
    pub xids: Xids,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemoryKill {
    OwnLimit,
    /// The host ran out of memory, and killed a process of this run.
    ByHost,
    /// The host ran out of memory, and killed some process.
    OnHost,
}

/// A fault that began during the run, which the run may have caused. It is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    /// The first part of a check's id, such as `disk`.
    Of(String),
    Evicted,
    Lost {
        step: usize,
        seconds: u64,
    },
}

/// One reason to blame the node.
pub struct Finding {
    pub evidence: Evidence,
    pub symptom: Option<Symptom>,
    /// The check was already failing before the run started.
    pub is_preexisting: bool,
}

impl Symptom {
    /// Machines are lost for many reasons, so a loss must also come at about the same point.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Lost { step, seconds: one }, Self::Lost { step: other_step, seconds: two }) => {
                step == other_step && one.abs_diff(*two) * 4 <= *one.max(two)
            }
            _ => self == other,
        }
    }

    fn of(problem: &Problem) -> Self {
        Self::Of(match problem.check.split_once('.') {
            _ if problem.is_of_gpu => "gpu".to_owned(),
            Some(("pressure", resource)) => resource.to_owned(),
            Some((family, _)) => family.to_owned(),
            None => problem.check.clone(),
        })
    }
}

pub fn went_over_own_limit(fault: &Fault, signs: &Signs) -> bool {
    match (fault.sign, signs.memory_kill) {
        (Some(Sign::OwnLimit), _) => true,
        (Some(Sign::OutOfMemory), kill) => kill.is_none_or(|kill| kill == MemoryKill::OwnLimit),
        _ => false,
    }
}

/// An Xid helps to find the program's bug, and is no evidence against the node.
pub fn xid_evidence(xids: &Xids, needs: &Needs) -> Option<Evidence> {
    let (whose, codes) = match xids {
        Xids { own, .. } if !own.is_empty() => ("the run's program", own),
        Xids { nearby, .. } if !nearby.is_empty() && needs.gpu.is_some() => {
            ("a program on the node, perhaps another run's,", nearby)
        }
        _ => return None,
    };
    let codes = codes.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
    let summary = format!("{whose} raised Xid {codes} on a GPU, which is no fault of the GPU");
    Some(Evidence::new(EvidenceKind::Xid, summary))
}

/// `harmless` lists the failing checks in spite of which a run has passed on the node.
pub fn findings(
    fault: &Fault,
    signs: &Signs,
    needs: &Needs,
    policy: &Policy,
    harmless: &[String],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Before its first step, a run has done nothing to the node.
    let mut add = |kind, summary: String, symptom: Option<Symptom>| {
        let is_preexisting = kind == EvidenceKind::Check && symptom.is_none();
        let symptom = symptom.filter(|_| signs.step.is_some());
        findings.push(Finding { evidence: Evidence { kind, summary }, symptom, is_preexisting });
    };
    let lost = signs.step.map(|step| Symptom::Lost { step, seconds: signs.elapsed.as_secs() });
    match (fault.kind, fault.sign) {
        (FaultKind::Node, Some(Sign::NodeLost)) => {
            add(EvidenceKind::NodeLost, fault.to_string(), lost)
        }
        (FaultKind::Node, sign) => {
            let symptom = (sign == Some(Sign::Evicted)).then_some(Symptom::Evicted);
            add(EvidenceKind::Kubelet, fault.to_string(), symptom);
        }
        // A step's own exit status shows that the node lived, whatever became of its agent.
        (FaultKind::Infrastructure, _) if signs.was_lost => {
            add(EvidenceKind::NodeLost, "the node was lost during the run".to_owned(), lost);
        }
        _ => {}
    }
    let bears_on_it = |problem: &&Problem| policy.bears_on(problem, needs);
    for problem in signs.began_to_fail.iter().filter(bears_on_it) {
        let summary = format!("{} began to fail ({})", problem.title(), problem.summary);
        add(EvidenceKind::Check, summary, Some(Symptom::of(problem)));
    }
    let preexisting = || signs.failing_from_the_start.iter().filter(bears_on_it);
    if let Some(words) = &signs.unwritable {
        let symptom = Symptom::Of("disk".to_owned());
        let is_new = preexisting().all(|problem| Symptom::of(problem) != symptom);
        let summary = format!("the disk under the workspace took no writes ({words})");
        add(EvidenceKind::Disk, summary, is_new.then_some(symptom));
    }
    let victim = match signs.memory_kill {
        Some(MemoryKill::ByHost) => Some("a process of this run, below the run's own limit"),
        Some(MemoryKill::OnHost) => Some("a process while the run went on"),
        Some(MemoryKill::OwnLimit) | None => None,
    };
    if let Some(victim) = victim {
        let summary = format!("the host ran out of memory and killed {victim}");
        add(EvidenceKind::HostOom, summary, Some(Symptom::Of("memory".to_owned())));
    }
    if fault.kind != FaultKind::Infrastructure {
        for problem in preexisting().filter(|problem| !harmless.contains(&problem.title())) {
            let summary = format!("{} was failing ({})", problem.title(), problem.summary);
            add(EvidenceKind::Check, summary, None);
        }
    }
    findings
}
