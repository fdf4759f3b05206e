//! A shell for a person, in the sandbox, where a step has just failed.

use nodewell_base::shell_quote;
use nodewell_workflow::{Env, Step};

use super::shell::Shell;
use super::step::Shells;
use super::variables;
use crate::executor::Stopped;
use crate::fault::Fault;
use crate::secrets::Granted;
use crate::spec::Keyboard;

/// No executor gives a terminal, and `sh -i` would take over the person's own. The commands get no
/// input, or they would read the next lines.
const PROMPT: &str = r#"while printf 'debug$ '; IFS= read -r _typed; do command eval "$_typed" </dev/null; done; echo"#;

/// `env` has what the workflow gives the step. Returns once the person has left the shell.
pub async fn open(
    shells: &mut Shells<'_>,
    granted: &Granted,
    (number, step, env): (usize, &Step, Env),
    keyboard: Keyboard,
) -> Result<(), Stopped> {
    let Shells { attempt, sandbox, session, control, .. } = shells;
    let (paths, log, processes) = (sandbox.paths(), attempt.log, session.processes(number));
    let without_secrets = Step { secrets: Some(Vec::new()), ..step.clone() };
    let exports: String = (variables::of_step(attempt, paths, granted, &without_secrets, env)
        .iter())
    .map(|(name, value)| format!(" {name}={}", shell_quote(value)))
    .collect();
    let folder = step.working_directory.as_deref().unwrap_or(".");
    let script = format!(
        "answer; ( cd {workspace} && cd {folder}; set -- \"$(command -v bash || command -v sh)\"
          [ -w \"${{HOME:-}}\" ] || export HOME={home}
          export{exports} NODEWELL_STEP_TAG={tag} STEP={file}; exec \"$1\" -c {prompt} debug ); answer",
        workspace = shell_quote(&paths.workspace()),
        folder = shell_quote(folder),
        home = shell_quote(&paths.scratch("home")),
        tag = processes.tag,
        file = shell_quote(&paths.scratch(&format!("step-{number}"))),
        prompt = shell_quote(PROMPT),
    );
    log.note(format_args!(
        "a shell at step {:?} is open, with its variables and no secret. The step's script is \
         $STEP. Type `exit` to continue the run",
        step.name
    ));
    let mut show = |bytes: &[u8]| log.output(bytes).map_err(Fault::cannot("write the log"));
    let mut shell = Shell::open(*sandbox).await?;
    shell.ask(&script, &mut show).await?;
    tokio::select! {
        left = shell.feed(keyboard, &mut show) => drop(left?),
        _ = attempt.interrupted(|_| true) => {}
    }
    control.kill(&processes).await
}
