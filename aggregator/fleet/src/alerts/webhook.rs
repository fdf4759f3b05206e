//! Posts alerts to one URL, in order and at least once.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Certificate, Client, StatusCode, Url};
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout};

use super::payload::{self, Format};
use super::{DATABASE_ALARM, alarm_event};
use crate::error::root_cause;
use crate::{Error, Fleet, Result, StoredEvent, event, keys};

const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// Slack takes one message a second. What happens meanwhile shares the next post.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// A receiver that was down for longer is not told what is older.
const OLDEST_ALERT: Duration = Duration::from_hours(24 * 7);
/// How often a post is tried that the receiver calls malformed, before it makes way for the next.
const MOST_REJECTIONS: u32 = 3;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    url: Option<String>,
    url_file: Option<PathBuf>,
    #[serde(default)]
    format: Format,
    token_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
}

pub struct Webhook {
    id: String,
    /// It may hold a secret, so only its host is ever shown.
    url: Url,
    format: Format,
    client: Client,
}

struct Failure {
    reason: String,
    is_rejection: bool,
}

/// What the receiver has been told.
#[derive(Default)]
struct Told {
    database_fails: bool,
    everything_at: Option<Instant>,
    /// Of the post that is now due.
    rejections: u32,
}

impl WebhookSettings {
    pub fn resolve_paths(&mut self, folder: &Path) {
        for path in
            [&mut self.url_file, &mut self.token_file, &mut self.ca_file].into_iter().flatten()
        {
            *path = folder.join(&path);
        }
    }
}

impl Webhook {
    pub fn new(settings: &WebhookSettings) -> Result<Self> {
        let invalid = |mistake: &str| Error::Invalid(format!("[[alerts.webhook]]: {mistake}"));
        let url = match (&settings.url, &settings.url_file) {
            (Some(url), None) => url.clone(),
            (None, Some(file)) => read_trimmed(file)?,
            _ => return Err(invalid("give either `url` or `url_file`")),
        };
        let mut url = Url::parse(&url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| invalid("the URL must start with http:// or https://"))?;
        if settings.format == Format::Alertmanager && url.path() == "/" {
            url.set_path("/api/v2/alerts");
        }

        let mut headers = HeaderMap::new();
        if let Some(file) = &settings.token_file {
            let bearer = HeaderValue::try_from(format!("Bearer {}", read_trimmed(file)?));
            let mut bearer = bearer.map_err(Error::in_file(file))?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let mut client = Client::builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .timeout(POST_TIMEOUT);
        if let Some(file) = &settings.ca_file {
            let roots = Certificate::from_pem_bundle(read_trimmed(file)?.as_bytes());
            client = client.tls_certs_only(roots.map_err(Error::in_file(file))?);
        } else if url.scheme() == "http" {
            // A host with no trusted roots must still be able to post in the clear.
            client = client.tls_certs_only([]);
        }
        Ok(Self {
            id: keys::sha256_hex(format!("{:?} {url}", settings.format)),
            client: client.build().map_err(|error| invalid(&root_cause(&error)))?,
            format: settings.format,
            url,
        })
    }

    /// The same after a restart, and safe to store.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn deliver(self, fleet: Fleet) {
        let mut news = fleet.subscribe();
        let (mut told, mut failures) = (Told::default(), 0_u32);
        loop {
            news.mark_unchanged();
            match self.post_next(&fleet, &mut told).await {
                Ok(true) => failures = 0,
                Ok(false) => drop(timeout(payload::RESEND_PERIOD / 4, news.changed()).await),
                Err(reason) => {
                    if failures == 0 {
                        tracing::warn!("will try the webhook at {} again: {reason}", self.host());
                    }
                    fleet.roster().tallies.webhook_failures += 1;
                    failures += 1;
                    sleep((SHORTEST_WAIT * 2u32.pow(failures.min(7) - 1)).min(LONGEST_WAIT)).await;
                }
            }
        }
    }

    /// Returns whether there was anything to post.
    async fn post_next(&self, fleet: &Fleet, told: &mut Told) -> Result<bool, String> {
        let (through, save_error) = {
            let roster = fleet.roster();
            (roster.ledger.delivered.get(&self.id).copied().unwrap_or(0), roster.save_error.clone())
        };
        let stored = fleet.alerts_after(through, event::now() - OLDEST_ALERT).await;
        let (ids, mut events): (Vec<_>, Vec<_>) =
            stored.map_err(|error| root_cause(&error))?.into_iter().unzip();
        if save_error.is_some() != told.database_fails {
            let summary = save_error.as_deref().unwrap_or("fleet.sqlite can be written again");
            let event = alarm_event(DATABASE_ALARM, save_error.is_some(), summary);
            events.push(StoredEvent { id: format!("unstored-{}", keys::random_hex(8)), event });
        }
        let is_resend_due = self.format == Format::Alertmanager
            && told.everything_at.is_none_or(|at| at.elapsed() >= payload::RESEND_PERIOD);
        if events.is_empty() && !is_resend_due {
            return Ok(false);
        }

        if let Some(body) = self.format.body(fleet, &events)
            && let Err(Failure { reason, is_rejection }) = self.post(&body).await
        {
            told.rejections += u32::from(is_rejection);
            if told.rejections < MOST_REJECTIONS {
                return Err(reason);
            }
            tracing::error!("gave up {} alerts for {}: {reason}", events.len(), self.host());
        }
        *told = Told {
            database_fails: save_error.is_some(),
            everything_at: Some(Instant::now()),
            rejections: 0,
        };
        if let Some(&last) = ids.last() {
            fleet.roster().edit_ledger().delivered.insert(self.id.clone(), last);
        }
        sleep(SHORTEST_WAIT).await;
        Ok(true)
    }

    async fn post(&self, body: &serde_json::Value) -> Result<(), Failure> {
        let sent = self.client.post(self.url.clone()).json(body).send().await;
        let unreachable = |error: reqwest::Error| Failure {
            reason: root_cause(&error.without_url()),
            is_rejection: false,
        };
        match sent.map_err(unreachable)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Failure {
                reason: format!("it answered {status}"),
                is_rejection: matches!(
                    status,
                    StatusCode::BAD_REQUEST
                        | StatusCode::PAYLOAD_TOO_LARGE
                        | StatusCode::UNPROCESSABLE_ENTITY
                ),
            }),
        }
    }

    fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }
}

fn read_trimmed(file: &Path) -> Result<String> {
    let text = std::fs::read_to_string(file).map_err(Error::in_file(file))?;
    Ok(keys::trimmed(&text).to_owned())
}
