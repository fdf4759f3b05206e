//! One URL that takes alerts.

use std::path::Path;
use std::time::Duration;

use nodewell_base::{keys, root_cause, text_file, tls};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode, Url};

use super::filter::Filter;
use crate::error::{Error, Result};
use crate::model::ledger::WebhookId;
use crate::settings::{Format, WebhookSettings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Webhook {
    pub id: WebhookId,
    pub format: Format,
    pub filter: Filter,
    /// The URL may hold a secret, so only its host is ever shown.
    url: Url,
    client: Client,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The receiver objects to the body.
    #[error("it answered {0}")]
    Rejected(StatusCode),
    #[error("it answered {0}")]
    Refused(StatusCode),
    /// The receiver may have acted on the post.
    #[error("it gave no answer")]
    Unanswered,
    #[error("{0}")]
    Unreachable(String),
}

impl Webhook {
    pub fn new(settings: &WebhookSettings, groups: &[&str]) -> Result<Self> {
        let invalid = |mistake: &str| Error::Invalid(format!("[[alerts.webhook]]: {mistake}"));
        let filter = Filter::new(settings, groups).map_err(|mistake| invalid(&mistake))?;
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
            .connect_timeout(CONNECT_TIMEOUT);
        if let Some(file) = &settings.ca_file {
            let trust = tls::trusting_only(&read_trimmed(file)?).map_err(Error::in_file(file))?;
            client = client.tls_backend_preconfigured(trust);
        } else if url.scheme() == "http" {
            // A host with no trusted roots must still be able to post in the clear.
            client = client.tls_certs_only([]);
        } else {
            let trust =
                tls::trusting_the_hosts_roots().map_err(|error| invalid(&error.to_string()))?;
            client = client.tls_backend_preconfigured(trust);
        }
        Ok(Self {
            id: WebhookId(keys::sha256_hex(format!(
                "{:?} {url}{}",
                settings.format,
                filter.fingerprint()
            ))),
            client: client.build().map_err(|error| invalid(&root_cause(&error)))?,
            format: settings.format,
            filter,
            url,
        })
    }

    pub async fn post(&self, body: &serde_json::Value, timeout: Duration) -> Result<(), Failure> {
        let sent = self.client.post(self.url.clone()).json(body).timeout(timeout).send().await;
        match sent.map(|answer| answer.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(
                status @ (StatusCode::BAD_REQUEST
                | StatusCode::PAYLOAD_TOO_LARGE
                | StatusCode::UNPROCESSABLE_ENTITY),
            ) => Err(Failure::Rejected(status)),
            Ok(status) => Err(Failure::Refused(status)),
            Err(error) if error.is_timeout() && !error.is_connect() => Err(Failure::Unanswered),
            Err(error) => Err(Failure::Unreachable(root_cause(&error.without_url()))),
        }
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }
}

fn read_trimmed(file: &Path) -> Result<String> {
    Ok(text_file::read(file)?.trim().to_owned())
}
