//! Where families of ATA drives depart from the usual meaning of an attribute.

use crate::smart::Identity;

pub(super) struct Quirks {
    /// The unit of attribute 9.
    pub time_units_per_hour: u64,
    pub has_tenths_of_degrees: bool,
    /// Attributes that hold something else on this model.
    pub misused: &'static [u32],
}

/// The first match wins.
type Table<T> = &'static [(&'static [&'static str], T)];

const TIME_UNITS: Table<u64> = &[
    (&["FUJITSU MHZ2???BJ", "HITACHI_DK", "HTC4260", "HTA4220"], 60),
    (&["TOSHIBA MK??51GSY", "TOSHIBA MK??56GSY", "TOSHIBA MK??61GSY", "TOSHIBA MK??76GSX"], 60),
    (&["FUJITSU MHW", "FUJITSU MHX", "FUJITSU MHY", "FUJITSU MHZ"], 1),
    (&["FUJITSU MH", "FUJITSU MP"], 3600),
    // The DiamondMax 11 and later count hours.
    (&["Maxtor 6H", "Maxtor 7H", "Maxtor 6V", "Maxtor 7V", "Maxtor 6G"], 1),
    (&["Maxtor "], 60),
    (&["SAMSUNG SP2", "SAMSUNG SP????S"], 1),
    (&["SAMSUNG SV", "SAMSUNG SP", "SAMSUNG MP0", "SAMSUNG HM0?0H", "SAMSUNG HM1?0J"], 120),
];

const MISUSED: Table<&[u32]> = &[
    (&["MCC", "MCB"], &[5, 190]),
    (&["OCZ-VERTEX3", "OCZ-VERTEX2", "OCZ-AGILITY3", "OCZ-AGILITY2"], &[]),
    // Indilinx controllers count the sectors that were read in 198.
    (
        &[
            "OCZ",
            "Radeon R7",
            "Corsair CSSD-V",
            "Corsair CMFSSD",
            "CRUCIAL_CT??M225",
            "CRUCIAL_CT???M225",
            "G.SKILL FALCON",
        ],
        &[197, 198, 199],
    ),
    (&["Maxtor 2B0", "Maxtor 4G1", "Maxtor 4D0", "SMART A25F", "Adtron "], &[194]),
    (&["XF1230-"], &[190]),
    (&["SH9MST6D"], &[197, 198]),
];

impl Quirks {
    pub fn of(identity: &Identity) -> Self {
        let Identity { model, firmware, .. } = identity;
        let counts_minutes = model == "FUJITSU MHY2120BH" && firmware == "0085000B";
        Self {
            time_units_per_hour: if counts_minutes {
                60
            } else {
                look_up(TIME_UNITS, model).unwrap_or(1)
            },
            has_tenths_of_degrees: ["SAMSUNG SV0412H", "SAMSUNG SV1204H"].contains(&&**model),
            misused: look_up(MISUSED, model).unwrap_or_default(),
        }
    }
}

fn look_up<T: Copy>(table: Table<T>, model: &str) -> Option<T> {
    table.iter().find(|(patterns, _)| is_model(patterns, model)).map(|(_, value)| *value)
}

/// A pattern is the start of a name, in any case. In it `?` is any character, and `#` any digit.
pub(super) fn is_model(patterns: &[&str], model: &str) -> bool {
    let fits = |(wanted, byte): (u8, u8)| match wanted {
        b'?' => true,
        b'#' => byte.is_ascii_digit(),
        _ => wanted.eq_ignore_ascii_case(&byte),
    };
    patterns.iter().any(|it| it.len() <= model.len() && it.bytes().zip(model.bytes()).all(fits))
}
