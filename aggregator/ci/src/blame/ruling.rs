//! From an attempt's result to its cause, and to whether it is tried again.

use nodewell_runner::{Fault, FaultKind, Sign};

use super::diagnosis::{self, Finding};
use super::record::Fate;
use super::{
    Case, Effects, Evidence, EvidenceKind, Referee, Revision, Ruling, Trace, TraceKind, odds,
};
use crate::placement::{self, Request};
use crate::run::{self, Cause};

impl Ruling {
    /// By the runner's word alone.
    pub fn plain(result: &Result<(), Fault>) -> Self {
        let (status, cause) = run::verdict(result);
        let fault = result.as_ref().err();
        let blamed = fault.filter(|_| cause.is_some());
        Self {
            status,
            cause,
            reason: fault.map(Fault::to_string),
            evidence: blamed
                .map(|it| Evidence::new(EvidenceKind::Runner, it))
                .into_iter()
                .collect(),
            is_worth_retrying: matches!(cause, Some(Cause::Node | Cause::Infrastructure))
                && fault.is_none_or(|fault| fault.sign != Some(Sign::UnmetNeed)),
            awaits_credential: fault.is_some_and(|fault| fault.kind == FaultKind::Credential),
            trace: None,
            effects: Effects::default(),
        }
    }

    fn add_to_reason(&mut self, words: &str) {
        self.reason = self.reason.take().map(|reason| format!("{reason}; {words}"));
    }
}

impl Referee<'_> {
    pub fn rule(&mut self, case: &Case<'_>) -> Ruling {
        let mut ruling = Ruling::plain(case.result);
        let Some(node) = case.node else { return ruling };
        self.records.entry(node.to_owned()).or_default().note_run(self.now);
        ruling.effects.changed.push(node.to_owned());
        match case.result {
            Ok(()) => self.credit(case, node, &mut ruling.effects),
            Err(fault) if diagnosis::went_over_own_limit(fault, case.signs) => {
                let summary =
                    "the run went over a limit of its own, which no other node would lift";
                ruling.evidence.push(Evidence::new(EvidenceKind::OwnLimit, summary));
            }
            Err(fault) if is_open_to_doubt(fault) => self.weigh(case, fault, node, &mut ruling),
            Err(_) => {}
        }
        ruling
    }

    fn weigh(&mut self, case: &Case<'_>, fault: &Fault, node: &str, ruling: &mut Ruling) {
        let harmless = &self.records[node].harmless;
        let findings =
            diagnosis::findings(fault, case.signs, &case.request.needs, self.policy, harmless);
        let elsewhere = || case.earlier.iter().filter(|trace| trace.node != node);
        // An old fault does not explain a failure that the run has on other nodes too.
        let is_explained = findings.iter().any(|finding| !finding.is_standing)
            || (!findings.is_empty() && elsewhere().all(|it| it.kind == TraceKind::DidNotStart));
        let kind = match fault.kind {
            FaultKind::Node => TraceKind::NodesFault,
            _ if is_explained => TraceKind::NodesFault,
            FaultKind::StepFailed => TraceKind::Failed,
            _ if case.signs.step.is_none() => TraceKind::DidNotStart,
            // A deleted Job or a broken stream says nothing of the node.
            _ => return,
        };
        let symptoms: Vec<_> = findings.iter().filter_map(|it| it.symptom.clone()).collect();
        let is_alike = |trace: &&Trace| match kind {
            TraceKind::NodesFault => {
                trace.symptoms.iter().any(|old| symptoms.iter().any(|new| new.is_same(old)))
            }
            TraceKind::DidNotStart => trace.kind == kind,
            _ => matches!(trace.kind, TraceKind::Failed | TraceKind::Doubted),
        };
        let alike: Vec<_> = elsewhere().filter(is_alike).collect();
        let fate = if alike.is_empty() { Fate::Failed } else { Fate::FailedElsewhereToo };
        self.add_outcome(case, node, fate);
        for trace in &alike {
            self.amend_outcome(case.run, trace, fate, &mut ruling.effects);
        }
        if self.is_probation(case, node) {
            self.fail_probation(node);
        }

        let mut trace = Trace { attempt: case.run.attempts, node: node.to_owned(), kind, symptoms };
        match (kind, alike.first()) {
            (TraceKind::NodesFault, None) => self.blame_node(fault, node, findings, ruling),
            (TraceKind::NodesFault, Some(_)) => blame_code(case, node, findings, &alike, ruling),
            (_, Some(other)) => {
                let summary = format!("it failed on node {} too", other.node);
                ruling.evidence.push(Evidence::new(EvidenceKind::Elsewhere, summary));
            }
            (TraceKind::DidNotStart, None) => {}
            (_, None) => {
                ruling.evidence.push(clean_bill(case, node));
                if self.wants_second_opinion(case, node, ruling) {
                    (trace.kind, ruling.is_worth_retrying) = (TraceKind::Doubted, true);
                }
            }
        }
        ruling.trace = Some(trace);
    }

    fn blame_node(&self, fault: &Fault, node: &str, findings: Vec<Finding>, ruling: &mut Ruling) {
        if fault.kind == FaultKind::Node {
            ruling.evidence.clear();
        } else if let Some(first) = findings.first() {
            ruling.add_to_reason(&format!("on node {node}, {}", first.evidence.summary));
        }
        ruling.evidence.extend(findings.into_iter().map(|finding| finding.evidence));
        ruling.cause = Some(Cause::Node);
        if self.policy.observe_only && !ruling.is_worth_retrying {
            ruling.evidence.push(Evidence::new(EvidenceKind::Node, WITHHELD));
        } else {
            ruling.is_worth_retrying = true;
        }
    }

    /// Most bad machines show on no sensor. Only the same work on another node can tell.
    fn wants_second_opinion(&self, case: &Case<'_>, node: &str, ruling: &mut Ruling) -> bool {
        let why = if self.records[node].is_awaiting_probation() {
            format!("node {node} is in quarantine for failing work that passes elsewhere")
        } else if let Some(streak) = odds::doubt(self.records, node) {
            let (failed, among) = (streak.failures.len(), streak.among);
            format!("node {node} failed {failed} of its last {among} runs, far more than others do")
        } else {
            return false;
        };
        let mut request = Request { probation: None, ..case.request.clone() };
        request.shunned.push(node.to_owned());
        if placement::place(&self.world(), &request).choices == 0 {
            return false;
        }
        ruling.evidence.push(Evidence::new(EvidenceKind::Outcomes, &why));
        if self.policy.observe_only {
            ruling.evidence.push(Evidence::new(EvidenceKind::Node, WITHHELD));
            return false;
        }
        let may_retry = case.run.may_try_again(case.retries);
        if may_retry {
            ruling.add_to_reason(&why);
        }
        may_retry
    }
}

