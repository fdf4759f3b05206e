//! The same executor on Podman's Docker API.

use std::path::Path;
use std::process::Command;

use nodewell_tests::cluster::lab_variable;
use nodewell_tests::runs::{Backend, Rig};

struct Podman;

impl Backend for Podman {
    fn configure(&self, command: &mut Command) {
        command.env("NODEWELL_EXECUTOR", "docker").env("DOCKER_HOST", lab_variable("LAB_PODMAN"));
    }

    fn leftovers(&self, rig_dir: &Path) -> Vec<String> {
        crate::containers(&["--host", &lab_variable("LAB_PODMAN")], rig_dir)
    }
}

nodewell_tests::executor_suite!(Podman; suite:
    steps_share_files_and_not_variables,
    a_timeout_kills_that_steps_processes_alone,
    a_killed_aggregator_cleans_up_and_retries
);
nodewell_tests::executor_suite!(Podman; container_suite:
    an_image_with_an_entrypoint_and_a_homeless_user_works,
    a_service_has_its_command_and_its_size,
    a_step_that_runs_out_of_memory_says_so,
    an_image_for_another_architecture_is_the_codes_fault
);
nodewell_tests::executor_suite!(Podman; build_suite: the_recipe_builds_a_dockerfile_and_pushes_it);

#[test]
fn a_service_that_keeps_exiting_is_named() {
    let services = "services: {db: {image: '127.0.0.1:5000/lab/nobody:1'}}";
    let rig = Rig::with_workflow(Podman, &format!("{services}\nsteps: [{{run: sleep 60}}]"));
    rig.run(&[]).exits(2).says("the service db keeps exiting with code 1");
}
