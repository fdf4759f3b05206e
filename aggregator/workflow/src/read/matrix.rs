//! Reads `matrix`.

use std::collections::HashSet;

use super::reader::{Entry, Fields, Reader};
use super::yaml::{Node, items};
use crate::expression::Template;
use crate::matrix::{Cell, MAX_CELLS, Matrix, MatrixError, Values};
use crate::values::{self, Invalid};

const MAX_KEYS: usize = 20;

/// An empty list if there is no matrix, and `None` if it has an error.
pub fn cells(reader: &mut Reader, fields: &Fields<'_>) -> Option<Vec<Cell>> {
    let Some(&Entry { line, .. }) = fields.entry("matrix") else { return Some(Vec::new()) };
    let (errors_before, mut matrix) = (reader.error_count(), Matrix::default());
    let entries = reader.named(fields, "matrix", MAX_KEYS + 2, values::parameter_name);
    let (lists, axes): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(key, _)| matches!(key.as_str(), "include" | "exclude"));
    for (key, entry) in axes {
        matrix.axes.push((key, axis(reader, &entry)));
    }
    for (key, entry) in lists {
        for node in reader.at_most(MAX_CELLS, &entry, items(entry.value)) {
            let values = combination(reader, &key, node);
            if key == "exclude" {
                check_exclusion(reader, &matrix, &values, node.line);
                matrix.exclude.push(values);
            } else {
                matrix.include.push(values);
            }
        }
    }
    let keys =
        matrix.include.iter().flatten().map(|it| &it.0).chain(matrix.axes.iter().map(|it| &it.0));
    if keys.collect::<HashSet<_>>().len() > MAX_KEYS {
        reader.error(line, format!("a matrix may have {MAX_KEYS} keys"));
    }
    if reader.error_count() > errors_before {
        return None;
    }
    matrix.cells().map_err(|why| reader.error(line, why.to_string())).ok()
}

fn axis(reader: &mut Reader, &Entry { key, line, value }: &Entry<'_>) -> Vec<String> {
    let mut values = Vec::new();
    match items(value) {
        [] => reader.error(line, format!("`{key}` has no value, so the matrix would have no cell")),
        nodes if nodes.len() > MAX_CELLS => reader.error(line, MatrixError::TooLarge.to_string()),
        nodes => {
            for node in nodes {
                match self::value(reader, key, node) {
                    Some(it) if values.contains(&it) => {
                        reader.error(node.line, format!("`{key}` has {it:?} twice"))
                    }
                    it => values.extend(it),
                }
            }
        }
    }
    values
}

fn combination(reader: &mut Reader, list: &str, node: &Node) -> Values {
    let errors_before = reader.error_count();
    let entries = reader.entries(&format!("an entry of `{list}`"), node);
    if !(1..=MAX_KEYS).contains(&entries.len()) {
        if reader.error_count() == errors_before {
            reader.error(node.line, format!("an entry of `{list}` needs 1 to {MAX_KEYS} keys"));
        }
        return Values::new();
    }
    let pair = |entry: &Entry<'_>| {
        let key = values::parameter_name(entry.key)
            .map_err(|why| reader.error(entry.line, why.to_string()));
        Some((key.ok()?, value(reader, entry.key, entry.value)?))
    };
    entries.iter().filter_map(pair).collect()
}

fn value(reader: &mut Reader, key: &str, node: &Node) -> Option<String> {
    reader.source(key, node, |text| match text.contains(Template::OPENING) {
        true => Err(Invalid::NotEvaluated),
        false => values::matrix_value(text),
    })
}

fn check_exclusion(reader: &mut Reader, matrix: &Matrix, excluded: &Values, line: usize) {
    for (key, value) in excluded {
        match matrix.axes.iter().find(|(name, _)| name == key) {
            None => reader.error(line, format!("`exclude`: the matrix has no list `{key}`")),
            Some((_, values)) if !values.contains(value) => {
                reader.warn(
                    line,
                    format!("`exclude`: `{key}` is never {value:?}, so this excludes no cell"),
                );
            }
            Some(_) => {}
        }
    }
}
