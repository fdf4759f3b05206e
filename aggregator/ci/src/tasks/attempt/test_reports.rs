//! Reads the JUnit reports among an attempt's artifacts, and labels the tests that failed.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use nodewell_forge::markdown::one_line;
use nodewell_runner::Log;
use nodewell_runner::artifacts::{self, Artifact, Content};
use nodewell_runner::bucket::Bucket;
use nodewell_workflow::Job;

use crate::decide::junit;
use crate::decide::test_history::{self, AttemptContext, Base, TestedAttempt};
use crate::error::Result;
use crate::files::Files;
use crate::model::run::Run;
use crate::model::test_results::{Test, TestStatus, TestSummary};
use crate::store::{ATTEMPTS_IN_HISTORY, Database};
use crate::test_list;

/// The limit for all the reports of one attempt together.
const MAX_BYTES: ByteSize = ByteSize::mib(64);
const MAX_PROBLEMS: usize = 20;
/// Only this many failures are labelled. More than that usually share one cause.
const MAX_LABELLED: usize = 1_000;
/// How far a node's clock may be behind ours.
const CLOCK_SLACK_SECONDS: i64 = 5;

pub struct Reading {
    pub db: Database,
    pub files: Files,
    pub run: Run,
    pub job: Job,
    pub context: AttemptContext,
    pub archive: PathBuf,
    pub bucket: Option<Bucket>,
}

pub struct TestResults {
    pub tested: TestedAttempt,
    pub summary: TestSummary,
}

impl Reading {
    /// `None` if there is no report. This call blocks, and an error in it never changes the run's
    /// result.
    pub fn read(self, log: &Log) -> Option<TestResults> {
        let (mut tests, mut problems) = (Vec::new(), Vec::new());
        if let Err(error) = self.read_reports(log, &mut tests, &mut problems) {
            problems.push(format!("the reports cannot be read: {error}"));
        }
        if problems.len() > MAX_PROBLEMS {
            let more = problems.split_off(MAX_PROBLEMS).len();
            problems.push(format!("{more} more reports were not read"));
        }
        problems.iter().for_each(|problem| log.note(format_args!("warning: {problem}")));
        if tests.is_empty() && problems.is_empty() {
            return None;
        }
        let tested = TestedAttempt::new(self.context.clone(), &tests);
        if let Err(error) = self.label(&mut tests, &tested) {
            tracing::warn!("cannot label the failed tests: {error}");
        }
        let list = self.files.test_list(&self.run.id, self.run.attempts);
        if let Err(error) = test_list::write(&list, &tests) {
            tracing::warn!("cannot save the list of tests: {error}");
        }
        Some(TestResults { tested, summary: TestSummary::of(&tests, problems) })
    }

    fn read_reports(
        &self,
        log: &Log,
        tests: &mut Vec<Test>,
        problems: &mut Vec<String>,
    ) -> io::Result<()> {
        let matchers: Vec<_> = self.job.junit.iter().map(|path| path.report_matcher()).collect();
        let mut reports = artifacts::list(&self.archive)?;
        reports.retain(|file| matchers.iter().any(|is_report| is_report(&file.path)));
        let mut content = Content::open(&self.archive, self.bucket.as_ref())?;
        let mut room = MAX_BYTES.as_u64();
        for report in reports {
            let found = if self.is_from_cache(&report) {
                Err("it came from the cache, and no step wrote it".to_owned())
            } else if report.size_bytes > room {
                Err(format!("with it, the run's reports are larger than {MAX_BYTES}"))
            } else {
                room -= report.size_bytes;
                let mut bytes = vec![0; report.size_bytes as usize];
                content.seek(SeekFrom::Start(report.offset))?;
                content.read_exact(&mut bytes)?;
                let room = junit::MAX_TESTS - tests.len();
                junit::read(&bytes, room, &|text| log.masked(text)).map_err(|why| why.to_string())
            };
            match found {
                Ok(found) => tests.extend(found),
                Err(why) => {
                    let path = one_line(&log.masked(&report.path), 300);
                    problems.push(format!("the report {path} was not read: {why}"));
                }
            }
        }
        Ok(())
    }

    /// A report restored from the cache is ignored, or a commit that does not compile would be
    /// credited with an older one's passes.
    fn is_from_cache(&self, report: &Artifact) -> bool {
        let began = self.run.started_at.unwrap_or_default().as_second();
        report.modified.cast_signed() < began - CLOCK_SLACK_SECONDS
            && self.job.cache.iter().any(|it| Path::new(&report.path).starts_with(it.to_string()))
    }

    fn label(&self, tests: &mut [Test], tested: &TestedAttempt) -> Result<()> {
        let mut failures = tests.iter_mut().filter(|it| it.status == TestStatus::Failed).peekable();
        if failures.peek().is_none() {
            return Ok(());
        }
        let revision = &self.run.revision;
        let (mut history, default_branch) = self.db.read(|store| {
            let of = (&revision.repo, &*self.run.name());
            let history = store.test_history(of, Some(&revision.full_ref), ATTEMPTS_IN_HISTORY)?;
            Ok((history, store.default_branch(&revision.repo)?))
        })?;
        history.push(tested.clone());
        let base = Base {
            trunk: revision.base_ref().or(default_branch.as_ref()),
            sha: revision.merge.as_ref().map(|merge| &merge.base),
        };
        for test in failures.take(MAX_LABELLED) {
            test.diagnosis = Some(test_history::diagnose(&history, test.id(), &base));
        }
        Ok(())
    }
}
