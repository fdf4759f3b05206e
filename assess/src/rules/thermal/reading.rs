//! Which of the kernel's temperatures measure something of their own.

use nodewell_proto::{Facts, Sensor, SensorKind};

/// What a register holds at an end of its range, or when its diode is open.
const PLACEHOLDERS: [f64; 6] = [127.0, 127.5, 128.0, 129.0, -127.0, -128.0];
/// These zones have no sensor, and always give this.
const CONSTANT_ZONES: [(&str, f64); 2] = [("PMIC-Die", 100.0), ("INT3400 Thermal", 20.0)];
/// A mainboard's chip has these inputs from the CPU itself.
const COPIES_OF_THE_CPU: [&str; 5] = ["PECI", "TSI", "AMD TSI", "SMBUSMASTER", "PCH_CPU"];

pub(crate) enum Reading {
    Measured(f64),
    /// Another sensor is judged in place of this one, for the reason given.
    Repeated(f64, &'static str),
    /// The input measures nothing, for the reason given.
    Unused(&'static str),
    Placeholder(f64),
    Implausible(f64),
    Unread,
}

impl Reading {
    pub fn of(facts: &Facts, sensor: &Sensor) -> Self {
        let Some(celsius) = sensor.celsius else { return Self::Unread };
        if is_unwired(sensor, celsius) {
            Self::Unused("nothing seems to be wired to this input")
        } else if celsius == 0.0 || CONSTANT_ZONES.contains(&(&sensor.chip, celsius)) {
            Self::Unused("it gives a placeholder, and no reading")
        } else if PLACEHOLDERS.contains(&celsius) {
            Self::Placeholder(celsius)
        } else if celsius <= -40.0 || celsius >= 150.0 {
            Self::Implausible(celsius)
        } else {
            why_repeated(facts, sensor)
                .map_or(Self::Measured(celsius), |why| Self::Repeated(celsius, why))
        }
    }

    pub fn measured(self) -> Option<f64> {
        if let Self::Measured(celsius) = self { Some(celsius) } else { None }
    }
}

/// An open input of a mainboard's chip floats, or sits at an end of its range.
fn is_unwired(sensor: &Sensor, celsius: f64) -> bool {
    let floats_from = match &*sensor.label {
        label if label.starts_with("AUXTIN") => 70.0,
        "SYSTIN" | "CPUTIN" => 100.0,
        _ => 125.0,
    };
    sensor.kind() == SensorKind::Board && (celsius <= 0.0 || celsius >= floats_from)
}

fn why_repeated(facts: &Facts, sensor: &Sensor) -> Option<&'static str> {
    let has = |is_it: &dyn Fn(&Sensor) -> bool| {
        facts.sensors.iter().any(|it| it.celsius.is_some() && is_it(it))
    };
    let has_beside = |label| has(&|it| it.device == sensor.device && it.label == label);
    let is_copy = match sensor.kind() {
        SensorKind::Board => COPIES_OF_THE_CPU.iter().any(|it| sensor.label.starts_with(it)),
        _ => ["x86_pkg_temp", "TCPU", "TCPU_PCI", "B0D4"].contains(&&*sensor.chip),
    };
    if is_copy && has(&|it| ["coretemp", "k10temp", "zenpower"].contains(&&*it.chip)) {
        Some("it repeats the CPU's own sensor")
    } else if sensor.label == "Tctl" && has_beside("Tdie") {
        Some("it is a control scale, and Tdie is the temperature")
    } else if sensor.chip == "nvme" && sensor.label.starts_with("Sensor") && has_beside("Composite")
    {
        Some("the drive's limits are for its Composite temperature")
    } else {
        None
    }
}
