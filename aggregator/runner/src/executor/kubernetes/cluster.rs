//! Reaching the API server with a credential that may be replaced at any time.

use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Client, Config, Resource};
use nodewell_base::root_cause;
use nodewell_kubeconfig as kubeconfig;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::error::{ApiError, Cause};
use crate::fault::Fault;

const CALL_TIME_LIMIT: Duration = Duration::from_secs(20);

/// The operator's choice of cluster. Whatever is missing comes from the usual places.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterChoice {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
}

pub struct Cluster {
    /// Empty for the service account of the pod that we run in.
    files: Vec<PathBuf>,
    context: Option<String>,
    namespace: String,
    connection: Mutex<Connection>,
}

#[derive(Clone)]
struct Connection {
    /// The content of the files that it was made from.
    source: Vec<Vec<u8>>,
    config: Config,
    client: Client,
}

impl Cluster {
    /// `Ok(None)` when there is no kubeconfig anywhere. Sends no request.
    pub async fn find(choice: &ClusterChoice) -> Result<Option<Self>, Fault> {
        let listed = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
        let files: Vec<PathBuf> = match (&choice.kubeconfig, listed) {
            (Some(file), _) => vec![file.clone()],
            (None, Some(paths)) => {
                // As for kubectl, a missing one is passed over, but all missing is a mistake.
                let (there, missing): (Vec<_>, _) =
                    std::env::split_paths(&paths).partition(|it| it.exists());
                if there.is_empty() { missing } else { there }
            }
            (None, None) => {
                let default = std::env::home_dir().map(|home| home.join(".kube/config"));
                default.filter(|file| file.exists()).into_iter().collect()
            }
        };
        if files.is_empty() && std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
            return Ok(None);
        }
        let connection = connect(&files, choice.context.as_deref())?;
        let namespace =
            choice.namespace.as_ref().unwrap_or(&connection.config.default_namespace).clone();
        Ok(Some(Self {
            files,
            context: choice.context.clone(),
            namespace,
            connection: Mutex::new(connection),
        }))
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Reconnects if the kubeconfig has changed. A half-written file leaves the old connection in
    /// use.
    async fn connection(&self, was_refused: bool) -> Connection {
        let mut connection = self.connection.lock().await;
        if (was_refused || read_all(&self.files) != connection.source)
            && let Ok(fresh) = connect(&self.files, self.context.as_deref())
        {
            *connection = fresh;
        }
        connection.clone()
    }

    pub(super) async fn config(&self) -> Config {
        self.connection(false).await.config
    }

    /// The kubeconfig's `proxy-url`, as against a proxy of this process's environment.
    pub(super) fn named_proxy(&self) -> Option<String> {
        let file = kubeconfig::read(&self.files).ok()?;
        kubeconfig::select(&file, self.context.as_deref()).ok()?.1.proxy_url
    }

    pub(super) async fn api<K>(&self) -> Api<K>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
    {
        Api::namespaced(self.connection(false).await.client, &self.namespace)
    }

    /// Makes a request in our namespace. See [`Self::request`].
    pub(super) async fn call<K, T, F>(
        &self,
        action: &str,
        request: impl Fn(Api<K>) -> F,
    ) -> Result<T, ApiError>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
        F: Future<Output = kube::Result<T>>,
    {
        self.request(action, move |client| request(Api::namespaced(client, &self.namespace))).await
    }

    /// Makes a request within a time limit, and once more with the credential read again on a 401.
    pub(super) async fn request<T, F>(
        &self,
        action: &str,
        request: impl Fn(Client) -> F,
    ) -> Result<T, ApiError>
    where
        F: Future<Output = kube::Result<T>>,
    {
        let failed = |cause| Err(ApiError { action: action.to_owned(), cause });
        for was_refused in [false, true] {
            let Connection { client, config, .. } = self.connection(was_refused).await;
            return failed(match tokio::time::timeout(CALL_TIME_LIMIT, request(client)).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(kube::Error::Api(status))) if status.code == 401 => continue,
                Ok(Err(kube::Error::Api(status))) => {
                    Cause::Status { code: status.code, message: status.message }
                }
                Ok(Err(error @ kube::Error::Auth(_))) => Cause::NoCredential(root_cause(&error)),
                Ok(Err(error)) => Cause::Unreachable(root_cause(&error) + &by_proxy(&config)),
                Err(_) => Cause::NoAnswer,
            });
        }
        failed(Cause::Unauthorized(self.token_expiry().await.filter(|&it| it <= Timestamp::now())))
    }

    /// The expiry of a token that is written in the kubeconfig. Token files and plugins renew
    /// theirs by themselves.
    pub async fn token_expiry(&self) -> Option<Timestamp> {
        let token = self.config().await.auth_info.token?;
        Timestamp::from_second(claims(token.expose_secret())?["exp"].as_i64()?).ok()
    }
}

/// Names the proxy for an error message, without the login that its URL may hold.
fn by_proxy(config: &Config) -> String {
    let host =
        config.proxy_url.as_ref().and_then(|url| url.authority()?.as_str().rsplit('@').next());
    host.map(|host| format!(", through the proxy {host}")).unwrap_or_default()
}

/// The claims of a JSON Web Token, unverified.
fn claims(token: &str) -> Option<serde_json::Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

fn read_all(files: &[PathBuf]) -> Vec<Vec<u8>> {
    files.iter().map(|file| std::fs::read(file).unwrap_or_default()).collect()
}

fn connect(files: &[PathBuf], context: Option<&str>) -> Result<Connection, Fault> {
    let source = read_all(files);
    let names: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    let origin = match files {
        [] => "the pod's service account".to_owned(),
        _ => format!("the kubeconfig {}", names.join(":")),
    };
    let cannot_use = |why: String| Fault::infrastructure(format!("cannot use {origin}: {why}"));
    let config = kubeconfig::load(files, context).map_err(|it| cannot_use(it.to_string()))?;
    let client =
        kubeconfig::client(config.clone()).map_err(|error| cannot_use(root_cause(&error)))?;
    Ok(Connection { source, config, client })
}
