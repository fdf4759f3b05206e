//! The frame of every page: the visitor, the navigation,
//! the banners and the content security policy.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use nodewell_base::alarm::Alarm;

use super::sources::Sources;
use super::widgets::{prose, sentence, time};
use super::{assets, url};
use crate::access::{Role, Session, SignedLink};
use crate::api::ApiError;
use crate::api::viewer::Viewer;
use crate::text::printable;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";
/// The script sends this header when it refreshes a page.
const REFRESH_HEADER: &str = "x-nodewell-refresh";
const MAX_BANNERS: usize = 5;

/// Someone who logged in with a forge gets only the last three tabs.
const TABS: [(&str, &str); 5] = [
    ("Fleet", "/"),
    ("Parts", "/parts"),
    ("Repos", "/repos"),
    ("Runs", "/runs"),
    ("Queue", "/queue"),
];

pub type PageResult = Result<Response, ErrorPage>;

/// One request for a page.
pub struct Frame {
    pub(super) sources: Sources,
    role: Option<Role>,
    /// The query of a signed link, which opens one run and nothing else.
    signature: Option<String>,
    /// The path and query.
    here: String,
    pub is_refresh: bool,
}

pub struct Page {
    /// The path of its tab.
    pub tab: &'static str,
    pub title: String,
    pub refresh_seconds: u32,
    pub content: Markup,
}

impl FromRequestParts<Sources> for Frame {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, sources: &Sources) -> Result<Self, Infallible> {
        let viewer = parts.extensions.get::<Viewer>();
        let ci = viewer.map_or_else(|| sources.ci.clone(), |it| sources.ci.seen_by(it.clone()));
        Ok(Self {
            sources: Sources { ci, ..sources.clone() },
            role: parts.extensions.get::<Session>().map(|session| session.caller.role),
            signature: parts.extensions.get::<SignedLink>().map(|link| link.query.clone()),
            here: parts.uri.path_and_query().map_or("/", |it| it.as_str()).to_owned(),
            is_refresh: parts.headers.contains_key(REFRESH_HEADER),
        })
    }
}

impl Frame {
    /// Whether the visitor has only a signed link.
    pub fn is_guest(&self) -> bool {
        self.signature.is_some()
    }

    /// Whether the visitor may know of nodes and alarms.
    pub fn sees_fleet(&self) -> bool {
        !self.is_guest() && !self.sources.ci.viewer.is_person()
    }

    /// Signs a URL of the page's own run, so that a guest can follow it too.
    pub fn signed(&self, url: &str) -> String {
        self.signature.as_ref().map_or_else(|| url.to_owned(), |query| url::append(url, query))
    }

    /// A link to another page, or for a guest only its text.
    pub fn link(&self, url: &str, text: Markup) -> Markup {
        html! { @if self.is_guest() { (text) } @else { a href=(url) { (text) } } }
    }

    /// An operator's control. Anyone else gets its label, as a way to log in.
    pub fn control(&self, label: &str, control: Markup) -> Markup {
        html! {
            @if self.role == Some(Role::Operator) { (control) }
            @else if !self.is_guest() {
                a.button.locked href=(self.login_url()) title="Log in as the operator to do this" { (label) }
            }
        }
    }

    /// A control for those who may write to `repo`, or with `None` to any repository.
    pub fn writers_control(&self, repo: Option<&str>, label: &str, control: Markup) -> Markup {
        let ci = &self.sources.ci;
        let any = || ci.repo_names().iter().any(|repo| ci.may_write(repo));
        let may_write = repo.map_or_else(any, |repo| ci.may_write(repo));
        html! {
            @if self.role.is_some() && may_write { (control) }
            @else if self.role == Some(Role::Person) {
                span.button.locked title="This needs write access to the repository" { (label) }
            } @else {
                a.button.locked href=(self.login_url()) title="Log in to do this" { (label) }
            }
        }
    }

    fn login_url(&self) -> String {
        url::with_query("/login", &[("next", &self.here)])
    }

