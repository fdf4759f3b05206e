//! The files in `keys/` that guard the API.

use std::path::Path;

use anyhow::ensure;
use nodewell_ci::LinkKey;
use nodewell_fleet::keys;

pub const OPERATOR_TOKEN_FILE: &str = "operator.token";
pub const READ_TOKEN_FILE: &str = "read.token";
const KEY_FILE: &str = "link.key";
const SHORTEST_KEY: usize = 32;

pub fn link_key(state_dir: &Path) -> anyhow::Result<LinkKey> {
    let text = keys::read_or_make(state_dir, KEY_FILE, || Ok(keys::random_hex(32) + "\n"))?;
    let (key, path) = (keys::trimmed(&text), state_dir.join(keys::FOLDER).join(KEY_FILE));
    ensure!(key.len() >= SHORTEST_KEY, "{} is too short; delete it for a new one", path.display());
    Ok(LinkKey::new(key))
}
