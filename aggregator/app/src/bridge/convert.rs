//! The values of `ci`, as messages of the API. No other file knows both.

use axum::http::StatusCode;
use nodewell_ci as ci;
use nodewell_proto::Grade;
use nodewell_workflow as workflow;

use crate::api::ApiError;
use crate::api::attempts::{
    Attempt, NodeState, Presence, Problem, Remark, Sample, Size, Step, Usage, Workload,
};
use crate::api::pipelines::{Hold, Pipeline, Workflow};
use crate::api::placement::{NodePlacement, Placement, Quarantine, QuarantinedBy, Takes};
use crate::api::queue::{Entry, EntryState, Pause, PullChoice};
use crate::api::runs::{Action, Event, Run};
use crate::api::secrets::{Grant, Source};
use crate::api::status::{Cause, Status};
use crate::api::tests::{Label, Test, TestStatus, Tests};

/// The match is exhaustive, so a new variant does not compile until the API has a name for it.
macro_rules! same_variants {
    ($from:ty => $to:ty: $($variant:ident),+) => {
        impl From<$from> for $to {
            fn from(it: $from) -> Self {
                type Original = $from;
                match it { $(Original::$variant => Self::$variant),+ }
            }
        }
    };
}

same_variants!(ci::Status => Status: Queued, Running, Success, Failure, Error, Skipped, Cancelled);
same_variants!(Status => ci::Status: Queued, Running, Success, Failure, Error, Skipped, Cancelled);
same_variants!(ci::Cause => Cause: Code, Node, Infrastructure);
same_variants!(workflow::Event => Event: Push, Pull, Batch, Asked, Schedule);
same_variants!(ci::EntryState => EntryState: Waiting, Testing, Landed, Ejected);
same_variants!(ci::fitness::Presence => Presence: Online, Lost, Left);
same_variants!(ci::AcceptedRuns => Takes: All, Last, NoGpu, None, MonitorOnly);
same_variants!(ci::QuarantinedBy => QuarantinedBy: Operator, Outcomes);
same_variants!(ci::TestStatus => TestStatus: Passed, Failed, Skipped);
same_variants!(ci::Label => Label: New, Base, Flaky, Node, Hardware, Unknown);
same_variants!(ci::Source => Source: Operator, Sealed);

pub fn all<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

impl From<ci::Error> for ApiError {
    fn from(error: ci::Error) -> Self {
        match error {
            _ if error.is_not_found() => Self::not_found(error),
            ci::Error::NotFound(_) | ci::Error::Refused(_) | ci::Error::Run(_) => {
                Self::new(StatusCode::CONFLICT, error)
            }
            ci::Error::Git(_) | ci::Error::Forge(_) => Self::new(StatusCode::BAD_GATEWAY, error),
            ci::Error::Open(_) | ci::Error::Database(_) => Self::internal(error),
        }
    }
}

impl From<ci::Run> for Run {
    fn from(it: ci::Run) -> Self {
        let revision = &it.revision;
        Self {
            id: it.id.to_string(),
            pipeline: it.pipeline.to_string(),
            repo: revision.repo.to_string(),
            event: revision.event.into(),
            full_ref: revision.full_ref.to_string(),
            pull: revision.pull().map(ToString::to_string),
            sha: revision.sha.clone(),
            head_sha: revision.head().clone(),
            subject: it.summary.subject.clone(),
            author: it.summary.author.clone(),
            head_branch: it.summary.branch.clone(),
            pulls: it.summary.pulls.iter().map(ToString::to_string).collect(),
            base_ref: revision.base_ref().map(ToString::to_string),
            base_sha: revision.merge.as_ref().map(|merge| merge.base.clone()),
            status: it.status().into(),
            passed: it.has_passed(),
            cause: it.cause().map(Into::into),
            reason: it.reason(),
            matrix: it.matrix().iter().cloned().collect(),
            inputs: it.inputs().clone(),
            cell: Some(it.cell).filter(|cell| !cell.is_empty()),
            workflow: it.workflow,
            node: it.node,
            attempts: it.attempts,
            created_at: it.created_at,
            started_at: it.started_at,
            finished_at: it.finished_at,
        }
    }
}

