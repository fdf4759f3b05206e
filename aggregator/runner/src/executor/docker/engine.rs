//! Reaching the engine, and what kind it is.

use std::time::{Duration, Instant};

use bollard::errors::Error;
use bollard::models::ContainerSummary;
use bollard::query_parameters::ListContainersOptions;
use bollard::{API_DEFAULT_VERSION, Docker};
use nodewell_base::root_cause;

use crate::fault::Fault;

const TIMEOUT_SECONDS: u64 = 120;
pub const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(30);
pub const CLEAN_UP_POLL: Duration = Duration::from_millis(200);

pub struct Engine {
    pub docker: Docker,
    /// The architecture as images name it, such as `amd64`.
    pub arch: String,
    pub is_podman: bool,
}

impl Engine {
    /// Connects to the engine at `$DOCKER_HOST`, else at its usual socket.
    pub async fn connect() -> Result<Self, Fault> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let remote = variable("DOCKER_HOST").filter(|host| !host.starts_with("unix://"));
        let wants_tls = variable("DOCKER_TLS_VERIFY").is_some();
        let client = match &remote {
            // To the `docker` command an empty variable means no TLS, and to bollard it does not.
            Some(host) if host.starts_with("tcp://") && !wants_tls => {
                Docker::connect_with_http(host, TIMEOUT_SECONDS, API_DEFAULT_VERSION)
            }
            _ => Docker::connect_with_defaults(),
        };
        let advice = match (remote, wants_tls) {
            (None, _) => "it must be running, and this user must be in the `docker` group",
            (Some(_), false) => "check $DOCKER_HOST, and set $DOCKER_TLS_VERIFY if it speaks TLS",
            (Some(_), true) => {
                "with $DOCKER_TLS_VERIFY, it must speak TLS, and ca.pem, cert.pem and key.pem \
                 must be in $DOCKER_CERT_PATH"
            }
        };
        async { Self::ask(client?).await }.await.map_err(|error| {
            let cause = root_cause(&error);
            Fault::infrastructure(format!("cannot reach the Docker engine: {cause}; {advice}"))
        })
    }

    /// Lists containers. Between a container's exit and its clean-up, Podman reports the state
    /// `stopped`, which bollard cannot parse, so this retries. A sweep needs that retry too, not
    /// only a removal.
    pub async fn list(
        &self,
        options: ListContainersOptions,
    ) -> Result<Vec<ContainerSummary>, Error> {
        let deadline = Instant::now() + CLEAN_UP_TIMEOUT;
        loop {
            match self.docker.list_containers(Some(options.clone())).await {
                Err(Error::JsonDataError { .. }) if self.is_podman && Instant::now() < deadline => {
                    tokio::time::sleep(CLEAN_UP_POLL).await;
                }
                answer => return answer,
            }
        }
    }

    async fn ask(client: Docker) -> Result<Self, Error> {
        let docker = client.negotiate_version().await?;
        let version = docker.version().await?;
        let is_podman = version.components.iter().flatten().any(|it| it.name.contains("Podman"));
        Ok(Self { docker, arch: version.arch.unwrap_or_default(), is_podman })
    }
}
