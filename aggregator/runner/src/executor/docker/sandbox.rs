//! A running container: shells in it, and why it is gone when it is.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use bollard::Docker;
use bollard::container::LogOutput;
use bollard::errors::Error;
use bollard::exec::StartExecResults;
use bollard::models::{ContainerStateStatusEnum, ExecConfig};
use futures_util::TryStreamExt;
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use crate::executor::interface::{Input, Output, Sandbox, SandboxPaths, Stopped};
use crate::fault::{Fault, Sign};
use crate::spec::SandboxId;

pub const SERVICE_INFIX: &str = "-service-";
const SERVICE_POLL: Duration = Duration::from_secs(1);

pub fn service_container(sandbox: &SandboxId, index: usize) -> String {
    format!("{sandbox}{SERVICE_INFIX}{}", index + 1)
}

pub async fn has_working_shell(docker: &Docker, container: &str) -> bool {
    let mut answer = String::new();
    let Some((_input, mut output)) = exec(docker, container, &["sh", "-c", "echo works"]).await
    else {
        return false;
    };
    output.read_to_string(&mut answer).await.is_ok() && answer == "works\n"
}

async fn exec(docker: &Docker, container: &str, command: &[&str]) -> Option<(Input, Output)> {
    let config = ExecConfig {
        cmd: Some(command.iter().map(|&word| word.to_owned()).collect()),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        ..ExecConfig::default()
    };
    let exec = docker.create_exec(container, config).await.ok()?;
    let Ok(StartExecResults::Attached { output, input }) = docker.start_exec(&exec.id, None).await
    else {
        return None;
    };
    let output = output.map_ok(LogOutput::into_bytes).map_err(io::Error::other);
    Some((input, Box::pin(StreamReader::new(output))))
}

pub struct Container {
    pub docker: Docker,
    pub id: SandboxId,
    pub paths: SandboxPaths,
    /// The services' names, in the workflow's order.
    pub services: Vec<String>,
}

impl Container {
    /// The exit code of a service that failed again after its restart.
    async fn service_failure(&self, index: usize) -> Option<i64> {
        let name = service_container(&self.id, index);
        let found = self.docker.inspect_container(&name, None).await.ok()?;
        let was_restarted = found.restart_count.is_some_and(|count| count > 0);
        let state = found.state?;
        let has_ended = matches!(state.status, Some(ContainerStateStatusEnum::EXITED));
        state.exit_code.filter(|&code| was_restarted && has_ended && code != 0)
    }
}

#[async_trait]
impl Sandbox for Container {
    fn paths(&self) -> &SandboxPaths {
        &self.paths
    }

    async fn shell(&self) -> Result<(Input, Output), Stopped> {
        exec(&self.docker, self.id.as_str(), &["sh"]).await.ok_or(Stopped::Broken)
    }

    async fn explain_break(&self) -> Fault {
        match self.docker.inspect_container(self.id.as_str(), None).await.map(|it| it.state) {
            Ok(Some(state)) if state.oom_killed == Some(true) => {
                Fault::step_failed("the container ran out of memory").with(Sign::OutOfMemory)
            }
            Ok(_) | Err(Error::DockerResponseServerError { status_code: 404, .. }) => {
                Fault::infrastructure(format!("the container {} or its shell was killed", self.id))
            }
            Err(error) => Fault::cannot("reach the Docker engine")(error),
        }
    }

    /// Steps would wait for a failed service until their timeout, with nothing to say why.
    async fn lost(&self) -> Fault {
        loop {
            tokio::time::sleep(SERVICE_POLL).await;
            for (index, name) in self.services.iter().enumerate() {
                if let Some(code) = self.service_failure(index).await {
                    return Fault::code(format!(
                        "the service {name} keeps exiting with code {code}"
                    ));
                }
            }
        }
    }
}
