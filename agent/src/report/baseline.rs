//! Reads an earlier report for `--baseline`.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, ensure};
use nodewell_assess::baseline::Baseline;
use nodewell_base::text_file;
use nodewell_proto::Check;
use serde::Deserialize;

use super::SCHEMA;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct Versioned {
    schema: u32,
}

#[derive(Deserialize)]
struct Earlier {
    time: String,
    checks: Vec<Check>,
    facts: EarlierFacts,
}

#[derive(Deserialize)]
struct EarlierFacts {
    host: Option<EarlierHost>,
}

#[derive(Deserialize)]
struct EarlierHost {
    boot_id: String,
}

pub(super) fn read(path: &Path) -> anyhow::Result<Baseline> {
    let shown = path.display();
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {shown}"))?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "{shown} is larger than the limit of {} MiB",
        MAX_BYTES >> 20
    );

    let not_a_report =
        || format!("{shown} is not the output of `nodewell-agent report --format json`");
    let text = text_file::decode(&bytes).ok().with_context(not_a_report)?;
    let Versioned { schema } = serde_json::from_str(&text).with_context(not_a_report)?;
    ensure!(
        (1..=SCHEMA).contains(&schema),
        "{shown} has schema {schema}, and this agent reads 1 to {SCHEMA}"
    );
    let mut earlier: Earlier = serde_json::from_str(&text).with_context(not_a_report)?;
    for check in earlier.checks.iter_mut().filter(|_| schema == 1) {
        check.device = check.fitted_device_of_release_0_1();
    }
    let time = humantime::parse_rfc3339_weak(&earlier.time).with_context(not_a_report)?;
    Ok(Baseline {
        taken_at_unix: time.duration_since(UNIX_EPOCH)?.as_secs().try_into()?,
        boot_id: earlier.facts.host.map(|host| host.boot_id).unwrap_or_default(),
        checks: earlier.checks,
    })
}
