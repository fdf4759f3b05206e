//! Follows links without ever leaving the root.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat, openat2, readlinkat};
use nix::sys::stat::Mode;

use super::Root;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;
/// Most paths start with these, and none is a link.
const SYSFS_DIRECTORIES: [&str; 5] =
    ["/sys/block", "/sys/bus", "/sys/class", "/sys/dev", "/sys/dev/block"];

impl Root {
    pub(crate) fn open_file(&self, path: &str, flags: OFlag) -> io::Result<File> {
        let flags = flags | OFlag::O_CLOEXEC;
        if self.is_live() {
            return Ok(openat(&*self.handle, path, flags, Mode::empty())?.into());
        }
        let how = OpenHow::new().flags(flags).resolve(ResolveFlag::RESOLVE_BENEATH);
        let opened = match openat2(&*self.handle, relative(path), how) {
            // A link is absolute or leads out, or the kernel or a sandbox lacks the call.
            Err(Errno::EXDEV | Errno::ENOSYS | Errno::EPERM | Errno::EAGAIN) => {
                let path = self.resolve(path).ok_or(Errno::ELOOP)?;
                openat(&*self.handle, relative(&path), flags | OFlag::O_NOFOLLOW, Mode::empty())
            }
            other => other,
        };
        Ok(opened?.into())
    }

    /// The path with every link followed. Parts that do not exist are kept as they are.
    pub(crate) fn canonical(&self, path: &str) -> String {
        self.resolve(path).unwrap_or_else(|| path.to_owned())
    }

    /// None for a loop of links.
    fn resolve(&self, path: &str) -> Option<String> {
        let mut resolved = String::new();
        let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        // `real_parts` counts the next pending parts that are known to be no links.
        let (mut links, mut real_parts) = (0, 0_usize);
        while let Some(part) = pending.pop() {
            let (parent_length, is_known) = (resolved.len(), real_parts > 0);
            real_parts = real_parts.saturating_sub(1);
            match part.as_str() {
                "" | "." => continue,
                ".." => {
                    resolved.truncate(resolved.rfind('/').unwrap_or(0));
                    continue;
                }
                name => resolved.extend(["/", name]),
            }
            if is_known || (self.has_kernel_sys && SYSFS_DIRECTORIES.contains(&&*resolved)) {
                continue;
            }
            let Ok(target) = readlinkat(&*self.handle, relative(&resolved)) else { continue };
            links += 1;
            if links > MAX_LINKS {
                return None;
            }
            // An absolute link starts at the root, whether or not it spells out the root's path.
            let target = Path::new(&target);
            let inside = target.strip_prefix(&self.base).unwrap_or(target).to_string_lossy();
            if let Some(recorder) = self.recorder() {
                recorder.link(&resolved, &inside, target.is_absolute());
            }
            // The kernel makes each link in sysfs from its target's real path.
            let is_real = self.has_kernel_sys && resolved.starts_with("/sys/");
            resolved.truncate(if target.is_absolute() { 0 } else { parent_length });
            real_parts = if is_real { inside.split('/').count() } else { 0 };
            pending.extend(inside.rsplit('/').map(str::to_owned));
        }
        Some(resolved)
    }
}

fn relative(path: &str) -> &str {
    Some(path.trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or(".")
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_in_sysfs_leads_where_the_kernel_says() {
        let root = Root::open(None).unwrap();
        for path in ["/sys/class/net/lo", "/sys/class/net/lo/subsystem", "/sys/class/net/lo/.."] {
            assert_eq!(Path::new(&root.canonical(path)), fs::canonicalize(path).unwrap());
        }
    }

    #[test]
    fn no_link_leads_out_of_the_root() {
        let outside = tempfile::tempdir().unwrap();
        let base = outside.path().canonicalize().unwrap().join("root");
        fs::create_dir(&base).unwrap();
        fs::write(outside.path().join("value"), "outside").unwrap();
        fs::write(base.join("value"), "inside").unwrap();
        symlink("../value", base.join("up")).unwrap();
        symlink("/value", base.join("absolute")).unwrap();
        symlink(base.join("value"), base.join("spelled-out")).unwrap();
        symlink(outside.path().join("value"), base.join("away")).unwrap();
        symlink("/loop", base.join("loop")).unwrap();

        let root = Root::open(Some(&base)).unwrap();
        for link in ["/up", "/absolute", "/spelled-out"] {
            assert_eq!(root.text(link).unwrap(), "inside", "{link}");
        }
        assert!(root.text("/away").is_err());
        assert!(root.text("/loop").is_err());
    }
}
