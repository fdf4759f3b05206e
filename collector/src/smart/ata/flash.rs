//! Where each family of SSDs keeps its wear and its spare blocks. No standard says so.
//!
//! The table was made by comparing the attributes of real drives with the wear in their Device
//! Statistics logs.

use super::attributes::Attributes;
use super::quirks::is_model;
use crate::smart::Identity;

/// How much of the rated endurance is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wear {
    pub percent: u32,
    /// The drive counts no further.
    pub is_saturated: bool,
}

pub(super) struct Family {
    known_by: Mark,
    /// In this list and the next, the first attribute that the drive has is used.
    wear: &'static [Scale],
    spare: &'static [Spare],
    /// These attributes hold something other than the usual count.
    pub misused: &'static [u32],
}

enum Mark {
    Models(&'static [&'static str]),
    /// A controller that many brands sell. A drive has it if it has all of these attributes.
    Layout(&'static [u32]),
}

#[derive(Clone, Copy)]
enum Scale {
    /// The normalised value falls from 100 to a floor of 1.
    Left(u32),
    /// The raw value falls from 100 to 0.
    RawLeft(u32),
    /// Attribute 231 falls from 100 to a floor of 10.
    SandForce,
    /// Attribute 173 falls from 200, and is 100 at the rated endurance.
    Toshiba,
    /// In attribute 202 the raw value rises past 100, and the normalised one wraps below zero.
    Micron,
    /// Attribute 231 has what is left in its raw or its normalised value, by firmware.
    Phison,
    /// Attribute 230 has whole percents in the second byte of a word, and hundredths in the first.
    SanDisk,
}

#[derive(Clone, Copy)]
enum Spare {
    Value(u32),
    Raw(u32),
}

use Mark::{Layout, Models};
use Scale::{Left, RawLeft};
use Spare::{Raw, Value};

const fn family(known_by: Mark, wear: &'static [Scale], spare: &'static [Spare]) -> Family {
    Family { known_by, wear, spare, misused: &[] }
}

const INTEL_SPARE: &[Spare] = &[Value(232), Value(170), Value(5)];

/// The first match wins. The firmware that Dell orders keeps the wear in 245, and HPE's in 173.
const FAMILIES: &[Family] = &[
    // Intel's 330 and 520 keep a rate of errors in 187.
    Family {
        misused: &[187],
        ..family(Models(&["INTEL SSDSC2??###A3"]), &[Left(233)], INTEL_SPARE)
    },
    family(
        Models(&["INTEL SSD", "SSDSA", "SSDSC", "SOLIDIGM"]),
        &[Left(245), Left(233)],
        INTEL_SPARE,
    ),
    family(
        Models(&["SAMSUNG SSD", "SAMSUNG MZ", "SAMSUNG MC", "MZ7", "MZ-7", "MZN"]),
        &[Left(177), Left(173), Left(245)],
        &[Value(179), Value(180), Value(5)],
    ),
    // Silicon Motion repeats the reallocated blocks in 197.
    Family {
        misused: &[197],
        ..family(Layout(&[160, 161, 163, 164, 167, 169]), &[RawLeft(169)], &[Raw(232)])
    },
    family(
        Models(&[
            "MICRON",
            "MTFDD",
            "CRUCIAL_CT",
            "CT###MX",
            "CT####MX",
            "CT###BX",
            "CT####BX",
            "M4-CT",
            "C300-",
            "C400-",
        ]),
        &[Scale::Micron, Left(173)],
        &[Value(170), Value(5)],
    ),
    family(
        Models(&["VK0", "VK1", "VR0", "MK0", "MR0", "LK0"]),
        &[Left(173), Left(233)],
        &[Value(5)],
    ),
    family(Models(&["SDLF", "THNSF8", "HFS???G32FE"]), &[Left(245)], &[Value(5)]),
    family(
        Models(&["TOSHIBA THNS", "TOSHIBA KHK", "TOSHIBA-TR", "OCZ-TRION", "APPLE SSD"]),
        &[Scale::Toshiba],
        &[Value(232)],
    ),
    family(Models(&["SUPERMICRO SSD"]), &[RawLeft(232)], &[]),
    family(Models(&["KINGSTON SKC600", "TS###GSSD2", "2.5\" SATA SSD 3"]), &[RawLeft(169)], &[]),
    family(
        Models(&[
            "XA###?E",
            "XA####?E",
            "XF1230",
            "KINGSTON SUV4",
            "KINGSTON SUV5",
            "KINGSTON SHPM",
        ]),
        &[Left(231)],
        &[Value(5)],
    ),
    family(
        Models(&["OCZ-VERTEX4", "OCZ-ARC", "OCZ-VECTOR", "SHGS31", "SATADOM-SL 3IE3"]),
        &[Left(233)],
        &[],
    ),
    family(Layout(&[168, 170, 173, 218, 231]), &[Scale::Phison], &[]),
    family(Models(&["KINGSTON SA400", "CORSAIR FORCE LS"]), &[Scale::Phison], &[]),
    // SandForce keeps a rate of errors in 198.
    Family {
        misused: &[198],
        ..family(Layout(&[171, 172, 177, 230, 231, 233, 234]), &[Scale::SandForce], &[Value(5)])
    },
    family(
        Models(&["SANDISK", "WDC WDS", "WDC  WDS", "WD BLUE SA", "WD RED SA"]),
        &[Scale::SanDisk],
        &[Value(232)],
    ),
    // Maxio.
    family(Layout(&[167, 169, 173, 209, 231]), &[Left(231)], &[]),
];

