//! Reads the workflow files of a commit or a folder. Each comes after those that it waits for.

use std::fs::DirEntry;
use std::io::{self, Read};
use std::path::Path;

use nodewell_git::{self as git, Mirror, Sha};
use nodewell_workflow::{FOLDERS, Refusal, Selection, Source, WorkflowFile, parse_all};

/// It starts two git processes, however many files there are.
pub async fn read_commit(mirror: &Mirror, sha: &Sha) -> Result<Vec<WorkflowFile>, git::Error> {
    let sources = match sources(mirror, sha).await {
        Err(_) if mirror.heal().await? => sources(mirror, sha).await?,
        sources => sources?,
    };
    let parsing = tokio::task::spawn_blocking(|| parse_all(sources));
    match parsing.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(files) => Ok(files),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}

async fn sources(mirror: &Mirror, sha: &Sha) -> Result<Vec<Source>, git::Error> {
    let (entries, mut selection) =
        (mirror.list_folders(sha, &FOLDERS).await?, Selection::default());
    let chosen: Vec<_> = (entries.iter())
        .filter_map(|it| Some((it, selection.admit(&it.path, it.is_file, it.size)?)))
        .collect();
    let admitted = chosen.iter().filter(|(_, verdict)| verdict.is_ok());
    let ids: Vec<_> = admitted.map(|(entry, _)| &entry.id).collect();
    let mut contents = mirror.read_blobs(&ids).await?.into_iter();
    let sources = chosen.into_iter().map(|(entry, verdict)| Source {
        path: entry.path.clone(),
        content: verdict.map(|()| contents.next().unwrap_or_default()),
    });
    Ok(sources.collect())
}

/// For a working tree, or for one of the folders of workflows itself.
pub fn read_folder(root: &Path) -> io::Result<Vec<WorkflowFile>> {
    let root = root.canonicalize()?;
    let is_a_folder_of_them = FOLDERS.iter().any(|folder| root.ends_with(folder));
    let root = root.ancestors().nth(if is_a_folder_of_them { 2 } else { 0 }).unwrap_or(&root);
    let (mut sources, mut selection) = (Vec::new(), Selection::default());
    for folder in FOLDERS.into_iter().filter(|folder| root.join(folder).is_dir()) {
        let mut entries = root.join(folder).read_dir()?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(DirEntry::file_name);
        for entry in entries {
            let (path, facts) =
                (format!("{folder}/{}", entry.file_name().display()), entry.metadata()?);
            if let Some(verdict) = selection.admit(&path, facts.is_file(), facts.len()) {
                let read = |()| read_file(&entry.path(), facts.len()).map_err(Refusal::Unreadable);
                sources.push(Source { path, content: verdict.and_then(read) });
            }
        }
    }
    Ok(parse_all(sources))
}

fn read_file(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    std::fs::File::open(path)?.take(size).read_to_end(&mut content)?;
    Ok(content)
}
