//! The executor's health. Only an attempt marks it down, and only the sweeper marks it up.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use crate::decide::admission::ExecutorHealth;

#[derive(Clone, Default)]
pub struct ExecutorState {
    health: Arc<Mutex<ExecutorHealth>>,
    credential_expiry: Arc<Mutex<Option<Timestamp>>>,
}

impl ExecutorState {
    pub fn health(&self) -> ExecutorHealth {
        self.health.lock().unwrap().clone()
    }

    pub fn set_health(&self, health: ExecutorHealth) {
        *self.health.lock().unwrap() = health;
    }

    pub fn credential_expiry(&self) -> Option<Timestamp> {
        *self.credential_expiry.lock().unwrap()
    }

    pub fn set_credential_expiry(&self, expiry: Option<Timestamp>) {
        *self.credential_expiry.lock().unwrap() = expiry;
    }
}
