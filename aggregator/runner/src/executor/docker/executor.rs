//! Making and removing the containers of an attempt.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use async_trait::async_trait;
use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, HostConfig, RestartPolicy, RestartPolicyNameEnum};
use bollard::query_parameters::{
    CreateContainerOptionsBuilder, CreateImageOptionsBuilder, ListContainersOptionsBuilder,
    RemoveContainerOptionsBuilder, UploadToContainerOptionsBuilder, WaitContainerOptionsBuilder,
};
use futures_util::TryStreamExt;
use nodewell_base::units::show_duration;
use nodewell_workflow::Env;

use super::engine::{CLEAN_UP_POLL, CLEAN_UP_TIMEOUT, Engine};
use super::gpus;
use super::sandbox::{Container, SERVICE_INFIX, has_working_shell, service_container};
use crate::archive;
use crate::executor::container::{self, INSTANCE_LABEL, SANDBOX_LABEL};
use crate::executor::interface::{Executor, SCRATCH, Sandbox, SandboxPaths};
use crate::executor::plan::SandboxPlan;
use crate::executor::settings::SandboxSettings;
use crate::fault::Fault;
use crate::spec::{Progress, SandboxId, Size, SizeClass};

const BUILD_PROFILE: &str = include_str!("../../../../../packaging/image-builds/seccomp.json");

pub struct DockerExecutor {
    engine: Engine,
    instance: String,
    settings: SandboxSettings,
}

impl DockerExecutor {
    /// Reaches the engine at `$DOCKER_HOST`, else at its usual socket.
    pub async fn connect(instance: String, settings: SandboxSettings) -> Result<Self, Fault> {
        Ok(Self { engine: Engine::connect().await?, instance, settings })
    }

    async fn start(
        &self,
        plan: &SandboxPlan<'_>,
        class: &SizeClass,
        paths: &SandboxPaths,
    ) -> Result<(), Fault> {
        let (image, id) = (plan.image()?, plan.id.as_str());
        let steps_spec = self.steps_spec(plan, class)?;
        let image_arch = self.ensure_image(plan, image).await?;
        self.create(id, steps_spec).await?;
        self.make_folders(id, paths).await?;
        let started = self.engine.docker.start_container(id, None).await;
        self.refuse_foreign_image(image, image_arch, id).await?;
        started.map_err(|error| container::start_fault(plan, &error.to_string()))?;

        for (index, service) in plan.job.services.iter().enumerate() {
            let name = service_container(plan.id, index);
            let mut spec = self.spec(plan, &service.image, class.of_services(), &service.env);
            spec.cmd = Some(service.command.clone()).filter(|words| !words.is_empty());
            // A service is restarted once, as on Kubernetes. The container must then stay, to show
            // its exit code.
            let host_config = spec.host_config.get_or_insert_default();
            host_config.network_mode = Some(format!("container:{id}"));
            host_config.auto_remove = Some(false);
            host_config.restart_policy = Some(RestartPolicy {
                name: Some(RestartPolicyNameEnum::ON_FAILURE),
                maximum_retry_count: Some(1),
            });
            self.ensure_image(plan, &service.image).await?;
            self.create(&name, spec).await?;
            self.engine.docker.start_container(&name, None).await.map_err(|error| {
                Fault::code(format!("the service {} did not start: {error}", service.name))
            })?;
        }
        plan.log.note(format_args!("running {image} in the Docker container {id}"));
        Ok(())
    }

