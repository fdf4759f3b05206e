//! One response, and what its status and headers mean.

use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::markdown::one_line;
use crate::{Error, Result};

const MAX_BODY_BYTES: usize = 32 << 20;
/// The seconds to wait when a rate limit names no time, as GitHub recommends.
const DEFAULT_WAIT_SECONDS: u64 = 60;
const MAX_WAIT_SECONDS: u64 = 3_600;

#[derive(Clone)]
pub struct Answer {
    pub status: StatusCode,
    /// The method and URL, for messages.
    request: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Answer {
    pub async fn receive(sending: RequestBuilder, method: &Method, url: &Url) -> Result<Self> {
        let origin = url.origin().ascii_serialization();
        let request = format!("{method} {origin}{}", url.path());
        let unreachable = |error: reqwest::Error| {
            Error::Unavailable(format!(
                "cannot reach {origin}: {}",
                nodewell_base::root_cause(&error)
            ))
        };
        let mut response = sending.send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend(chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(Error::Unavailable(format!("{request} gave more than 32 MiB")));
            }
        }
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Self { status, request, headers, body: body.into() })
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Error::Unavailable(format!(
                "{} gave an unexpected answer ({}); check `forge` and `api_url`",
                self.request,
                one_line(&error.to_string(), 200)
            ))
        })
    }

    /// GraphQL answers 200 with `errors`, for its rate limit too.
    pub fn graphql_data(&self) -> Result<Value> {
        let mut body: Value = self.json()?;
        let Some(error) = body["errors"].get(0) else { return Ok(body["data"].take()) };
        let message = one_line(error["message"].as_str().unwrap_or_default(), 300);
        let kind = error["type"].as_str().unwrap_or_default();
        Err(match kind.starts_with("RATE_LIMIT") || message.contains("rate limit") {
            true => Error::RateLimited { wait: self.wait() },
            false => Error::Rejected(format!("{} gave: {message}", self.request)),
        })
    }

    pub fn into_response(self) -> oauth2::HttpResponse {
        let mut response = oauth2::HttpResponse::new(self.body.to_vec());
        (*response.status_mut(), *response.headers_mut()) = (self.status, self.headers);
        response
    }

    pub fn size(&self) -> usize {
        // The headers and the key take room too.
        self.body.len() + 2_048
    }

    pub fn tag(&self) -> Option<&str> {
        self.header("etag")
    }

    /// The length of the whole list. Some of Gitea's lists have this header and no `Link`.
    pub fn total(&self) -> Option<usize> {
        self.header("x-total-count")?.parse().ok()
    }

    pub fn next_query(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        let (url, _) = links.find(|(_, relation)| relation.contains("rel=\"next\""))?;
        Some(url.split_once('?')?.1)
    }

    /// `token` is masked in the message, in case the server echoes it.
    pub fn error(&self, token: &str) -> Option<Error> {
        if self.status.is_success() {
            return None;
        }
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let words = match [&body["message"], &body["error"]].into_iter().find(|it| !it.is_null()) {
            Some(Value::String(words)) => format!(": {words}"),
            Some(details) => format!(": {details}"),
            None => String::new(),
        };
        // An empty pattern would match between all the characters.
        let words = if token.is_empty() { words } else { words.replace(token, "***") };
        let words = one_line(&words, 300);
        let message = format!("{} gave {}{words}", self.request, self.status);
        let is_limit = self.header("retry-after").is_some()
            || self.header("x-ratelimit-remaining") == Some("0")
            || words.contains("rate limit");
        Some(match self.status.as_u16() {
            429 => Error::RateLimited { wait: self.wait() },
            403 if is_limit => Error::RateLimited { wait: self.wait() },
            401 | 403 => Error::Denied(format!("{message}; check the token and its permissions")),
            404 | 410 => Error::NotFound(message),
            300..=399 => Error::Denied(format!("{message}; check `url`, `api_url` and `project`")),
            408 | 409 | 500.. => Error::Unavailable(message),
            _ => Error::Rejected(message),
        })
    }

    /// How long the rate limit lasts, measured by the forge's clock, which may differ from ours.
    fn wait(&self) -> Duration {
        let time = |text| DateTimeParser::new().parse_timestamp(text).ok();
        let now = self.header("date").and_then(time).unwrap_or_else(Timestamp::now).as_second();
        let number = |name| self.header(name)?.parse::<i64>().ok();
        let is_used_up = number("x-ratelimit-remaining") == Some(0);
        let end = (self.header("retry-after").and_then(time).map(Timestamp::as_second))
            .or(number("x-ratelimit-reset").filter(|_| is_used_up))
            .or(number("ratelimit-reset"));
        let seconds = number("retry-after").or(end.map(|end| end.saturating_sub(now)));
        let seconds =
            seconds.map_or(DEFAULT_WAIT_SECONDS, |seconds| seconds.max(1).cast_unsigned());
        Duration::from_secs(seconds.min(MAX_WAIT_SECONDS))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, headers: &[(&'static str, &str)], body: &'static str) -> Answer {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Answer {
            status: StatusCode::from_u16(status).unwrap(),
            request: "GET /x".into(),
            headers: headers.collect(),
            body: body.into(),
        }
    }

    #[test]
    fn each_way_to_say_slow_down_gives_its_wait() {
        let date = ("date", "Thu, 01 Jan 1970 00:10:00 GMT");
        let (reset, none_left) = (("x-ratelimit-reset", "700"), ("x-ratelimit-remaining", "0"));
        for (answer, seconds) in [
            (answer(429, &[("retry-after", "7")], ""), 7),
            (answer(429, &[date, ("retry-after", "Thu, 01 Jan 1970 00:10:09 GMT")], ""), 9),
            (answer(403, &[date, reset, none_left], ""), 100),
            (answer(403, &[date, reset], r#"{"message":"a secondary rate limit"}"#), 60),
            (answer(429, &[date, ("ratelimit-reset", "630")], ""), 30),
            (answer(429, &[("retry-after", "999999999")], ""), 3_600),
            (answer(429, &[("retry-after", "-5")], ""), 1),
        ] {
            let wait = Duration::from_secs(seconds);
            assert_eq!(answer.error("t0ken"), Some(Error::RateLimited { wait }));
        }
    }

    #[test]
    fn a_refusal_is_no_rate_limit_and_does_not_repeat_the_token() {
        let error = answer(403, &[], r#"{"message":"t0ken may not\n"}"#).error("t0ken").unwrap();
        assert!(matches!(&error, Error::Denied(why) if why.contains("*** may not;")), "{error}");
    }

    #[test]
    fn a_refusal_of_a_request_with_no_token_keeps_its_words() {
        let error = answer(403, &[], r#"{"message":"Only signed in user"}"#).error("").unwrap();
        assert!(error.to_string().contains(": Only signed in user;"), "{error}");
    }
}
