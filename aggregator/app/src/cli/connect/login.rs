//! Registers the OAuth application by which developers log in. This step is optional.

use nodewell_forge::setup::Admin;

use super::config::Config;
use super::terminal::Report;
use crate::api::login::FORGE_CALLBACK;

pub struct Registration {
    callback: String,
    is_possible: bool,
}

impl Registration {
    /// Gives `None` if the forge has an application already, or if there is no callback URL.
    pub async fn plan(config: &Config, admin: &dyn Admin) -> Option<Self> {
        let callback = config.own_url(FORGE_CALLBACK).filter(|_| !config.has_login)?;
        Some(Self { callback, is_possible: admin.can_register_login().await.unwrap_or(false) })
    }

    pub fn summary(&self, config: &Config) -> Option<String> {
        self.is_possible.then(|| {
            format!(
                "register an OAuth application, by which developers log in, and save it as {}",
                config.oauth_file().display()
            )
        })
    }

    pub async fn carry_out(
        self,
        config: &mut Config,
        admin: &dyn Admin,
        report: &Report,
    ) -> anyhow::Result<()> {
        let mut refusal = String::new();
        if self.is_possible {
            match admin.register_login(&self.callback).await {
                Ok(credentials) => return config.save_login(&credentials),
                Err(why) => refusal = format!(" ({why})"),
            }
        }
        Ok(report.note(format_args!(
            "For developers to log in, register an application on the forge with the callback {}, and \
             name a file with its client_id and client_secret as `oauth_file`{refusal}.",
            self.callback
        ))?)
    }
}
