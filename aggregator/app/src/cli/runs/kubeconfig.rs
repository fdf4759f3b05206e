//! `nodewell kubeconfig create` and `refresh`.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use nodewell_runner::executor::kubernetes::{Cluster, ClusterChoice, scoped};

use crate::cli::output;
use crate::settings::values::Value;

const RENEWAL_TIMEOUT: Duration = Duration::from_secs(5 * 60);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make or adopt a namespace for runs, with a service account, and write its kubeconfig
    Create {
        #[command(flatten)]
        args: Args,
        /// A namespace that holds nothing but runs
        #[arg(long, default_value = scoped::DEFAULT_NAMESPACE, value_name = "NAME")]
        namespace: String,
    },
    /// Give that kubeconfig a new token. A running aggregator needs no restart
    Refresh {
        #[command(flatten)]
        args: Args,
        /// First run this with `sh`, to renew the admin's credential. It gets 5 minutes
        #[arg(long, value_name = "COMMAND")]
        renew_command: Option<String>,
    },
}

#[derive(clap::Args)]
#[group(id = "scoped")]
pub struct Args {
    /// The kubeconfig to write, which can only run Jobs
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// An admin's kubeconfig [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context in the admin's kubeconfig [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// How long the token should last. The server may grant less
    #[arg(long, default_value = "24h", value_name = "TIME", value_parser = Duration::parse)]
    lifetime: Duration,
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<()> {
        let mut renewal = Ok(());
        let (args, expiry) = match self {
            Self::Create { args, namespace } => {
                // A wrong --out must not overwrite someone's own kubeconfig.
                if args.out.metadata().is_ok_and(|file| file.len() > 0) {
                    scoped::namespace_of(&args.out).context("--out would replace another file")?;
                }
                let expiry =
                    scoped::create(&args.admin(namespace).await?, &args.out, args.lifetime).await?;
                (args, expiry)
            }
            Self::Refresh { args, renew_command } => {
                let namespace = scoped::namespace_of(&args.out)?;
                // If this fails, the admin's old credential may still be good.
                if let Some(command) = renew_command {
                    renewal = args.renew(&command).await.context("--renew-command failed");
                }
                let refresh = async {
                    let admin = args.admin(namespace).await?;
                    anyhow::Ok(scoped::refresh(&admin, &args.out, args.lifetime).await?)
                };
                let expiry = refresh.await.map_err(|error| match &renewal {
                    Ok(()) => error,
                    Err(first) => error.context(format!("{first:#}; then")),
                })?;
                (args, expiry)
            }
        };
        if expiry + Duration::from_secs(300) < jiff::Timestamp::now() + args.lifetime {
            eprintln!("The server granted a shorter --lifetime. Refresh the token in time.");
        }
        output::line(format_args!("{} has a token that expires at {expiry}", args.out.display()))?;
        renewal
    }
}

impl Args {
    /// No error repeats the command, which may hold a password.
    async fn renew(&self, command: &str) -> anyhow::Result<()> {
        let mut shell = tokio::process::Command::new("sh");
        shell.args(["-c", command]).stdin(Stdio::null()).kill_on_drop(true);
        shell.envs(self.kubeconfig.iter().map(|file| ("KUBECONFIG", file)));
        let status = tokio::time::timeout(RENEWAL_TIMEOUT, shell.status()).await;
        let status = status.context("it took too long")?.context("cannot run sh")?;
        ensure!(status.success(), "it ended with {status}");
        Ok(())
    }

    async fn admin(&self, namespace: String) -> anyhow::Result<Cluster> {
        ensure!(
            self.kubeconfig.as_ref() != Some(&self.out),
            "--kubeconfig must be an admin's, not the scoped one"
        );
        let Self { kubeconfig, context, .. } = self;
        let choice = ClusterChoice {
            kubeconfig: kubeconfig.clone(),
            context: context.clone(),
            namespace: Some(namespace),
        };
        Cluster::find(&choice)
            .await?
            .context("there is no kubeconfig; pass an admin's as --kubeconfig FILE")
    }
}
