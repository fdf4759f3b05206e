//! The tokens that `nodewell login --as-me` has saved, one for each aggregator.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::Context;
use nodewell_base::atomic_file::{self, Access};
use nodewell_base::state_dir::default_path;
use reqwest::Url;

/// The scheme is in the name, so that a token for HTTPS is never sent in the clear.
pub fn path(url: &Url) -> anyhow::Result<PathBuf> {
    let name = url.origin().ascii_serialization().replace("://", "-");
    Ok(default_path("nodewell-logins")?.join(format!("{name}.token")))
}

pub fn save(url: &Url, token: &str) -> anyhow::Result<()> {
    let path = path(url)?;
    let write = || {
        DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
        atomic_file::replace(&path, format!("{token}\n").as_bytes(), Access::Owner)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
