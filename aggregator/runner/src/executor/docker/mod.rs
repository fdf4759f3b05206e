//! Steps in a container of this host's Docker engine.

mod engine;
mod executor;
mod gpus;
mod sandbox;

pub use self::executor::DockerExecutor;
