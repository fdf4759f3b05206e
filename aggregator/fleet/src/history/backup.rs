//! A copy of a state directory's databases and keys, made while an aggregator uses them.

use std::fs;
use std::path::{Path, PathBuf};

use nodewell_base::atomic_file::{self, Access};
use nodewell_base::keys;
use nodewell_sqlite as sqlite;

use crate::error::{Error, Result};

/// Writes a tar file that only its owner can read, and returns the names in it. Unpacked, it is a
/// state directory.
pub fn back_up(state_dir: &Path, file: &Path) -> Result<Vec<String>> {
    let databases = databases_in(state_dir).map_err(Error::in_file(state_dir))?;
    if databases.is_empty() {
        let message =
            format!("{} holds no aggregator's data; pass --state-dir", state_dir.display());
        return Err(Error::NotFound(message));
    }
    // Moving the archive into place would replace a device such as /dev/stdout, or the data itself.
    let is_source = fs::canonicalize(file).is_ok_and(|file| databases.contains(&file));
    if is_source || fs::symlink_metadata(file).is_ok_and(|old| !old.is_file()) {
        return Err(Error::Invalid(format!(
            "will not replace {}; name a new file",
            file.display()
        )));
    }
    let in_file = Error::in_file::<std::io::Error>(file);
    let draft = || atomic_file::draft(file, Access::Owner).map_err(&in_file);
    let mut archive = tar::Builder::new(draft()?);

    let mut names = Vec::new();
    for database in &databases {
        let name = database.file_name().unwrap_or_default().to_string_lossy();
        let copy = draft()?;
        sqlite::back_up(database, copy.path()).map_err(Error::in_file(database))?;
        archive.append_path_with_name(copy.path(), &*name).map_err(&in_file)?;
        names.push(name.into_owned());
    }
    let keys = state_dir.join(keys::FOLDER);
    archive.append_dir_all(keys::FOLDER, &keys).map_err(Error::in_file(&keys))?;
    names.push(format!("{}/", keys::FOLDER));

    archive.into_inner().and_then(|whole| atomic_file::commit(whole, file)).map_err(&in_file)?;
    Ok(names)
}

pub fn databases_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(fs::canonicalize(folder)?)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sqlite"));
    paths.sort();
    Ok(paths)
}
