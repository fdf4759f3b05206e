//! The flags about caches and the disk, which `serve` and `run` share.

use std::path::Path;

use bytesize::ByteSize;
use nodewell_base::units;
use nodewell_runner::cache::{Caches, Limits, Store};

use super::values::{DiskFloor, Value};

#[derive(Clone, clap::Args)]
pub struct StorageFlags {
    /// The most that all caches may take. The least recently used are evicted first
    #[arg(long, default_value = "10GiB", value_name = "SIZE", value_parser = units::size)]
    pub cache_max: ByteSize,
    /// The most that one cache may take, compressed
    #[arg(long, default_value = "4GiB", value_name = "SIZE", value_parser = units::size)]
    pub cache_archive_max: ByteSize,
    /// Start pulls and batches with no cache
    #[arg(long)]
    pub cold_pulls: bool,
    /// Evict caches, and save none, while the state directory's disk has less than this free.
    /// 0 turns that off
    #[arg(long, default_value = "5GiB", value_name = "SIZE", value_parser = DiskFloor::parse)]
    pub disk_floor: DiskFloor,
    /// The most that all logs and artifacts may take. Those of the oldest runs are removed first
    #[arg(long, default_value = "20GiB", value_name = "SIZE", value_parser = units::size)]
    pub results_max: ByteSize,
    /// Stop fetching a repository once its mirror is larger than this
    #[arg(long, default_value = "20GiB", value_name = "SIZE", value_parser = units::size)]
    pub mirror_max: ByteSize,
    /// The most that a run's checkout may take on this host, or its folder on the shell executor
    #[arg(long, default_value = "30GiB", value_name = "SIZE", value_parser = units::size)]
    pub work_max: ByteSize,
}

impl StorageFlags {
    pub fn caches(&self, state_dir: &Path) -> Caches {
        let (total, archive, floor) = (self.cache_max, self.cache_archive_max, self.disk_floor.0);
        Caches {
            store: Store::new(state_dir),
            limits: Limits { total, archive, floor },
            are_pulls_cold: self.cold_pulls,
        }
    }
}
