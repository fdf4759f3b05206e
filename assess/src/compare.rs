//! Compares the machines of one delivery with each other.

use std::collections::BTreeMap;

use nodewell_proto::Facts;

use crate::parts::{Part, memory_tolerance, parts};
use crate::words::binary_size;

/// Identical parts in the same slot differ by a few degrees, with their silicon and their place in
/// the rack.
const HOTTER_CELSIUS: f64 = 10.0;

pub struct Machine {
    pub name: String,
    pub facts: Facts,
    /// The highest temperature of each subject during a watch.
    pub peaks: Vec<(String, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    Parts,
    Firmware,
    Links,
    Temperature,
}

#[derive(Debug)]
pub struct Difference {
    /// Its position among the machines.
    pub machine: usize,
    pub aspect: Aspect,
    pub summary: String,
}

pub fn compare(machines: &[Machine]) -> Vec<Difference> {
    let parts: Vec<_> = machines.iter().map(|machine| parts(&machine.facts)).collect();
    let mut found = memory(machines);
    let mut kinds: Vec<_> = parts.iter().flatten().map(|part| part.kind).collect();
    kinds.sort_unstable();
    kinds.dedup();
    for kind in kinds {
        for aspect in [Aspect::Parts, Aspect::Firmware, Aspect::Links] {
            let items = |parts: &Vec<Part>| {
                parts
                    .iter()
                    .filter(|it| it.kind == kind)
                    .filter_map(|it| Item::of(it, aspect))
                    .collect()
            };
            found.extend(odd_ones(machines, aspect, &parts.iter().map(items).collect::<Vec<_>>()));
        }
    }
    found.extend(temperatures(machines));
    found.sort_by_key(|difference| (difference.machine, difference.aspect));
    found
}

/// One part, reduced to one aspect. Names and serial numbers differ between like machines.
struct Item {
    name: String,
    /// Such as `Drive SAMSUNG MZQL23T8HCLS 3.8 TB`.
    what: String,
    value: String,
}

impl Item {
    fn of(part: &Part, aspect: Aspect) -> Option<Self> {
        let value = match aspect {
            Aspect::Firmware => &part.firmware,
            Aspect::Links => &part.link,
            Aspect::Parts | Aspect::Temperature => "fitted",
        };
        let words = [part.kind, &part.model, &part.size];
        let what = words.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ");
        (!value.is_empty()).then(|| Self { name: part.name.clone(), what, value: value.to_owned() })
    }

    fn key(&self) -> (&str, &str) {
        (&self.what, &self.value)
    }

    fn named(&self) -> String {
        if self.name.is_empty() {
            self.what.clone()
        } else {
            format!("{} ({})", self.name, self.what)
        }
    }
}

/// The largest group of machines that agree is the norm. In a tie, the first group wins.
fn odd_ones(machines: &[Machine], aspect: Aspect, items: &[Vec<Item>]) -> Vec<Difference> {
    let mut groups = BTreeMap::<Vec<_>, Vec<usize>>::new();
    for (machine, own) in items.iter().enumerate() {
        let mut keys: Vec<_> = own.iter().map(Item::key).collect();
        keys.sort_unstable();
        groups.entry(keys).or_default().push(machine);
    }
    let Some(norm) = groups.values().min_by_key(|group| (usize::MAX - group.len(), group[0]))
    else {
        return Vec::new();
    };
    let others = match norm[..] {
        [only] => format!("{} has", machines[only].name),
        _ => format!("{} others have", norm.len()),
    };
    let mut found = Vec::new();
    for (machine, own) in items.iter().enumerate() {
        let (extra, lacking) = (without(own, &items[norm[0]]), without(&items[norm[0]], own));
        let mut add = |summary| found.push(Difference { machine, aspect, summary });
        if aspect == Aspect::Parts {
            let mut kinds: Vec<_> = extra.iter().chain(&lacking).map(|item| &item.what).collect();
            kinds.sort_unstable();
            kinds.dedup();
            for what in kinds {
                let number = |items: &[Item]| items.iter().filter(|it| it.what == *what).count();
                add(format!(
                    "{what}: it has {}; {others} {}",
                    number(own),
                    number(&items[norm[0]])
                ));
            }
        } else {
            // A part that the others lack was named already.
            for item in extra {
                if let Some(usual) = lacking.iter().find(|it| it.what == item.what) {
                    add(format!("{} has {}; {others} {}", item.named(), item.value, usual.value));
                }
            }
        }
    }
    found
}

/// The multiset difference: `items` without one equal item for each of `others`.
fn without<'a>(items: &'a [Item], others: &[Item]) -> Vec<&'a Item> {
    let mut left: Vec<_> = items.iter().collect();
    for other in others {
        let like = left.iter().enumerate().filter(|(_, it)| it.key() == other.key());
        if let Some((position, _)) = like.min_by_key(|(_, it)| it.name != other.name) {
            left.remove(position);
        }
    }
    left
}

fn memory(machines: &[Machine]) -> Vec<Difference> {
    let total = |machine: &Machine| machine.facts.ram.as_ref()?.total_bytes;
    let mut totals: Vec<_> = machines.iter().filter_map(total).collect();
    totals.sort_unstable();
    let Some(&usual) = totals.get(totals.len() / 2) else { return Vec::new() };
    let difference = |(position, machine): (usize, &Machine)| {
        let own = total(machine)
            .filter(|it| it.abs_diff(usual) > memory_tolerance(&machine.facts, usual))?;
        let side = if own < usual { "less" } else { "more" };
        let [own, gap] = [own, own.abs_diff(usual)].map(binary_size);
        let summary = format!("Memory: it has {own}, which is {gap} {side} than the median");
        Some(Difference { machine: position, aspect: Aspect::Parts, summary })
    };
    machines.iter().enumerate().filter_map(difference).collect()
}

/// Each device is compared with those in the same place, since the air warms on its way through.
fn temperatures(machines: &[Machine]) -> Vec<Difference> {
    let mut by_place = BTreeMap::<&str, BTreeMap<usize, (&str, f64)>>::new();
    for (position, machine) in machines.iter().enumerate() {
        for (subject, celsius) in &machine.peaks {
            let of_machines = by_place.entry(place_of(&machine.facts, subject)).or_default();
            let hottest = of_machines.entry(position).or_insert((subject, *celsius));
            if *celsius > hottest.1 {
                *hottest = (subject, *celsius);
            }
        }
    }
    let mut found = Vec::new();
    for of_machines in by_place.values() {
        let mut all: Vec<_> = of_machines.values().map(|(_, celsius)| *celsius).collect();
        all.sort_by(f64::total_cmp);
        let usual = all[(all.len() - 1) / 2];
        for (&machine, (subject, celsius)) in of_machines {
            if *celsius >= usual + HOTTER_CELSIUS {
                let summary =
                    format!("{subject} reached {celsius:.0} °C; the median is {usual:.0} °C");
                found.push(Difference { machine, aspect: Aspect::Temperature, summary });
            }
        }
    }
    found
}

fn place_of<'a>(facts: &'a Facts, subject: &'a str) -> &'a str {
    let sensors = facts.sensors.iter().map(|it| (&it.name, &it.device));
    let disks = facts.disks.iter().map(|it| (&it.name, &it.location));
    let gpus = facts.gpus.iter().map(|it| (&it.name, &it.identity));
    sensors
        .chain(disks)
        .chain(gpus)
        .find(|(name, _)| *name == subject)
        .map_or(subject, |(_, place)| place)
}
