//! `matrix`: its cells, and their names.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub(crate) const MAX_CELLS: usize = 256;
const MAX_NAME_BYTES: usize = 70;

pub(crate) type Values = Vec<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// Empty without a matrix. Otherwise the name is unique in its workflow, and valid as a
    /// folder's name.
    pub name: String,
    /// The keys and values, in the order of the file.
    pub values: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct Matrix {
    pub axes: Vec<(String, Vec<String>)>,
    pub exclude: Vec<Values>,
    pub include: Vec<Values>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum MatrixError {
    #[error("a matrix may have {MAX_CELLS} cells, counted before `exclude`")]
    TooLarge,
    #[error("the matrix has no cell, so nothing would be tested")]
    Empty,
}

impl Matrix {
    /// As in GitHub Actions, an entry of `include` adds its other keys to each cell whose axes
    /// agree with it. If there is none, it is a cell of its own.
    pub fn cells(&self) -> Result<Vec<Cell>, MatrixError> {
        let mut all = self.product()?;
        all.retain(|cell| !self.exclude.iter().any(|it| it.iter().all(|pair| cell.contains(pair))));
        let mut cells: Vec<_> = all.into_iter().map(Cell::of).collect();
        let product_count = cells.len();
        for entry in &self.include {
            let (on_axes, others): (Vec<_>, Vec<_>) =
                entry.iter().partition(|(key, _)| self.position(key).is_some());
            let agrees = |cell: &&mut Cell| on_axes.iter().all(|pair| cell.values.contains(pair));
            let mut is_new = true;
            for cell in cells[..product_count].iter_mut().filter(agrees) {
                cell.values.retain(|(key, _)| others.iter().all(|(other, _)| other != key));
                cell.values.extend(others.iter().copied().cloned());
                is_new = false;
            }
            let mut values = entry.clone();
            values.sort_by_key(|(key, _)| self.position(key).unwrap_or(usize::MAX));
            if is_new && cells.iter().all(|cell| cell.values != values) {
                cells.push(Cell::of(values));
            }
        }
        match cells.len() {
            0 => Err(MatrixError::Empty),
            1..=MAX_CELLS => Ok(with_unique_names(cells)),
            _ => Err(MatrixError::TooLarge),
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.axes.iter().position(|(name, _)| name == key)
    }

    fn product(&self) -> Result<Vec<Values>, MatrixError> {
        let count = self.axes.iter().fold(1_usize, |count, it| count.saturating_mul(it.1.len()));
        if count > MAX_CELLS {
            return Err(MatrixError::TooLarge);
        }
        let mut all =
            if count == 0 || self.axes.is_empty() { Vec::new() } else { vec![Vec::new()] };
        for (key, values) in &self.axes {
            let with = |cell: &Values, value: &String| {
                [cell, &[(key.clone(), value.clone())][..]].concat()
            };
            all =
                all.iter().flat_map(|cell| values.iter().map(|value| with(cell, value))).collect();
        }
        Ok(all)
    }
}

impl Cell {
    fn of(values: Values) -> Self {
        let joined = values.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("-");
        let plain =
            joined.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-+".contains(c), "_");
        let name = plain.trim_start_matches(['.', '-']);
        let mut cell = Self { name: name[..name.len().min(MAX_NAME_BYTES)].to_owned(), values };
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            cell.add_digest();
        }
        cell
    }

    /// Appends an FNV-1a hash of the values. The cell's position would not do, since a name, and
    /// with it a cache, must never pass to another cell.
    fn add_digest(&mut self) {
        let words = self.values.iter().flat_map(|(key, value)| [key, "\0", value, "\0"]);
        let digest = (words.flat_map(str::bytes)).fold(0x811c_9dc5_u32, |digest, byte| {
            (digest ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        self.name.truncate(MAX_NAME_BYTES);
        self.name += &format!("_{digest:08x}");
    }
}

fn with_unique_names(mut cells: Vec<Cell>) -> Vec<Cell> {
    let names: Vec<_> = cells.iter().map(|cell| cell.name.clone()).collect();
    let mut taken = HashSet::new();
    for (index, cell) in cells.iter_mut().enumerate() {
        if names.iter().filter(|name| **name == cell.name).count() > 1 {
            cell.add_digest();
        }
        // Only values that were chosen to collide get here.
        while !taken.insert(cell.name.clone()) {
            cell.name += &format!("+{index}");
        }
    }
    cells
}
