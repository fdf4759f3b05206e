//! The one shell that starts every step. It outlives them, so that their background processes
//! keep an output to write to, and a further step costs no new exec.

use std::fmt::Write;

use nodewell_base::shell_quote;
use nodewell_workflow::{Env, Shell as ShellKind, Step};

use super::assignments::{File, MAX_FILE_BYTES};
use super::control::StepProcesses;
use super::shell::Shell;
use super::{failed_line, meter, process_tree};
use crate::executor::{Sandbox, SandboxPaths, Stopped};
use crate::fault::Fault;
use crate::log::Log;
use crate::spec::Counters;

/// A step's `kill 0` reaches this shell too. Unlike ignoring, a handler is not inherited.
const PRELUDE: &str = "trap : HUP INT QUIT TERM; _sh=$(command -v sh) _bash=$(command -v bash)
    _pipefail=no; if (set -o pipefail) 2>/dev/null; then _pipefail=yes; fi\n";
/// Opening the pipe again gives a step flags of its own. Node.js makes its output non-blocking,
/// which would otherwise fail the writes of later steps, and of this shell.
const OWN_OUTPUT: &str =
    "if true >>/proc/self/fd/1; then exec >>/proc/self/fd/1; fi 2>/dev/null; exec 2>&1";

pub struct Session {
    shell: Shell,
    pid: u32,
    /// The prefix of the tag that marks each step's processes.
    tag: String,
    pub has_bash: bool,
    sh_has_pipefail: bool,
    pub is_killed: bool,
}

pub struct Exit {
    pub code: u8,
    pub before: Counters,
    pub after: Counters,
    /// The step wrote to the env file or the exports file.
    pub has_assigned: bool,
    /// The line of the step's script that failed, counted from 1.
    pub failed_line: Option<u32>,
}

impl Exit {
    pub fn ran_out_of_memory(&self) -> bool {
        self.after.oom_kills > self.before.oom_kills
    }
}

impl Session {
    pub async fn open(sandbox: &dyn Sandbox) -> Result<Self, Stopped> {
        let mut shell = Shell::open(sandbox).await?;
        let mut script = PRELUDE.to_owned();
        if sandbox.paths().is_container {
            let home = shell_quote(&sandbox.paths().scratch("home"));
            let _ = writeln!(script, r#"[ -w "${{HOME:-}}" ] || export HOME={home}"#);
        }
        let answer =
            shell.ask(&(script + "answer $$ $_pipefail ${_bash:+bash}"), &mut |_| Ok(())).await?;
        let mut words = answer.split(' ');
        Ok(Self {
            shell,
            pid: words.next().and_then(|pid| pid.parse().ok()).ok_or(Stopped::Broken)?,
            sh_has_pipefail: words.next() == Some("yes"),
            has_bash: words.next().is_some(),
            is_killed: false,
            tag: nodewell_base::random_id(12),
        })
    }

    pub fn all_processes(&self) -> StepProcesses {
        StepProcesses { session_pid: self.pid, tag: self.tag.clone() }
    }

    pub fn processes(&self, number: usize) -> StepProcesses {
        StepProcesses { session_pid: self.pid, tag: format!("{}.{number}.", self.tag) }
    }

    /// Whether a command that fails before a `|` fails a step of this shell.
    pub fn has_pipefail(&self, shell: ShellKind) -> bool {
        shell != ShellKind::Sh && (self.has_bash || self.sh_has_pipefail)
    }

    /// Variables go over the stream, so they are in no spec, argument or file.
    pub async fn run(
        &mut self,
        paths: &SandboxPaths,
        number: usize,
        step: &Step,
        env: &Env,
        log: &Log,
    ) -> Result<Exit, Stopped> {
        let file = shell_quote(&paths.scratch(&format!("step-{number}")));
        let exports: String =
            env.iter().map(|(name, value)| format!(" {name}={}", shell_quote(value))).collect();
        let program = if step.shell != ShellKind::Sh && self.has_bash { "_bash" } else { "_sh" };
        let flags = if self.has_pipefail(step.shell) { "-eo pipefail" } else { "-e" };
        let [env_file, exports_file] = File::BOTH.map(|it| shell_quote(&paths.scratch(it.name())));
        let folder = match step.working_directory.as_deref() {
            None => paths.workspace(),
            Some(absolute) if absolute.starts_with('/') => absolute.to_owned(),
            Some(relative) => format!("{}/{relative}", paths.workspace()),
        };
        let command = format!(
            "{read}; _before=$_counters
            ( {OWN_OUTPUT}; true >{env_file} && true >{exports_file} &&
              printf %s {script} >{file} && cd {folder} && set -- \"${program}\" &&
              export{exports} NODEWELL_STEP_TAG={tag} && {arm} &&
              exec \"$1\" {flags} {file} ) </dev/null
            _status=$?; {read}; {read_line}
            [ -s {env_file} ] || [ -s {exports_file} ]
            answer $? $_status $_failed $_before $_counters",
            arm = if program == "_bash" { failed_line::arm(&file) } else { ":".to_owned() },
            read_line = failed_line::read(&file),
            read = meter::script(paths),
            script = shell_quote(&step.run),
            folder = shell_quote(&folder),
            tag = self.processes(number).tag,
        );
        let mut keep = |bytes: &[u8]| log.output(bytes).map_err(Fault::cannot("write the log"));
        let pid = self.pid;
        let on_host = async || match paths.is_container {
            true => None,
            false => Some(process_tree::measure(pid).await),
        };
        let at_start = on_host().await;
        let answer = self.shell.ask(&command, &mut keep).await?;
        let at_end = on_host().await;
        let [are_files_empty, code, line, before, after] =
            answer.split(' ').collect::<Vec<_>>()[..]
        else {
            return Err(Stopped::Broken);
        };
        Ok(Exit {
            code: code.parse().map_err(|_| Stopped::Broken)?,
            before: at_start.unwrap_or_else(|| Counters::parse(before)),
            after: at_end.unwrap_or_else(|| Counters::parse(after)),
            has_assigned: are_files_empty == "0",
            failed_line: line.parse().ok().filter(|line| *line > 0),
        })
    }

    /// What the last step wrote to the file, up to a little over the limit. This empties the file,
    /// since a value that is refused may be a secret.
    pub async fn take(&mut self, paths: &SandboxPaths, file: File) -> Result<Vec<u8>, Stopped> {
        let script = format!(
            r#"( [ -f {file} ] || exit; _left={MAX_FILE_BYTES}
              while [ $_left -ge 0 ] && {{ IFS= read -r _line || [ -n "$_line" ]; }}; do
                printf '%s\n' "$_line"; _left=$((_left - ${{#_line}} - 1))
              done <{file}; true >{file} ) 2>/dev/null; answer"#,
            file = shell_quote(&paths.scratch(file.name())),
        );
        let mut written = Vec::new();
        let mut keep = |bytes: &[u8]| {
            written.extend(bytes.iter().take(MAX_FILE_BYTES + 1 - written.len()));
            Ok(())
        };
        self.shell.ask(&script, &mut keep).await?;
        Ok(written)
    }
}
