//! The object store, and whether pods can reach it themselves.

use nodewell_runner::bucket::{Bucket, StoreSettings};

use super::finding::{Finding, Topic};
use crate::settings::executor::{ExecutorFlags, ExecutorKind};
use crate::settings::values::is_loopback;

const STORE: Topic = Topic("store");

pub async fn check(settings: Option<&StoreSettings>, flags: &ExecutorFlags) -> Vec<Finding> {
    let Some(settings) = settings else { return Vec::new() };
    // The check takes no pin, so it needs no state directory.
    let bucket = match Bucket::new(settings, "".as_ref(), "doctor", None) {
        Ok(bucket) => bucket,
        Err(error) => {
            let error = anyhow::Error::from(error);
            return vec![STORE.fail(error, "Fix [store], or the file that it names.")];
        }
    };
    let endpoint = bucket.endpoint();
    let mut findings = vec![match bucket.check().await {
        Ok(false) => STORE.pass(format_args!("{endpoint} does all that runs need")),
        Ok(true) => STORE.fail(
            "its objects can be read with no credential, so any run could read another's cache",
            "Turn off anonymous access to the bucket.",
        ),
        Err(why) => STORE.fail(
            why,
            "Check that the bucket exists at that `endpoint` and `region`, and that the credential \
             may get, put, delete and list its objects.",
        ),
    }];
    let relayed = "so all bytes pass through the aggregator and the API server";
    if flags.executor == ExecutorKind::Kubernetes && flags.transfer_image.is_none() {
        findings.push(STORE.warn(
            format_args!("pods have no helper, {relayed}"),
            "Set --transfer-image to the image nodewell-transfer of this release.",
        ));
    } else if flags.executor == ExecutorKind::Kubernetes && endpoint.host().is_some_and(is_loopback)
    {
        findings.push(STORE.warn(
            format_args!("no pod can reach a loopback address, {relayed}"),
            "Set `endpoint` to an address that pods can reach too.",
        ));
    }
    findings
}
