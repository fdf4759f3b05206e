//! JSON over HTTP, as all three forges speak it: the token, paging, caching and rate limits.

mod answer;
mod pace;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nodewell_base::tls;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, IF_NONE_MATCH};
use reqwest::{Client, Method, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::answer::Answer;
use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);
const FULL_PAGE: usize = 100;
const MAX_PAGES: usize = 200;
const CACHE_BYTES: usize = 32 << 20;

pub struct Api {
    client: Client,
    root: Url,
    token: SecretString,
    paces_writes: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    rate_limited_until: Option<Instant>,
    /// GraphQL has a limit of its own.
    graphql_limited_until: Option<Instant>,
    /// The ETag cache. GitHub's rate limit does not count a request that is answered with 304.
    answers: HashMap<Url, Answer>,
}

/// Makes any text one segment of a path.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Api {
    pub fn new(root: Url, token: &SecretString) -> std::result::Result<Self, String> {
        Self::with_scheme(root, "Bearer", token)
    }

    fn with_scheme(
        root: Url,
        scheme: &str,
        token: &SecretString,
    ) -> std::result::Result<Self, String> {
        let mut headers =
            HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        if !token.expose_secret().is_empty() {
            let mut value = HeaderValue::try_from(format!("{scheme} {}", token.expose_secret()))
                .map_err(|_| "the token has characters that an HTTP header cannot hold")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("nodewell/", env!("CARGO_PKG_VERSION")))
            // A redirect would turn a POST into a GET that seems to succeed.
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT);
        let client = match root.scheme() {
            // Plain HTTP needs no root certificates, and the host may have none.
            "http" => client.tls_certs_only([]),
            _ => client.tls_backend_preconfigured(
                tls::trusting_the_hosts_roots().map_err(|error| error.to_string())?,
            ),
        };
        let client = client.build().map_err(|error| nodewell_base::root_cause(&error))?;
        Ok(Self {
            client,
            root,
            token: token.clone(),
            paces_writes: false,
            state: Mutex::default(),
        })
    }

    /// The same API with Basic auth. With no password, the token is used as one.
    pub fn as_user(&self, name: &str, password: Option<&str>) -> Result<Self> {
        let login = format!("{name}:{}", password.unwrap_or(self.token.expose_secret()));
        Self::with_scheme(self.root.clone(), "Basic", &BASE64_STANDARD.encode(login).into())
            .map_err(Error::Rejected)
    }

    pub fn pacing_writes(self) -> Self {
        Self { paces_writes: true, ..self }
    }

    /// Whether its address ends in a version, as on all but GitHub's own hosts.
    pub fn is_versioned(&self) -> bool {
        ["/v1", "/v3", "/v4"]
            .iter()
            .any(|end| self.root.path().trim_end_matches('/').ends_with(end))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.exchange(Method::GET, self.url(path)?, None).await?.json()
    }

    /// Sends a change whose answer does not matter. A null `body` sends none.
    pub async fn send(&self, method: Method, path: &str, body: Value) -> Result<()> {
        self.write(method, path, body).await.map(drop)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T> {
        self.write(Method::POST, path, body).await?.json()
    }

    async fn write(&self, method: Method, path: &str, body: Value) -> Result<Answer> {
        if self.paces_writes {
            pace::wait_for_turn().await;
        }
        self.exchange(method, self.url(path)?, Some(body)).await
    }

    /// Gives the answer's `data`.
    pub async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        check_rate_limit(self.state().graphql_limited_until)?;
        let url = self.url(if self.is_versioned() { "../graphql" } else { "graphql" })?;
        let body = json!({ "query": query, "variables": variables });
        let data = self.exchange(Method::POST, url, Some(body)).await?.graphql_data();
        if let Err(Error::RateLimited { wait }) = data {
            self.state().graphql_limited_until = Some(Instant::now() + wait);
        }
        data
    }

    /// Sends a request that the OAuth library has made.
    pub async fn relay(&self, request: oauth2::HttpRequest) -> Result<oauth2::HttpResponse> {
        let request = reqwest::Request::try_from(request);
        let request = request.map_err(|error| Error::Rejected(error.to_string()))?;
        let (method, url) = (request.method().clone(), request.url().clone());
        let sending = reqwest::RequestBuilder::from_parts(self.client.clone(), request);
        Ok(Answer::receive(sending, &method, &url).await?.into_response())
    }

    /// Reads every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.pages(path).await?.into_iter().flatten().collect())
    }

    /// Reads pages until one is empty, for those of Gitea's lists that have no paging headers.
    pub async fn list_until_empty<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 1..=MAX_PAGES {
            let page: Option<Vec<T>> = self.get(&format!("{path}?page={number}")).await?;
            let Some(page) = page.filter(|page| !page.is_empty()) else { return Ok(all) };
            all.extend(page);
        }
        Err(Error::Unavailable(format!("{path} has more than {MAX_PAGES} pages")))
    }

    /// Reads a list that may shrink meanwhile, which shifts an item onto a page that was read
    /// already. So a list of several pages is read twice, and the caller drops the duplicates.
    pub async fn list_changing<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut pages = self.pages(path).await?;
        if pages.len() > 1 {
            pages.extend(self.pages(path).await?);
        }
        Ok(pages.into_iter().flatten().collect())
    }

    async fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<Vec<T>>> {
        let first = self.url(path)?;
        let (mut url, mut pages, mut count) = (first.clone(), Vec::new(), 0);
        while pages.len() < MAX_PAGES {
            let answer = self.exchange(Method::GET, url.clone(), None).await?;
            // Gitea writes some empty lists as null.
            let page = answer.json::<Option<Vec<T>>>()?.unwrap_or_default();
            let is_short_of_total = !page.is_empty() && answer.total() > Some(count + page.len());
            if page.len() >= FULL_PAGE && answer.next_query().is_none() {
                // A full last page is not cached,
                // since its ETag would hide a page that is added after it.
                self.state().answers.remove(&url);
            }
            count += page.len();
            pages.push(page);
            url = first.clone();
            match answer.next_query() {
                // Only the query is taken, so that the token goes to no other address.
                Some(query) => url.set_query(Some(query)),
                None if is_short_of_total => {
                    url.query_pairs_mut().append_pair("page", &(pages.len() + 1).to_string());
                }
                None => return Ok(pages),
            }
        }
        Err(Error::Unavailable(format!("{} has more than {MAX_PAGES} pages", first.path())))
    }

    fn url(&self, path: &str) -> Result<Url> {
        Url::parse(&format!("{}/{path}", self.root.as_str().trim_end_matches('/'))).map_err(
            |error| Error::Rejected(format!("{path:?} does not make a valid URL: {error}")),
        )
    }

    async fn exchange(&self, method: Method, url: Url, body: Option<Value>) -> Result<Answer> {
        let (rate_limited_until, cached) = {
            let state = self.state();
            (state.rate_limited_until, state.answers.get(&url).filter(|_| body.is_none()).cloned())
        };
        check_rate_limit(rate_limited_until)?;
        let mut request = self.client.request(method.clone(), url.clone());
        if let Some(body) = &body {
            if !body.is_null() {
                request = request.json(body);
            }
        } else if let Some(tag) = cached.as_ref().and_then(Answer::tag) {
            request = request.header(IF_NONE_MATCH, tag);
        }
        let answer = Answer::receive(request, &method, &url).await?;
        if let (StatusCode::NOT_MODIFIED, Some(cached)) = (answer.status, cached) {
            return Ok(cached);
        }
        if let Some(error) = answer.error(self.token.expose_secret()) {
            if let Error::RateLimited { wait } = error {
                self.state().rate_limited_until = Some(Instant::now() + wait);
            }
            return Err(error);
        }
        if body.is_none() && answer.tag().is_some() {
            let answers = &mut self.state().answers;
            if answers.values().map(Answer::size).sum::<usize>() > CACHE_BYTES {
                answers.clear();
            }
            answers.insert(url, answer.clone());
        }
        Ok(answer)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check_rate_limit(time: Option<Instant>) -> Result<()> {
    let wait = time.and_then(|it| it.checked_duration_since(Instant::now()));
    wait.map_or(Ok(()), |wait| Err(Error::RateLimited { wait }))
}

/// The items of a JSON array. Any other value has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.root.as_str())
    }
}
