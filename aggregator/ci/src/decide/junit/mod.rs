//! Reads a JUnit report. The format has no standard, so this follows what the tools write.

mod failure;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use nodewell_forge::markdown::one_line;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use self::failure::Failure;
use crate::model::test_results::{Test, TestStatus};

/// The limit for all the reports of one attempt together.
pub const MAX_TESTS: usize = 100_000;
const MAX_DEPTH: usize = 64;
const MAX_NAME_CHARS: usize = 500;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is not well-formed XML at line {line}: {why}")]
    Malformed { line: usize, why: String },
    #[error("it is truncated")]
    CutShort,
    #[error("it is not JUnit XML, since it does not start with <testsuites> or <testsuite>")]
    NotJunit,
    #[error("it is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("with it, the run has more than {MAX_TESTS} tests")]
    TooManyTests,
}

/// An element that is open.
enum Element {
    Suite(String),
    Case,
    Failure,
    Output,
    Other,
}

struct Parser<'a> {
    open: Vec<Element>,
    case: Option<(Test, Failure)>,
    tests: Vec<Test>,
    room: usize,
    mask: &'a dyn Fn(&str) -> String,
}

/// Returns all the report's tests, or an error. `room` limits their number, and `mask` hides
/// secrets in a text.
pub fn read(bytes: &[u8], room: usize, mask: &dyn Fn(&str) -> String) -> Result<Vec<Test>, Error> {
    let text = decode(bytes);
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser { open: Vec::new(), case: None, tests: Vec::new(), room, mask };
    let mut has_root = false;
    loop {
        let event = reader.read_event().map_err(|error| {
            let before = text.bytes().take(reader.error_position() as usize);
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            Error::Malformed { line, why: one_line(&mask(&error.to_string()), 200) }
        })?;
        match event {
            Event::Start(tag) => has_root = parser.start(&tag).map(|()| true)?,
            Event::End(_) => parser.end(),
            Event::Text(text) => parser.text(&text.xml10_content()),
            Event::CData(text) => parser.text(&text.xml10_content()),
            Event::GeneralRef(name) => parser.text(&unescaped(&format!("&{};", &*name))),
            Event::Eof if !has_root => return Err(Error::NotJunit),
            Event::Eof if parser.open.is_empty() => return Ok(parser.tests),
            Event::Eof => return Err(Error::CutShort),
            _ => {}
        }
    }
}

/// A byte order mark outranks the declaration.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(100)]);
    let declared = match Reader::from_str(&start).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoding().and_then(|label| {
            Encoding::for_label(label.ok()?.as_bytes()).filter(|it| it.is_ascii_compatible())
        }),
        _ => None,
    };
    declared.unwrap_or(UTF_8).decode(bytes).0
}

/// Only XML's own five entities and character references are resolved. Any other stays as it is.
fn unescaped(raw: &str) -> Cow<'_, str> {
    unescape(raw).unwrap_or(raw.into())
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    // The check for duplicate attributes takes quadratic time, so it is off.
    let mut attributes = tag.attributes();
    let found = attributes.with_checks(false).map_while(Result::ok).find(|it| it.key.0 == name)?;
    Some(unescaped(&found.value).into_owned()).filter(|value| !value.trim().is_empty())
}

impl Parser<'_> {
    fn start(&mut self, tag: &BytesStart<'_>) -> Result<(), Error> {
        let element = match (tag.name().0, &mut self.case) {
            ("testsuite", None) => Element::Suite(self.name(tag, "name").unwrap_or_default()),
            ("testsuites", None) => Element::Other,
            _ if self.open.is_empty() => return Err(Error::NotJunit),
            ("testcase", None) if self.tests.len() >= self.room => return Err(Error::TooManyTests),
            ("testcase", None) => {
                self.case = Some((self.test(tag), Failure::default()));
                Element::Case
            }
            ("failure" | "error", Some((test, failure))) => {
                test.status = TestStatus::Failed;
                failure.begin(attribute(tag, "message"));
                Element::Failure
            }
            ("skipped", Some((test, failure))) if test.status == TestStatus::Passed => {
                test.status = TestStatus::Skipped;
                failure.begin(attribute(tag, "message"));
                Element::Failure
            }
            ("flakyFailure" | "flakyError", Some((test, _))) => {
                test.has_flaked = true;
                Element::Other
            }
            ("system-out" | "system-err", Some(_))
                if matches!(self.open.last(), Some(Element::Case)) =>
            {
                Element::Output
            }
            _ => Element::Other,
        };
        self.open.push(element);
        if self.open.len() > MAX_DEPTH { Err(Error::TooDeep) } else { Ok(()) }
    }

    fn name(&self, tag: &BytesStart<'_>, key: &str) -> Option<String> {
        attribute(tag, key).map(|text| one_line(&(self.mask)(&text), MAX_NAME_CHARS))
    }

    fn test(&self, tag: &BytesStart<'_>) -> Test {
        let name = self.name(tag, "name").unwrap_or_default();
        let around = self.open.iter().rev().find_map(|element| match element {
            Element::Suite(name) => Some(name),
            _ => None,
        });
        // Jest repeats the name as the class.
        let class = self.name(tag, "classname").filter(|class| *class != name);
        // Surefire writes a comma between the thousands.
        let seconds = attribute(tag, "time").and_then(|time| match time.contains('.') {
            true => time.replace(',', "").parse::<f64>().ok(),
            false => time.parse().ok(),
        });
        Test {
            suite: class.or_else(|| around.cloned()).unwrap_or_default(),
            name,
            seconds: seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0),
            file: self.name(tag, "file"),
            line: attribute(tag, "line").and_then(|line| line.parse().ok()),
            ..Test::default()
        }
    }

    fn text(&mut self, text: &str) {
        match (self.open.last(), &mut self.case) {
            (Some(Element::Failure), Some((_, failure))) => failure.body += text,
            (Some(Element::Output), Some((_, failure))) => failure.output += text,
            _ => {}
        }
    }

    fn end(&mut self) {
        if matches!(self.open.pop(), Some(Element::Case))
            && let Some((mut test, failure)) = self.case.take()
        {
            if test.status != TestStatus::Passed {
                failure.describe(&mut test, self.mask);
            }
            test.has_flaked &= test.status == TestStatus::Passed;
            self.tests.push(test);
        }
    }
}
