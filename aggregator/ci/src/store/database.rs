//! The handle that tasks and requests share: the one writer's queue, and connections to read with.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_base::liveness::Heartbeat;
use tokio::sync::oneshot;

use super::connection::Store;
use super::transaction::{Effect, Transaction};
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Database {
    writes: mpsc::Sender<Write>,
    path: Arc<PathBuf>,
    idle_readers: Arc<Mutex<Vec<Store>>>,
}

type Write = Box<dyn FnOnce(&Writer) + Send>;

struct Writer {
    store: Store,
    alarms: Alarms,
    carry_out: Box<dyn Fn(Effect) + Send>,
}

impl Database {
    /// The writer is a thread of its own, so that no task blocks while the disk is slow. It ends
    /// with the last handle. `carry_out` must not wait.
    pub fn start(
        (store, path): (Store, PathBuf),
        alarms: Alarms,
        heartbeat: Heartbeat,
        carry_out: impl Fn(Effect) + Send + 'static,
    ) -> Self {
        let (writes, queue) = mpsc::channel::<Write>();
        let writer = Writer { store, alarms, carry_out: Box::new(carry_out) };
        std::thread::spawn(move || {
            let next = || {
                let _idle = heartbeat.idle();
                queue.recv().ok()
            };
            std::iter::from_fn(next).for_each(|write| write(&writer));
            heartbeat.retire();
        });
        Self { writes, path: Arc::new(path), idle_readers: Arc::default() }
    }

    /// Runs `work` in one transaction. Writes happen in the order of these calls, whether or not
    /// the caller awaits them. When the future completes, the write is on the disk.
    pub fn write<T, W>(&self, work: W) -> impl Future<Output = Result<T>> + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    {
        let (answer, answered) = oneshot::channel();
        let span = tracing::Span::current();
        let write = move |writer: &Writer| drop(answer.send(span.in_scope(|| writer.commit(work))));
        self.writes.send(Box::new(write)).expect("the writer outlives its handles");
        async { answered.await.expect("the writer answers each write") }
    }

    /// Runs `query` on a consistent snapshot, without waiting for any write.
    pub fn read<T>(&self, query: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let idle = self.idle_readers.lock().unwrap().pop();
        let store = idle.map_or_else(|| Store::open_to_read(&self.path), Ok)?;
        let snapshot = store.0.unchecked_transaction()?;
        let found = query(&store);
        drop(snapshot);
        self.idle_readers.lock().unwrap().push(store);
        found
    }
}

impl Writer {
    fn commit<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        let changes = self.store.0.total_changes();
        let (value, effects) = Transaction::run(&self.store, work).inspect_err(|error| {
            if matches!(error, Error::Database(_)) {
                self.alarms.raise(AlarmKind::RunsDatabase, error);
            }
        })?;
        if self.store.0.total_changes() != changes {
            self.alarms.clear(AlarmKind::RunsDatabase);
        }
        effects.into_iter().for_each(&self.carry_out);
        Ok(value)
    }
}
