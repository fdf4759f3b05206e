//! Gives each step of an attempt its script, and the command in it that failed.

use nodewell_workflow::Job;

use crate::api::attempts::Step;

pub fn fill(step: &mut Step, job: &Job) {
    let source = step.number.checked_sub(1).map_or(job.stop.as_ref(), |it| job.steps.get(it));
    let Some(script) = source.map(|source| source.run.trim_end()) else { return };
    if step.exit_code.is_some_and(|code| code != 0) && !script.contains('\n') {
        step.failed_line = Some(1);
    }
    step.failed_command = step.failed_line.and_then(|line| command_at(script, line as usize));
    step.script = Some(script.to_owned());
}

/// The line, with those that continue it or that it continues.
fn command_at(script: &str, line: usize) -> Option<String> {
    let lines: Vec<_> = script.lines().collect();
    let goes_on = |line: &&str| ["\\", "|", "&&"].iter().any(|end| line.trim_end().ends_with(end));
    let mut count = 0;
    let command = lines.split_inclusive(|line| !goes_on(line)).find(|command| {
        count += command.len();
        count >= line
    });
    Some(command?.join("\n").trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_whole_whichever_of_its_lines_is_named() {
        let script = "a\n  b \\\n  c |\n  d\ne";
        let at = |line| command_at(script, line).unwrap_or_default();
        let long = "b \\\n  c |\n  d";
        assert_eq!([1, 2, 4, 5, 6].map(at), ["a", long, long, "e", ""]);
    }
}
