//! Which paths of a sandbox are artifacts. The sandbox lists, and the patterns are matched here.

use std::collections::{BTreeMap, BTreeSet};

use nodewell_base::shell_quote;
use nodewell_workflow::{ArtifactPath, Glob, Search};

use crate::attempt::shell::Shell;
use crate::blocking::blocking;
use crate::executor::Stopped;
use crate::fault::{Fault, Sign};
use crate::log::Log;

const MAX_LISTING_BYTES: usize = 128 << 20;

/// A path that starts with `./`, and need not be UTF-8.
pub type SandboxPath = Vec<u8>;

#[derive(Default)]
pub struct Selected {
    pub paths: BTreeSet<SandboxPath>,
    /// The plain paths that are not there.
    pub missing: Vec<String>,
}

pub async fn select(
    shell: &mut Shell,
    workspace: &str,
    wanted: &[ArtifactPath],
    log: &Log,
) -> Result<Selected, Stopped> {
    let (mut plain, mut searches) = (Vec::new(), BTreeMap::<_, Vec<Glob>>::new());
    for path in wanted {
        match path.search() {
            Some(Search { glob, folder, depth }) => {
                searches.entry((folder, depth)).or_default().push(glob)
            }
            None => plain.push(path.as_str()),
        }
    }
    let mut selected = Selected::default();
    let words: String = plain.iter().map(|path| format!(" ./{}", shell_quote(path))).collect();
    let exists = r#"[ -e "$_path" ] || [ -L "$_path" ]"#;
    let script =
        format!("for _path in {words}; do if {exists}; then printf y; else printf n; fi; done");
    let verdicts =
        if plain.is_empty() { Vec::new() } else { print(shell, workspace, &script).await? };
    for (index, path) in plain.into_iter().enumerate() {
        match verdicts.get(index) {
            Some(b'y') => drop(selected.paths.insert(format!("./{path}").into())),
            _ => selected.missing.push(path.to_owned()),
        }
    }
    for ((folder, depth), globs) in searches {
        let listing = list(shell, workspace, &folder, depth).await?;
        let matching = blocking(move || Ok(matches(&listing, globs)));
        let (paths, unmatched) = matching.await.map_err(Fault::cannot("choose the artifacts"))?;
        selected.paths.extend(paths);
        unmatched
            .iter()
            .for_each(|it| log.note(format_args!("no artifact matches {}", it.as_str())));
    }
    Ok(selected)
}

/// Lists the paths below `folder`, which is relative to `top`. Each path ends in a NUL.
async fn list(
    shell: &mut Shell,
    top: &str,
    folder: &str,
    depth: Option<usize>,
) -> Result<Vec<u8>, Stopped> {
    let (folder, depth) = (shell_quote(folder), depth.unwrap_or(0));
    print(shell, top, &format!("{}\nlist_tree ./{folder} {depth}", include_str!("list.sh"))).await
}

async fn print(shell: &mut Shell, folder: &str, script: &str) -> Result<Vec<u8>, Stopped> {
    let mut printed = Vec::new();
    let mut keep = |bytes: &[u8]| {
        if printed.len() > MAX_LISTING_BYTES {
            let why =
                "a pattern of `artifacts` has too many files to look at; start it with a folder";
            return Err(Fault::step_failed(why).with(Sign::OwnLimit));
        }
        printed.extend_from_slice(bytes);
        Ok(())
    };
    let script = format!("(cd {} || exit\n{script}\n) 2>/dev/null; answer", shell_quote(folder));
    shell.ask(&script, &mut keep).await?;
    Ok(printed)
}

/// The paths that match, and the patterns that match none. A folder stands for all that is in it.
fn matches(listing: &[u8], globs: Vec<Glob>) -> (Vec<SandboxPath>, Vec<Glob>) {
    let (mut found, mut is_used) = (Vec::<SandboxPath>::new(), vec![false; globs.len()]);
    for path in listing.split(|&byte| byte == 0) {
        let Some(name) = path.strip_prefix(b"./").map(String::from_utf8_lossy) else { continue };
        let mut is_match = false;
        for (glob, is_used) in globs.iter().zip(&mut is_used) {
            // As in a shell, `app/[id].js` also finds a file of just that name.
            if glob.is_match(&name) || glob.as_str() == name {
                (is_match, *is_used) = (true, true);
            }
        }
        let below_last = found.last().and_then(|last| path.strip_prefix(&last[..]));
        if is_match && !below_last.is_some_and(|rest| rest.starts_with(b"/")) {
            found.push(path.to_owned());
        }
    }
    (found, globs.into_iter().zip(is_used).filter(|(_, is_used)| !is_used).map(|it| it.0).collect())
}
