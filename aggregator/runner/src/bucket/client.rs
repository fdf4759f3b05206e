//! The connection to the store, and what is known of it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytesize::ByteSize;
use futures_util::TryStreamExt;
use http::Uri;
use nodewell_base::{random_id, root_cause, tls};
use nodewell_transfer::{Failure, error_code};
use object_store::aws::AmazonS3;
use object_store::client::{HttpClient, HttpConnector};
use object_store::path::Path as ObjectPath;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::sync::{Notify, watch};

use super::health::Health;
use super::kind::Kind;
use super::pins::Pins;
use super::settings::{InvalidStore, StoreSettings};
use crate::spec::Helper;

const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(5);
/// The timeout for one part. A slower store counts as down.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const PROBE_INTERVAL: Duration = Duration::from_secs(30);
const PROBE_INTERVAL_WHEN_DOWN: Duration = Duration::from_secs(3);

/// A clone shares the connection and the health.
#[derive(Clone)]
pub struct Bucket {
    pub(super) s3: AmazonS3,
    pub(super) http: reqwest::Client,
    /// `s3://BUCKET/PREFIX/INSTANCE`.
    pub(super) home: Arc<str>,
    /// `PREFIX/INSTANCE`. Nothing outside it is touched.
    pub(super) folder: Arc<str>,
    pub(super) pins: Pins,
    endpoint: Uri,
    pub(crate) helper: Option<Arc<Helper>>,
    /// The certificates that the helper is to trust, in PEM.
    pub(crate) roots: Option<Arc<str>>,
    pub(crate) direct_min: ByteSize,
    /// `nodewell run` leaves its artifacts as files.
    pub takes_artifacts: bool,
    health: watch::Sender<Health>,
    /// What each workflow last moved, which says whether its next pod needs the helper.
    sizes: Arc<Mutex<Sizes>>,
    /// Notified when a blob may have become garbage.
    pub(crate) garbage: Arc<Notify>,
}

/// Sizes in bytes, by repository, workflow and kind.
type Sizes = HashMap<(String, String, Kind), u64>;

