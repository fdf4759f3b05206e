//! What every executor must do alike with artifacts.

use super::secret_suite::EVERYWHERE;
use super::{Backend, Rig};

#[macro_export]
macro_rules! artifact_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; artifact_suite:
            artifacts_are_kept_and_handed_on,
            two_stars_cross_folders_and_a_missing_path_fails_the_run,
            an_artifact_with_a_secret_is_not_kept_unless_it_is_embedded
        );
    };
}

pub fn artifacts_are_kept_and_handed_on(rig: &Rig<impl Backend>) {
    let build = r#"
artifacts: [dist, "*.log", "missing*"]
steps:
  - run: |
      mkdir dist; printf '#!/bin/sh\necho built\n' >dist/tool; chmod +x dist/tool
      ln -s /etc/passwd dist/link; echo logged >"a b.log"; echo extra >"$NODEWELL_RUN_OUTPUTS/.extra"
"#;
    let deploy = r#"
after: [build]
artifacts: [report]
steps:
  - run: |
      cd "$NODEWELL_RUN_ARTIFACTS/build"
      echo "$(dist/tool) $(readlink dist/link) $(cat .extra)" >"$OLDPWD/report"; exit 1
"#;
    rig.repo.workflow("build", build).workflow("deploy", deploy).commit();
    let server = rig.serve(&[]);
    let (build, deploy) = (server.run_id("build", ""), server.run_id("deploy", ""));
    server.ends_as(&deploy, "failure");
    assert_eq!(
        server.cli(&["artifacts", &deploy, "report"]).exits(0).stdout,
        "built /etc/passwd extra\n"
    );
    assert_eq!(server.text(&format!("/api/v1/runs/{build}/artifacts/a%20b.log")), "logged\n");
    assert_eq!(server.request(&format!("/api/v1/runs/{build}/artifacts/dist/link")).status(), 404);
    assert!(server.log(&build).contains("no artifact matches missing"));
    assert_eq!(rig.leftovers(), [""; 0]);
}

pub fn two_stars_cross_folders_and_a_missing_path_fails_the_run(rig: &Rig<impl Backend>) {
    let yaml = r#"
artifacts: ["out/**/*.xml", "**.{log,txt}", "**HEAD", "app/[id].js", "it's", dist]
steps:
  - run: |
      mkdir -p out/a/b app; ln -s .. out/a/loop; touch out/top.xml out/a/.mid.xml out/a/b/deep.xml
      touch out/a/other beside.xml out/a/b/a.log "app/[id].js" "it's" "$(printf 'odd\n\377.txt')"
"#;
    rig.repo.workflow("ci", yaml).commit();
    let run = rig.run(&[]).exits(1).says("artifacts kept: 7 ").says("no artifact matches **HEAD");
    run.says("`artifacts` names a path that does not exist: dist;");
}

pub fn an_artifact_with_a_secret_is_not_kept_unless_it_is_embedded(rig: &Rig<impl Backend>) {
    let yaml = r#"
secrets: [DB, {name: MAPS, embed: true}]
artifacts: [out]
steps:
  - run: mkdir out; echo "$MAPS" >out/app.js; echo "login failed for ${DB%@*}" | tee out/test.log
"#;
    let secrets = [("DB", "postgres://app:a-long-password@db/app"), ("MAPS", "a-public-maps-key")];
    rig.repo.workflow("ci", yaml).commit();
    let run = rig.run(&[&rig.grant(&secrets, EVERYWHERE)]).exits(1).says("artifacts kept: 1 ");
    let run = run.says("not kept: out/test.log holds DB;").says("for postgres://app:***\n");
    assert!(!run.stdout.contains("a-long-password"));
}
