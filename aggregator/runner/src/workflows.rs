//! Reads the workflow files of a commit or a folder, with the shared steps that they use. Each
//! comes after those that it waits for.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io::{self, Read};
use std::path::Path;

use nodewell_git::{self as git, CheckoutError, MAX_SUBMODULE_NESTING, Mirror, Sha};
use nodewell_workflow::{
    FOLDERS, Refusal, Selection, SharedSources, Source, WorkflowFile, parse_with,
};

#[derive(Default)]
struct Sources {
    selection: Selection,
    workflows: Vec<Source>,
    shared: SharedSources,
}

/// Starts two git processes, however many files there are, and two for each level of shared steps.
pub async fn read_commit(mirror: &Mirror, sha: &Sha) -> Result<Vec<WorkflowFile>, git::Error> {
    match try_commit(mirror, sha).await {
        Err(_) if mirror.repair().await? => try_commit(mirror, sha).await,
        files => files,
    }
}

async fn try_commit(mirror: &Mirror, sha: &Sha) -> Result<Vec<WorkflowFile>, git::Error> {
    let (entries, mut sources) = (mirror.list_folders(sha, &FOLDERS).await?, Sources::default());
    let admit = |it: git::TreeEntry| {
        sources.selection.admit(&it.path, it.is_file, it.size).map(|verdict| (it, verdict))
    };
    sources.workflows =
        read_entries(mirror, entries.into_iter().filter_map(admit).collect()).await?;
    loop {
        let parsing = tokio::task::spawn_blocking(move || (sources.parse(), sources));
        let files;
        (files, sources) = match parsing.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(parsed) => parsed,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down.
            Err(Err(_)) => std::future::pending().await,
        };
        let Some(wanted) = sources.wanted_by(&files) else { return Ok(files) };
        read_shared(mirror, sha, wanted, &mut sources).await?;
    }
}

async fn read_entries(
    mirror: &Mirror,
    chosen: Vec<(git::TreeEntry, Result<(), Refusal>)>,
) -> Result<Vec<Source>, git::Error> {
    let ids: Vec<_> =
        chosen.iter().filter(|(_, verdict)| verdict.is_ok()).map(|(it, _)| &it.id).collect();
    let mut contents = mirror.read_blobs(&ids).await?.into_iter();
    let sources = chosen.into_iter().map(|(entry, verdict)| Source {
        path: entry.path,
        content: verdict.map(|()| contents.next().unwrap_or_default()),
    });
    Ok(sources.collect())
}

/// What the commit lacks is looked for in its submodules, at the commits that it names.
async fn read_shared(
    mirror: &Mirror,
    sha: &Sha,
    paths: Vec<String>,
    sources: &mut Sources,
) -> Result<(), git::Error> {
    let mut pending = vec![(mirror.clone(), sha.clone(), String::new(), paths, 0)];
    while let Some((mirror, sha, top, mut paths, depth)) = pending.pop() {
        let entries = mirror.list_paths(&sha, &paths).await?;
        paths.retain(|path| entries.iter().all(|entry| entry.path != *path));
        let admit_size =
            |it: git::TreeEntry| (sources.selection.admit_size(it.is_file, it.size), it);
        let chosen =
            entries.into_iter().map(admit_size).map(|(verdict, it)| (it, verdict)).collect();
        for Source { path, content } in read_entries(&mirror, chosen).await? {
            sources.shared.insert(format!("{top}{path}"), content);
        }
        if paths.is_empty() || depth == MAX_SUBMODULE_NESTING {
            continue;
        }
        for submodule in mirror.submodules_at(&sha).await? {
            let folder = format!("{}/", submodule.path);
            let inside: Vec<_> =
                paths.iter().filter_map(|it| it.strip_prefix(&folder)).map(String::from).collect();
            let top = format!("{top}{folder}");
            if inside.is_empty() {
                continue;
            }
            match mirror.fetch_submodule(&submodule).await {
                Ok(source) => pending.push((source, submodule.sha, top, inside, depth + 1)),
                Err(CheckoutError::Git(error)) => return Err(error),
                Err(CheckoutError::Commit(why)) => sources.shared.extend(
                    inside
                        .iter()
                        .map(|path| (format!("{top}{path}"), Err(Refusal::Submodule(why.clone())))),
                ),
            }
        }
    }
    Ok(())
}

