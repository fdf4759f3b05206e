//! Reading a commit's files from a mirror, with one process for any number of them.

use crate::error::{Error, ErrorKind};
use crate::mirror::Mirror;
use crate::sha::Sha;

pub struct TreeEntry {
    /// Relative to the top of the repository.
    pub path: String,
    pub id: Sha,
    pub is_file: bool,
    pub size: u64,
}

impl Mirror {
    /// The entries directly in these folders, in the order of the folders.
    pub async fn list_folders(&self, sha: &Sha, folders: &[&str]) -> Result<Vec<TreeEntry>, Error> {
        let folders: Vec<_> = folders.iter().map(|folder| format!("{folder}/")).collect();
        let mut entries = self.list(sha, &folders).await?;
        entries.sort_by_key(|entry| folders.iter().position(|it| entry.path.starts_with(it)));
        Ok(entries)
    }

    /// The entries for those of `paths` that exist in the commit.
    pub async fn list_paths(&self, sha: &Sha, paths: &[String]) -> Result<Vec<TreeEntry>, Error> {
        let mut entries = if paths.is_empty() { Vec::new() } else { self.list(sha, paths).await? };
        entries.retain(|entry| paths.contains(&entry.path));
        Ok(entries)
    }

    async fn list(&self, sha: &Sha, paths: &[String]) -> Result<Vec<TreeEntry>, Error> {
        let listing = self
            .git()
            .args(["--literal-pathspecs", "ls-tree", "-z", "-l", sha.as_str(), "--"])
            .args(paths);
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(TreeEntry {
                path: path.to_owned(),
                id: Sha::parse(id).ok()?,
                is_file: mode.starts_with("100"),
                size: size.parse().unwrap_or(0),
            })
        };
        Ok(listing.text().await?.split('\0').filter_map(entry).collect())
    }

    pub async fn read_blobs(&self, ids: &[&Sha]) -> Result<Vec<Vec<u8>>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let wanted: String = ids.iter().flat_map(|id| [id.as_str(), "\n"]).collect();
        let reading = self.git().args(["cat-file", "--batch=%(objectsize)"]).input(wanted.into());
        let output = reading.bytes().await?;
        let mut rest = &output[..];
        let mut next = || {
            let (size, content) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let size: usize = str::from_utf8(size).ok()?.trim().parse().ok()?;
            rest = content.get(size + 1..)?;
            Some(content[..size].to_vec())
        };
        let missing = |id| Error::new(ErrorKind::NotFound, format_args!("the mirror lacks {id}"));
        ids.iter().map(|id| next().ok_or_else(|| missing(id))).collect()
    }
}
