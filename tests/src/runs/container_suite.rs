//! What the two executors with containers must also do alike.

use super::{Backend, Rig};

#[macro_export]
macro_rules! container_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; container_suite:
            an_image_with_an_entrypoint_and_a_homeless_user_works,
            an_image_without_sh_or_tar_is_named,
            a_service_answers_on_localhost,
            steps_start_once_a_services_port_is_open,
            knotless_files_get_their_own_folder_and_variables,
            an_artifact_that_cannot_be_read_fails_the_run,
            insisting_on_bash_where_there_is_none_is_an_error,
            a_step_that_runs_out_of_memory_says_so,
            a_service_has_its_command_and_its_size,
            shared_memory_has_the_size_that_is_asked_for,
            an_image_for_another_architecture_is_the_codes_fault
        );
        $crate::executor_suite!($backend; build_suite:
            the_recipe_builds_a_dockerfile_and_pushes_it,
            only_a_marked_size_can_build_and_never_for_a_stranger
        );
    };
}

pub fn an_image_with_an_entrypoint_and_a_homeless_user_works(rig: &Rig<impl Backend>) {
    let yaml = r#"
image: 127.0.0.1:5000/lab/nobody:1
steps:
  - run: touch new .git/new "$HOME/new" "$NODEWELL_RUN_OUTPUTS/new"; echo "$(id -u) in $PWD"; grep NoNewPrivs /proc/self/status
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[])
        .exits(0)
        .says("65534 in /workspace")
        .says("NoNewPrivs:\t1")
        .says("artifacts kept: 1");
}

pub fn an_image_without_sh_or_tar_is_named(rig: &Rig<impl Backend>) {
    for program in ["sh", "tar"] {
        let image = format!("127.0.0.1:5000/lab/no-{program}:1");
        rig.repo.workflow("ci", &format!("image: {image}\nsteps: [{{run: 'true'}}]")).commit();
        rig.run(&[]).exits(2).says(&format!("code: the image {image} has no `{program}`"));
    }
}

pub fn a_service_answers_on_localhost(rig: &Rig<impl Backend>) {
    let yaml = r#"
services: {web: {image: "127.0.0.1:5000/lab/web:1", env: {discovery.type: one, PAGE: "served $(PATH) $$"}}}
steps:
  - run: until wget -qO- http://127.0.0.1:8080/; do sleep 0.2; done
    timeout: 1
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("served $(PATH) $$");
}

pub fn steps_start_once_a_services_port_is_open(rig: &Rig<impl Backend>) {
    let yaml = |port| {
        let command =
            "[sh, -c, 'sleep 3; echo served >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']";
        let service =
            format!("{{image: '127.0.0.1:5000/lab/web:1', command: {command}, port: {port}}}");
        format!(
            "services: {{web: {service}}}\nsteps: [{{run: 'wget -qO- http://127.0.0.1:8080/'}}]"
        )
    };
    rig.repo.workflow("ci", &yaml(8080)).commit();
    rig.run(&[]).exits(0).says("\nserved\n");
    rig.repo.workflow("ci", &yaml(8081)).commit();
    rig.run(&["--start-timeout=20s"])
        .exits(2)
        .says("code: the service web did not listen on port 8081 within 20s");
}

pub fn knotless_files_get_their_own_folder_and_variables(rig: &Rig<impl Backend>) {
    rig.repo
        .write(".knotless/workflows/ci.yaml", "steps: [{run: 'echo $PWD $KNOTLESS_RUN_EVENT'}]")
        .commit();
    rig.run(&[]).exits(0).says("/work push");
}

pub fn an_artifact_that_cannot_be_read_fails_the_run(rig: &Rig<impl Backend>) {
    let yaml = r#"
image: 127.0.0.1:5000/lab/nobody:1
artifacts: [dist]
steps: [{run: 'mkdir dist; touch dist/fine dist/locked; chmod 0 dist/locked'}]
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(1).says("some artifacts could not be read: tar: ").says("dist/locked'");
}

pub fn insisting_on_bash_where_there_is_none_is_an_error(rig: &Rig<impl Backend>) {
    rig.repo.workflow("ci", "shell: bash\nsteps: [{run: 'true'}]").commit();
    rig.run(&[]).exits(2).says("code: the workflow says `shell: bash`, and there is no bash");
}

pub fn a_step_that_runs_out_of_memory_says_so(rig: &Rig<impl Backend>) {
    let hungry = "resources: {memory: 64MiB}\nsteps: [{name: hungry, run: 'dd if=/dev/zero of=/dev/null bs=200M count=1'}]";
    rig.repo
        .workflow("hungry", hungry)
        .workflow("killed", "steps: [{name: killed, run: 'kill -9 $$'}]")
        .commit();
    let run = rig.run(&[]).exits(1).says(r#"step "hungry" ran out of memory"#);
    run.says(r#"step "killed" failed with exit code 137"#);
}

pub fn a_service_has_its_command_and_its_size(rig: &Rig<impl Backend>) {
    let yaml = r#"
services:
  web:
    image: 127.0.0.1:5000/lab/busybox:1
    env: {WORD: expanded}
    command:
      - sh
      - -c
      - cd /sys/fs/cgroup; echo "$0" $(cat memory.max memory/memory.limit_in_bytes) >/tmp/index.html; exec httpd -f -p 8080 -h /tmp
      - $(WORD) $$
steps:
  - run: until wget -qO- http://127.0.0.1:8080/; do sleep 0.2; done
    timeout: 1
"#;
    rig.set_config("[sizes.default]\nservices = {memory = '64MiB'}");
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("\n$(WORD) $$ 67108864\n");
}

pub fn shared_memory_has_the_size_that_is_asked_for(rig: &Rig<impl Backend>) {
    let yaml = r#"
resources: {shm: 100MiB}
steps:
  - run: head -c 90000000 /dev/zero >/dev/shm/fits; echo "it fits"
  - {name: more, run: head -c 20000000 /dev/zero >/dev/shm/more}
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(1).says("\nit fits\n").says(r#"step "more" failed"#);
}

pub fn an_image_for_another_architecture_is_the_codes_fault(rig: &Rig<impl Backend>) {
    let image = "127.0.0.1:5000/lab/foreign:1";
    rig.repo.workflow("ci", &format!("image: {image}\nsteps: [{{run: 'true'}}]")).commit();
    rig.run(&[]).exits(2).says(&format!("code: the image {image} is not built for the node's"));
}