/// Reads the workflows of a working tree, or of one of the folders of workflows itself.
pub fn read_folder(root: &Path) -> io::Result<Vec<WorkflowFile>> {
    let root = root.canonicalize()?;
    let is_a_folder_of_them = FOLDERS.iter().any(|folder| root.ends_with(folder));
    let root = root.ancestors().nth(if is_a_folder_of_them { 2 } else { 0 }).unwrap_or(&root);
    let mut sources = Sources::default();
    for folder in FOLDERS.into_iter().filter(|folder| root.join(folder).is_dir()) {
        let mut entries = root.join(folder).read_dir()?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(DirEntry::file_name);
        for entry in entries {
            let (path, facts) =
                (format!("{folder}/{}", entry.file_name().display()), entry.metadata()?);
            if let Some(verdict) = sources.selection.admit(&path, facts.is_file(), facts.len()) {
                let content = verdict.and_then(|()| read_file(&entry.path(), facts.len()));
                sources.workflows.push(Source { path, content });
            }
        }
    }
    Ok(parse_in_folder(root, sources))
}

/// Reads one file by itself, wherever it is in the working tree. It may be another CI system's.
pub fn read_one(root: &Path, path: &str) -> io::Result<Vec<WorkflowFile>> {
    let mut sources = Sources::default();
    let content = read_in_folder(&root.canonicalize()?, path, &mut sources.selection);
    sources.workflows.push(Source { path: path.to_owned(), content });
    Ok(parse_in_folder(&root.canonicalize()?, sources))
}

fn parse_in_folder(root: &Path, mut sources: Sources) -> Vec<WorkflowFile> {
    loop {
        let files = sources.parse();
        let Some(wanted) = sources.wanted_by(&files) else { return files };
        for path in wanted {
            let content = read_in_folder(root, &path, &mut sources.selection);
            sources.shared.insert(path, content);
        }
    }
}

/// As in a commit, no link is followed.
fn read_in_folder(root: &Path, path: &str, selection: &mut Selection) -> Result<Vec<u8>, Refusal> {
    let file = root.join(path);
    let facts = file.symlink_metadata().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Refusal::Missing,
        _ => Refusal::Unreadable(error),
    })?;
    selection.admit_size(
        facts.is_file() && file.canonicalize().is_ok_and(|real| real == file),
        facts.len(),
    )?;
    read_file(&file, facts.len())
}

fn read_file(path: &Path, size: u64) -> Result<Vec<u8>, Refusal> {
    let mut content = Vec::new();
    let file = std::fs::File::open(path);
    file.and_then(|file| file.take(size).read_to_end(&mut content)).map_err(Refusal::Unreadable)?;
    Ok(content)
}

impl Sources {
    fn parse(&self) -> Vec<WorkflowFile> {
        parse_with(&self.workflows, &self.shared)
    }

    /// The shared steps to read next, each of which counts as missing until it is. `None` if the
    /// files were parsed with all that they use.
    fn wanted_by(&mut self, files: &[WorkflowFile]) -> Option<Vec<String>> {
        let new: BTreeSet<_> = files
            .iter()
            .flat_map(|file| &file.shared)
            .filter(|it| !self.shared.contains_key(*it))
            .collect();
        let mut wanted = Vec::new();
        for &path in &new {
            let verdict = self.selection.admit_shared().inspect(|()| wanted.push(path.clone()));
            self.shared.insert(path.clone(), verdict.and(Err(Refusal::Missing)));
        }
        (!new.is_empty()).then_some(wanted)
    }
}