impl From<ci::Pipeline> for Pipeline {
    fn from(it: ci::Pipeline) -> Self {
        let workflow = |(cells, status): (&[ci::Run], ci::Status)| Workflow {
            name: cells[0].workflow.clone(),
            after: cells[0].after().to_vec(),
            status: status.into(),
            passed: cells.iter().all(ci::Run::has_passed),
        };
        Self {
            id: it.id.to_string(),
            repo: it.revision.repo.to_string(),
            number: it.number,
            event: it.revision.event.into(),
            full_ref: it.revision.full_ref.to_string(),
            pull: it.revision.pull().map(ToString::to_string),
            status: it.status().into(),
            workflows: it.workflows().map(workflow).collect(),
            sha: it.revision.sha,
            created_at: it.created_at,
            runs: all(it.runs),
        }
    }
}

impl From<ci::Held> for Hold {
    fn from(ci::Held { since, reason, runs, messages, queued_pulls }: ci::Held) -> Self {
        Self { since, reason, runs: all(runs), messages, queued_pulls }
    }
}

impl From<ci::AttemptRecord> for Attempt {
    fn from(it: ci::AttemptRecord) -> Self {
        Self {
            number: it.number,
            status: it.status.into(),
            cause: it.cause.map(Into::into),
            reason: it.reason,
            node: it.node,
            started_at: it.started_at,
            finished_at: it.finished_at,
            evidence: all(it.report.evidence),
            notes: it.report.notes,
            log_start: it.report.log_start,
            steps: all(it.report.steps),
            usage: it.report.usage.into(),
            samples: all(it.report.samples),
            size: it.report.size.map(Into::into),
            workload: it.report.workload.map(Into::into),
            node_state: it.report.node_state.map(Into::into),
        }
    }
}

impl From<ci::Evidence> for Remark {
    fn from(it: ci::Evidence) -> Self {
        let kind = match it.kind {
            ci::EvidenceKind::Runner => "runner",
            ci::EvidenceKind::OwnLimit => "own_limit",
            ci::EvidenceKind::Xid => "xid",
            ci::EvidenceKind::Node => "node",
            ci::EvidenceKind::NodeLost => "node_lost",
            ci::EvidenceKind::Kubelet => "kubelet",
            ci::EvidenceKind::Check => "check",
            ci::EvidenceKind::Disk => "disk",
            ci::EvidenceKind::HostOom => "host_oom",
            ci::EvidenceKind::Outcomes => "outcomes",
            ci::EvidenceKind::Elsewhere => "elsewhere",
            ci::EvidenceKind::Tests => "tests",
        };
        Self { kind: kind.to_owned(), summary: it.summary }
    }
}

impl From<ci::Hint> for Remark {
    fn from(it: ci::Hint) -> Self {
        let kind = match it.kind {
            ci::HintKind::LessMemory => "less_memory",
            ci::HintKind::MoreMemory => "more_memory",
            ci::HintKind::LessCpu => "less_cpu",
            ci::HintKind::MoreCpu => "more_cpu",
        };
        Self { kind: kind.to_owned(), summary: it.summary }
    }
}

impl From<ci::StepReport> for Step {
    fn from(it: ci::StepReport) -> Self {
        Self {
            number: it.number,
            name: it.name,
            status: it.status.into(),
            exit_code: it.exit_code,
            script: None,
            failed_line: it.failed_line,
            failed_command: None,
            started_at: it.started_at,
            finished_at: it.finished_at,
            log_start: it.log_start,
            log_end: it.log_end,
            usage: it.usage.into(),
            node_state: it.node_state.map(Into::into),
        }
    }
}

impl From<ci::Usage> for Usage {
    fn from(it: ci::Usage) -> Self {
        Self {
            cpu_seconds: it.cpu_seconds,
            throttled_percent: it.throttled_percent,
            peak_working_set_bytes: it.peak_working_set_bytes,
            peak_memory_bytes: it.peak_memory_bytes,
            read_bytes: it.read_bytes,
            written_bytes: it.written_bytes,
            peak_processes: it.peak_processes,
            oom_kills: it.oom_kills,
        }
    }
}

impl From<ci::Sample> for Sample {
    fn from(it: ci::Sample) -> Self {
        Self { at: it.at, cpu_cores: it.cpu_cores, working_set_bytes: it.working_set_bytes }
    }
}

impl From<ci::AskedSize> for Size {
    fn from(it: ci::AskedSize) -> Self {
        Self {
            cpu_cores: it.cpu_cores,
            memory_bytes: it.memory_bytes,
            memory_limit_bytes: it.memory_limit_bytes,
        }
    }
}

