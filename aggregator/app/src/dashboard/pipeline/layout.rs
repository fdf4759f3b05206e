//! Where the boxes and lines of a graph go. Each box is to the right of all that it waits for.

use std::collections::BTreeSet;

pub const BOX_WIDTH: u32 = 184;
pub const BOX_HEIGHT: u32 = 56;
const COLUMN_GAP: u32 = 48;
const ROW_GAP: u32 = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: u32,
    pub y: u32,
}

#[derive(Default)]
pub struct Layout {
    /// The top left corner of each box.
    pub boxes: Vec<Point>,
    /// Each line leads from left to right, within a gap or through a column.
    pub lines: Vec<(Point, Point)>,
    pub size: Point,
}

/// A box, or the room that its line needs to pass through a later column.
struct Slot {
    node: usize,
    is_box: bool,
    sources: Vec<Point>,
}

/// Each node lists the earlier ones that it waits for.
pub fn arrange(after: &[Vec<usize>]) -> Layout {
    let after = without_shortcuts(after);
    let mut columns = Vec::<usize>::new();
    for earlier in &after {
        columns.push(earlier.iter().map(|&it| columns[it] + 1).max().unwrap_or(0));
    }
    let mut layout = Layout { boxes: vec![Point::default(); after.len()], ..Layout::default() };
    // The point that each node's line has reached.
    let mut ends = layout.boxes.clone();
    for (column, x) in (0..=columns.iter().copied().max().unwrap_or(0))
        .zip((0..).step_by((BOX_WIDTH + COLUMN_GAP) as usize))
    {
        let is_wanted_later = |node| {
            (0..after.len()).any(|later| columns[later] > column && after[later].contains(&node))
        };
        let slot = |node: usize| match columns[node] {
            own if own == column => {
                let sources = after[node].iter().map(|&it| ends[it]).collect();
                Some(Slot { node, is_box: true, sources })
            }
            own if own < column && is_wanted_later(node) => {
                Some(Slot { node, is_box: false, sources: vec![ends[node]] })
            }
            _ => None,
        };
        let mut slots: Vec<_> = (0..after.len()).filter_map(slot).collect();
        slots.sort_by_key(Slot::ideal_middle);
        let mut free = 0;
        for slot in slots {
            let half = if slot.is_box { BOX_HEIGHT / 2 } else { 0 };
            let y = slot.ideal_middle().max(free + half);
            let (start, end) = (Point { x, y }, Point { x: x + BOX_WIDTH, y });
            layout.lines.extend(slot.sources.iter().map(|&source| (source, start)));
            match slot.is_box {
                true => layout.boxes[slot.node] = Point { x, y: y - half },
                false => layout.lines.push((start, end)),
            }
            (ends[slot.node], free) = (end, y + half + ROW_GAP);
            layout.size = Point { x: end.x, y: layout.size.y.max(y + half) };
        }
    }
    layout
}

impl Slot {
    fn ideal_middle(&self) -> u32 {
        let (sum, count) = self.sources.iter().fold((0, 0), |(sum, n), it| (sum + it.y, n + 1));
        sum / u32::max(count, 1)
    }
}

/// The transitive reduction: an edge that a longer path implies is dropped.
fn without_shortcuts(after: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut ancestors, mut kept) = (Vec::<BTreeSet<usize>>::new(), Vec::new());
    for direct in after {
        let mut all: BTreeSet<_> = direct.iter().flat_map(|&it| &ancestors[it]).copied().collect();
        kept.push(direct.iter().copied().filter(|it| !all.contains(it)).collect());
        all.extend(direct);
        ancestors.push(all);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_skips_a_column_passes_between_its_boxes() {
        let Layout { boxes, lines, .. } =
            arrange(&[vec![], vec![], vec![0], vec![0], vec![0, 1, 2, 3]]);
        assert!(boxes[0].x == boxes[1].x && boxes[1].x < boxes[2].x && boxes[3].x < boxes[4].x);
        let through: Vec<_> = lines.iter().filter(|(from, _)| from.x == boxes[2].x).collect();
        let [(start, _)] = through[..] else { panic!("only that of the second box is needed") };
        assert!(boxes[2..4].iter().all(|it| !(it.y..=it.y + BOX_HEIGHT).contains(&start.y)));
        assert!(boxes[2].y + BOX_HEIGHT < boxes[3].y);
    }
}
