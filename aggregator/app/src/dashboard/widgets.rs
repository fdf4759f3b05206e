//! The small pieces that pages share.

use jiff::Timestamp;
use maud::{Markup, Render, html};

use crate::text::{ago, printable};

/// A grade, state or status as a shape and a word, so that it never depends on colour alone.
pub fn badge(word: &str) -> Markup {
    html! { span class={ "badge mark " (word) } { (word) } }
}

/// The shape alone, where the word would crowd.
pub fn mark(word: &str) -> Markup {
    html! { span class={ "mark " (word) } role="img" aria-label=(word) title=(word) {} }
}

pub fn time(at: Timestamp) -> Markup {
    let exact = format!("{at:.0}");
    html! { time datetime=(exact) title=(exact) { (ago(at)) } }
}

pub fn until(end: Timestamp) -> String {
    end.strftime("until %b %-d, %H:%M UTC").to_string()
}

/// A row of a `dl.facts`.
pub fn fact(name: &str, value: impl Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

/// Variables, each as `NAME=value`.
pub fn pairs<'a>(values: impl IntoIterator<Item = (&'a String, &'a String)>) -> Markup {
    html! { @for (name, value) in values { code { (printable(&format!("{name}={value}"))) } " " } }
}

/// Renders one of nodewell's messages, in which backticks mark code.
pub fn prose(text: &str) -> Markup {
    let text = printable(text);
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else { (text) }
    }
}

/// Capitalises the first letter.
pub fn sentence(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Puts a comma between the thousands.
pub fn number(value: usize) -> String {
    match value {
        ..1_000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1_000), value % 1_000),
    }
}

pub fn count(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// What stands in for a list with nothing in it. Backticks in `how` mark the command that fills it.
pub fn empty(title: &str, how: &str) -> Markup {
    html! { div.empty { h2 { (title) } p { (prose(how)) } } }
}

/// A bar that is filled to `percent`. It is SVG, since the page allows no inline style.
pub fn meter(percent: f64, grade: &str) -> Markup {
    html! {
        svg class={ "meter " (grade) } aria-hidden="true" {
            rect width=(format!("{:.1}%", percent.clamp(0.0, 100.0))) height="100%" rx="3" {}
        }
    }
}

/// A list to pick one value from, or any.
pub fn choice<'a>(
    label: &str,
    name: &str,
    chosen: &'a str,
    values: impl IntoIterator<Item = &'a str>,
) -> Markup {
    let mut values: Vec<_> = values.into_iter().filter(|value| !value.is_empty()).collect();
    if !chosen.is_empty() && !values.contains(&chosen) {
        values.push(chosen);
    }
    html! {
        select name=(name) aria-label=(label) {
            option value="" { (label) ": any" }
            @for value in values { option value=(value) selected[value == chosen] { (value) } }
        }
    }
}

/// A button that calls a route of the API with no body.
pub fn action(label: &str, method: &str, url: &str) -> Markup {
    html! { form data-method=(method) action=(url) { button { (label) } } }
}

/// A button that asks for some fields, and then posts them to the API as JSON.
pub struct Dialog<'a> {
    /// Unique on its page.
    pub id: &'a str,
    pub label: &'a str,
    pub explanation: &'a str,
    pub url: &'a str,
    pub fields: Markup,
}

impl Render for Dialog<'_> {
    fn render(&self) -> Markup {
        html! {
            button type="button" popovertarget=(self.id) { (self.label) }
            form.card.fields id=(self.id) popover role="dialog" aria-label=(self.label)
                data-method="POST" action=(self.url)
            {
                h2 { (self.label) }
                p.muted { (prose(self.explanation)) }
                (self.fields)
                p.problem role="alert" hidden {}
                div.actions {
                    button type="button" popovertarget=(self.id) popovertargetaction="hide" { "Back" }
                    button.primary { (self.label) }
                }
            }
        }
    }
}

pub fn reason_field() -> Markup {
    html! { label { "Reason" input name="reason" required autofocus autocomplete="off"; } }
}