impl From<ci::Workload> for Workload {
    fn from(it: ci::Workload) -> Self {
        Self {
            pod_uid: it.pod_uid,
            container_id: it.container_id,
            usage: it.usage.into(),
            cpu_pressure_percent: it.cpu_pressure_percent,
            memory_pressure_percent: it.memory_pressure_percent,
            io_pressure_percent: it.io_pressure_percent,
        }
    }
}

impl From<ci::NodeState> for NodeState {
    fn from(it: ci::NodeState) -> Self {
        Self {
            state: it.state.into(),
            grade: it.grade,
            problems: all(it.problems),
            cpu_pressure_percent: it.cpu_pressure_percent,
            memory_pressure_percent: it.memory_pressure_percent,
            io_pressure_percent: it.io_pressure_percent,
            temperature_celsius: it.temperature_celsius,
            memory_available_bytes: it.memory_available_bytes,
        }
    }
}

impl From<ci::fitness::Problem> for Problem {
    fn from(it: ci::fitness::Problem) -> Self {
        let grade = match it.grade {
            ci::fitness::Severity::Warn => Grade::Warn,
            ci::fitness::Severity::Fail => Grade::Fail,
        };
        Self { check: it.check, subject: it.subject, grade, summary: it.summary }
    }
}

impl From<ci::QueueEntry> for Entry {
    fn from(it: ci::QueueEntry) -> Self {
        Self {
            id: it.id.to_string(),
            repo: it.repo.to_string(),
            pull: it.pull.to_string(),
            title: it.title,
            base_ref: it.base_ref.to_string(),
            head_sha: it.head_sha,
            state: it.state.into(),
            reason: it.reason,
            queued_by: it.queued_by,
            batch_ref: it.batch_ref.map(|name| name.to_string()),
            landed_sha: it.landed_sha,
            created_at: it.created_at,
            finished_at: it.finished_at,
        }
    }
}

impl From<ci::QueuePause> for Pause {
    fn from(it: ci::QueuePause) -> Self {
        Self { repo: it.repo.to_string(), base_ref: it.base_ref.to_string(), reason: it.reason }
    }
}

impl From<PullChoice> for ci::PullChoice {
    fn from(it: PullChoice) -> Self {
        Self { pull: it.pull.into(), head_sha: it.head_sha }
    }
}

impl From<ci::PlacementSummary> for Placement {
    fn from(it: ci::PlacementSummary) -> Self {
        Self {
            observe_only: it.observe_only,
            nodes: all(it.nodes),
            overruled: it.overruled,
            without_agent: it.without_agent,
        }
    }
}

impl From<ci::Schedulability> for NodePlacement {
    fn from(it: ci::Schedulability) -> Self {
        Self {
            node: it.node,
            takes: it.takes.into(),
            reasons: it.reasons,
            quarantine: it.quarantine.map(Into::into),
        }
    }
}

impl From<ci::Quarantine> for Quarantine {
    fn from(it: ci::Quarantine) -> Self {
        Self {
            by: it.by.into(),
            reason: it.reason,
            since: it.since,
            until: it.until,
            next_probation: it.next_probation,
        }
    }
}

impl From<ci::Grant> for Grant {
    fn from(it: ci::Grant) -> Self {
        Self {
            name: it.name,
            source: it.source.into(),
            repo: it.repo,
            refs: it.refs,
            pulls: it.pulls,
            refused: it.refused,
        }
    }
}

impl From<ci::Action> for Action {
    fn from(it: ci::Action) -> Self {
        Self { action: it.verb.to_string(), by: it.by, at: it.at }
    }
}

impl From<ci::Test> for Test {
    fn from(it: ci::Test) -> Self {
        let (label, evidence) = it.diagnosis.map(|it| (it.label.into(), it.evidence)).unzip();
        Self {
            suite: it.suite,
            name: it.name,
            status: it.status.into(),
            message: it.message,
            seconds: it.seconds,
            file: it.file,
            line: it.line,
            label,
            evidence,
        }
    }
}

impl From<ci::TestSummary> for Tests {
    fn from(it: ci::TestSummary) -> Self {
        let ci::TestSummary { passed, failed, skipped, problems, failures, .. } = it;
        Self { passed, failed, skipped, problems, tests: all(failures) }
    }
}
