//! `nodewell connect`: plans a repository's set-up, asks, carries it out, and verifies it.

mod config;
mod login;
mod repository;
mod starter;
mod terminal;
mod webhook;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use nodewell_forge::Error;
use nodewell_forge::audit::Usage;
use nodewell_forge::setup::{Admin, Change, TokenSource, Wanted, Webhook};
use nodewell_git::Remote;
use secrecy::SecretString;

use self::config::{Config, Options};
use self::login::Registration;
use self::repository::Repository;
use self::terminal::Report;
use super::output::with_progress;
use crate::settings::repos::crosses_network_in_the_clear;

#[derive(clap::Args)]
#[group(id = "connect")]
pub struct Args {
    /// The repository, as `git clone` takes it
    #[arg(value_name = "URL")]
    repo: String,
    #[command(flatten)]
    options: Options,
    /// The aggregator's account on the forge
    #[arg(long, default_value = "nodewell", value_name = "NAME")]
    account: String,
    /// A file with the administrator's token, which is not kept [default: the terminal, or stdin]
    #[arg(long, value_name = "FILE")]
    admin_token_file: Option<PathBuf>,
    /// Make the changes without asking
    #[arg(long)]
    yes: bool,
}

/// The repository's current state, and the changes to make.
struct Plan {
    config: Config,
    admin: Arc<dyn Admin>,
    account: String,
    token: Token,
    branch: String,
    changes: Vec<Change>,
    login: Option<Registration>,
    repository: Repository,
}

enum Token {
    Stored(SecretString),
    ToMake(TokenSource),
}

impl Args {
    /// `serve` is clap's definition of that command, with its environment variables.
    pub async fn execute(self, serve: clap::Command) -> anyhow::Result<ExitCode> {
        let remote = Remote::try_from(self.repo.clone()).map_err(|why| anyhow!(why))?;
        let config = Config::prepare(&self.options, serve, remote).await?;
        if crosses_network_in_the_clear(config.location.api_url()) {
            eprintln!(
                "{} is not HTTPS, so tokens will cross the network in the clear",
                config.location.api_url()
            );
        }
        let admin_token =
            terminal::read_token(self.admin_token_file.as_deref(), &config.location.project)?;
        let mut report = Report::default();
        let planning =
            with_progress("reading the repository", Plan::new(config, &admin_token, self.account));
        match planning.await? {
            Err(step) => report.remains(step),
            Ok(plan) if terminal::agrees(&plan.summaries(), self.yes)? => {
                plan.carry_out(&mut report).await?
            }
            Ok(_) => return Ok(ExitCode::FAILURE),
        }
        Ok(report.finish()?)
    }
}

impl Plan {
    /// The inner error is a step that a person must take before anything else can be planned.
    async fn new(
        config: Config,
        admin_token: &SecretString,
        account: String,
    ) -> anyhow::Result<Result<Self, String>> {
        let admin = config.location.connect_as_admin(admin_token).map_err(|why| anyhow!(why))?;
        let branch = admin
            .default_branch()
            .await
            .context("cannot read the repository as its administrator")?;
        let (token, account) = match working_token(&config, &account).await? {
            Some((token, owner)) => (Token::Stored(token), owner),
            None => match admin.token_source(&account).await? {
                source if source.by_api.is_some() && config.can_save_token() => {
                    (Token::ToMake(source), account)
                }
                source => return Ok(Err(config.token_step(&source))),
            },
        };
        let url = config.webhook_url();
        let (secret, is_secret_new) = (&config.webhook_secret, config.is_secret_new);
        let webhook = url.as_deref().map(|url| Webhook { url, secret, is_secret_new });
        let has_token = matches!(token, Token::Stored(_));
        let changes =
            admin.plan(&Wanted { account: &account, has_token, branch: &branch, webhook }).await?;
        let repository = Repository::read(&config, admin_token, &branch).await?;
        let login = Registration::plan(&config, &*admin).await;
        Ok(Ok(Self { config, admin, account, token, branch, changes, login, repository }))
    }

