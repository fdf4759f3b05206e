//! A credential that can run Jobs in one namespace and do nothing else, made with an admin's.

use std::fmt::Debug;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestSpec};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Namespace, Pod, Secret, ServiceAccount};
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::api::{Api, ListParams, Patch, PatchParams, PostParams};
use kube::{Resource, ResourceExt};
use nodewell_base::atomic_file::{self, Access, Draft};
use nodewell_kubeconfig as kubeconfig;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::cluster::{Cluster, ClusterChoice};
use super::error::Cause;
use super::rights;
use crate::executor::container::SANDBOX_LABEL;
use crate::fault::Fault;

pub const DEFAULT_NAMESPACE: &str = "nodewell-runs";
/// The name of the service account, its Role and the binding.
const NAME: &str = "nodewell-runner";
/// How long a new RoleBinding may take to come into effect.
const BINDING_TIMEOUT: Duration = Duration::from_secs(10);
const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

/// Makes or adopts the admin's namespace, and writes the kubeconfig. Returns its token's expiry.
pub async fn create(admin: &Cluster, file: &Path, lifetime: Duration) -> Result<Timestamp, Fault> {
    let namespace = admin.namespace();
    let read = async |client| Api::<Namespace>::all(client).get_opt(namespace).await;
    let existing = admin.request("read the namespace", read).await?;
    let is_ours = admin
        .call("read the Role", async |api: Api<Role>| api.get_opt(NAME).await)
        .await?
        .is_some();
    if existing.is_some() && !is_ours {
        refuse_if_shared(admin).await?;
    }
    let is_stricter = existing
        .is_some_and(|it| it.labels().get(ENFORCE).is_some_and(|level| level == "restricted"));
    let level = if is_stricter { "restricted" } else { "baseline" };
    let metadata = json!({"name": namespace, "labels": {ENFORCE: level}});
    let patch =
        &Patch::Apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    let make =
        async |client| Api::<Namespace>::all(client).patch(namespace, &as_owner(), patch).await;
    admin.request("make the namespace", make).await?;

    let rules = (rights::NEEDED.into_iter().chain(rights::USEFUL))
        .map(|(group, resource, verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}))
        .collect::<Value>();
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": NAME},
        "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": namespace}],
    });
    apply::<ServiceAccount>(admin, json!({"automountServiceAccountToken": false})).await?;
    apply::<Role>(admin, json!({"rules": rules})).await?;
    apply::<RoleBinding>(admin, binding).await?;

    let config = admin.config().await;
    let authority = config.root_cert.map(|certificates| {
        let pem = certificates.iter().map(|der| {
            format!(
                "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
                STANDARD.encode(der)
            )
        });
        STANDARD.encode(pem.collect::<String>())
    });
    let mut server = json!({
        "server": config.cluster_url.to_string().trim_end_matches('/'),
        "certificate-authority-data": authority,
        "proxy-url": admin.named_proxy(),
        "tls-server-name": config.tls_server_name,
        "insecure-skip-tls-verify": config.accept_invalid_certs.then_some(true),
    });
    server.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "nodewell", "cluster": server}],
        "users": [{"name": NAME, "user": {}}],
        "contexts": [{"name": "nodewell", "context": {"cluster": "nodewell", "user": NAME, "namespace": namespace}}],
        "current-context": "nodewell",
    });
    write_with_token(admin, kubeconfig, file, lifetime).await
}

/// The namespace of a kubeconfig that [`create`] wrote. Any other file is refused.
pub fn namespace_of(file: &Path) -> Result<String, Fault> {
    Ok(read(file)?["contexts"][0]["context"]["namespace"]
        .as_str()
        .unwrap_or(DEFAULT_NAMESPACE)
        .to_owned())
}

/// Gives the file a new token, and keeps the rest of it.
pub async fn refresh(admin: &Cluster, file: &Path, lifetime: Duration) -> Result<Timestamp, Fault> {
    write_with_token(admin, read(file)?, file, lifetime).await
}

fn read(file: &Path) -> Result<Value, Fault> {
    let refused =
        |why: String| Fault::infrastructure(format!("cannot use {}: {why}", file.display()));
    let kubeconfig =
        kubeconfig::read(&[file.to_owned()]).map_err(|error| refused(error.to_string()))?;
    if !matches!(&kubeconfig.auth_infos[..], [user] if user.name == NAME) {
        return Err(refused("`nodewell kubeconfig create` did not write it".to_owned()));
    }
    serde_json::to_value(kubeconfig).map_err(|error| refused(error.to_string()))
}

