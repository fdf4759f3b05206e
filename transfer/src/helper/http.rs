//! Requests by presigned URLs. No error holds a URL.

use std::io::Read;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use nodewell_base::{Backoff, root_cause, tls};
use nodewell_transfer::parts::MAX_PACKED_BYTES;
use nodewell_transfer::{Failure, error_code};
use reqwest::StatusCode;
use reqwest::blocking::{RequestBuilder, Response};

const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(5);
/// The timeout for one part. A slower store counts as down.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_TRIES: u32 = 4;
/// No retry starts after this long, so a request that timed out is retried once.
const LAST_TRY: Duration = Duration::from_secs(45);
const MAX_REFUSAL_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct Client(reqwest::blocking::Client);

enum Error {
    Transient(String),
    Fatal(Failure),
}

impl Client {
    pub fn new(
        roots: Option<&str>,
        (name, addresses): &(String, Vec<SocketAddr>),
    ) -> Result<Self, Failure> {
        #[expect(
            deprecated,
            reason = "ring is the one provider that builds with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::blocking::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIME_LIMIT);
        let client =
            if addresses.is_empty() { client } else { client.resolve_to_addrs(name, addresses) };
        let client = match roots.map(tls::trusting_only) {
            None => client.tls_certs_only([]),
            Some(Ok(config)) => client.tls_backend_preconfigured(config),
            Some(Err(error)) => return Err(Failure::Helper(error.to_string())),
        };
        client.build().map(Self).map_err(|error| Failure::Helper(root_cause(&error)))
    }

    pub fn get(&self, url: &str, into: &mut Vec<u8>) -> Result<(), Failure> {
        retry(|| {
            into.clear();
            let response = send(self.0.get(url), Failure::Damaged.into())?;
            let read = response.take(MAX_PACKED_BYTES as u64 + 1).read_to_end(into);
            read.map(drop).map_err(|error| Error::Transient(root_cause(&error)))
        })
    }

    pub fn put(&self, url: &str, part: Vec<u8>) -> Result<(), Failure> {
        let request = self.0.put(url).body(part);
        let unusable = || Error::Fatal(Failure::Other("the URL is not valid".to_owned()));
        retry(|| send(request.try_clone().ok_or_else(unusable)?, None).map(drop))
    }
}

fn send(request: RequestBuilder, if_missing: Option<Failure>) -> Result<Response, Error> {
    let sent = request.timeout(TIME_LIMIT).send();
    let response = sent.map_err(|error| Error::Transient(root_cause(&error.without_url())))?;
    let (status, mut body) = (response.status(), String::new());
    if status.is_success() {
        return Ok(response);
    }
    let _ = response.take(MAX_REFUSAL_BYTES).read_to_string(&mut body);
    let why =
        format!("{status}{}", error_code(&body).map_or(String::new(), |it| format!(": {it}")));
    Err(match (status, if_missing) {
        (StatusCode::NOT_FOUND, Some(failure)) => Error::Fatal(failure),
        (StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT, _) => Error::Transient(why),
        _ if status.is_server_error() => Error::Transient(why),
        _ => Error::Fatal(Failure::Store(why)),
    })
}

fn retry(mut request: impl FnMut() -> Result<(), Error>) -> Result<(), Failure> {
    let backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(2));
    let (started, mut tries) = (Instant::now(), 0);
    loop {
        tries += 1;
        match request() {
            Ok(()) => return Ok(()),
            Err(Error::Fatal(failure)) => return Err(failure),
            Err(Error::Transient(why)) if tries == MAX_TRIES || started.elapsed() > LAST_TRY => {
                return Err(Failure::Store(why));
            }
            Err(Error::Transient(_)) => std::thread::sleep(backoff.jittered(tries)),
        }
    }
}