    fn steps_spec(
        &self,
        plan: &SandboxPlan<'_>,
        class: &SizeClass,
    ) -> Result<ContainerCreateBody, Fault> {
        let size = class.of_steps(&plan.job.resources);
        plan.observer.progress(Progress::Sized(size));
        let mut spec = self.spec(plan, plan.image()?, size, &Env::new());
        spec.entrypoint =
            Some(container::first_command(plan).into_iter().map(String::from).collect());
        spec.open_stdin = Some(true);
        spec.working_dir = Some("/".to_owned());
        let host_config = spec.host_config.get_or_insert_default();
        // Podman cannot remove the container while a service uses its network, and would leave it
        // half stopped.
        host_config.auto_remove = Some(!self.engine.is_podman || plan.job.services.is_empty());
        host_config.shm_size = plan.job.resources.shm().and_then(|shm| shm.0.try_into().ok());
        let security = host_config.security_opt.get_or_insert_default();
        // Podman's own profile allows user namespaces, and it takes another only as a file.
        if class.image_builds && !self.engine.is_podman {
            security.push(format!("seccomp={BUILD_PROFILE}"));
        }
        security.extend(class.apparmor_profile.iter().map(|name| format!("apparmor={name}")));
        let fit_drivers = plan.observer.placement().gpu_drivers;
        gpus::pass_in(host_config, &plan.job.needs, &fit_drivers, Path::new("/"))?;
        Ok(spec)
    }

    /// The engine may emulate the image's architecture, so only running a shell shows whether it
    /// works.
    async fn refuse_foreign_image(
        &self,
        image: &str,
        image_arch: Option<String>,
        container: &str,
    ) -> Result<(), Fault> {
        let Engine { docker, arch, .. } = &self.engine;
        match image_arch.filter(|found| !found.is_empty() && found != arch) {
            Some(found) if !has_working_shell(docker, container).await => {
                Err(container::foreign_image(
                    image,
                    &format!("the image is for {found}, and the engine runs on {arch}"),
                ))
            }
            _ => Ok(()),
        }
    }

