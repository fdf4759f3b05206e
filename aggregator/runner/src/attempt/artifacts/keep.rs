//! Takes the chosen paths out of the sandbox, and says what could not be kept.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use bytesize::ByteSize;
use nodewell_base::shell_quote;
use tokio::io::{AsyncWriteExt, BufWriter};

use super::select::{SandboxPath, Selected, select};
use super::stored;
use crate::artifacts::{self, LeakFinder, StoreError};
use crate::attempt::context::Attempt;
use crate::attempt::control::Control;
use crate::attempt::leftovers;
use crate::attempt::session::Session;
use crate::attempt::shell::{Reply, Shell};
use crate::attempt::upload::PIPE_SIZE;
use crate::executor::{Sandbox, Stopped};
use crate::fault::{Fault, Sign};
use crate::secrets::Granted;

/// The limit for the paths that one tar command is given. The kernel allows at least twice this.
const MAX_ARGUMENT_BYTES: usize = 64 << 10;
const MAX_NAMED: usize = 5;

/// Keeps all that it can, and only then fails for what is missing, unreadable or secret.
pub async fn keep(
    attempt: &Attempt<'_>,
    granted: &Granted,
    sandbox: &dyn Sandbox,
    control: &Control,
    session: &mut Session,
) -> Result<(), Stopped> {
    let (paths, job) = (sandbox.paths(), attempt.job);
    let wanted = [&job.artifacts[..], &job.junit].concat();
    let outputs = shell_quote(&paths.scratch("outputs"));
    let has_outputs = format!(
        r#"_found=; for _path in {outputs}/* {outputs}/.[!.]* {outputs}/..?*; do
            if [ -e "$_path" ] || [ -L "$_path" ]; then _found=y; break; fi
        done; answer $_found"#
    );
    let has_outputs = control.ask(&has_outputs).await? == "y";
    if !has_outputs && wanted.is_empty() {
        return Ok(());
    }
    let mut shell = Shell::open(sandbox).await?;
    let Selected { paths: selected, missing } =
        select(&mut shell, &paths.workspace(), &wanted, attempt.log).await?;
    let (missing, missing_reports): (Vec<_>, Vec<_>) =
        missing.into_iter().partition(|path| job.artifacts.iter().any(|it| it.as_str() == path));
    for path in missing_reports {
        attempt.log.note(format_args!("warning: there is no report {path}"));
    }
    let mut commands = tar_commands(&paths.workspace(), &selected);
    if has_outputs {
        commands.insert(0, tar_command(&paths.scratch("outputs"), b" ."));
    }

    let mut complaint = None;
    if !commands.is_empty() {
        let (received, limit) = (attempt.work.join("artifacts.tar"), attempt.limits.artifacts);
        if !stored::receive(attempt, sandbox, &commands, &received).await {
            complaint = receive(&mut shell, &commands, &received, limit).await?;
        }
        if complaint.is_some() {
            // Tar also fails for a file that a process in the background is writing to.
            leftovers::kill(paths, control, session).await?;
            shell = Shell::open(sandbox).await?;
            complaint = receive(&mut shell, &commands, &received, limit).await?;
        }
        store(attempt, granted, &received).await?;
    }
    let problem = match (&missing[..], complaint) {
        ([], None) => return Ok(()),
        ([], Some(words)) => format!("some artifacts could not be read: {words}"),
        _ => format!(
            "`artifacts` names a path that does not exist: {}; write an optional one as a pattern",
            some_of(missing.into_iter())
        ),
    };
    Err(Fault::step_failed(problem).into())
}

fn tar_commands(folder: &str, paths: &BTreeSet<SandboxPath>) -> Vec<Vec<u8>> {
    let mut lists = Vec::<Vec<u8>>::new();
    for path in paths {
        let pieces: Vec<_> = path.split(|&byte| byte == b'\'').collect();
        let word = [b" '", &pieces.join(&br"'\''"[..])[..], b"'"].concat();
        match lists.last_mut().filter(|list| list.len() < MAX_ARGUMENT_BYTES) {
            Some(list) => list.extend(word),
            None => lists.push(word),
        }
    }
    lists.iter().map(|words| tar_command(folder, words)).collect()
}

