//! What a stand-in for a registry serves.

use ring::digest::{SHA256, digest};
use serde_json::json;

pub const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";

/// The index of an image that is only built for s390x, and its digest.
pub fn foreign_index() -> (String, String) {
    let manifest = json!({
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "digest": format!("sha256:{}", "0".repeat(64)),
        "size": 2,
        "platform": {"os": "linux", "architecture": "s390x"},
    });
    let index =
        json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": [manifest]}).to_string();
    let sum = digest(&SHA256, index.as_bytes());
    let hex: String = sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    (index, format!("sha256:{hex}"))
}
