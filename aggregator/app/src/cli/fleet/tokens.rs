//! `nodewell token`.

use std::io;

use nodewell_fleet::TokenSummary;

use crate::api::fleet::{CreatedToken, NewToken};
use crate::cli::client::{Client, WithClient};
use crate::cli::output::{self, Cell};
use crate::text::printable;

pub type Args = WithClient<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print a token that any number of agents can join with
    Create {
        /// How long agents can join with it
        #[arg(long, default_value = "24h", value_name = "TIME")]
        expires_in: humantime::Duration,
        /// Let an agent with this token take over the name of a node that is not online, as a
        /// DaemonSet's new pod must
        #[arg(long)]
        rejoin: bool,
        /// A note that says what the token is for
        #[arg(long, default_value = "", hide_default_value = true)]
        note: String,
    },
    /// List the tokens, without their secrets
    List,
    /// Refuse a token from now on. Nodes that joined with it stay
    Revoke { id: String },
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<()> {
        let client = Client::new(&self.client)?;
        match self.action {
            Action::Create { expires_in, rejoin, note } => {
                let body = NewToken { expires_in: expires_in.to_string(), rejoin, note };
                client.post(&["tokens"]).body(&body).answer().await?.print(created)
            }
            Action::List => client.list_all("tokens", &()).await?.print_list("tokens", list),
            Action::Revoke { id } => {
                client.delete(&["tokens", &id]).confirm("the token is revoked").await
            }
        }
    }
}

fn created(CreatedToken { token, summary, grpc_listen, host }: CreatedToken) -> io::Result<()> {
    output::line(token)?;
    let (address, port) = (grpc_listen.ip(), grpc_listen.port());
    let server = match host {
        Some(host) if address.is_unspecified() => format!("{}:{port}", printable(&host)),
        _ => grpc_listen.to_string(),
    };
    eprintln!(
        "\nAny number of nodes can join with token {} until {:.0}. On each:\n\n  \
         1. Save the token in a file that only the agent's user can read.\n  \
         2. Run: nodewell-agent run --server {server} --token-file FILE",
        summary.id, summary.expires
    );
    if address.is_loopback() {
        eprintln!(
            "\nThe aggregator listens for agents on loopback only, so other hosts cannot join.\n\
             To let them, start it with --grpc-listen 0.0.0.0:{port}."
        );
    }
    Ok(())
}

fn list(tokens: &[TokenSummary]) -> io::Result<()> {
    let row = |token: &TokenSummary| {
        let state = match token {
            _ if token.revoked => "revoked",
            _ if token.expires <= jiff::Timestamp::now() => "expired",
            _ if token.rejoin => "valid, rejoin",
            _ => "valid",
        };
        let [id, state, note] = [&token.id, state, &token.note].map(Cell::plain);
        [id, state, Cell::time(token.expires), Cell::plain(token.nodes), note]
    };
    output::table(["ID", "STATE", "EXPIRES", "NODES", "NOTE"], tokens.iter().map(row))
}
