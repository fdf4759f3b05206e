//! `nodewell events` and `nodewell series`.

use std::io;

use nodewell_fleet::{Pattern, Point, Series, StoredEvent, check_title};

use crate::api::fleet::SeriesFilter;
use crate::cli::client::{Client, ClientFlags};
use crate::cli::output::{self, Cell};

const TREND_WIDTH: usize = 30;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(clap::Args)]
pub struct EventsArgs {
    /// Show only this node's events
    node: Option<String>,
    /// How many to show
    #[arg(long, default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(clap::Args)]
pub struct SeriesArgs {
    node: String,
    /// A check's id, such as thermal.sensor, or a family, such as disk
    check: Option<Pattern>,
    /// The check's subject or identity, or its part's serial
    subject: Option<Pattern>,
    /// One key of the check's evidence
    #[arg(long)]
    key: Option<String>,
    /// A span such as 7d, or an RFC 3339 time [default: 1d]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    #[command(flatten)]
    client: ClientFlags,
}

impl EventsArgs {
    pub async fn execute(self) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        let query = (("node", self.node), ("limit", self.limit));
        client.get(&["events"]).query(&query).answer().await?.print_list("events", list_events)
    }
}

impl SeriesArgs {
    pub async fn execute(self) -> anyhow::Result<()> {
        let Self { node, check, subject, key, since, client } = self;
        let (client, query) = (Client::new(&client)?, SeriesFilter { check, subject, key, since });
        let answer = client.get(&["nodes", &node, "series"]).query(&query).answer().await?;
        answer.print_list("series", list_series)
    }
}

fn list_events(events: &[StoredEvent]) -> io::Result<()> {
    let row = |StoredEvent { event, .. }: &StoredEvent| {
        let silenced = if event.silenced { " (silenced)" } else { "" };
        [
            Cell::time(event.at),
            Cell::plain(event.node.as_deref().unwrap_or("-")),
            Cell::plain(event.headline() + silenced),
            Cell::plain(&event.summary),
        ]
    };
    output::table(["TIME", "NODE", "EVENT", "SUMMARY"], events.iter().map(row))
}

fn list_series(all: &[Series]) -> io::Result<()> {
    let row = |Series { name, points }: &Series| {
        let min = points.iter().map(|point| point.min).fold(f32::INFINITY, f32::min);
        let max = points.iter().map(|point| point.max).fold(f32::NEG_INFINITY, f32::max);
        let last = points.last().map_or(f32::NAN, |point| point.last);
        let [low, high, last] =
            [min, max, last].map(|value| format!("{}", (value * 100.0).round() / 100.0));
        let title = check_title(&name.check, &name.subject);
        [&title, &name.serial, &name.key, &low, &high, &last, &trend(points, min, max)]
            .map(Cell::plain)
    };
    output::table(["CHECK", "PART", "KEY", "MIN", "MAX", "LAST", "TREND"], all.iter().map(row))
}

/// The peaks as a row of bars, oldest first.
fn trend(points: &[Point], min: f32, max: f32) -> String {
    let bar = |points: &[Point]| {
        let peak = points.iter().map(|point| point.max).fold(min, f32::max);
        BARS[(((peak - min) / (max - min) * 7.0) as usize).min(7)]
    };
    points.chunks(points.len().div_ceil(TREND_WIDTH).max(1)).map(bar).collect()
}
