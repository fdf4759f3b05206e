//! Runs jobs on one thread, and adds threads only to get past jobs that are stuck.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long the queue may stand still before threads are added.
const STALL_TIMEOUT: Duration = Duration::from_millis(20);
/// A queue that moves and is still there after this long is full of slow jobs.
const LONG_QUEUE: Duration = Duration::from_millis(500);
/// Bounds what a host full of wedged devices can cost.
const MAX_THREADS: usize = 512;
const STACK_BYTES: usize = 512 << 10;

pub(super) trait Job: Sized + Send + 'static {
    /// Runs the job, and returns its follow-up jobs.
    fn run(self) -> Vec<Self>;
}

pub(super) struct Pool<J>(Arc<Shared<J>>);

struct Shared<J> {
    state: Mutex<State<J>>,
    has_work: Condvar,
    is_done: Condvar,
}

struct State<J> {
    queue: VecDeque<J>,
    /// Counts the calls of `run`, so that a late job is not counted in a later round.
    round: u64,
    running: usize,
    started: u64,
    threads: usize,
    has_idle_thread: bool,
    is_closed: bool,
}

impl<J: Job> Pool<J> {
    pub fn new() -> Self {
        let state = State {
            queue: VecDeque::new(),
            round: 0,
            running: 0,
            started: 0,
            threads: 0,
            has_idle_thread: false,
            is_closed: false,
        };
        let (has_work, is_done) = Default::default();
        Self(Arc::new(Shared { state: Mutex::new(state), has_work, is_done }))
    }

    /// Returns when the jobs and their followers have ended, or at the deadline.
    pub fn run(&self, jobs: Vec<J>, deadline: Instant) {
        let mut state = lock(&self.0.state);
        state.round += 1;
        state.running = 0;
        state.queue.extend(jobs);
        let (began, mut is_stuck) = (Instant::now(), true);
        while state.has_jobs() && Instant::now() < deadline {
            // Doubling gets past any number of stuck jobs in a few steps.
            let wanted =
                if is_stuck { state.running.max(1) } else { (began.elapsed() > LONG_QUEUE).into() };
            self.add_threads(wanted.min(state.queue.len()), &mut state);
            let started = state.started;
            let waited = self.0.is_done.wait_timeout(state, STALL_TIMEOUT);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            is_stuck = state.started == started;
        }
    }

    fn add_threads(&self, mut wanted: usize, state: &mut State<J>) {
        if wanted > 0 && state.has_idle_thread {
            self.0.has_work.notify_one();
            wanted -= 1;
        }
        for _ in 0..wanted.min(MAX_THREADS - state.threads) {
            let shared = Arc::clone(&self.0);
            let thread = std::thread::Builder::new().name("probe".into()).stack_size(STACK_BYTES);
            match thread.spawn(move || shared.work()) {
                Ok(_) => state.threads += 1,
                Err(error) => tracing::debug!(%error, "cannot start a thread for probes"),
            }
        }
    }
}

impl<J> Drop for Pool<J> {
    fn drop(&mut self) {
        lock(&self.0.state).is_closed = true;
        self.0.has_work.notify_all();
    }
}

impl<J> State<J> {
    fn has_jobs(&self) -> bool {
        self.running > 0 || !self.queue.is_empty()
    }
}

impl<J: Job> Shared<J> {
    fn work(&self) {
        let mut state = lock(&self.state);
        while !state.is_closed {
            if let Some(job) = state.queue.pop_front() {
                let round = state.round;
                state.running += 1;
                state.started += 1;
                drop(state);
                let followers = job.run();
                state = lock(&self.state);
                state.queue.extend(followers);
                state.running -= usize::from(state.round == round);
                continue;
            }
            if !state.has_jobs() {
                self.is_done.notify_one();
            }
            if state.has_idle_thread {
                break;
            }
            state.has_idle_thread = true;
            state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.has_idle_thread = false;
        }
        state.threads -= 1;
    }
}

/// No lock here is held across a probe, so a poisoned one still guards sound data.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
