//! `nodewell-agent snapshot`

use std::io;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use flate2::Compression;
use flate2::write::GzEncoder;
use nodewell_collector::{Entry, Snapshot};
use tar::{Builder, EntryType, Header};

use super::RootArg;
use crate::monitor::{KernelLogArg, ONE_SHOT_LOG_TIMEOUT, open_root};
use crate::output::write_atomically;

#[derive(clap::Args)]
pub(super) struct SnapshotArgs {
    #[arg(value_name = "FILE.tar.gz")]
    file: PathBuf,
    /// Leave out serial numbers, the host's name and the kernel's lines, so that it can go into a
    /// bug report
    #[arg(long, env = "NODEWELL_AGENT_ANONYMIZE", value_parser = clap::builder::BoolishValueParser::new())]
    anonymize: bool,
    #[command(flatten)]
    log: KernelLogArg,
    #[command(flatten)]
    root: RootArg,
}

pub(super) fn run(args: &SnapshotArgs) -> anyhow::Result<()> {
    let root = args.root.root.as_deref();
    let host = open_root(root)?;
    let log = args.log.open(&host, ONE_SHOT_LOG_TIMEOUT)?;
    let mut snapshot = Snapshot::take(host, log);
    crate::report::ensure_readable(&snapshot.facts, root)?;
    if args.anonymize {
        snapshot.anonymize();
    }
    write_atomically(&args.file, &archive(&snapshot)?)?;
    let names = if args.anonymize { "no" } else { "the host's name and its" };
    eprintln!(
        "Saved {}, with {names} serial numbers. Unpack it into a directory, and pass that as \
         --root.",
        args.file.display()
    );
    Ok(())
}

fn archive(snapshot: &Snapshot) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, entry) in &snapshot.entries {
        let path = path.trim_start_matches('/');
        let (kind, mode, bytes, modified) = match entry {
            _ if path.is_empty() => continue,
            Entry::Directory => (EntryType::Directory, 0o755, &[][..], None),
            Entry::File { bytes, modified } => (EntryType::Regular, 0o644, &bytes[..], *modified),
            Entry::Link(_) => (EntryType::Symlink, 0o777, &[][..], None),
        };
        let modified = modified.unwrap_or(snapshot.taken_at).duration_since(UNIX_EPOCH);
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(bytes.len() as u64);
        header.set_mtime(modified.unwrap_or_default().as_secs());
        match entry {
            Entry::Link(target) => archive.append_link(&mut header, path, target)?,
            _ => archive.append_data(&mut header, path, bytes)?,
        }
    }
    archive.into_inner()?.finish()
}
