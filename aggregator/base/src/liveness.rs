//! Whether the tasks that the aggregator cannot do without are alive.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// A task that is silent for longer is stalled. A wait for a slow disk is much shorter.
pub const MAX_SILENCE: Duration = Duration::from_mins(2);

/// The supervised tasks. Clones share them, and no call waits for one.
#[derive(Clone, Default)]
pub struct Liveness(watch::Sender<BTreeMap<&'static str, TaskState>>);

/// A task's own handle. Dropping it without [`Heartbeat::retire`] says that the task has died.
pub struct Heartbeat {
    name: &'static str,
    liveness: Liveness,
}

/// While this is held, its task waits for work and need not beat.
pub struct Idle<'a>(&'a Heartbeat);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Alive,
    Stalled,
    Dead,
}

#[derive(Clone, Copy, PartialEq)]
enum TaskState {
    Beat(Instant),
    Idle,
    Dead,
}

impl Liveness {
    /// `name` is unique, and is shown to operators.
    pub fn register(&self, name: &'static str) -> Heartbeat {
        self.0.send_modify(|tasks| {
            tasks.insert(name, TaskState::Beat(Instant::now()));
        });
        Heartbeat { name, liveness: self.clone() }
    }

    pub fn health(&self, now: Instant) -> BTreeMap<&'static str, Health> {
        let health = |state: &TaskState| match state {
            TaskState::Beat(last) if now > *last + MAX_SILENCE => Health::Stalled,
            TaskState::Beat(_) | TaskState::Idle => Health::Alive,
            TaskState::Dead => Health::Dead,
        };
        self.0.borrow().iter().map(|(name, state)| (*name, health(state))).collect()
    }

    /// Names each task that is not alive, or is `None` if all are.
    pub fn trouble(&self, now: Instant) -> Option<String> {
        let unwell = self.health(now).into_iter().filter(|(_, health)| *health != Health::Alive);
        let said: Vec<_> = unwell.map(|(name, health)| format!("the {name} is {health}")).collect();
        (!said.is_empty()).then(|| said.join("; "))
    }

    /// Waits until a task dies, and returns its name.
    pub async fn death(&self) -> &'static str {
        let mut changes = self.0.subscribe();
        loop {
            let is_dead = |(name, state): (&&'static str, &TaskState)| {
                (*state == TaskState::Dead).then_some(*name)
            };
            if let Some(name) = changes.borrow_and_update().iter().find_map(is_dead) {
                return name;
            }
            changes.changed().await.expect("`self` is a sender");
        }
    }
}

impl Heartbeat {
    pub fn beat(&self) {
        self.set(TaskState::Beat(Instant::now()));
    }

    /// Marks the task as idle. Dropping the guard counts as a heartbeat.
    pub fn idle(&self) -> Idle<'_> {
        self.set(TaskState::Idle);
        Idle(self)
    }

    /// Awaits the task's next work, however long that takes.
    pub async fn idle_until<T>(&self, work: impl Future<Output = T>) -> T {
        let _idle = self.idle();
        work.await
    }

    /// Unregisters a task that was told to stop, so that it does not count as dead.
    pub fn retire(self) {
        self.liveness.0.send_if_modified(|tasks| tasks.remove(self.name).is_some());
    }

    fn set(&self, state: TaskState) {
        self.liveness.0.send_if_modified(|tasks| {
            tasks.entry(self.name).and_modify(|old| *old = state);
            state == TaskState::Dead
        });
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.set(TaskState::Dead);
    }
}

impl Drop for Idle<'_> {
    fn drop(&mut self) {
        self.0.beat();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_busy_task_can_stall() {
        let liveness = Liveness::default();
        let after =
            |seconds| liveness.health(Instant::now() + Duration::from_secs(seconds))["writer"];
        let writer = liveness.register("writer");
        let idle = writer.idle();
        assert_eq!(after(9_000), Health::Alive);
        drop(idle);
        assert_eq!([after(60), after(121)], [Health::Alive, Health::Stalled]);
    }

    #[tokio::test]
    async fn a_task_that_returns_is_dead_unless_it_retired() {
        let liveness = Liveness::default();
        liveness.register("a told task").retire();
        let heartbeat = liveness.register("dispatcher");
        tokio::spawn(async move { heartbeat.beat() });
        assert_eq!(liveness.death().await, "dispatcher");
        assert_eq!(liveness.health(Instant::now()), [("dispatcher", Health::Dead)].into());
    }
}
