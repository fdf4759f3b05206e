//! Runs have threads of their own. An attempt writes its log as the output comes, which on a busy
//! disk takes seconds, and the API and the agents' streams must go on meanwhile.

use std::io;

use tokio::runtime::{Builder, Runtime};

/// The runtime of the runs. Dropping it ends their tasks.
pub struct Threads(Option<Runtime>);

impl Threads {
    /// The tasks that `spawn` starts run on the new threads.
    pub fn start<T>(spawn: impl FnOnce() -> T) -> io::Result<(Self, T)> {
        let runtime = Builder::new_multi_thread().enable_all().thread_name("runs").build()?;
        let entered = runtime.enter();
        let spawned = spawn();
        drop(entered);
        Ok((Self(Some(runtime)), spawned))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        tokio::task::block_in_place(|| drop(self.0.take()));
    }
}
