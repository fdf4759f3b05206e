//! Making and removing the containers of an attempt.

use std::collections::HashMap;
use std::path::Path;

use async_trait::async_trait;
use bollard::Docker;
use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, HostConfig, RestartPolicy, RestartPolicyNameEnum};
use bollard::query_parameters::{
    CreateContainerOptionsBuilder, CreateImageOptionsBuilder, ListContainersOptionsBuilder,
    RemoveContainerOptionsBuilder, UploadToContainerOptionsBuilder, WaitContainerOptionsBuilder,
};
use futures_util::TryStreamExt;
use nodewell_base::root_cause;
use nodewell_base::units::show_duration;

use super::gpus;
use super::sandbox::{Container, service_container};
use crate::archive;
use crate::executor::container::{self, INSTANCE_LABEL, SANDBOX_LABEL};
use crate::executor::interface::{Executor, SCRATCH, Sandbox, SandboxPaths};
use crate::executor::plan::SandboxPlan;
use crate::fault::Fault;
use crate::spec::{SandboxId, Size, Sizes};

pub struct DockerExecutor {
    docker: Docker,
    instance: String,
    sizes: Sizes,
}

impl DockerExecutor {
    /// Reaches the engine at `$DOCKER_HOST`, else at its usual socket.
    pub async fn connect(instance: String, sizes: Sizes) -> Result<Self, Fault> {
        let connect = async { Docker::connect_with_defaults()?.negotiate_version().await };
        let docker = connect.await.map_err(|error| {
            Fault::infrastructure(format!(
                "cannot reach the Docker engine: {}; it must be running, and this user must be in \
                 the `docker` group",
                root_cause(&error)
            ))
        })?;
        Ok(Self { docker, instance, sizes })
    }

    async fn start(&self, plan: &SandboxPlan<'_>, paths: &SandboxPaths) -> Result<(), Fault> {
        let (image, id) = (plan.image()?, plan.id.as_str());
        let size = plan.container_size(&self.sizes)?;
        let mut steps = self.spec(plan, image, size, None);
        steps.entrypoint =
            Some(container::first_command(plan).into_iter().map(String::from).collect());
        steps.open_stdin = Some(true);
        steps.working_dir = Some("/".to_owned());
        if let Some(need) = &plan.job.needs.gpu {
            gpus::pass_in(steps.host_config.get_or_insert_default(), need, Path::new("/"))?;
        }
        self.create(plan, id, steps).await?;
        self.make_folders(id, paths).await?;
        let started = self.docker.start_container(id, None).await;
        started.map_err(|error| container::start_fault(plan, &error.to_string()))?;

        for (index, service) in plan.job.services.iter().enumerate() {
            let name = service_container(plan.id, index);
            let mut spec = self.spec(plan, &service.image, Size::default(), Some(id));
            // A second try, as on Kubernetes. The container must then stay, to show its exit code.
            let host_config = spec.host_config.get_or_insert_default();
            host_config.auto_remove = Some(false);
            host_config.restart_policy = Some(RestartPolicy {
                name: Some(RestartPolicyNameEnum::ON_FAILURE),
                maximum_retry_count: Some(1),
            });
            spec.env =
                Some(service.env.iter().map(|(name, value)| format!("{name}={value}")).collect());
            self.create(plan, &name, spec).await?;
            self.docker.start_container(&name, None).await.map_err(|error| {
                Fault::code(format!("the service {} did not start: {error}", service.name))
            })?;
        }
        plan.log.note(format_args!("running {image} in the Docker container {id}"));
        Ok(())
    }

    fn spec(
        &self,
        plan: &SandboxPlan<'_>,
        image: &str,
        size: Size,
        network_of: Option<&str>,
    ) -> ContainerCreateBody {
        let labels = container::labels(&self.instance, plan);
        let memory = i64::try_from(size.memory_limit().as_u64()).ok();
        let host_config = HostConfig {
            memory,
            memory_swap: memory,
            // A quota, since the engine refuses a CPU count above the host's.
            cpu_quota: size.cpu.map(|cpu| i64::from(cpu.0) * 100),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            network_mode: network_of.map(|owner| format!("container:{owner}")),
            auto_remove: Some(true),
            // Whatever the engine's default, since the steps' container relies on its first process.
            init: Some(false),
            ..HostConfig::default()
        };
        ContainerCreateBody {
            image: Some(image.to_owned()),
            labels: Some(labels.into_iter().chain(container::descriptions(plan)).collect()),
            host_config: Some(host_config),
            ..ContainerCreateBody::default()
        }
    }