fn tar_command(folder: &str, words: &[u8]) -> Vec<u8> {
    [format!("cd {} && tar -cf -", shell_quote(folder)).as_bytes(), words].concat()
}

/// The script answers with tar's exit code and the start of its stderr.
fn tar_script(command: &[u8]) -> Vec<u8> {
    let end = r#"; } 2>&1 >&3 </dev/null); _status=$?; } 3>&1; answer $_status $(printf %.300s "$_said"))"#;
    [b"(set -f; { _said=$({ ", command, end.as_bytes()].concat()
}

/// Returns tar's error message, if it failed.
async fn receive(
    shell: &mut Shell,
    commands: &[Vec<u8>],
    file: &Path,
    limit: ByteSize,
) -> Result<Option<String>, Stopped> {
    tokio::fs::create_dir_all(file.parent().unwrap_or(file)).await.map_err(cannot_keep)?;
    let file = tokio::fs::File::create(file).await.map_err(cannot_keep)?;
    let (mut file, mut room) = (BufWriter::with_capacity(PIPE_SIZE, file), limit.as_u64());
    let mut complaint = None;
    for command in commands {
        shell.send(&tar_script(command)).await?;
        let answer = loop {
            match shell.next_reply().await? {
                Reply::Answer(answer) => break answer,
                Reply::Output(bytes) => {
                    let left = room.checked_sub(bytes.len() as u64);
                    room = left.ok_or_else(|| not_stored(StoreError::TooLarge(limit)))?;
                    file.write_all(&bytes).await.map_err(cannot_keep)?;
                }
            }
        };
        let (status, words) = answer.split_once(' ').unwrap_or((&answer, "tar failed"));
        complaint = complaint.or((status != "0").then(|| words.to_owned()));
    }
    file.flush().await.map_err(cannot_keep)?;
    Ok(complaint)
}

async fn store(attempt: &Attempt<'_>, granted: &Granted, received: &Path) -> Result<(), Fault> {
    let (received, archive, limit) =
        (received.to_owned(), attempt.artifacts.clone(), attempt.limits.artifacts);
    let (granted, embeds) = (granted.clone(), attempt.job.embeds.clone());
    let storing = tokio::task::spawn_blocking(move || {
        let finder = LeakFinder::new(granted.values().filter(|(name, _)| !embeds.contains(*name)))?;
        artifacts::store(&received, &archive, limit, &finder)
    });
    let kept = storing.await.map_err(|panic| cannot_keep(panic.into()))?.map_err(not_stored)?;
    attempt.log.note(&kept);
    stored::offload(attempt).await;
    let Some((_, first)) = kept.leaks.first() else { return Ok(()) };
    let leaks = kept.leaks.iter().map(|(path, name)| format!("{} holds {name}", path.display()));
    let why = format!(
        "an artifact with a secret is not kept: {}; if it belongs there, write \
         `{{name: {first}, embed: true}}` in `secrets`",
        some_of(leaks)
    );
    Err(Fault::step_failed(why).with(Sign::OwnLimit))
}

fn not_stored(error: StoreError) -> Fault {
    match error {
        StoreError::Io(error) => cannot_keep(error),
        StoreError::TooLarge(_) | StoreError::TooMany => {
            Fault::step_failed(error).with(Sign::OwnLimit)
        }
    }
}

fn cannot_keep(error: io::Error) -> Fault {
    Fault::cannot("keep the artifacts")(error)
}

fn some_of(all: impl ExactSizeIterator<Item = String>) -> String {
    let more = all.len().saturating_sub(MAX_NAMED);
    let named = all.take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}