/// Whoever may create a Job may mount any Secret of its namespace, and exec in any pod there.
async fn refuse_if_shared(admin: &Cluster) -> Result<(), Fault> {
    let not_ours = &ListParams::default().labels(&format!("!{SANDBOX_LABEL}")).limit(1);
    let not_for_pulls = &ListParams::default()
        .fields("type!=kubernetes.io/dockerconfigjson,type!=kubernetes.io/dockercfg");
    let pods =
        admin.call("list pods", async |api: Api<Pod>| api.list_metadata(not_ours).await).await?;
    let secrets = admin
        .call("list Secrets", async |api: Api<Secret>| api.list_metadata(not_for_pulls).await)
        .await?;
    let pod = pods.iter().map(|pod| format!("the pod {}", pod.name_any()));
    match pod.chain(secrets.iter().map(|secret| format!("the Secret {}", secret.name_any()))).next()
    {
        None => Ok(()),
        Some(found) => Err(Fault::infrastructure(format!(
            "the namespace {} holds {found}, which the credential could reach; pass a --namespace for runs alone",
            admin.namespace()
        ))),
    }
}

fn as_owner() -> PatchParams {
    PatchParams::apply("nodewell").force()
}

async fn apply<K>(admin: &Cluster, mut object: Value) -> Result<(), Fault>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
        + Clone
        + Debug
        + DeserializeOwned,
{
    object["apiVersion"] = K::api_version(&()).into();
    object["kind"] = K::kind(&()).into();
    object["metadata"] = json!({"name": NAME});
    let patch = &Patch::Apply(object);
    let make = async |api: Api<K>| api.patch(NAME, &as_owner(), patch).await.map(drop);
    Ok(admin.call(&format!("make the {}", K::kind(&())), make).await?)
}

async fn write_with_token(
    admin: &Cluster,
    mut kubeconfig: Value,
    file: &Path,
    lifetime: Duration,
) -> Result<Timestamp, Fault> {
    let spec = TokenRequestSpec {
        expiration_seconds: lifetime.as_secs().try_into().ok(),
        ..Default::default()
    };
    let wish = &TokenRequest { spec, ..Default::default() };
    let request = async |api: Api<ServiceAccount>| {
        api.create_token_request(NAME, &PostParams::default(), wish).await
    };
    let granted = admin.call("get a token", request).await?.status;
    let granted =
        granted.ok_or_else(|| Fault::infrastructure("the API server granted no token"))?;
    // The server may grant less than was asked for.
    let expiry = Timestamp::from_second(granted.expiration_timestamp.0.as_second());
    kubeconfig["users"][0]["user"] = json!({"token": granted.token});
    let cannot_write = || Fault::cannot(format!("write {}", file.display()));
    let target =
        file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(cannot_write())?;
    let fresh = draft(&target, format!("{kubeconfig:#}\n").as_bytes()).map_err(cannot_write())?;
    try_token(fresh.path()).await?;
    atomic_file::commit(fresh, &target).map_err(cannot_write())?;
    expiry.map_err(Fault::cannot("read the token's expiry"))
}

/// Tests the new token, since a proxy that accepts an admin's credential may refuse a service
/// account's.
async fn try_token(file: &Path) -> Result<(), Fault> {
    let choice = ClusterChoice { kubeconfig: Some(file.to_owned()), ..ClusterChoice::default() };
    let cluster = Cluster::find(&choice).await?.expect("the choice names a file");
    let (one, deadline) = (&ListParams::default().limit(1), Instant::now() + BINDING_TIMEOUT);
    loop {
        let list = async |api: Api<Job>| api.list_metadata(one).await;
        let Err(error) = cluster.call("list Jobs with the new token", list).await else {
            return Ok(());
        };
        let words = match error.cause {
            Cause::Status { code: 403, .. } if Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            }
            Cause::Status { code: 403, message } => message,
            Cause::Unauthorized(_) => "Unauthorized".to_owned(),
            _ => return Err(error.into()),
        };
        return Err(Fault::infrastructure(format!(
            "{} refuses the service account's token ({words}), so nothing was written. Rancher's \
             proxy does that by default: enable its JWT authentication, or pass a --context that \
             reaches the API server itself",
            cluster.config().await.cluster_url
        )));
    }
}

/// The new file has mode 0600 and the old file's owner, since root refreshes what a service user
/// reads.
fn draft(file: &Path, content: &[u8]) -> io::Result<Draft> {
    let mut fresh = atomic_file::draft(file, Access::Owner)?;
    if let Ok(old) = file.metadata() {
        std::os::unix::fs::fchown(fresh.as_file(), Some(old.uid()), Some(old.gid()))?;
    }
    fresh.write_all(content)?;
    Ok(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::executor::kubernetes::stand_in::{self, status};

    #[tokio::test]
    async fn a_token_that_a_proxy_refuses_is_not_written() {
        let (folder, admin) = stand_in::cluster(|request| match request.body {
            _ if !request.is_admins => status(401, "must authenticate"),
            Value::Null => status(404, "not found"),
            _ if request.path.contains("/token") => {
                let granted =
                    json!({"token": "new", "expirationTimestamp": "2099-01-01T00:00:00Z"});
                (201, json!({"spec": {"audiences": []}, "status": granted}))
            }
            applied => (200, applied),
        })
        .await;
        let file = folder.path().join("scoped");
        let fault = create(&admin, &file, Duration::from_hours(1)).await.unwrap_err();
        assert!(fault.reason.contains("refuses the service account's token"), "{fault}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
