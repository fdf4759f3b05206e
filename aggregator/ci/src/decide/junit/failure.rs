//! Turns a report's failure into a message that starts with the assertion, and a file and line.

use crate::model::test_results::{Test, TestStatus};

const MAX_MESSAGE_BYTES: usize = 4 << 10;
/// A frame in one of these is not the test's own.
const LIBRARIES: [&str; 4] = ["node_modules/", "site-packages/", "/rustc/", "/.cargo/"];

#[derive(Default)]
pub struct Failure {
    headline: Option<String>,
    pub body: String,
    /// What the test printed.
    pub output: String,
}

impl Failure {
    /// A test may fail, and then fail again as it is torn down.
    pub fn begin(&mut self, headline: Option<String>) {
        // gotestsum's headline is always "Failed", which says nothing.
        self.headline = self.headline.take().or(headline.filter(|it| it != "Failed"));
        self.body.push('\n');
    }

    pub fn describe(self, test: &mut Test, mask: &dyn Fn(&str) -> String) {
        let has_failed = test.status == TestStatus::Failed;
        let body = if self.body.trim().is_empty() && has_failed { self.output } else { self.body };
        let [headline, body] = [self.headline.unwrap_or_default(), body].map(|text| {
            let text = mask(&anstream::adapter::strip_str(&text).to_string());
            let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("=== ")).collect();
            lines.join("\n").trim().to_owned()
        });
        let [first, own] = [&body, &headline].map(|text| text.lines().next().unwrap_or_default());
        let mut message = match first.contains(own) && body.len() >= headline.len() {
            true => body,
            false => format!("{headline}\n\n{body}").trim_end().to_owned(),
        };
        if has_failed
            && test.line.is_none()
            && let Some((file, line)) = place(&message, test)
        {
            (test.file, test.line) = (Some(file.to_owned()), Some(line));
        }
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
            message.push('…');
        }
        test.message = Some(message).filter(|message| !message.is_empty());
    }
}

/// The first `FILE.EXT:LINE` that is the test's own.
fn place<'a>(message: &'a str, test: &Test) -> Option<(&'a str, u32)> {
    let class = test.suite.rsplit('.').next().and_then(|class| class.split('$').next())?;
    let words = message.split(|c: char| c.is_whitespace() || "()'\"".contains(c));
    words.filter(|word| word.len() < 500).find_map(|word| {
        let mut parts = word.split(':');
        let (file, line) = (parts.next()?, parts.next()?.parse().ok()?);
        let is_own = match file.rsplit_once('.')? {
            (stem, "java" | "kt" | "scala" | "groovy") => stem == class,
            (_, "py" | "rs" | "go" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "rb")
            | (_, "c" | "cc" | "cpp" | "cu" | "php") => {
                !LIBRARIES.iter().any(|it| file.contains(it))
            }
            _ => false,
        };
        let is_named = test.file.as_ref().is_none_or(|named| file.ends_with(named));
        (is_own && is_named).then_some((file, line))
    })
}
