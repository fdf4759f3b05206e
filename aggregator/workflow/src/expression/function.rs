//! The functions that an expression may call.

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum Function {
    Case,
    Contains,
    StartsWith,
    EndsWith,
    Format,
    Join,
    #[strum(serialize = "toJSON")]
    ToJson,
    #[strum(serialize = "fromJSON")]
    FromJson,
    Always,
    Success,
    Failure,
    Cancelled,
}

impl Function {
    pub fn is_status(self) -> bool {
        matches!(self, Self::Always | Self::Success | Self::Failure | Self::Cancelled)
    }

    pub(super) fn takes(self, arguments: usize) -> bool {
        match self {
            Self::Case => arguments >= 3 && arguments % 2 == 1,
            Self::Contains | Self::StartsWith | Self::EndsWith => arguments == 2,
            Self::Format => arguments >= 1,
            Self::Join => matches!(arguments, 1 | 2),
            Self::ToJson | Self::FromJson => arguments == 1,
            Self::Always | Self::Success | Self::Failure | Self::Cancelled => arguments == 0,
        }
    }
}