    pub fn show(&self, Page { tab, title, refresh_seconds, content }: Page) -> PageResult {
        let body = html! {
            a.skip-link href="#page" { "Skip to the content" }
            header.top { div.bar {
                @if self.is_guest() { span.brand { (brand()) } } @else { (tabs(tab, self.sees_fleet())) }
                span #offline role="status" hidden { "Not updating" }
                @match self.role {
                    Some(role) => form.who data-method="DELETE" action="/session" data-next="/login" {
                        @match (role, &*self.sources.ci.viewer) {
                            (_, Viewer::Person { name, .. }) => a.name href="/account" { (printable(name)) },
                            (Role::Operator, _) => span.muted { "Operator" },
                            (Role::Reader, _) => span.muted { "Read only" },
                            _ => {},
                        }
                        button.quiet { "Log out" }
                    },
                    None => a.who.button.quiet href=(self.login_url()) { "Log in" },
                }
            } }
            main #page tabindex="-1" data-refresh=(refresh_seconds) data-version=(*assets::VERSION) {
                div.banners { @if self.sees_fleet() { (self.banners()) } }
                (content)
            }
            footer { "nodewell " (nodewell_base::version!()) }
        };
        Ok(document(&title, body))
    }

    fn banners(&self) -> Markup {
        let fleet = &self.sources.fleet;
        let alarms = fleet.alarms().list();
        let waiting = fleet.enrolments().iter().filter(|name| !name.removed).count();
        html! {
            @for alarm in alarms.iter().take(MAX_BANNERS) {
                div.banner.mark.warn role="alert" {
                    p { (headed(alarm)) }
                    span.muted { (time(alarm.since)) }
                }
            }
            @if alarms.len() > MAX_BANNERS {
                div.banner.mark.warn { p {
                    (alarms.len() - MAX_BANNERS) " more. " code { "nodewell doctor" } " lists them all."
                } }
            }
            @if waiting > 0 {
                div.banner.mark.unknown { p {
                    strong { "Nodes whose new key waits for approval: " (waiting) ". " }
                    code { "nodewell nodes waiting" } " lists them."
                } }
            }
        }
    }
}

/// The heading of `runs.cluster_token` is "Cluster token", and that of `runs.repo:a/b` is "a/b".
fn headed(Alarm { id, message, .. }: &Alarm) -> Markup {
    let kind = id.kind.to_string();
    let topic = match &id.subject {
        Some(subject) => format!("{subject}: "),
        None => sentence(&kind.rsplit('.').next().unwrap_or(&kind).replace('_', " ")) + ": ",
    };
    html! { strong { (topic) } (prose(message.strip_prefix(&topic).unwrap_or(message))) }
}

pub fn brand() -> Markup {
    html! { img src=(assets::url("icon.svg")) alt="" width="24" height="24"; span { "nodewell" } }
}

fn tabs(current: &str, has_fleet: bool) -> Markup {
    html! {
        a.brand href="/" aria-label="nodewell" { (brand()) }
        nav aria-label="Sections" {
            @for (name, path) in &TABS[if has_fleet { 0 } else { 2 }..] {
                a href=(path) aria-current=[(*path == current).then_some("page")] { (name) }
            }
        }
    }
}

pub fn document(title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · nodewell" }
                link rel="icon" href=(assets::url("icon.svg"));
                link rel="stylesheet" href=(assets::url("style.css"));
                script type="module" src=(assets::url("main.js")) {}
            }
            body { (body) div #toast role="alert" hidden {} }
        }
    };
    ([(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY)], page).into_response()
}

/// Whether the request is a browser's, and asks for HTML.
pub fn wants_page(headers: &HeaderMap) -> bool {
    headers.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"))
}

/// An error, as a page.
pub struct ErrorPage(ApiError);

impl<E: Into<ApiError>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let ApiError { status, message } = self.0;
        let title = status.canonical_reason().unwrap_or("Error");
        let body = html! {
            header.top { div.bar { (tabs("", false)) } }
            main { section.card.empty {
                h1 { (title) }
                p { (prose(&sentence(&message))) "." }
                a.button href="/" { "Go to the home page" }
            } }
        };
        (status, document(title, body)).into_response()
    }
}
