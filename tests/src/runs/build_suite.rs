//! Image builds with the real buildah, pushed to a real registry on the sandbox's loopback.

use super::{Backend, Rig};

const RECIPE: &str = include_str!("../../../packaging/image-builds/buildah.yml");
const BUILDER: &str = "127.0.0.1:5000/lab/builder:1";
const SIZES: &str = "[sizes.builder]\nimage_builds = true";

pub fn the_recipe_builds_a_dockerfile_and_pushes_it(rig: &Rig<impl Backend>) {
    let recipe =
        RECIPE.replace("debian:12", BUILDER).replace("registry.example.com", "127.0.0.1:5000");
    let recipe = recipe.replace("steps:\n", "steps:\n  - run: cp /bin/busybox .\n");
    let pull_it_back = format!(
        r#"  - run: |
      set -- buildah --root /tmp/fresh --runroot /tmp/fresh-run --storage-driver vfs
      "$@" from --name back --creds ci:made-up-password "$IMAGE:$NODEWELL_RUN_SHA"
      "$@" run --isolation chroot back -- /bin/sh -c 'echo $(cat /proof) by $(stat -c %u /proof)'
services:
  registry: {{image: "{BUILDER}", command: [registry, serve, /etc/registry.yml]}}
"#
    );
    let dockerfile =
        "FROM scratch\nCOPY busybox /bin/sh\nRUN echo built >/proof && chown 1234 /proof\n";
    rig.set_config(SIZES);
    rig.repo.write("Dockerfile", dockerfile).workflow("ci", &(recipe + &pull_it_back)).commit();
    let secrets = rig.grant(&[("REGISTRY_PASSWORD", "made-up-password")], "repo = '*'");
    rig.run(&[&secrets]).exits(0).says("\nbuilt by 1234\n");
}

pub fn only_a_marked_size_can_build_and_never_for_a_stranger(rig: &Rig<impl Backend>) {
    let steps = r#"
steps:
  - run: |
      for flags in -m -Urm -Urn; do unshare $flags true 2>/dev/null && printf ' %s' "$flags"; done >/tmp/may || true
      echo "may:$(cat /tmp/may)" $(grep -E 'NoNewPrivs|Seccomp:' /proc/self/status)
"#;
    rig.set_config(SIZES);
    rig.repo.workflow("ci", steps).commit();
    rig.run(&[]).exits(0).says("\nmay: NoNewPrivs: 1 Seccomp: 2\n");
    rig.repo.workflow("ci", &format!("executor: builder{steps}")).commit();
    rig.run(&[]).exits(0).says("\nmay: -Urm NoNewPrivs: 1 Seccomp: 2\n");
    rig.repo.pull("1", &[("new", "")]);
    let refused =
        rig.run(&["--pull=1"]).exits(2).says("runs no pull of someone without write access");
    assert!(!refused.stdout.contains("\nmay:"));
}
