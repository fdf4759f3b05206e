//! md arrays, from /proc/mdstat and from sysfs.

use nodewell_proto::{DeviceClass, RaidArray, Unlisted};

use crate::Root;
use crate::probe::{Found, Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt, garbled};

const MDSTAT: &str = "/proc/mdstat";
const ACTIONS: [&str; 5] = ["recovery", "resync", "reshape", "check", "repair"];

pub(super) fn probes() -> Vec<Probe> {
    let subject = Unlisted { class: DeviceClass::Raid.into(), ..Unlisted::default() };
    vec![Probe::new("raid", Pace::Steady, subject.clone(), move |root| match arrays(root) {
        Ok(arrays) => {
            Found { facts: arrays.into_iter().map(Into::into).collect(), probes: Vec::new() }
        }
        Err(why) => Unlisted { unread: Some(why), ..subject.clone() }.into(),
    })]
}

fn arrays(root: &Root) -> Read<Vec<RaidArray>> {
    let mut arrays = match root.text(MDSTAT).optional()? {
        Some(text) => parse_mdstat(&text)?,
        None => named_in_sysfs(root),
    };
    for array in &mut arrays {
        let md = root.dir("/sys/block").dir(&array.name).dir("md");
        if md.exists() {
            add_sysfs(&md, array);
        }
    }
    Ok(arrays)
}

fn named(name: &str) -> RaidArray {
    RaidArray { name: clean(name), identity: clean(name), active: true, ..RaidArray::default() }
}

fn named_in_sysfs(root: &Root) -> Vec<RaidArray> {
    let blocks = root.dir("/sys/block");
    let is_array = |name: &&String| name.starts_with("md") && blocks.dir(name).has("md");
    blocks.list().unwrap_or_default().iter().filter(is_array).map(|name| named(name)).collect()
}

/// ```text
/// md6 : active raid1 sdb2[2](F) sdc[1](S) sda2[0]
///       195310144 blocks [2/1] [U_]
///       [=>...................]  recovery =  8.5% (16775552/195310144) finish=17.0min
/// ```
fn parse_mdstat(text: &str) -> Read<Vec<RaidArray>> {
    if !text.starts_with("Personalities") {
        return Err(garbled(MDSTAT));
    }
    let mut arrays = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((name, heading)) = line.split_once(" : ").filter(|_| line.starts_with("md"))
        else {
            continue;
        };
        let is_detail = |line: &&str| line.starts_with(char::is_whitespace);
        let details: String = std::iter::from_fn(|| lines.next_if(is_detail)).collect();
        let array = parse_array(name, heading, &details);
        // A container, `external:imsm`, only holds the metadata of other arrays, and is inactive
        // for ever. Its volumes name it, as in `external:/md127/0` or `external:-md127/0`.
        let metadata = details.split_once("external:").map(|(_, rest)| rest);
        if array.active || metadata.is_none_or(|metadata| metadata.starts_with(['/', '-'])) {
            arrays.push(array);
        }
    }
    Ok(arrays)
}

fn parse_array(name: &str, heading: &str, details: &str) -> RaidArray {
    let mut array = named(name);
    for word in heading.split_whitespace() {
        match word.split_once('[') {
            Some((member, rest)) if rest.contains("(F)") => {
                array.faulty_members.push(clean(member))
            }
            Some((member, rest)) => {
                array.members.push(clean(member));
                array.spare_members.extend(rest.contains("(S)").then(|| clean(member)));
            }
            None if word == "inactive" => array.active = false,
            None if word == "broken" => array.broken = true,
            None if word.starts_with("raid") || word == "linear" => array.level = clean(word),
            None => {}
        }
    }
    let counts = |word: &str| {
        let (wanted, working) = word.strip_prefix('[')?.strip_suffix(']')?.split_once('/')?;
        wanted.parse().ok().zip(working.parse().ok())
    };
    (array.wanted_members, array.working_members) = details.split(' ').find_map(counts).unzip();
    let slots = details.split(' ').filter_map(|word| word.strip_prefix('[')?.strip_suffix(']'));
    let slots = slots.flat_map(str::chars).filter(|slot| "U_".contains(*slot));
    array.missing_slots =
        (0..).zip(slots).filter(|(_, slot)| *slot == '_').map(|(number, _)| number).collect();
    let is_redundant = array.level.starts_with("raid") && array.level != "raid0";
    if array.active
        && array.wanted_members.is_none()
        && (is_redundant || !details.contains("blocks"))
    {
        array.unread = Some(garbled(MDSTAT));
    }
    let progress = |action: &&'static str| {
        let rest = details.split_once(action)?.1.trim_start().strip_prefix('=')?;
        let percent =
            rest.split_once('%').and_then(|(number, _)| number.trim().parse::<f64>().ok());
        Some((*action, percent.filter(|percent| percent.is_finite())))
    };
    if let Some((action, percent)) = ACTIONS.iter().find_map(progress) {
        (array.action, array.action_percent) = (action.to_owned(), percent);
    }
    array
}

fn add_sysfs(md: &Dir, array: &mut RaidArray) {
    // An array that was never given a name of its own can come back under another number.
    let uuid = md.label("uuid");
    if uuid.contains(|char| char != '0' && char != '-') {
        array.identity = uuid;
    }
    match md.label("array_state").as_str() {
        "broken" => array.broken = true,
        "inactive" => array.active = false,
        _ => {}
    }
    if array.level.is_empty() {
        array.level = md.label("level");
    }
    // While another array on its disks rebuilds, mdstat calls its own rebuild `resync=DELAYED`.
    if array.action_percent.is_none() && md.label("sync_action") == "recover" {
        array.action = "recovery".to_owned();
    }
    if let Some(missing) = md.number::<u32>("degraded").if_present(&mut array.unread) {
        let wanted =
            array.wanted_members.or_else(|| md.number("raid_disks").ok()).unwrap_or(missing);
        let working = wanted.saturating_sub(missing);
        array.wanted_members = Some(wanted);
        array.working_members = Some(array.working_members.unwrap_or(working).min(working));
    }
    let is_gone = |member: &&String| {
        let entry = md.dir(&format!("dev-{member}"));
        entry.link("block").is_some() && !entry.has("block")
    };
    array.gone_members = array.members.iter().filter(is_gone).cloned().collect();
}
