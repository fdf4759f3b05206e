//! Secrets: the operator's file, and the aggregator's key.

mod file;

use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use nodewell_base::keys;
use nodewell_runner::secrets::{self, Keys, OperatorsFile, PublicKey, Secrets};
use secrecy::ExposeSecret;

use self::file::SecretsFile;

const KEY_FILE: &str = "secrets.key";

/// Gives both sources of secrets. A bad secrets file is an error here, and not at the first run.
pub fn sources(operators: Option<&Path>, state_dir: &Path) -> anyhow::Result<Secrets> {
    let file = operators.map(|path| Arc::new(SecretsFile(path.to_owned())) as _);
    let secrets = Secrets { operators: file, key_file: keys::path(state_dir, KEY_FILE) };
    secrets.of_operator().map_err(|why| anyhow!(why))?;
    Ok(secrets)
}

pub fn check_file(operators: &Path) -> anyhow::Result<()> {
    SecretsFile(operators.to_owned()).read().map(drop).map_err(|why| anyhow!(why))
}

/// Makes the key unless it is there, and returns its public half.
pub fn make_key(state_dir: &Path) -> anyhow::Result<PublicKey> {
    keys::read_or_make(state_dir, KEY_FILE, || secrets::generate_key().expose_secret().into())?;
    public_key(state_dir)
}

pub fn public_key(state_dir: &Path) -> anyhow::Result<PublicKey> {
    Ok(Keys::read(&keys::path(state_dir, KEY_FILE)).map_err(|why| anyhow!(why))?.public())
}
