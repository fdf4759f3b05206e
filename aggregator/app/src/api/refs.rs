//! The short names that people give to refs.

pub fn short_ref(full_ref: &str) -> &str {
    full_ref
        .strip_prefix("refs/heads/")
        .or_else(|| full_ref.strip_prefix("refs/"))
        .unwrap_or(full_ref)
}

/// The reverse of [`short_ref`]: `main`, `tags/v1` and `pull/7/head` get their full names.
pub fn full_ref(name: &str) -> String {
    match name.split_once('/') {
        Some(("refs", _)) => name.to_owned(),
        Some(("tags" | "pull" | "merge-requests" | "nodewell", _)) => format!("refs/{name}"),
        _ => format!("refs/heads/{name}"),
    }
}
