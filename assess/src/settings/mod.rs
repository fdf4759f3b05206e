//! What the sections of a policy are made of. Each rule declares its own with `settings!`.

mod values;

use std::fmt::Write;

use nodewell_proto::CheckId;
use serde::Deserialize;

pub use self::values::{Limit, Percent, Size, Span, Speed};

/// Declares a rule's `Settings`, each key once for the type, its default and the printed file.
macro_rules! settings {
    (
        $(#[doc = $about:literal])+
        [$section:ident]
        $($(#[doc = $doc:literal])* $key:ident: $kind:ty = $default:literal,)+
    ) => {
        $(#[doc = $about])+
        #[derive(Clone, Debug, serde::Deserialize, PartialEq)]
        #[serde(default, deny_unknown_fields)]
        pub struct Settings {
            $($(#[doc = $doc])* pub $key: $kind,)+
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($key: $default.to_string().parse().expect("a default is valid"),)+ }
            }
        }

        impl Settings {
            pub(crate) const SECTION: &$crate::settings::Section = &$crate::settings::Section {
                name: stringify!($section),
                about: &[$($about),+],
                keys: &[$((&[$($doc),*], stringify!($key), stringify!($default))),+],
            };

            /// Each key, with its value in words.
            pub(crate) fn values(&self) -> Vec<(&'static str, String)> {
                vec![$((stringify!($key), self.$key.to_string())),+]
            }
        }
    };
}
pub(crate) use settings;

settings! {
    /// How a grade changes from one sample to the next.
    [daemon]
    /// A temperature, a fan, a link or a shortage must stay so for this many samples.
    confirm_samples: u32 = 3,
    /// After a boot, an array gets this long to be assembled, and a dump to be made.
    boot_grace: Span = "10m",
}

pub(crate) struct Section {
    pub name: &'static str,
    pub about: &'static [&'static str],
    /// The comment, the key and the default of each.
    pub keys: &'static [(&'static [&'static str], &'static str, &'static str)],
}

impl Section {
    pub fn as_toml(&self) -> String {
        let comment =
            |lines: &[&str]| lines.iter().map(|line| format!("#{line}\n")).collect::<String>();
        let mut text = format!("{}[{}]\n", comment(self.about), self.name);
        for (doc, key, default) in self.keys {
            _ = writeln!(text, "{}{key} = {default}", comment(doc));
        }
        text
    }
}

/// Switches checks off.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    pub id: CheckId,
    /// A subject or an identity. A `*` at its end stands for any rest. None matches every subject.
    pub subject: Option<String>,
    pub reason: String,
}

impl Ignore {
    pub(crate) fn matches(&self, check: &nodewell_proto::Check) -> bool {
        let matches = |pattern| is_named(pattern, [&check.subject, &check.identity]);
        check.is(self.id) && self.subject.as_deref().is_none_or(matches)
    }
}

/// Whether a `subject` of the policy means the thing with this subject and identity.
pub(crate) fn is_named(pattern: &str, names: [&str; 2]) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => names.iter().any(|name| name.starts_with(start)),
        None => names.contains(&pattern),
    }
}

/// The version of a policy's or a profile's format. It need not be written.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(try_from = "i64")]
pub struct Version;

impl Version {
    /// Version 2 only adds keys and check ids.
    pub(crate) const NEWEST: i64 = 2;
}

impl TryFrom<i64> for Version {
    type Error = String;

    fn try_from(version: i64) -> Result<Self, String> {
        (1..=Self::NEWEST).contains(&version).then_some(Self).ok_or_else(|| {
            format!("this agent reads versions 1 to {}, not {version}", Self::NEWEST)
        })
    }
}
