//! `nodewell parts`.

use std::io::{self, Write};

use anyhow::bail;
use bytesize::ByteSize;
use nodewell_fleet::{Part, PartFault, Stay};
use serde::Deserialize;
use serde_json::Value;

use crate::api::parts::{PartQuery, faults, worst_fault};
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell, Format, coloured};
use crate::text::printable;

const MAX_NAMED_NODES: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    query: PartQuery,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the parts by serial
    List(PartQuery),
    /// Show where a part has been, its faults and its last reading
    Show {
        serial: String,
        /// The node that has or had the part, if several parts share the serial
        #[arg(long, value_name = "NAME")]
        node: Option<String>,
    },
    /// Print the parts as CSV, with what a warranty claim needs
    Export(PartQuery),
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        match self.action.unwrap_or_else(|| Action::List(PartQuery::default())) {
            Action::List(query) => {
                client.list_all("parts", &query.or(self.query)).await?.print_list("parts", list)
            }
            Action::Show { serial, node } => {
                anyhow::ensure!(
                    !serial.trim().is_empty(),
                    "give a serial; `nodewell parts` lists them"
                );
                let query = PartQuery { serial: Some(serial), node, ..PartQuery::default() };
                show(&client, query.or(self.query)).await
            }
            Action::Export(query) => {
                let table = client.get(&["parts.csv"]).query(&query.or(self.query)).send().await?;
                Ok(io::stdout().write_all(&table.bytes().await?)?)
            }
        }
    }
}

async fn show(client: &Client, query: PartQuery) -> anyhow::Result<()> {
    let sent: Vec<Value> = client.list_all("parts", &query).await?.take("parts")?;
    let parts = sent.iter().map(Part::deserialize).collect::<Result<Vec<_>, _>>()?;
    let serial = query.serial.unwrap_or_default();
    let mut nodes: Vec<_> = parts.iter().map(|part| printable(&part.node)).collect();
    nodes.sort();
    nodes.dedup();
    match (&parts[..], &query.node) {
        ([], Some(node)) => bail!("no part with the serial {serial:?} has been in {node:?}"),
        ([], None) => bail!(
            "no part has the serial {serial:?}; `nodewell parts --search` matches part of a serial"
        ),
        (_, None) if nodes.len() > 1 => {
            nodes.truncate(MAX_NAMED_NODES);
            bail!(
                "{} parts have this serial; pass --node with one such as {}",
                parts.len(),
                nodes.join(", ")
            )
        }
        // One node may have several parts with this serial, and then all are shown.
        _ if client.format == Format::Json => sent.iter().try_for_each(output::json),
        _ => Ok(parts.iter().try_for_each(describe)?),
    }
}

fn list(parts: &[Part]) -> io::Result<()> {
    if parts.is_empty() {
        eprintln!("No part matches.");
        return Ok(());
    }
    let row = |part: &Part| {
        let it = &part.description;
        let place = format!("{} {}", it.name, it.slot);
        let [serial, kind, model, state, node, place, fault] = [
            &it.serial,
            &it.kind.to_string(),
            &it.model,
            &part.state.to_string(),
            &part.node,
            place.trim(),
            worst_fault(part),
        ]
        .map(Cell::plain);
        [serial, kind, model, state, node, place, coloured(part.grade), fault]
    };
    output::table(
        ["SERIAL", "KIND", "MODEL", "STATE", "NODE", "PLACE", "GRADE", "FAULT"],
        parts.iter().map(row),
    )
}

fn describe(part: &Part) -> io::Result<()> {
    let it = &part.description;
    output::line(printable(&format!(
        "{} of {}: {}, {}",
        it.in_words(),
        part.node,
        part.state,
        part.grade
    )))?;
    let size =
        it.size_bytes.map(|bytes| ByteSize(bytes).display().si().to_string()).unwrap_or_default();
    for (name, value) in
        [("board serial", &it.board_serial), ("firmware", &it.firmware), ("size", &size)]
    {
        if !value.is_empty() {
            output::line(printable(&format!("{name} {value}")))?;
        }
    }
    let time = |time: Option<_>| time.map_or_else(|| Cell::plain("-"), Cell::time);
    let stay = |stay: &Stay| {
        let place =
            Cell::plain(format!("{} {}", stay.description.name, stay.description.slot).trim());
        [
            Cell::plain(&stay.node),
            place,
            Cell::time(stay.first_seen),
            Cell::time(stay.last_seen),
            time(stay.removed),
        ]
    };
    output::line("")?;
    output::table(
        ["NODE", "PLACE", "FIRST SEEN", "LAST SEEN", "REMOVED"],
        part.stays.iter().map(stay),
    )?;
    if faults(part).next().is_some() {
        let fault = |(stay, it): (&Stay, &PartFault)| {
            [
                coloured(it.grade),
                Cell::time(it.since),
                time(it.ended),
                Cell::plain(&stay.node),
                Cell::plain(&it.check),
                Cell::plain(&it.summary),
            ]
        };
        output::line("")?;
        output::table(
            ["FAULT", "SINCE", "ENDED", "NODE", "CHECK", "SUMMARY"],
            faults(part).map(fault),
        )?;
    }
    output::line("")?;
    let Some((stay, at)) = part.last_read().and_then(|stay| Some((stay, stay.read_at?))) else {
        return output::line("Its health was never read.");
    };
    let rows = stay.reading.iter().map(|(key, value)| [Cell::plain(key), Cell::plain(value)]);
    output::table(["LAST READING", &format!("{at:.0}")], rows)
}
