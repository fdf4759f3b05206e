//! Write access through a team on Gitea.
//!
//! A team has a mode for each unit of a repository, such as its code. The route that gives a user's
//! permission sees only the team's mode as a whole, which is below write for all but admins.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api::{Api, escape};
use crate::hub::is_write;
use crate::{Error, Result, User};

#[derive(Deserialize)]
pub struct Team {
    pub id: u64,
    pub name: String,
    permission: String,
    units_map: Option<BTreeMap<String, String>>,
}

impl Team {
    pub fn member_path(&self, login: &str) -> String {
        format!("teams/{}/members/{}", self.id, escape(login))
    }

    pub async fn has(&self, api: &Api, login: &str) -> Result<bool> {
        is_shown(api, &self.member_path(login)).await
    }
}

pub async fn has_writer(api: &Api, repo: &str, user: &User) -> Result<bool> {
    for team in code_writers(api, repo).await? {
        if team.has(api, &user.login).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Gives the names of the teams that may write, and whose members our token may not see.
pub async fn hidden(api: &Api, repo: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for team in code_writers(api, repo).await? {
        if !is_shown(api, &format!("teams/{}", team.id)).await? {
            names.push(team.name);
        }
    }
    Ok(names)
}

/// Gives the teams that may write only by the mode of their code unit.
pub async fn code_writers(api: &Api, repo: &str) -> Result<Vec<Team>> {
    let mut teams: Vec<Team> = match api.get(&format!("{repo}/teams")).await {
        // A user's own repository has no teams.
        Err(Error::Rejected(_) | Error::NotFound(_)) => Vec::new(),
        teams => teams?,
    };
    teams.retain(|team| {
        let code = team.units_map.as_ref().and_then(|units| units.get("repo.code"));
        !is_write(&team.permission) && code.is_some_and(|mode| is_write(mode))
    });
    Ok(teams)
}

/// A 403 or a 404 counts as no. An outage is still an error.
async fn is_shown(api: &Api, path: &str) -> Result<bool> {
    match api.get::<IgnoredAny>(path).await {
        Err(Error::NotFound(_) | Error::Denied(_)) => Ok(false),
        answer => answer.map(|_| true),
    }
}
