//! Which line of a step's script failed. Only bash can tell, and the script's file stays as it is.

use nodewell_base::shell_quote;

/// The commands that install the trap, for the shell that is about to exec the step's bash.
/// `script` is the quoted path of the step's file.
pub fn arm(script: &str) -> String {
    // Bash expands `BASH_ENV`, so the path is in a variable of its own.
    format!(
        "printf %s {} >{script}.env && export NODEWELL_OWN_BASH_ENV=\"${{BASH_ENV:-}}\" \
         NODEWELL_BASH_ENV={script}.env BASH_ENV='$NODEWELL_BASH_ENV'",
        shell_quote(include_str!("failed_line.sh"))
    )
}

/// Sets `_failed` to the line's number, or to 0.
pub fn read(script: &str) -> String {
    format!(
        "_failed=; [ ! -f {script}.line ] || {{ read -r _failed <{script}.line; }} 2>/dev/null
        case $_failed in '' | *[!0-9]* | ???????*) _failed=0 ;; esac"
    )
}
