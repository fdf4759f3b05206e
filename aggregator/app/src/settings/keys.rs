//! The files in `keys/` that guard the API.

use std::path::Path;

use anyhow::ensure;
use nodewell_base::keys;
use nodewell_ci::LinkKey;

pub const OPERATOR_TOKEN_FILE: &str = "operator.token";
const MIN_TOKEN_BYTES: usize = 16;
const MIN_KEY_BYTES: usize = 32;

pub fn operator_token(state_dir: &Path) -> anyhow::Result<String> {
    let make = || format!("nwo1-{}", keys::random_hex(24));
    read_or_make(state_dir, OPERATOR_TOKEN_FILE, MIN_TOKEN_BYTES, make)
}

pub fn read_token(state_dir: &Path) -> anyhow::Result<String> {
    let make = || format!("nwr1-{}", keys::random_hex(24));
    read_or_make(state_dir, "read.token", MIN_TOKEN_BYTES, make)
}

pub fn link_key(state_dir: &Path) -> anyhow::Result<LinkKey> {
    let key = read_or_make(state_dir, "link.key", MIN_KEY_BYTES, || keys::random_hex(32))?;
    Ok(LinkKey::new(&key))
}

fn read_or_make(
    state_dir: &Path,
    name: &str,
    min_bytes: usize,
    make: fn() -> String,
) -> anyhow::Result<String> {
    let (text, path) = (keys::read_or_make(state_dir, name, make)?, keys::path(state_dir, name));
    ensure!(text.len() >= min_bytes, "{} is too short; delete it for a new one", path.display());
    Ok(text)
}
