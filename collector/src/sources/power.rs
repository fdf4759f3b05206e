//! The alarms of hwmon chips for voltage, current and power.

use nodewell_proto::{PowerAlarm, PowerMonitor, SensorKind};

use super::{bus, hwmon, is_numbered};
use crate::probe::{Pace, Probe};
use crate::root::Dir;
use crate::unread::ReadExt;

/// Each kind of input, and how many of the kernel's units make a volt, an ampere or a watt.
const INPUTS: [(&str, f64); 3] = [("in", 1e3), ("curr", 1e3), ("power", 1e6)];

const CHIPS: &str = "/sys/class/hwmon";

/// If the chips cannot be listed, the `hwmon` source reports it.
pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::new(
        "power",
        Pace::Inventory,
        PowerMonitor { name: "hwmon".into(), ..PowerMonitor::default() },
        |root| {
            let chips = root.list(CHIPS).unwrap_or_default();
            Vec::from_iter(
                chips.iter().filter_map(|entry| describe(root.dir(CHIPS).dir(entry).canonical())),
            )
        },
    )]
}

fn describe(chip: Dir) -> Option<Probe> {
    let device = chip.dir("device").canonical();
    let place = device.exists().then(|| bus::place_of(&device.path)).flatten();
    // Old drivers keep their files in the device's directory.
    let chip = if chip.has("name") { chip } else { device };
    let (name, files) = (chip.label("name"), chip.list().ok()?);
    let subject = PowerMonitor {
        identity: place.map_or(name.clone(), |place| format!("{name}@{place}")),
        on_mainboard: hwmon::kind_of(&name) == SensorKind::Board,
        chip: name.clone(),
        name,
        ..PowerMonitor::default()
    };
    // Reaching a configured power cap is not a fault, and a `power_meter` alarm means nothing else.
    let is_cap = |file: &str| file.ends_with("_cap_alarm") || subject.chip == "power_meter";
    let is_alarm =
        |file: &&String| file.ends_with("_alarm") && input_of(file).is_some() && !is_cap(file);
    let files: Vec<_> = files.iter().filter(is_alarm).cloned().collect();
    let path = chip.path;
    (!files.is_empty()).then(|| {
        Probe::new(path.clone(), Pace::Steady, subject.clone(), move |root| {
            let chip = root.dir(&*path);
            chip.exists().then(|| read(&chip, &files, subject.clone()))
        })
    })
}

fn input_of(file: &str) -> Option<(&str, f64)> {
    let (input, _) = file.split_once('_')?;
    INPUTS.iter().find(|(kind, _)| is_numbered(input, kind)).map(|(_, units)| (input, *units))
}

fn read(chip: &Dir, files: &[String], mut monitor: PowerMonitor) -> PowerMonitor {
    for file in files {
        let Some(is_raised) = chip.flag(file).or_note(&mut monitor.unread) else { continue };
        monitor.alarms += 1;
        if let Some((input, units)) = input_of(file).filter(|_| is_raised) {
            let number = |name| {
                chip.number::<i64>(&format!("{input}_{name}")).ok().map(|it| it as f64 / units)
            };
            monitor.raised.push(PowerAlarm {
                file: file.clone(),
                label: chip.label(&format!("{input}_label")),
                value: number("input"),
                min: number("min"),
                max: number("max"),
            });
        }
    }
    monitor
}
