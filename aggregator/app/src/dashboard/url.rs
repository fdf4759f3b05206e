//! Links within the dashboard. A name is always one segment or one value, whatever it holds.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub fn path(segments: &[&str]) -> String {
    segments
        .iter()
        .flat_map(|it| ["/"].into_iter().chain(utf8_percent_encode(it, ESCAPED)))
        .collect()
}

pub fn api(segments: &[&str]) -> String {
    format!("/api/v1{}", path(segments))
}

pub fn node(name: &str) -> String {
    path(&["nodes", name])
}

pub fn repo(name: &str) -> String {
    format!("/repos{}", path(&name.split('/').collect::<Vec<_>>()))
}

pub fn part(serial: &str, node: &str) -> String {
    with_query("/parts", &[("serial", serial), ("node", node)])
}

/// Leaves out the pairs whose value is empty.
pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { append(path, &query) }
}

pub fn append(url: &str, query: &str) -> String {
    format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_place() {
        let url = with_query(&path(&["a/b?"]), &[("ref", "x&y=#"), ("none", ""), ("z", "1")]);
        assert_eq!(url, "/a%2Fb%3F?ref=x%26y%3D%23&z=1");
    }
}
