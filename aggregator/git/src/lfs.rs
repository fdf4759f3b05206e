//! Replaces Git LFS pointers with their content, which comes from the repository's own remote.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA256};
use walkdir::WalkDir;

use crate::command::Git;
use crate::error::{CheckoutError, Error, ErrorKind, on_disk};
use crate::mirror::Mirror;
use crate::sha::Sha;

const MAX_POINTER_BYTES: u64 = 1024;
const OPT_OUT: &str = "or leave LFS content out with `checkout: {lfs: false}`";
/// A clean filter that prints a file's pointer, so that git can detect changes in an image without
/// git-lfs. If the image has git-lfs, its own filter wins.
const CLEAN: &str = r#"set -- $({ { tee /dev/fd/3 | wc -c >&4; } 3>&1 | sha256sum >&4; } 4>&1); [ "$1" = 0 ] || printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' "$2" "$1""#;

struct Pointer {
    /// Relative to the top of the checkout.
    path: PathBuf,
    oid: String,
}

impl Pointer {
    fn read(folder: &Path, path: &Path) -> Option<Self> {
        let file = folder.join(path);
        file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() < MAX_POINTER_BYTES)?;
        let text = fs::read_to_string(file).ok()?;
        let mut lines = text.strip_prefix("version https://git-lfs.github.com/spec/v1")?.lines();
        let oid = lines.find_map(|line| line.strip_prefix("oid sha256:"))?;
        let is_valid = oid.len() == 64 && oid.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then(|| Self { path: path.to_owned(), oid: oid.to_owned() })
    }

    fn object(&self, git_dir: &Path) -> PathBuf {
        git_dir.join("lfs/objects").join(&self.oid[..2]).join(&self.oid[2..4]).join(&self.oid)
    }
}

/// `folder` holds the commit's files, and no submodule's yet. Its index keeps the pointers' sizes.
pub async fn fill(mirror: &Mirror, sha: &Sha, folder: &Path) -> Result<(), CheckoutError> {
    let pointers = pointers(folder).await?;
    if pointers.is_empty() {
        return Ok(());
    }
    let store = match mirror.remote.path() {
        Some(path) if mirror.remote.is_working_copy() => path.join(".git"),
        Some(path) => path.to_owned(),
        None => {
            if pointers.iter().any(|pointer| !pointer.object(&mirror.path).exists()) {
                fetch(mirror, sha).await?;
            }
            mirror.path.clone()
        }
    };
    for pointer in pointers {
        let (object, file) = (pointer.object(&store), folder.join(&pointer.path));
        if !object.is_file() {
            return Err(CheckoutError::Commit(format!(
                "{} lacks the LFS object of {}; push it with `git lfs push`, {OPT_OUT}",
                mirror.remote,
                pointer.path.display()
            )));
        }
        if on_disk(&object, move |object| copy(object, &file)).await? != pointer.oid {
            // Removing the mirror's copy makes the next attempt fetch it again.
            let _ = fs::remove_file(pointer.object(&mirror.path));
            let why = format!("the LFS object of {} is damaged", pointer.path.display());
            return Err(Error::new(ErrorKind::Malformed, why).into());
        }
    }
    Ok(Git::local(folder).args(["config", "filter.lfs.clean", CLEAN]).run().await?)
}

async fn pointers(folder: &Path) -> Result<Vec<Pointer>, Error> {
    if !on_disk(folder, |folder| Ok(mentions_lfs(folder))).await? {
        return Ok(Vec::new());
    }
    let listing = Git::local(folder).args(["ls-files", "-z", ":(attr:filter=lfs)"]).bytes().await?;
    on_disk(folder, move |folder| {
        let paths = listing.split(|&byte| byte == 0).map(OsStr::from_bytes);
        Ok(paths.filter_map(|path| Pointer::read(folder, path.as_ref())).collect())
    })
    .await
}

/// A cheap test that saves a git process for each checkout of a repository without LFS.
fn mentions_lfs(folder: &Path) -> bool {
    let entries = WalkDir::new(folder).into_iter().filter_entry(|it| it.file_name() != ".git");
    entries.flatten().any(|entry| {
        entry.file_name() == ".gitattributes"
            && entry.file_type().is_file()
            && fs::read(entry.path())
                .is_ok_and(|text| memchr::memmem::find(&text, b"=lfs").is_some())
    })
}

async fn fetch(mirror: &Mirror, sha: &Sha) -> Result<(), CheckoutError> {
    if Git::as_user(&mirror.path).args(["lfs", "version"]).run().await.is_err() {
        let why = format!("the commit has LFS content; install git-lfs beside nodewell, {OPT_OUT}");
        return Err(Error::new(ErrorKind::NotRun, why).into());
    }
    mirror.check_size()?;
    let fetch = mirror.git_with_remote().args(["lfs", "fetch", "origin", sha.as_str()]);
    match fetch.must_progress().run().await {
        // The caller then names the file.
        Err(error) if error.git_says("[404]") || error.git_says("missing object") => Ok(()),
        result => Ok(result.map_err(Error::cannot("fetch the LFS content"))?),
    }
}

/// Returns the SHA-256 of what was copied. The file keeps its mode.
fn copy(object: &Path, file: &Path) -> io::Result<String> {
    let (mut from, mut to) = (File::open(object)?, File::create(file)?);
    let (mut digest, mut buffer) = (Context::new(&SHA256), vec![0; 64 << 10]);
    while let count @ 1.. = from.read(&mut buffer)? {
        digest.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
    }
    Ok(hex::encode(digest.finish()))
}
