//! Where a run's commit comes from, and how to run it again by hand.

use maud::{Markup, html};
use nodewell_base::shell_word;
use nodewell_forge::Location;

use crate::api::runs::{Event, Run};
use crate::dashboard::frame::Frame;
use crate::dashboard::runs::source;
use crate::dashboard::url;
use crate::text::printable;

pub fn line(frame: &Frame, run: &Run, is_watched: bool, forge: Option<&Location>) -> Markup {
    let on_forge = |page: Option<String>, text: Markup| {
        html! { @if let Some(page) = page { a href=(page) { (text) } } @else { (text) } }
    };
    let pull = |id: &str| on_forge(forge.map(|it| it.pull_page(id)), html! { "#" (printable(id)) });
    let runs = |pairs: &[_]| url::with_query("/runs", pairs);
    let repo = if is_watched { url::repo(&run.repo) } else { runs(&[("repo", &*run.repo)]) };
    let name = match (&run.pull, run.event) {
        (Some(_), _) => printable(run.head_branch.as_deref().unwrap_or("pull")),
        (None, Event::Batch) => "batch".to_owned(),
        (None, _) => source(run),
    };
    // A pull's merged commit is only on the aggregator.
    let commit = html! { span.sha title=(run.head_sha) { (run.head_sha.short()) } };
    html! {
        (frame.link(&repo, html! { (run.repo) }))
        " · " (frame.link(&runs(&[("repo", &run.repo), ("ref", &run.full_ref)]), html! { (name) }))
        @for id in run.pull.iter().chain(&run.pulls) { " " (pull(id)) }
        " · " (on_forge(forge.map(|it| it.commit_page(run.head_sha.as_str())), commit))
        @if let Some(author) = run.author_name() { " by " (printable(author)) }
    }
}

pub fn reproduction(run: &Run, clone_url: &str) -> Markup {
    let (flag, revision) = match &run.pull {
        Some(pull) => ("--pull", pull.as_str()),
        None if run.event == Event::Batch => ("--rev", &*run.full_ref),
        None => ("--rev", run.sha.as_str()),
    };
    let inputs: Vec<_> = run.inputs.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let options = [(flag, revision), ("--workflow", &run.workflow)].into_iter();
    let options = (options.chain(run.cell.as_deref().map(|cell| ("--cell", cell))))
        .chain(inputs.iter().map(|input| ("--input", input.as_str())));
    html! {
        section.card #reproduce {
            header { h2 { "Run it yourself" } }
            div.body {
                pre.command {
                    "nodewell run " (printable(&shell_word(clone_url)))
                    @for (flag, value) in options { " " (flag) " " (printable(&shell_word(value))) }
                }
                small { "With " code { "--debug" } " it opens a shell at the step that fails." }
            }
        }
    }
}