/// The library's own client would not trust the same root certificates as the rest of nodewell.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl Bucket {
    /// Sends no request. `instance` keeps this aggregator's objects apart from others'.
    pub fn new(
        settings: &StoreSettings,
        state_dir: &Path,
        instance: &str,
        transfer_image: Option<&str>,
    ) -> Result<Self, InvalidStore> {
        let (builder, endpoint) = settings.builder()?;
        let is_secure = endpoint.scheme_str() == Some("https");
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIME_LIMIT)
            .timeout(TIME_LIMIT);
        let http = match tls::trusting_the_hosts_roots() {
            Ok(config) => http.tls_backend_preconfigured(config),
            Err(_) if !is_secure => http.tls_certs_only([]),
            Err(error) => return Err(InvalidStore::Client(error.to_string())),
        };
        let http = http.build().map_err(|error| InvalidStore::Client(root_cause(&error)))?;
        let retry_timeout = TIME_LIMIT + TIME_LIMIT / 2;
        let s3 = builder
            .with_http_connector(Connector(http.clone()))
            // Not every service removes many objects in one request.
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { max_retries: 3, retry_timeout, ..Default::default() })
            .build()
            .map_err(|error| InvalidStore::Client(root_cause(&error)))?;
        let folder = format!("{}{instance}", settings.url.prefix);
        let helper = |image: &str| Helper { image: image.to_owned(), endpoint: endpoint.clone() };
        Ok(Self {
            s3,
            http,
            home: format!("s3://{}/{folder}", settings.url.bucket).into(),
            folder: folder.into(),
            pins: Pins::new(state_dir),
            helper: transfer_image.map(helper).map(Arc::new),
            endpoint,
            roots: is_secure.then(|| hosts_roots().into()),
            direct_min: settings.direct_min.0,
            takes_artifacts: true,
            health: Default::default(),
            sizes: Arc::default(),
            garbage: Arc::default(),
        })
    }

    pub fn endpoint(&self) -> &Uri {
        &self.endpoint
    }

    pub(super) fn folder_of(&self, kind: Kind) -> ObjectPath {
        ObjectPath::from(&*self.folder).join(kind.folder_name())
    }

    pub(super) fn key(&self, kind: Kind, id: &str, index: usize) -> ObjectPath {
        self.folder_of(kind).join(format!("{id}.{index}"))
    }

    /// Fails at once while the store is known to be down.
    pub(crate) fn ensure_up(&self) -> Result<(), Failure> {
        self.health.borrow().outage.clone().map_or(Ok(()), |why| Err(Failure::Store(why)))
    }

    pub(crate) async fn until_up(&self) {
        let _ = self.health.subscribe().wait_for(|health| health.outage.is_none()).await;
    }

    /// Never returns. After each probe and each change, `tell` gets the text of the alarm, if there
    /// is one.
    pub async fn keep_probing(&self, tell: impl Fn(Option<String>)) {
        let mut changes = self.health.subscribe();
        let telling = async {
            while changes.changed().await.is_ok() {
                let alarm = changes.borrow_and_update().alarm();
                tell(alarm);
            }
        };
        let probing = async {
            loop {
                let _ = self.probe().await;
                let mut health = self.health.subscribe();
                let fails = async { drop(health.wait_for(|it| it.outage.is_some()).await) };
                let _ = tokio::time::timeout(PROBE_INTERVAL, fails).await;
                tokio::time::sleep(PROBE_INTERVAL_WHEN_DOWN).await;
            }
        };
        tokio::join!(telling, probing);
    }

    /// Writes, reads, lists and removes an object.
    pub(crate) async fn probe(&self) -> Result<(), Failure> {
        let id = random_id(20);
        // A failed pin is ignored, since a full local disk is not the store's fault.
        let (_pin, key) = (self.pins.pin(&id), self.key(Kind::Staging, &id, 0));
        let round_trip = async {
            self.s3.put(&key, "probe".into()).await?;
            self.s3.get(&key).await?.bytes().await?;
            self.s3.list(Some(&self.folder_of(Kind::Staging))).try_next().await?;
            self.s3.delete(&key).await
        };
        let outage = match tokio::time::timeout(TIME_LIMIT, round_trip).await {
            Ok(result) => result.err().map(|error| self.describe(&error)),
            Err(_) => Some(format!("{} does not answer", self.endpoint)),
        };
        self.health.send_modify(|health| health.outage.clone_from(&outage));
        outage.map_or(Ok(()), |why| Err(Failure::Store(why)))
    }

    /// For `map_err`. The store counts as down until a probe passes.
    pub(super) fn fail(&self, error: object_store::Error) -> Failure {
        let why = self.describe(&error);
        self.health.send_modify(|health| health.outage = Some(why.clone()));
        Failure::Store(why)
    }

    pub(super) fn describe(&self, error: &object_store::Error) -> String {
        let cause = root_cause(error);
        let (start, _) = cause.split_once('<').unwrap_or((&cause, ""));
        format!("{}: {start}{}", self.endpoint, error_code(&cause).unwrap_or_default())
    }

    pub(crate) fn lets_pods_try(&self) -> bool {
        self.health.borrow().lets_pods_try(Instant::now())
    }

    pub(crate) fn pod_succeeded(&self) {
        self.health.send_modify(Health::pod_succeeded);
    }

    pub(crate) fn pod_failed(&self, why: String) {
        self.health.send_modify(|health| health.pod_failed(why, Instant::now()));
    }

    pub(crate) fn last_size(&self, repo: &str, workflow: &str, kind: Kind) -> Option<u64> {
        let sizes = self.sizes.lock().unwrap_or_else(PoisonError::into_inner);
        sizes.get(&(repo.into(), workflow.into(), kind)).copied()
    }

    pub(crate) fn note_size(&self, repo: &str, workflow: &str, kind: Kind, bytes: u64) {
        let mut sizes = self.sizes.lock().unwrap_or_else(PoisonError::into_inner);
        sizes.insert((repo.into(), workflow.into(), kind), bytes);
    }
}

fn hosts_roots() -> String {
    let pem = |der| {
        let text = BASE64_STANDARD.encode(der);
        format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n")
    };
    tls::hosts_roots().into_iter().map(pem).collect()
}
