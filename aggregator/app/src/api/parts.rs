//! Which parts to list, and the table that a warranty claim needs. The page and the command share
//! both.

use nodewell_fleet::{Part, PartFault, PartFilter, Stay};
use serde::{Deserialize, Serialize};

use super::{ApiError, ApiResult};

pub const KINDS: [&str; 3] = ["drive", "gpu", "nic"];
pub const STATES: [&str; 2] = ["fitted", "removed"];
pub const CSV_HEADER: &str = "serial,board_serial,kind,model,firmware,size_bytes,state,node,slot,\
    first_seen,removed,grade,faults,read_at,reading\r\n";

/// An empty value picks every part, since that is what a form sends for "any".
#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct PartQuery {
    /// Only parts with each of these words in their serial, model, firmware, slot or node
    #[arg(long, value_name = "WORDS")]
    pub search: Option<String>,
    /// Only parts with this serial, or whose board has it
    #[arg(skip)]
    pub serial: Option<String>,
    /// Only parts that are or were in this node
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Only parts of this kind
    #[arg(long, value_parser = KINDS)]
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::PartKind>"))]
    pub kind: Option<String>,
    /// Only parts in this state
    #[arg(long, value_parser = STATES)]
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::PartState>"))]
    pub state: Option<String>,
    /// Only parts that have or had a fault
    #[arg(long)]
    pub faulty: bool,
}

impl PartQuery {
    /// Fills each option that is not set from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            search: self.search.or(other.search),
            serial: self.serial.or(other.serial),
            node: self.node.or(other.node),
            kind: self.kind.or(other.kind),
            state: self.state.or(other.state),
            faulty: self.faulty || other.faulty,
        }
    }

    pub fn filter(&self) -> ApiResult<PartFilter> {
        let given = |value: &Option<String>| {
            value.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned)
        };
        let wrong = |field, choices: &[&str]| {
            ApiError::bad_request(format!("{field} must be one of {}", choices.join(", ")))
        };
        Ok(PartFilter {
            search: given(&self.search),
            serial: given(&self.serial),
            node: given(&self.node),
            kind: given(&self.kind)
                .map(|it| it.parse())
                .transpose()
                .map_err(|_| wrong("kind", &KINDS))?,
            state: given(&self.state)
                .map(|it| it.parse())
                .transpose()
                .map_err(|_| wrong("state", &STATES))?,
            faulty: self.faulty,
        })
    }
}

/// The part's faults in every node, oldest first.
pub fn faults(part: &Part) -> impl DoubleEndedIterator<Item = (&Stay, &PartFault)> {
    part.stays.iter().flat_map(|stay| stay.faults.iter().map(move |fault| (stay, fault)))
}

/// The worst fault that the part has, or had when it was removed.
pub fn worst_fault(part: &Part) -> &str {
    let open = part.stays.last().into_iter().flat_map(Stay::open_faults);
    open.max_by_key(|fault| fault.grade).map_or("", |fault| &fault.summary)
}

pub fn csv_row(part: &Part) -> String {
    let time =
        |time: Option<jiff::Timestamp>| time.map(|it| format!("{it:.0}")).unwrap_or_default();
    let fault = |(_, fault): (&Stay, &PartFault)| {
        format!("{:.0} {}: {}", fault.since, fault.grade, fault.summary)
    };
    let (it, read) = (&part.description, part.last_read());
    let reading = read
        .into_iter()
        .flat_map(|stay| &stay.reading)
        .map(|(key, value)| format!("{key}={value}"));
    let fields = [
        it.serial.clone(),
        it.board_serial.clone(),
        it.kind.to_string(),
        it.model.clone(),
        it.firmware.clone(),
        it.size_bytes.map(|bytes| bytes.to_string()).unwrap_or_default(),
        part.state.to_string(),
        part.node.clone(),
        it.slot.clone(),
        time(part.stays.first().map(|stay| stay.first_seen)),
        time(part.stays.last().and_then(|stay| stay.removed)),
        part.grade.to_string(),
        faults(part).map(fault).collect::<Vec<_>>().join("; "),
        time(read.and_then(|stay| stay.read_at)),
        reading.collect::<Vec<_>>().join("; "),
    ];
    fields.map(|field| csv_field(&field)).join(",") + "\r\n"
}

/// A drive reports its own model, and a spreadsheet must not take that text for a formula.
fn csv_field(text: &str) -> String {
    let text = crate::text::printable(text);
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    match text.contains([',', '"', ';']) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
    }
}