    /// Pulls the image only if the engine lacks it.
    async fn create(
        &self,
        plan: &SandboxPlan<'_>,
        name: &str,
        spec: ContainerCreateBody,
    ) -> Result<(), Fault> {
        let image = spec.image.clone().unwrap_or_default();
        if self.docker.inspect_image(&image).await.is_err() {
            plan.waiting(&format!("pulling {image}").into());
            // With no tag at all, the engine would pull every tag.
            let is_pinned = image.rsplit('/').next().is_some_and(|last| last.contains(':'));
            let tagged = if is_pinned { image.clone() } else { format!("{image}:latest") };
            let options = CreateImageOptionsBuilder::new().from_image(&tagged).build();
            let pull = self.docker.create_image(Some(options), None, None);
            pull.try_for_each(|_| async { Ok(()) }).await.map_err(|error| {
                container::pull_fault(&image, &error.to_string())
                    .unwrap_or_else(|| Fault::cannot(format!("pull {image}"))(error))
            })?;
        }
        let options = CreateContainerOptionsBuilder::new().name(name).build();
        let created = self.docker.create_container(Some(options), spec).await;
        created.map(drop).map_err(Fault::cannot("create the container"))
    }

    /// Through the engine, since the image's user may not be able to write to `/`.
    async fn make_folders(&self, id: &str, paths: &SandboxPaths) -> Result<(), Fault> {
        let mut folders = tar::Builder::new(Vec::new());
        let packed = [&paths.workspace_name, SCRATCH]
            .into_iter()
            .try_for_each(|name| archive::append_folder(&mut folders, Path::new(name)))
            .and_then(|()| folders.into_inner())
            .map_err(Fault::cannot("make the workspace"))?;
        let options = UploadToContainerOptionsBuilder::new().path("/").build();
        let uploaded =
            self.docker.upload_to_container(id, Some(options), bollard::body_full(packed.into()));
        uploaded.await.map_err(Fault::cannot("make the workspace"))
    }

    /// Each container's id and its sandbox's.
    async fn containers(&self, label: String) -> Result<Vec<(String, SandboxId)>, Fault> {
        let filters = HashMap::from([("label", vec![label])]);
        let options = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
        let found = self.docker.list_containers(Some(options)).await;
        let found = found.map_err(Fault::cannot("reach the Docker engine"))?.into_iter();
        Ok(found
            .filter_map(|it| Some((it.id?, SandboxId(it.labels?.remove(SANDBOX_LABEL)?))))
            .collect())
    }
}

#[async_trait]
impl Executor for DockerExecutor {
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        plan.wait_for_host().await?;
        let paths = container::paths(plan);
        tokio::time::timeout(plan.start_timeout, self.start(plan, &paths)).await.map_err(
            |_| {
                let limit = show_duration(plan.start_timeout);
                Fault::infrastructure(format!("the container did not start within {limit}"))
            },
        )??;
        let services = plan.job.services.iter().map(|it| it.name.clone()).collect();
        Ok(Box::new(Container {
            docker: self.docker.clone(),
            id: plan.id.clone(),
            paths,
            services,
        }))
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), Fault> {
        for (container, _) in self.containers(format!("{SANDBOX_LABEL}={id}")).await? {
            let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
            match self.docker.remove_container(&container, Some(options)).await {
                Ok(()) | Err(Error::DockerResponseServerError { status_code: 404, .. }) => {}
                // The engine is removing it already.
                Err(Error::DockerResponseServerError { status_code: 409, .. }) => {
                    let options = WaitContainerOptionsBuilder::new().condition("removed").build();
                    let _ = self.docker.wait_container(&container, Some(options)).try_next().await;
                }
                Err(error) => return Err(Fault::cannot("remove the container")(error)),
            }
        }
        Ok(())
    }

    async fn list(&self) -> Result<Vec<SandboxId>, Fault> {
        let containers = self.containers(format!("{INSTANCE_LABEL}={}", self.instance)).await?;
        Ok(containers.into_iter().map(|(_, sandbox)| sandbox).collect())
    }
}
