//! Decides the cause of an attempt's result, and whether to retry it.

use nodewell_runner::{Fault, FaultKind, Sign};
use nodewell_workflow::Env;

use super::classifier::{
    Amendment, Classification, Classifier, Effects, EndedAttempt, PriorAttempt, PriorKind,
};
use super::diagnosis::{self, Finding};
use super::odds;
use crate::decide::placement::{self, Request};
use crate::model::attempt::{Retry, Verdict};
use crate::model::node_record::RunOutcome;
use crate::model::report::{Evidence, EvidenceKind};
use crate::model::state::{Archive, Cancellation, Cause, End, Status};

impl Classification {
    /// Classifies by the runner's result alone, with nothing known about the node.
    pub fn plain(result: &Result<(), Fault>) -> Self {
        let (status, cause) = match result.as_ref().map_err(|fault| fault.kind) {
            Ok(()) => (Status::Success, None),
            Err(FaultKind::Cancelled) => (Status::Cancelled, None),
            Err(FaultKind::StepFailed) => (Status::Failure, Some(Cause::Code)),
            Err(FaultKind::Code) => (Status::Error, Some(Cause::Code)),
            Err(FaultKind::Node) => (Status::Error, Some(Cause::Node)),
            Err(FaultKind::Infrastructure | FaultKind::Credential) => {
                (Status::Error, Some(Cause::Infrastructure))
            }
        };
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
            prior: None,
            effects: Effects::default(),
        }
    }

    /// `archive` has the artifacts that the attempt left.
    pub fn verdict(&self, archive: Option<Archive>, exports: Env) -> Verdict {
        let reason = self.reason.clone().unwrap_or_default();
        let end = match (self.status, self.cause) {
            (Status::Success, _) => End::Passed { archive: archive.clone(), exports },
            (Status::Failure, Some(cause)) => End::Failed { cause, reason },
            (_, Some(cause)) => End::Error { cause, reason },
            (_, None) => End::Cancelled(Cancellation::Described { reason }),
        };
        let retry = match (self.is_worth_retrying, self.awaits_credential) {
            (false, _) => Retry::Never,
            (true, false) => Retry::AfterBackoff,
            (true, true) => Retry::WithNewCredential { shows_error: true },
        };
        Verdict { end, retry, archive }
    }

    fn add_to_reason(&mut self, words: &str) {
        self.reason = self.reason.take().map(|reason| format!("{reason}; {words}"));
    }
}