impl Family {
    pub fn of(identity: &Identity, attributes: &Attributes) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| match family.known_by {
            Models(patterns) => is_model(patterns, &identity.model),
            Layout(ids) => ids.iter().all(|id| attributes.get(*id).is_some()),
        })
    }

    pub fn wear(&self, identity: &Identity, attributes: &Attributes) -> Option<Wear> {
        self.wear.iter().find_map(|scale| scale.read(identity, attributes))
    }

    /// The percentage that is left, and the one at which the maker fails the drive.
    pub fn spare(&self, attributes: &Attributes) -> Option<(u32, Option<u32>)> {
        self.spare.iter().find_map(|spare| match *spare {
            Value(id) => {
                let attribute = attributes.get(id).filter(|it| (1..=100).contains(&it.value))?;
                Some((attribute.value, attribute.threshold.filter(|it| (1..100).contains(it))))
            }
            Raw(id) => Some((percentage(attributes.raw(id)?).filter(|left| *left > 0)?, None)),
        })
    }
}

impl Scale {
    fn read(self, identity: &Identity, attributes: &Attributes) -> Option<Wear> {
        // A normalised value of zero was never filled.
        let value = |id| attributes.get(id).map(|it| it.value).filter(|value| *value > 0);
        match self {
            Left(id) => Wear::from_left(value(id)?, 1),
            RawLeft(id) => Wear::from_left(percentage(attributes.raw(id)?)?, 0),
            Self::SandForce => Wear::from_left(value(231)?, 10),
            Self::Toshiba => 200u32.checked_sub(value(173)?).map(Wear::counted),
            Self::Micron => micron(attributes.get(202)?.value, attributes.raw(202)),
            Self::Phison => {
                let raw = percentage(attributes.raw(231)?);
                let is_raw = is_model(&["SBF", "SAF", "S9F"], &identity.firmware)
                    || (value(231) == Some(100) && raw > Some(0));
                if is_raw { Wear::from_left(raw?, 0) } else { Wear::from_left(value(231)?, 1) }
            }
            Self::SanDisk => {
                // Where there are three words, the middle one goes by erase cycles.
                let raw = attributes.raw(230)?;
                let word = if raw >> 32 == 0 { raw } else { raw >> 16 };
                (word & 0xff < 100).then(|| Wear::counted((word >> 8 & 0xff) as u32))
            }
        }
    }
}

fn micron(left: u32, raw: Option<u64>) -> Option<Wear> {
    let is_twin = |used: &u64| *used < 1000 && (used + u64::from(left)) % 256 == 100;
    match raw.filter(is_twin) {
        Some(used) if !(99..=100).contains(&used) => Some(Wear::counted(used as u32)),
        None if raw.is_none() && left > 100 => Some(Wear::counted(356u32.checked_sub(left)?)),
        _ => Wear::from_left(left, 1),
    }
}

fn percentage(raw: u64) -> Option<u32> {
    (raw <= 100).then_some(raw as u32)
}

impl Wear {
    fn counted(percent: u32) -> Self {
        Self { percent, is_saturated: false }
    }

    fn from_left(left: u32, floor: u32) -> Option<Self> {
        let percent = 100u32.checked_sub(left)?;
        Some(if left <= floor {
            Self { percent: 100, is_saturated: true }
        } else {
            Self::counted(percent)
        })
    }

    /// The worse of the attribute and the log, since the log's one byte wraps on some drives, and
    /// stays at zero on others. Some firmware always says 255 there, which alone proves nothing.
    pub fn combined(attribute: Option<Self>, logged: Option<u8>) -> Option<Self> {
        match (attribute, logged) {
            (Some(wear), Some(255)) if wear.is_saturated => Some(Self { percent: 255, ..wear }),
            (_, None | Some(255)) => attribute,
            (Some(wear), Some(logged)) if wear.percent >= logged.into() => attribute,
            (_, Some(logged)) => Some(Self::counted(logged.into())),
        }
    }
}
