//! The short names that people give to refs.

pub fn short_ref(full_ref: &str) -> &str {
    full_ref
        .strip_prefix("refs/heads/")
        .or_else(|| full_ref.strip_prefix("refs/"))
        .unwrap_or(full_ref)
}

/// The refs that a name may mean, the likeliest first. It undoes [`short_ref`].
pub fn full_names(name: &str) -> Vec<String> {
    match name.starts_with("refs/") {
        true => vec![name.to_owned()],
        false => ["refs/heads/", "refs/tags/", "refs/"].map(|it| format!("{it}{name}")).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_is_found_by_the_name_that_is_shown_for_it() {
        for full in ["refs/heads/main", "refs/heads/pull/7", "refs/tags/v1", "refs/pull/7/head"] {
            for name in [full, short_ref(full)] {
                assert!(full_names(name).contains(&full.to_owned()), "{name}");
            }
        }
        assert_eq!(full_names("v1")[..2], ["refs/heads/v1", "refs/tags/v1"]);
    }
}
