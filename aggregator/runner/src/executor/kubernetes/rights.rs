//! The permissions that runs need, and whether a credential has them. Any credential may review its
//! own.

use futures_util::future::try_join_all;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::api::{Api, PostParams};

use super::cluster::Cluster;
use crate::fault::Fault;

/// An API group, a resource, and verbs.
type Rule = (&'static str, &'static str, &'static [&'static str]);

pub(super) const NEEDED: [Rule; 6] = [
    ("batch", "jobs", &["create", "get", "list", "delete"]),
    ("", "pods", &["get", "list", "watch", "deletecollection"]),
    // A WebSocket exec is a GET, and newer servers check `create` as well.
    ("", "pods/exec", &["get", "create"]),
    ("", "pods/log", &["get"]),
    ("", "events", &["list"]),
    ("networking.k8s.io", "networkpolicies", &["create", "list", "patch", "delete"]),
];
/// Without this permission, a pod may not fit the namespace's LimitRange. Most namespaces have
/// none.
pub(super) const USEFUL: [Rule; 1] = [("", "limitranges", &["list"])];
/// Permissions that show a credential to be far wider than runs need, such as an admin's.
const NEEDLESS: [Rule; 2] =
    [("", "secrets", &["get"]), ("rbac.authorization.k8s.io", "rolebindings", &["create"])];

/// Each permission is a verb and a resource, such as "create jobs".
pub struct Rights {
    pub missing: Vec<String>,
    pub needless: Vec<String>,
}

impl Cluster {
    pub async fn review_rights(&self) -> Result<Rights, Fault> {
        Ok(Rights {
            missing: self.rights_with_answer(&NEEDED, false).await?,
            needless: self.rights_with_answer(&NEEDLESS, true).await?,
        })
    }

    async fn rights_with_answer(&self, rules: &[Rule], wanted: bool) -> Result<Vec<String>, Fault> {
        let rights = rules.iter().flat_map(|&(group, resource, verbs)| {
            verbs.iter().map(move |&verb| (group, resource, verb))
        });
        let answers = try_join_all(rights.clone().map(|right| self.may(right))).await?;
        let found = rights.zip(answers).filter(|(_, answer)| *answer == wanted);
        Ok(found.map(|((_, resource, verb), _)| format!("{verb} {resource}")).collect())
    }

    async fn may(&self, (group, resource, verb): (&str, &str, &str)) -> Result<bool, Fault> {
        let mut parts = resource.split('/').map(str::to_owned);
        let resource_attributes = Some(ResourceAttributes {
            namespace: Some(self.namespace().to_owned()),
            group: Some(group.to_owned()),
            resource: parts.next(),
            subresource: parts.next(),
            verb: Some(verb.to_owned()),
            ..Default::default()
        });
        let spec = SelfSubjectAccessReviewSpec { resource_attributes, ..Default::default() };
        let review = &SelfSubjectAccessReview { spec, ..Default::default() };
        let ask = async |client| Api::all(client).create(&PostParams::default(), review).await;
        let answer = self.request("ask what the credential may do", ask).await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }
}
