//! The two files to which a step appends `NAME=value`, and what the steps have set through them.

use nodewell_workflow::{Env, MAX_VALUE_BYTES, is_reserved_variable, is_variable_name};

/// The limit for what one step writes to one file.
pub const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum File {
    /// For the later steps.
    Env,
    /// For the workflows that have this one in `after`.
    Exports,
}

/// All that one attempt's steps have set through one file.
pub struct Assignments {
    file: File,
    pub variables: Env,
}

/// No variant quotes a value or a malformed line, since that may be a secret.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refused {
    #[error("it is not UTF-8")]
    NotText,
    #[error(
        "line {0} is not NAME=value; a value of several lines stands between `NAME<<END` and `END`"
    )]
    NotAnAssignment(usize),
    #[error("the value that begins on line {0} has no line that ends it")]
    NoEnd(usize),
    #[error("{0} cannot be set, since names that start with NODEWELL_ are the runner's")]
    Reserved(String),
    #[error("{0} holds a secret, which would reach a step that did not ask for it")]
    Secret(String),
    #[error("{0} is longer than {max} KiB", max = MAX_VALUE_BYTES >> 10)]
    LongValue(String),
    #[error("a run may set at most {names} variables there, of {} KiB in all", bytes >> 10)]
    TooMuch { names: usize, bytes: usize },
}

impl File {
    pub const BOTH: [Self; 2] = [Self::Env, Self::Exports];

    /// The file's name in the sandbox's scratch folder. In upper case, it ends the name of the
    /// variable that points to the file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Env => "env",
            Self::Exports => "exports",
        }
    }

    /// The most variables and the most bytes. Exports get less, since each cell's run stores them.
    fn limits(self) -> (usize, usize) {
        match self {
            Self::Env => (1000, 256 << 10),
            Self::Exports => (100, 16 << 10),
        }
    }
}

impl Assignments {
    pub fn new(file: File) -> Self {
        Self { file, variables: Env::new() }
    }

    /// Takes all that one step wrote, or nothing of it.
    pub fn take(
        &mut self,
        written: &[u8],
        holds_secret: impl Fn(&str) -> bool,
    ) -> Result<(), Refused> {
        let (names, bytes) = self.file.limits();
        if written.len() > MAX_FILE_BYTES {
            return Err(Refused::TooMuch { names, bytes });
        }
        let mut all = self.variables.clone();
        for (name, value) in parse(str::from_utf8(written).map_err(|_| Refused::NotText)?)? {
            if is_reserved_variable(&name) {
                return Err(Refused::Reserved(name));
            } else if value.len() > MAX_VALUE_BYTES {
                return Err(Refused::LongValue(name));
            } else if holds_secret(&value) || holds_secret(&format!("{name}={value}")) {
                return Err(Refused::Secret(name));
            }
            all.insert(name, value);
        }
        if all.len() > names || all.iter().map(|it| it.0.len() + it.1.len()).sum::<usize>() > bytes
        {
            return Err(Refused::TooMuch { names, bytes });
        }
        self.variables = all;
        Ok(())
    }
}

/// The format is that of `$GITHUB_ENV`. Nothing in it is quoted or expanded.
fn parse(text: &str) -> Result<Env, Refused> {
    let is_name = |name: &str| is_variable_name(name) && name.len() <= MAX_NAME_BYTES;
    let (mut lines, mut variables) = ((1..).zip(text.split('\n')), Env::new());
    while let Some((number, line)) = lines.find(|(_, line)| !line.trim().is_empty()) {
        let (name, value) = match (line.split_once('='), line.split_once("<<")) {
            _ if line.contains('\0') => return Err(Refused::NotText),
            (Some((name, value)), _) if is_name(name) => (name, value.to_owned()),
            (_, Some((name, end))) if is_name(name) && !end.is_empty() => {
                let mut value = Vec::new();
                loop {
                    match lines.next().ok_or(Refused::NoEnd(number))?.1 {
                        line if line == end => break (name, value.join("\n")),
                        line if line.contains('\0') => return Err(Refused::NotText),
                        line => value.push(line),
                    }
                }
            }
            _ => return Err(Refused::NotAnAssignment(number)),
        };
        variables.insert(name.to_owned(), value);
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_the_rest_of_its_line_or_the_lines_up_to_its_end() {
        let variables = parse("A=1\n\nB= \"a=b<<c\" $(id)\nC<<E=\nD=1\n\nE=\nA=\n").unwrap();
        let pairs: Vec<_> = variables.iter().map(|(name, value)| (&**name, &**value)).collect();
        assert_eq!(pairs, [("A", ""), ("B", " \"a=b<<c\" $(id)"), ("C", "D=1\n")]);
    }

    #[test]
    fn a_file_with_a_mistake_sets_nothing() {
        let mut exports = Assignments::new(File::Exports);
        let mut take = |text: &str| {
            exports.take(format!("A=1\n{text}").as_bytes(), |it| it.contains("hunter2"))
        };
        assert_eq!(take("export B=1"), Err(Refused::NotAnAssignment(2)));
        assert_eq!(take("B<<END\nx\n END"), Err(Refused::NoEnd(2)));
        assert_eq!(take("NODEWELL_RUN_REF=x"), Err(Refused::Reserved("NODEWELL_RUN_REF".into())));
        assert_eq!(take("URL=https://hunter2@x"), Err(Refused::Secret("URL".into())));
        assert!(matches!(
            take(&format!("B={}", "x".repeat(17 << 10))),
            Err(Refused::TooMuch { .. })
        ));
        assert_eq!(exports.variables, Env::new());
    }
}
