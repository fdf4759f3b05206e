//! Reading a stored archive.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tar::{Archive, Builder};

use crate::archive;

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Artifact {
    pub path: String,
    pub size_bytes: u64,
    /// Where its content starts in the archive.
    #[serde(skip)]
    pub offset: u64,
}

/// The plain files of a stored archive. A run that left none has no archive.
pub fn list(stored: &Path) -> io::Result<Vec<Artifact>> {
    let file = match File::open(stored) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        file => file?,
    };
    let mut files = Vec::new();
    for entry in Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = entry.path()?.to_string_lossy().into_owned();
            files.push(Artifact {
                path,
                size_bytes: entry.size(),
                offset: entry.raw_file_position(),
            });
        }
    }
    Ok(files)
}

pub fn copy_into(out: &mut Builder<impl Write>, stored: File, folder: &Path) -> io::Result<()> {
    for entry in Archive::new(stored).entries()? {
        let entry = entry?;
        let (mut header, path) = (entry.header().clone(), folder.join(entry.path()?));
        match entry.link_name()?.map(|target| target.into_owned()) {
            Some(target) => archive::append_link(out, header, &path, &target)?,
            None => out.append_data(&mut header, path, entry)?,
        }
    }
    Ok(())
}