impl Classifier<'_> {
    pub fn classify(&mut self, ended: &EndedAttempt<'_>) -> Classification {
        let mut found = Classification::plain(ended.result);
        let Some(node) = ended.node else { return found };
        self.records.entry(node.to_owned()).or_default().note_run(self.now);
        found.effects.changed.push(node.to_owned());
        match ended.result {
            Ok(()) => self.credit(ended, node, &mut found.effects),
            Err(fault) if diagnosis::went_over_own_limit(fault, ended.signs) => {
                let summary =
                    "the run went over a limit of its own, which no other node would lift";
                found.evidence.push(Evidence::new(EvidenceKind::OwnLimit, summary));
            }
            Err(fault) if is_open_to_doubt(fault) => self.weigh(ended, fault, node, &mut found),
            Err(_) => {}
        }
        let xids = diagnosis::xid_evidence(&ended.signs.xids, &ended.request.needs);
        found.evidence.extend(xids.filter(|_| ended.result.is_err()));
        found
    }

    fn weigh(
        &mut self,
        ended: &EndedAttempt<'_>,
        fault: &Fault,
        node: &str,
        found: &mut Classification,
    ) {
        let harmless = &self.records[node].harmless;
        let findings =
            diagnosis::findings(fault, ended.signs, &ended.request.needs, self.policy, harmless);
        let elsewhere = || ended.earlier.iter().filter(|prior| prior.node != node);
        // An old fault does not explain a failure that the run has on other nodes too.
        let is_explained = findings.iter().any(|finding| !finding.is_preexisting)
            || (!findings.is_empty() && elsewhere().all(|it| it.kind == PriorKind::DidNotStart));
        let kind = match fault.kind {
            FaultKind::Node => PriorKind::NodesFault,
            _ if is_explained => PriorKind::NodesFault,
            FaultKind::StepFailed => PriorKind::Failed,
            _ if ended.signs.step.is_none() => PriorKind::DidNotStart,
            // A deleted Job or a broken stream says nothing of the node.
            _ => return,
        };
        let symptoms: Vec<_> = findings.iter().filter_map(|it| it.symptom.clone()).collect();
        let is_alike = |prior: &&PriorAttempt| match kind {
            PriorKind::NodesFault => {
                prior.symptoms.iter().any(|old| symptoms.iter().any(|new| new.is_same(old)))
            }
            PriorKind::DidNotStart => prior.kind == kind,
            _ => matches!(prior.kind, PriorKind::Failed | PriorKind::Doubted),
        };
        let alike: Vec<_> = elsewhere().filter(is_alike).collect();
        let outcome =
            if alike.is_empty() { RunOutcome::Failed } else { RunOutcome::FailedElsewhereToo };
        self.add_outcome(ended, node, outcome);
        for prior in &alike {
            self.amend_outcome(ended.run, prior, outcome, &mut found.effects);
        }
        if self.is_probation(ended, node) {
            self.fail_probation(node);
        }

        let mut prior =
            PriorAttempt { attempt: ended.run.attempts, node: node.to_owned(), kind, symptoms };
        match (kind, alike.first()) {
            (PriorKind::NodesFault, None) => self.blame_node(fault, node, findings, found),
            (PriorKind::NodesFault, Some(_)) => blame_code(ended, node, findings, &alike, found),
            (_, Some(other)) => {
                let summary = format!("it failed on node {} too", other.node);
                found.evidence.push(Evidence::new(EvidenceKind::Elsewhere, summary));
            }
            (PriorKind::DidNotStart, None) => {}
            (_, None) => {
                found.evidence.push(node_health_evidence(ended, node));
                if self.wants_second_opinion(ended, node, found) {
                    (prior.kind, found.is_worth_retrying) = (PriorKind::Doubted, true);
                }
            }
        }
        found.prior = Some(prior);
    }

    fn blame_node(
        &self,
        fault: &Fault,
        node: &str,
        findings: Vec<Finding>,
        found: &mut Classification,
    ) {
        if fault.kind == FaultKind::Node {
            found.evidence.clear();
        } else if let Some(first) = findings.first() {
            found.add_to_reason(&format!("on node {node}, {}", first.evidence.summary));
        }
        found.evidence.extend(findings.into_iter().map(|finding| finding.evidence));
        found.cause = Some(Cause::Node);
        if self.policy.observe_only && !found.is_worth_retrying {
            found.evidence.push(Evidence::new(EvidenceKind::Node, WITHHELD));
        } else {
            found.is_worth_retrying = true;
        }
    }

    /// Most faulty machines fail no check, so only a retry on another node can expose one.
    fn wants_second_opinion(
        &self,
        ended: &EndedAttempt<'_>,
        node: &str,
        found: &mut Classification,
    ) -> bool {
        let why = if self.records[node].is_awaiting_probation() {
            format!("node {node} is in quarantine for failing work that passes elsewhere")
        } else if let Some(streak) = odds::doubt(self.records, node) {
            let (failed, among) = (streak.failures.len(), streak.among);
            format!("node {node} failed {failed} of its last {among} runs, far more than others do")
        } else {
            return false;
        };
        let mut request = Request { probation: None, ..ended.request.clone() };
        request.soft_excluded.push(node.to_owned());
        if placement::place(&self.world(), &request).choices == 0 {
            return false;
        }
        found.evidence.push(Evidence::new(EvidenceKind::Outcomes, &why));
        if self.policy.observe_only {
            found.evidence.push(Evidence::new(EvidenceKind::Node, WITHHELD));
            return false;
        }
        let may_retry = ended.run.may_try_again(ended.retries);
        if may_retry {
            found.add_to_reason(&why);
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
    ended: &EndedAttempt<'_>,
    node: &str,
    findings: Vec<Finding>,
    alike: &[&PriorAttempt],
    found: &mut Classification,
) {
    let nodes: Vec<_> = alike.iter().map(|prior| prior.node.as_str()).collect();
    let nodes = nodes.join(", ");
    let summary = format!("the same fault followed the run from node {nodes} to node {node}");
    if let Some(first) = findings.first().filter(|it| it.evidence.kind != EvidenceKind::NodeLost) {
        found.add_to_reason(&first.evidence.summary);
    }
    found.add_to_reason(&summary);
    let evidence = Evidence::new(EvidenceKind::Elsewhere, summary);
    found.effects.amendments.extend(alike.iter().map(|prior| Amendment {
        run: ended.run.id.clone(),
        attempt: prior.attempt,
        cause: Some(Cause::Code),
        evidence: evidence.clone(),
    }));
    found.evidence.extend(findings.into_iter().map(|it| it.evidence).chain([evidence]));
    (found.cause, found.is_worth_retrying) = (Some(Cause::Code), false);
}

fn node_health_evidence(ended: &EndedAttempt<'_>, node: &str) -> Evidence {
    let summary = match (ended.signs.has_agent, &ended.signs.failing_from_the_start[..]) {
        (false, _) => format!("node {node} has no agent, so nothing is known of its hardware"),
        (true, []) if ended.signs.began_to_fail.is_empty() => {
            format!("no check failed on node {node} while it ran")
        }
        (true, _) => format!("no check that fails on node {node} explains it"),
    };
    Evidence::new(EvidenceKind::Node, summary)
}
