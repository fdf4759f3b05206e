//! Reads the workflow files of a commit or a folder.

use std::io::{self, Read};
use std::path::Path;

use nodewell_git::{self as git, Mirror, Sha};
use nodewell_workflow::{DIALECTS, LARGEST_FILE, WorkflowFile, parse_all, refusal, stem};

/// In an order that puts each workflow after those it waits for.
pub async fn read_commit(mirror: &Mirror, sha: &Sha) -> Result<Vec<WorkflowFile>, git::Error> {
    for dialect in DIALECTS {
        let entries = mirror.list_folder(sha, dialect.folder()).await?;
        if entries.is_empty() {
            continue;
        }
        let mut sources = Vec::new();
        for entry in entries.into_iter().filter(|entry| stem(&entry.name).is_some()) {
            let content = match refusal(sources.len(), entry.is_file, entry.size) {
                Some(why) => Err(why),
                None => Ok(mirror.read_blob(&entry.id).await?),
            };
            sources.push((entry.name, content));
        }
        return Ok(parse_all(dialect, sources));
    }
    Ok(Vec::new())
}

/// Like [`read_commit`], for a working tree or for the workflows' folder itself.
pub fn read_folder(root: &Path) -> io::Result<Vec<WorkflowFile>> {
    let root = root.canonicalize()?;
    let folders = DIALECTS.map(|dialect| match root.ends_with(dialect.folder()) {
        true => (dialect, root.clone()),
        false => (dialect, root.join(dialect.folder())),
    });
    let Some((dialect, folder)) = folders.into_iter().find(|(_, folder)| folder.is_dir()) else {
        return Ok(Vec::new());
    };
    let mut entries = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut sources = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if stem(&name).is_some() {
            let metadata = entry.metadata()?;
            let content = match refusal(sources.len(), metadata.is_file(), metadata.len()) {
                Some(why) => Err(why),
                None => {
                    read_file(&entry.path()).map_err(|error| format!("cannot be read: {error}"))
                }
            };
            sources.push((name, content));
        }
    }
    Ok(parse_all(dialect, sources))
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    std::fs::File::open(path)?.take(LARGEST_FILE).read_to_end(&mut content)?;
    Ok(content)
}