const WITHHELD: &str = "placement only observes; the run would have been tried on another node";

fn is_open_to_doubt(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::StepFailed | FaultKind::Node | FaultKind::Infrastructure)
        && !matches!(fault.sign, Some(Sign::UnmetNeed | Sign::Aborted))
}

/// A fault that follows a run from node to node is the run's doing.
fn blame_code(
    case: &Case<'_>,
    node: &str,
    findings: Vec<Finding>,
    alike: &[&Trace],
    ruling: &mut Ruling,
) {
    let nodes: Vec<_> = alike.iter().map(|trace| trace.node.as_str()).collect();
    let nodes = nodes.join(", ");
    let summary = format!("the same fault followed the run from node {nodes} to node {node}");
    if let Some(first) = findings.first().filter(|it| it.evidence.kind != EvidenceKind::NodeLost) {
        ruling.add_to_reason(&first.evidence.summary);
    }
    ruling.add_to_reason(&summary);
    let evidence = Evidence::new(EvidenceKind::Elsewhere, summary);
    ruling.effects.revisions.extend(alike.iter().map(|trace| Revision {
        run: case.run.id.clone(),
        attempt: trace.attempt,
        cause: Some(Cause::Code),
        evidence: evidence.clone(),
    }));
    ruling.evidence.extend(findings.into_iter().map(|it| it.evidence).chain([evidence]));
    (ruling.cause, ruling.is_worth_retrying) = (Some(Cause::Code), false);
}

fn clean_bill(case: &Case<'_>, node: &str) -> Evidence {
    let summary = match (case.signs.has_agent, &case.signs.failing_from_the_start[..]) {
        (false, _) => format!("node {node} has no agent, so nothing is known of its hardware"),
        (true, []) if case.signs.began_to_fail.is_empty() => {
            format!("no check failed on node {node} while it ran")
        }
        (true, _) => format!("no check that fails on node {node} explains it"),
    };
    Evidence::new(EvidenceKind::Node, summary)
}
