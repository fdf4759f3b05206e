//! Counts devices for the lines that ask for a number of them. Each counts for one line only.

use nodewell_proto::{CheckId, Grade};

use super::terms::Terms;
use crate::context::Context;
use crate::words::count;

/// How many of the devices that fall short are named.
const MAX_NAMED: usize = 6;

/// One line of the file, compared with each device of its kind.
pub(super) struct Line {
    count: usize,
    wanted: String,
    /// None for a device that the line cannot mean.
    by_device: Vec<Option<Terms>>,
}

impl Line {
    pub fn new<D: Default>(
        count: Option<u16>,
        devices: &[D],
        terms: impl Fn(&D) -> Option<Terms>,
    ) -> Self {
        Self {
            count: count.unwrap_or(1).into(),
            wanted: terms(&D::default()).unwrap_or_default().wanted(),
            by_device: devices.iter().map(terms).collect(),
        }
    }

    fn accepts(&self, device: usize) -> bool {
        self.by_device[device].as_ref().is_some_and(Terms::are_met)
    }
}

pub(super) fn judge(
    context: &mut Context,
    id: CheckId,
    noun: &str,
    lines: Vec<Line>,
    names: Vec<&str>,
) {
    let owners = assign(&lines, names.len());
    for (position, line) in lines.iter().enumerate() {
        let devices = 0..names.len();
        // A count of zero forbids what the line describes.
        let is_counted = |device: &usize| {
            if line.count == 0 { line.accepts(*device) } else { owners[*device] == Some(position) }
        };
        let (counted, others): (Vec<_>, Vec<_>) = devices.partition(is_counted);
        let mut wanted = count(line.count as u64, noun);
        if !line.wanted.is_empty() {
            wanted = format!("{wanted} with {}", line.wanted);
        }
        let counted_names =
            counted.iter().map(|device| names[*device]).collect::<Vec<_>>().join(", ");
        let mut found = if counted.is_empty() {
            "none".to_owned()
        } else {
            format!("{} ({counted_names})", counted.len())
        };

        let number = format!("#{}", position + 1);
        let mut check = context.check(id, &number, &number);
        check.note("expected", &*wanted);
        if counted.len() != line.count {
            let shortfall = |device: &usize| {
                let terms = line.by_device[*device].as_ref()?;
                let why = if terms.are_met() {
                    "counts for another line".to_owned()
                } else {
                    format!("has {}", terms.found())
                };
                Some(format!("; {} {why}", names[*device]))
            };
            found.extend(
                others.iter().filter(|_| line.count > 0).filter_map(shortfall).take(MAX_NAMED),
            );
            let advice = "Compare the machine with its order. Reseat or replace what is missing \
                or different, or correct the file.";
            check.fault(Grade::Fail, "found", format!("expected {wanted}; found {found}"), advice);
        }
        check.measure("found", found);
        check.finish(if counted.is_empty() {
            wanted
        } else {
            format!("{wanted}: {counted_names}")
        });
    }
}

/// For each device, the line that it counts for, so that as many as possible are counted.
fn assign(lines: &[Line], devices: usize) -> Vec<Option<usize>> {
    /// An augmenting path: gives `line` one more device, and finds that device's holder another if
    /// needed.
    fn claim(
        lines: &[Line],
        line: usize,
        owners: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        let mut candidates: Vec<_> =
            (0..owners.len()).filter(|device| lines[line].accepts(*device)).collect();
        candidates.sort_by_key(|device| owners[*device].is_some());
        for device in candidates {
            if owners[device] != Some(line)
                && !std::mem::replace(&mut tried[device], true)
                && owners[device].is_none_or(|holder| claim(lines, holder, owners, tried))
            {
                owners[device] = Some(line);
                return true;
            }
        }
        false
    }

    let mut owners = vec![None; devices];
    for (position, line) in lines.iter().enumerate() {
        for _ in 0..line.count.min(devices) {
            claim(lines, position, &mut owners, &mut vec![false; devices]);
        }
    }
    owners
}
