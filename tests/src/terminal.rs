//! Commands on a pseudo-terminal.

use std::process::Command;

/// Gives a command that runs this one on a terminal, and prints what the terminal shows.
pub fn on_terminal(command: &Command) -> Command {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--flush", "--command"]);
    script.arg(format!("exec {}", line.join(" "))).arg("/dev/null").env_clear();
    script.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    // The end of its input would reach the command as a Ctrl-D.
    script.stdin(std::process::Stdio::piped());
    script
}
