//! The aggregator and the operator's CLI: configuration, wiring, HTTP API and dashboard.

// Imports run one way: cli > wiring > server > dashboard > access, bridge > settings > api.
mod access;
mod api;
mod bridge;
mod cli;
mod dashboard;
mod logging;
mod server;
mod settings;
mod signals;
mod text;
mod wiring;

use std::process::ExitCode;

/// Each snapshot is a thousand small allocations,
/// which with glibc's allocator are half of a fleet's cost.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit code of a command that could not do its work at all.
const COULD_NOT_RUN: u8 = 3;

fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        Err(error) => {
            match error.downcast::<clap::Error>() {
                Ok(help) if !help.use_stderr() => help.exit(),
                Ok(usage) => drop(usage.print()),
                Err(error) if cli::is_closed_pipe(&error) => return ExitCode::SUCCESS,
                Err(error) => eprintln!("nodewell: {error:#}"),
            }
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

fn run() -> anyhow::Result<ExitCode> {
    nodewell_runner::executor::shell::become_shell_if_asked()?;
    nodewell_base::abort_on_panic();
    let invocation = cli::parse()?;
    logging::start(invocation.cli.log_level);
    install_tls_provider();
    tokio::runtime::Runtime::new()?.block_on(invocation.execute())
}

#[expect(deprecated, reason = "ring is the one provider that builds with only a C compiler")]
fn install_tls_provider() {
    // An error only means that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
