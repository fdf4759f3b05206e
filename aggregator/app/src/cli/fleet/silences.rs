//! `nodewell silence`.

use std::io;

use nodewell_fleet::{Pattern, Silence};

use crate::api::fleet::NewSilence;
use crate::cli::client::{Client, WithClient};
use crate::cli::output::{self, Cell};
use crate::text::printable;

pub type Args = WithClient<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Silence a node, a check on it, or a check on every node
    Add {
        /// The node, or a glob such as 'rack3-*' [default: every node]
        #[arg(required_unless_present = "check")]
        node: Option<Pattern>,
        /// A check's id, such as disk.smart, a family, such as disk, or a glob
        /// [default: the whole node]
        #[arg(long)]
        check: Option<Pattern>,
        /// The check's subject or identity, such as nvme0, or a glob
        #[arg(long)]
        subject: Option<Pattern>,
        /// For how long, such as 2h or 7d
        #[arg(long = "for", value_name = "TIME")]
        duration: humantime::Duration,
        /// The reason, which is shown with the silence
        #[arg(long)]
        reason: String,
    },
    /// List the silences that are in force
    List,
    /// End a silence now
    Remove { id: String },
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        match self.action {
            Action::Add { node, check, subject, duration, reason } => {
                let body =
                    NewSilence { node, check, subject, duration: duration.to_string(), reason };
                client.post(&["silences"]).body(&body).answer().await?.print(|new| describe(&new))
            }
            Action::List => client.list_all("silences", &()).await?.print_list("silences", list),
            Action::Remove { id } => {
                client.delete(&["silences", &id]).confirm("the silence has ended").await
            }
        }
    }
}

pub fn describe(silence: &Silence) -> io::Result<()> {
    let (Silence { id, reason, .. }, until) = (silence, end(silence));
    output::line(printable(&format!(
        "silence {id} covers {} until {until}: {reason}",
        silence.target()
    )))
}

fn end(silence: &Silence) -> String {
    if silence.drain { "undrain".to_owned() } else { format!("{:.0}", silence.until) }
}

fn list(silences: &[Silence]) -> io::Result<()> {
    let row = |silence: &Silence| {
        let [id, target, reason] =
            [&silence.id, &silence.target(), &silence.reason].map(Cell::plain);
        [id, target, Cell::plain(end(silence)), reason]
    };
    output::table(["ID", "COVERS", "UNTIL", "REASON"], silences.iter().map(row))
}
