//! Tries all that runs need of the store, for `doctor`.

use std::time::Duration;

use futures_util::TryStreamExt;
use http::Method;
use nodewell_base::{random_id, root_cause};
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{ObjectStore, ObjectStoreExt};

use super::client::Bucket;
use super::kind::Kind;

const CONTENT: &str = "nodewell doctor";

impl Bucket {
    /// Returns whether anyone may read its objects, with no credential. The check leaves no object
    /// behind.
    pub async fn check(&self) -> Result<bool, String> {
        let id = random_id(20);
        let keys = [0, 1].map(|index| self.key(Kind::Staging, &id, index));
        let written = self.s3.put(&keys[1], "".into()).await;
        written.map_err(self.cannot("write an object"))?;
        let found = self.use_as_a_run(&keys).await;
        let [staged, copy] = [self.s3.delete(&keys[0]).await, self.s3.delete(&keys[1]).await];
        let is_public = found?;
        staged.and(copy).map(|()| is_public).map_err(self.cannot("remove an object"))
    }

    async fn use_as_a_run(&self, [staged, copy]: &[Path; 2]) -> Result<bool, String> {
        let sign = async |method, key| {
            let url = self.s3.signed_url(method, key, Duration::from_mins(5)).await;
            url.map_err(self.cannot("sign a URL"))
        };
        let send = async |action: &str, request: reqwest::RequestBuilder| {
            let answer = async { request.send().await?.error_for_status()?.text().await };
            let cannot = |why| format!("cannot {action} by a presigned URL: {why}");
            answer.await.map_err(|error| cannot(root_cause(&error.without_url())))
        };
        send("write", self.http.put(sign(Method::PUT, staged).await?).body(CONTENT)).await?;
        self.s3.copy(staged, copy).await.map_err(self.cannot("copy an object"))?;
        let mut url = sign(Method::GET, copy).await?;
        if send("read", self.http.get(url.clone())).await? != CONTENT {
            return Err("a copy of an object has other content".to_owned());
        }
        let listing = self.s3.list(Some(&self.folder_of(Kind::Staging))).try_next().await;
        listing.map_err(self.cannot("list objects"))?;
        url.set_query(None);
        Ok(send("read", self.http.get(url)).await.is_ok_and(|text| text == CONTENT))
    }

    fn cannot(&self, action: &str) -> impl FnOnce(object_store::Error) -> String {
        move |error| format!("cannot {action}: {}", self.describe(&error))
    }
}