    fn spec(
        &self,
        plan: &SandboxPlan<'_>,
        image: &str,
        size: Size,
        env: &Env,
    ) -> ContainerCreateBody {
        let variables = self.settings.variables(env);
        let labels = container::labels(&self.instance, plan);
        let memory = i64::try_from(size.memory_limit().as_u64()).ok();
        let host_config = HostConfig {
            memory,
            memory_swap: memory,
            // This uses a quota, since the engine refuses a CPU count above the host's.
            cpu_quota: size.cpu.map(|cpu| i64::from(cpu.0) * 100),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            auto_remove: Some(true),
            // No init is added, whatever the engine's default, since the steps' container relies on
            // its own first process.
            init: Some(false),
            ..HostConfig::default()
        };
        ContainerCreateBody {
            image: Some(image.to_owned()),
            labels: Some(labels.into_iter().chain(container::descriptions(plan)).collect()),
            env: Some(variables.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            host_config: Some(host_config),
            ..ContainerCreateBody::default()
        }
    }

    /// Pulls the image if the engine lacks it. Returns its architecture, if the engine knows that.
    async fn ensure_image(
        &self,
        plan: &SandboxPlan<'_>,
        image: &str,
    ) -> Result<Option<String>, Fault> {
        let docker = &self.engine.docker;
        if let Ok(found) = docker.inspect_image(image).await {
            return Ok(found.architecture);
        }
        plan.waiting(&format!("pulling {image}").into());
        // With no tag at all, the engine would pull every tag.
        let is_pinned = image.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let tagged = if is_pinned { image.to_owned() } else { format!("{image}:latest") };
        let options = CreateImageOptionsBuilder::new().from_image(&tagged).build();
        let pull = docker.create_image(Some(options), None, None);
        pull.try_for_each(|_| async { Ok(()) }).await.map_err(|error| {
            container::pull_fault(image, &error.to_string())
                .unwrap_or_else(|| Fault::cannot(format!("pull {image}"))(error))
        })?;
        Ok(docker.inspect_image(image).await.ok().and_then(|it| it.architecture))
    }

    async fn create(&self, name: &str, spec: ContainerCreateBody) -> Result<(), Fault> {
        let options = CreateContainerOptionsBuilder::new().name(name).build();
        let created = self.engine.docker.create_container(Some(options), spec).await;
        created.map(drop).map_err(Fault::cannot("create the container"))
    }

    /// The engine makes the folders, since the image's user may not be able to write to `/`.
    async fn make_folders(&self, id: &str, paths: &SandboxPaths) -> Result<(), Fault> {
        let mut folders = tar::Builder::new(Vec::new());
        let packed = [&paths.workspace_name, SCRATCH]
            .into_iter()
            .try_for_each(|name| archive::append_folder(&mut folders, Path::new(name)))
            .and_then(|()| folders.into_inner())
            .map_err(Fault::cannot("make the workspace"))?;
        let options = UploadToContainerOptionsBuilder::new().path("/").build();
        let uploaded = self.engine.docker.upload_to_container(
            id,
            Some(options),
            bollard::body_full(packed.into()),
        );
        uploaded.await.map_err(Fault::cannot("make the workspace"))
    }

    async fn remove_labelled(&self, label: &str) -> Result<(), Fault> {
        for (container, _) in self.containers(label).await? {
            let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
            match self.engine.docker.remove_container(&container, Some(options)).await {
                Ok(()) | Err(Error::DockerResponseServerError { status_code: 404, .. }) => {}
                // The engine is removing it already.
                Err(Error::DockerResponseServerError { status_code: 409, .. }) => {
                    let options = WaitContainerOptionsBuilder::new().condition("removed").build();
                    let _ = self
                        .engine
                        .docker
                        .wait_container(&container, Some(options))
                        .try_next()
                        .await;
                }
                Err(error) => return Err(Fault::cannot("remove the container")(error)),
            }
        }
        Ok(())
    }

    /// Each container's id and its sandbox's. Services come first, since Podman removes no
    /// container while another uses its network.
    async fn containers(&self, label: &str) -> Result<Vec<(String, SandboxId)>, Fault> {
        let filters = HashMap::from([("label", vec![label])]);
        let options = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
        let found = self.engine.list(options).await;
        let mut found = found.map_err(Fault::cannot("reach the Docker engine"))?;
        found.sort_by_key(|it| !it.names.iter().flatten().any(|name| name.contains(SERVICE_INFIX)));
        Ok(found
            .into_iter()
            .filter_map(|it| Some((it.id?, SandboxId(it.labels?.remove(SANDBOX_LABEL)?))))
            .collect())
    }
}

#[async_trait]
impl Executor for DockerExecutor {
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        let class = plan.size_class(&self.settings.sizes)?;
        plan.check_arch("the Docker engine", &self.engine.arch)?;
        plan.wait_for_host().await?;
        let paths = container::paths(plan);
        tokio::time::timeout(plan.start_timeout, self.start(plan, &class, &paths)).await.map_err(
            |_| {
                let limit = show_duration(plan.start_timeout);
                Fault::infrastructure(format!("the container did not start within {limit}"))
            },
        )??;
        let services = plan.job.services.iter().map(|it| it.name.clone()).collect();
        Ok(Box::new(Container {
            docker: self.engine.docker.clone(),
            id: plan.id.clone(),
            paths,
            services,
        }))
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), Fault> {
        let (label, deadline) =
            (format!("{SANDBOX_LABEL}={id}"), Instant::now() + CLEAN_UP_TIMEOUT);
        loop {
            let removed = self.remove_labelled(&label).await;
            if !self.engine.is_podman {
                return removed;
            }
            // While a container ends by itself, Podman may refuse, or answer before it is gone.
            if self.containers(&label).await?.is_empty() {
                return Ok(());
            }
            if Instant::now() >= deadline {
                return removed.and(Err(Fault::infrastructure("Podman still lists the container")));
            }
            tokio::time::sleep(CLEAN_UP_POLL).await;
        }
    }

    async fn list(&self) -> Result<Vec<SandboxId>, Fault> {
        let containers = self.containers(&format!("{INSTANCE_LABEL}={}", self.instance)).await?;
        Ok(containers.into_iter().map(|(_, sandbox)| sandbox).collect())
    }
}