    fn summaries(&self) -> Vec<String> {
        let token = match &self.token {
            Token::ToMake(source) => {
                source.by_api.as_ref().map(|how| self.config.token_summary(how))
            }
            Token::Stored(_) => None,
        };
        let changes =
            self.changes.iter().filter(|it| !it.needs_a_person()).map(|it| it.summary.clone());
        token
            .into_iter()
            .chain(changes)
            .chain(self.login.iter().flat_map(|login| login.summary(&self.config)))
            .chain(self.repository.summaries())
            .chain(self.config.summaries())
            .collect()
    }

    async fn carry_out(self, report: &mut Report) -> anyhow::Result<()> {
        let Self { mut config, admin, account, token, branch, changes, login, mut repository } =
            self;
        let token = match token {
            Token::Stored(token) => token,
            Token::ToMake(source) => match admin.make_token(&account).await {
                Ok(new) => {
                    config.save_token(&new.token)?;
                    if let Some(day) = new.expires {
                        report.note(format_args!(
                            "The token expires on {day}. Run this command again then."
                        ))?;
                    }
                    new.token
                }
                Err(why) if is_refusal(&why) => {
                    report.remains(format!("{} ({why})", config.token_step(&source)));
                    return Ok(());
                }
                Err(error) => return Err(error.into()),
            },
        };
        for change in &changes {
            match admin.apply(change).await {
                Ok(()) if change.needs_a_person() => report.remains(change.summary.clone()),
                Ok(()) => {}
                Err(why) if is_refusal(&why) => {
                    report.remains(format!("{} ({why})", change.summary))
                }
                Err(error) => {
                    return Err(error).with_context(|| format!("cannot {}", change.summary));
                }
            }
        }
        if let Some(login) = login {
            login.carry_out(&mut config, &*admin, report).await?;
        }
        // The secret is saved last,
        // so that after an early exit the next try sets it on the webhook again.
        config.save()?;

        let forge = config.location.connect(&token).map_err(|why| anyhow!(why))?;
        if let Err(why) = forge.check().await {
            report.remains(format!(
                "let {account} into the repository, and run this command again ({why})"
            ));
            return Ok(());
        }
        repository.push_as(&config, &token);
        let starter = with_progress("opening a pull", repository.start(&*forge)).await?;
        let usage = Usage {
            takes_commands: true,
            queue: config.queue_style().map(|style| (&*branch, style)),
        };
        for problem in forge.audit(usage).await? {
            report.remains(format!("{}. {}", problem.summary, problem.advice));
        }
        let status = with_progress("setting a status", repository.prove_status(&*forge)).await;
        report.proof("a push and a status by the account", status)?;
        let running = webhook::running_aggregator(&config);
        let delivery = webhook::prove(&config, &*admin, running.as_ref()).await;
        report.proof("a webhook's delivery", delivery)?;
        if running.is_none() {
            report.note(format_args!("Start the aggregator: {}", config.start_command()))?;
        }
        if let Some(pull) = starter {
            report.note(format_args!("Pull {pull} adds a first workflow. Once the aggregator runs, a writer lands it with the comment `/nodewell queue`."))?;
        }
        Ok(())
    }
}

/// Gives the stored token and the name of its account, if the forge accepts the token.
async fn working_token(
    config: &Config,
    account: &str,
) -> anyhow::Result<Option<(SecretString, String)>> {
    let Some(token) = config.stored_token()? else { return Ok(None) };
    let forge = config.location.connect(&token).map_err(|why| anyhow!(why))?;
    Ok(match forge.account().await {
        Ok(owner) => Some((token, owner)),
        // A Gitea token may lack the scope to read its own account.
        Err(Error::Denied(_)) => match forge.check().await {
            Err(Error::Denied(_)) => None,
            _ => Some((token, account.to_owned())),
        },
        Err(error) => return Err(error.into()),
    })
}

fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Denied(_) | Error::NotFound(_) | Error::Rejected(_))
}
