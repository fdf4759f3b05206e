//! What is known of the network policy that an executor gives each run.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Isolation {
    /// The executor makes no network policy.
    NoPolicy,
    /// Nobody asked for a check.
    NotChecked,
    /// The check has not ended.
    Pending,
    Enforced,
    NotEnforced,
    /// The check could not be done, for this reason.
    Unknown(String),
}

impl Isolation {
    /// Whether runs get a policy that is not known to be enforced. A stranger's pull then needs the
    /// operator's trust.
    pub fn is_in_doubt(&self) -> bool {
        !matches!(self, Self::NoPolicy | Self::Enforced)
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WHETHER: &str = "whether the cluster enforces NetworkPolicies";
        match self {
            Self::NoPolicy => f.write_str("runs have no network policy"),
            Self::NotChecked => write!(f, "only `serve` and `doctor` check {WHETHER}"),
            Self::Pending => write!(f, "it is not known yet {WHETHER}"),
            Self::Enforced => f.write_str("the cluster enforces NetworkPolicies"),
            Self::NotEnforced => f.write_str("the cluster does not enforce NetworkPolicies"),
            Self::Unknown(why) => write!(f, "{WHETHER} could not be checked: {why}"),
        }
    }
}
