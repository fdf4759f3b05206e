//! Making a passing run's copy the cache of its ref.

use std::fmt::Write as _;
use std::io;
use std::path::Path;
use std::time::Instant;

use bytesize::ByteSize;
use nodewell_base::shell_quote;
use nodewell_base::units::show_duration;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_util::io::SyncIoBridge;

use super::restore::{RunCache, STARTED};
use crate::attempt::context::{Attempt, within_transfer_limit};
use crate::attempt::control::Control;
use crate::attempt::direct::Link;
use crate::attempt::leftovers;
use crate::attempt::session::Session;
use crate::attempt::shell::{Reply, Shell};
use crate::attempt::upload::PIPE_SIZE;
use crate::blocking::blocking;
use crate::bucket::{Kind, Staging};
use crate::cache::{Description, Draft, Filter, Origin, Packed, Times};
use crate::executor::{SCRATCH, Sandbox, SandboxPaths, Stopped};
use crate::fault::Fault;
use crate::spec::Interrupt;

impl RunCache<'_> {
    /// A failure here is only logged, and the run still passes.
    pub async fn save(self, sandbox: &dyn Sandbox, control: &Control, session: &mut Session) {
        let (attempt, true) = (self.attempt, self.promotes) else { return };
        let saving = within_transfer_limit("it", self.promote(sandbox, control, session));
        let stopped = tokio::select! {
            saved = saving => saved.err(),
            silence = control.heartbeat(sandbox) => Some(silence),
            fault = sandbox.lost() => Some(fault.into()),
            fault = attempt.interrupted(|it| !matches!(it, Interrupt::Superseded(_))) => Some(fault.into()),
        };
        let why = match stopped {
            None => return,
            Some(Stopped::Fault(fault)) => fault.reason,
            Some(Stopped::Broken) => "the stream from the sandbox broke".into(),
        };
        attempt.log.note(format_args!("cache: not saved: {why}"));
    }

    async fn promote(
        mut self,
        sandbox: &dyn Sandbox,
        control: &Control,
        session: &mut Session,
    ) -> Result<(), Stopped> {
        let Attempt { revision, mirror, caches, log, .. } = self.attempt;
        control.catch_up().await?;
        // Dropping the base lets it be evicted to make room.
        if self.base.take().is_some_and(|base| !caches.store.has(&base.trailer.description.key)) {
            return Err(not_saved("the cache that this run started from was cleared"));
        }
        if !mirror.is_on_ref(&revision.sha, &revision.full_ref).await.map_err(not_saved)? {
            return Err(not_saved(format_args!("{} lacks this commit", revision.full_ref)));
        }
        let (started, paths) = (Instant::now(), sandbox.paths());
        // Nothing may change the files while they are read.
        leftovers::kill(paths, control, session).await?;
        let mut shell = Shell::open(sandbox).await?;
        let times = self.unchanged_sources(paths, &mut shell).await?;

        let (store, limits) = (caches.store.clone(), caches.limits);
        let draft = blocking(move || store.draft(limits)).await.map_err(not_saved)?;
        let ((mut draft, packed), way) = match Link::to(self.attempt, sandbox) {
            Some(link) => (self.upload(&link, paths, draft).await?, ", straight to the store"),
            None => (self.receive(shell, paths, draft).await?, ""),
        };

        let (store, key, filter) = (caches.store.clone(), self.key, self.filter);
        if packed.entry_count == 0 {
            blocking(move || store.remove(&key)).await.map_err(not_saved)?;
            return Err(not_saved("none of its paths exists"));
        }
        let description = Description {
            key: key.clone(),
            sha: revision.sha.clone(),
            saved_at: jiff::Timestamp::now(),
            unpacked_bytes: 0,
        };
        let (origin, unpacked) =
            (Origin { description, times, secrets: self.secrets }, ByteSize(packed.content_bytes));
        let promoting = blocking(move || {
            draft.seal(&packed, &filter, origin)?;
            let stored = draft.size();
            store.promote(draft, &key, limits).map(|()| stored)
        });
        let stored = promoting.await.map_err(not_saved)?;
        log.note(format_args!(
            "cache: saved for {}, {unpacked} ({stored} stored) in {}{way}",
            revision.full_ref,
            show_duration(started.elapsed())
        ));
        Ok(())
    }

    /// Streams the cache through the aggregator.
    async fn receive(
        &self,
        shell: Shell,
        paths: &SandboxPaths,
        mut draft: Draft,
    ) -> Result<(Draft, Packed), Stopped> {
        let (filter, bucket) = (self.filter(), self.attempt.bucket.cloned());
        let (reader, writer) = tokio::io::duplex(PIPE_SIZE);
        let filling = tokio::task::spawn_blocking(move || {
            let packed = draft.fill(SyncIoBridge::new(reader), &filter, bucket.as_ref())?;
            io::Result::Ok((draft, packed))
        });
        let status =
            stream_output(shell, &format!("{}; answer $?", self.tar_script(paths)), writer).await;
        let filled = filling.await.map_err(not_saved)?;
        if matches!(status, Err(Stopped::Broken)) {
            return Err(Stopped::Broken);
        }
        let filled = filled.map_err(not_saved)?;
        if status? != "0" {
            return Err(not_saved("tar could not read all of it"));
        }
        Ok(filled)
    }

    /// The pod could get around this filter, but not around that of the run which restores it.
    async fn upload(
        &self,
        link: &Link<'_>,
        paths: &SandboxPaths,
        mut draft: Draft,
    ) -> Result<(Draft, Packed), Stopped> {
        let (limits, filter) = (self.attempt.caches.limits, Filter::clone(&self.filter));
        let mut staging =
            Staging::new(link.bucket, move |it| limits.admit(it)).map_err(not_saved)?;
        let packed = link.pack(self.tar_script(paths).into(), Some(filter), &mut staging).await;
        let packed = packed.map_err(not_saved)?.ok_or_else(|| not_saved("it was not filtered"))?;
        draft.adopt(staging.promote(Kind::Cache).await.map_err(not_saved)?);
        Ok((draft, packed))
    }

    /// The mtimes of the sources that no step changed. Output built from a changed source must not
    /// look up to date in the next run.
    async fn unchanged_sources(
        &self,
        paths: &SandboxPaths,
        shell: &mut Shell,
    ) -> Result<Times, Stopped> {
        let mut script = format!("cd {}; for _path in", shell_quote(&paths.workspace()));
        let sources = self.filter.sources.dated();
        for source in sources {
            let _ = write!(script, " {}", shell_quote(&format!("./{}", source.path)));
        }
        let started = shell_quote(&paths.scratch(STARTED));
        // To bash, a file that is missing is older than any.
        let is_unchanged = format!(r#"[ -e "$_path" ] && [ "$_path" -ot {started} ]"#);
        let _ = write!(script, "; do if {is_unchanged}; then printf y; else printf n; fi; done");
        let mut verdicts = Vec::<u8>::new();
        let mut collect = |bytes: &[u8]| {
            verdicts.extend(bytes.iter().take(sources.len() - verdicts.len()));
            Ok(())
        };
        shell.ask(&format!("{{ {script}; }} 2>/dev/null; answer"), &mut collect).await?;
        let unchanged = sources.iter().zip(verdicts).filter(|(_, verdict)| *verdict == b'y');
        Ok(unchanged.map(|(source, _)| (source.digest, source.time)).collect())
    }

    /// A path behind a link in the workspace is left out, since on this host it may lead anywhere.
    fn tar_script(&self, paths: &SandboxPaths) -> String {
        let word = |path: &Path| shell_quote(&path.to_string_lossy());
        let mut script = format!(
            "cd {} && true >{SCRATCH}/saved && set -- {SCRATCH}/saved || exit\n",
            shell_quote(&format!("{}/", paths.root))
        );
        for root in &self.filter.roots {
            let above = root.ancestors().skip(1).filter(|it| it.starts_with(&paths.workspace_name));
            let no_link: String = above.map(|it| format!("[ ! -L {} ] && ", word(it))).collect();
            let root = word(root);
            let _ = writeln!(
                script,
                r#"{no_link}{{ [ -e {root} ] || [ -L {root} ]; }} && set -- "$@" {root}"#
            );
        }
        format!("({script}tar -cf - -- \"$@\") 2>/dev/null </dev/null")
    }
}

/// Returns the script's answer.
async fn stream_output(
    mut shell: Shell,
    script: &str,
    mut into: DuplexStream,
) -> Result<String, Stopped> {
    shell.send(script.as_bytes()).await?;
    loop {
        match shell.next_reply().await? {
            Reply::Output(bytes) => into.write_all(&bytes).await.map_err(not_saved)?,
            Reply::Answer(answer) => return Ok(answer),
        }
    }
}

fn not_saved(why: impl std::fmt::Display) -> Stopped {
    Fault::infrastructure(why).into()
}
