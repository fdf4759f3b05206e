//! A setting comes from its flag, else its variable, else the config file, else its default.

use std::collections::BTreeSet;

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::config_file::{ConfigFile, Scalar};
use super::executor::ExecutorFlags;
use super::serve::{ConfigFlag, Flags};
use super::state_dir::StateDirFlag;
use super::tables::Tables;
use super::values::Value;

/// The settings that a flag or a variable gave, and that the file therefore leaves alone.
#[derive(Default)]
pub struct Given(BTreeSet<String>);

/// Copies the file's keys into the flags. Each field, its key and its clap id share one name.
macro_rules! fill {
    ($given:expr, $file:expr => $flags:expr; $($key:ident),+) => {$(
        match &$file.$key {
            Some(_) if $given.0.contains(stringify!($key)) => tracing::info!(
                "a flag or a variable overrides `{}` of the config file",
                stringify!($key)
            ),
            Some(Scalar(value)) => $flags.$key = value.clone().relative_to(&$file.folder).into(),
            None => {}
        }
    )+};
}

impl Given {
    pub fn of(matches: &ArgMatches) -> Self {
        let is_given = |id: &&str| matches.value_source(id) != Some(ValueSource::DefaultValue);
        Self(matches.ids().map(clap::Id::as_str).filter(is_given).map(str::to_owned).collect())
    }

    /// Reads the config file anew, and gives the settings of `serve`.
    pub fn load_serve(&self, flags: &Flags) -> anyhow::Result<(Flags, Tables)> {
        let (file, mut flags) = (ConfigFile::find(flags.config.config.as_deref())?, flags.clone());
        self.fill_shared(&file, &mut flags.state_dir, &mut flags.runs.executor);
        fill!(self, file => flags.http; listen, tls_cert, tls_key);
        fill!(self, file => flags.fleet; grpc_listen);
        fill!(self, file => flags.fleet.own_host; no_agent, agent_node, agent_root);
        fill!(self, file => flags.fleet.own_host; agent_policy, agent_expect);
        fill!(self, file => flags.runs; pulls, trust_pulls, jobs, poll, retries);
        fill!(self, file => flags.runs; drain_timeout, keep_runs, public_url);
        Ok((flags, file.into_tables()))
    }

    /// `run` shares the file with `serve`, and takes only these keys from it.
    pub fn load_run(
        &self,
        config: &ConfigFlag,
        state_dir: &mut StateDirFlag,
        executor: &mut ExecutorFlags,
    ) -> anyhow::Result<Tables> {
        let file = ConfigFile::find(config.config.as_deref())?;
        self.fill_shared(&file, state_dir, executor);
        Ok(file.into_tables())
    }

    fn fill_shared(&self, file: &ConfigFile, folder: &mut StateDirFlag, flags: &mut ExecutorFlags) {
        fill!(self, file => folder; state_dir);
        fill!(self, file => flags; executor, name, default_image, start_timeout);
        fill!(self, file => flags; log_max, artifact_max, secrets, transfer_image);
        fill!(self, file => flags.cluster; kubeconfig, context, namespace);
        fill!(self, file => flags.storage; cache_max, cache_archive_max, cold_pulls, disk_floor);
        fill!(self, file => flags.storage; results_max, mirror_max, work_max);
    }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, FromArgMatches};

    use super::*;

    fn load(config: &str, args: &[&str]) -> anyhow::Result<Flags> {
        let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        std::fs::write(&file, config).unwrap();
        let start = ["serve", "--config", file.path().to_str().unwrap()];
        let matches = Flags::command().get_matches_from([&start, args].concat());
        Ok(Given::of(&matches).load_serve(&Flags::from_arg_matches(&matches)?)?.0)
    }

    #[test]
    fn each_flag_is_a_key_of_the_same_name() {
        for arg in Flags::command()
            .get_arguments()
            .filter(|arg| !["config", "restored"].contains(&arg.get_id().as_str()))
        {
            let Some(key) = arg.get_long().map(|flag| flag.replace('-', "_")) else { continue };
            assert_eq!(arg.get_id(), &key);
            let refusal = load(&format!("{key} = []"), &[]).err().unwrap().to_string();
            assert!(
                refusal.ends_with("line 1: expected one value, found array"),
                "{key}: {refusal}"
            );
        }
    }

    #[test]
    fn a_key_beats_a_default_and_loses_to_a_flag_even_at_its_default() {
        let config =
            "jobs = '3'\nretries = 5\npulls = 'true'\nname = 7\ndisk_floor = 0\nsecrets = 'a/b'";
        let flags = load(config, &["--retries=2"]).unwrap().runs;
        assert_eq!((flags.jobs.get(), flags.retries.0, flags.pulls), (3, 2, true));
        assert_eq!(flags.poll.as_secs(), 15);
        assert_eq!(flags.executor.name.as_deref(), Some("7"));
        assert_eq!(flags.executor.storage.disk_floor.0.as_u64(), 0);
        assert_eq!(flags.executor.secrets, Some("/tmp/a/b".into()));
    }
}
