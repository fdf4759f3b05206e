//! Reads a proof's workflow from the tip of its repository's default branch.

use jiff::Timestamp;
use nodewell_base::keys;
use nodewell_runner::workflows;
use nodewell_workflow::{Env, Event, Job};

use crate::decide::pipelines::{self, Input};
use crate::decide::plan;
use crate::files::Files;
use crate::model::fitness::ProofOrder;
use crate::model::repository::Repository;
use crate::model::revision::Revision;
use crate::model::run::Run;
use crate::model::state::State;
use crate::settings::{Repo, Settings};
use crate::store::Database;

pub struct Planned {
    pub repo: Repo,
    /// This run is never stored.
    pub run: Run,
    pub job: Job,
    /// A hash of the job, which changes with the workflow.
    pub version: String,
}

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// `None` until the repository has been fetched, which has an alarm of its own.
pub async fn plan(
    settings: &Settings,
    (db, files): (&Database, &Files),
    order: &ProofOrder,
) -> Result<Option<Planned>, AnyError> {
    let repo =
        settings.repo(&(&order.repo).into()).ok_or("that repository is not watched")?.clone();
    let mirror = &files.mirror(&repo);
    let known = db.read(|store| store.known_refs(&repo.name))?;
    let Some(mut refs) = known.filter(|_| mirror.was_updated()) else { return Ok(None) };
    let tip = mirror.default_branch().and_then(|branch| refs.remove_entry(&branch));
    let (full_ref, sha) = tip.ok_or("its repository has no default branch")?;
    let found = workflows::read_commit(mirror, &sha).await?;
    let revision = Revision::of_commit(repo.name.clone(), Event::Asked, full_ref.into(), sha);
    let plan =
        plan::for_start(&found, revision, (&order.workflow, &Env::new()), &settings.runs.name)?;
    let job = match &plan.runs[..] {
        [only] if only.rules.has_irreversible_step => {
            let why = "a proof runs on nodes that may be broken, so it may have no secret \
                       and no `finish` step";
            return Err(why.into());
        }
        [only] => only.job.clone().ok_or("its file has an error")?,
        _ => return Err("a proof is one run, so it may have no `after` and no `matrix`".into()),
    };
    let (key, id, mut repository) =
        (plan.revision.key(), plan.runs[0].id.clone(), Repository::default());
    pipelines::handle(&mut repository, &key, Input::Planned(plan), Timestamp::now())?;
    let planned = &repository.refs[&key].pipelines[0].runs[0];
    if let State::Ended(_) = planned.state {
        return Err(format!("it does not run: {}", planned.reason().unwrap_or_default()).into());
    }
    let start = Input::Start { run: id, sandbox: String::new() };
    pipelines::handle(&mut repository, &key, start, Timestamp::now())?;
    let run = repository.refs[&key].pipelines[0].runs[0].clone();
    Ok(Some(Planned { version: keys::sha256_hex(serde_json::to_vec(&job)?), repo, run, job }))
}
