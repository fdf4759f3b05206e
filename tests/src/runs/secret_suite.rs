//! What every executor must do alike with secrets.

use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Backend, Rig};
use crate::{Finished, finish, nodewell};

#[macro_export]
macro_rules! secret_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; secret_suite:
            a_secret_arrives_unchanged_in_its_steps_alone_and_never_shows,
            a_step_with_secrets_leaves_no_process_however_it_detached,
            no_step_can_read_anothers_secret,
            a_sealed_secret_is_granted_unless_the_operator_has_one
        );
    };
}

impl<B: Backend> Rig<B> {
    /// Writes the operator's file with each name and value, and the keys `grant`. Returns its flag.
    pub fn grant(&self, secrets: &[(&str, &str)], grant: &str) -> String {
        let entry = |(name, value): &(&str, &str)| {
            format!("[[secret]]\nname = '{name}'\nvalue = {}\n{grant}\n", serde_json::json!(value))
        };
        let (path, draft) = (self.path("secrets.toml"), self.path("secrets.draft"));
        std::fs::write(&draft, secrets.iter().map(entry).collect::<String>()).unwrap();
        std::fs::set_permissions(&draft, std::fs::Permissions::from_mode(0o600)).unwrap();
        std::fs::rename(draft, &path).unwrap();
        format!("--secrets={}", path.display())
    }

    /// `nodewell secret set` in the repository, with the value on stdin.
    pub fn seal(&self, args: &[&str], value: &str) -> Finished {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(value.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        finish(
            nodewell().args(["secret", "set"]).args(args).current_dir(&self.repo.path).stdin(stdin),
        )
    }
}

pub const EVERYWHERE: &str = "repo = '*'\nrefs = ['*']";

pub fn a_secret_arrives_unchanged_in_its_steps_alone_and_never_shows(rig: &Rig<impl Backend>) {
    let odd = "it's \"$(id)\" `id` $HOME \\n\n{\nsecond line: āé\n}\n";
    let large: String = (0..4096).map(|number| format!("wide{number:011}\n")).collect();
    let token = "tok3n/with+signs&more";
    let secrets = [("ODD", odd), ("LARGE", &large), ("TOKEN", token), ("PIN", "42")];
    let yaml = r#"
secrets: [ODD, LARGE, MISSING]
stop: echo "stop=${ODD:-none}"
steps:
  - run: |
      printf %s "$ODD" | cmp - odd; printf %s "$LARGE" | cmp - large
      printf '%s\n' "<$ODD> <$LARGE> token=${TOKEN:-none} missing=${MISSING-unset}"
      echo "$ODD" | sed 's/^/| /'
  - secrets: [TOKEN, PIN]
    run: |
      printf 'split <%s' "${TOKEN%+*}"; sleep 0.2; printf '+%s>\n' "${TOKEN#*+}"
      echo "url <$(echo "$TOKEN" | sed 's,/,%2F,; s,+,%2B,; s,&,%26,')> odd=${ODD:-none}"
      for before in '' a ab; do printf %s "$before$TOKEN" | base64; done
  - {secrets: [], run: 'echo "last=${TOKEN:-none}${ODD:-none}"'}
"#;
    rig.repo.write("odd", odd).write("large", &large).workflow("ci", yaml).commit();
    let run = rig.run(&[&rig.grant(&secrets, "repo = 'acme/*'")]).exits(0);
    let run = run.says("<***\n> <***\n> token=none missing=unset").says("| {\n| ***\n| }\n");
    let run = run.says("split <***>").says("url <***> odd=none").says("last=nonenone");
    let run = run.says("==> MISSING is not granted\n").says("PIN is too short to hide");
    let run = run.says("stop=none");
    let encoded = (0..3).map(|skip| BASE64_STANDARD.encode(&token[skip..skip + 9]));
    for part in encoded.chain(["tok3n", "`id`", "wide0", "second line"].map(String::from)) {
        assert!(!run.stdout.contains(&part), "{part} shows in {}", run.stdout);
    }
}

pub fn a_step_with_secrets_leaves_no_process_however_it_detached(rig: &Rig<impl Backend>) {
    // Each of these lives only to start the next, so no list of processes is true for long.
    let hop = "true >beat; [ $1 = 0 ] || { /bin/sh hop $(($1 - 1)) & }";
    let yaml = r#"
steps:
  - secrets: [KEY]
    run: |
      sleep 600 & echo $! >plain
      (env -i "$(command -v setsid)" /bin/sh -c '"$0" 600 & echo $! >bare' "$(command -v sleep)")
      env -i "$(command -v setsid)" /bin/sh hop 20000
      until test -s bare && test -e beat; do sleep 0.1; done
  - run: |
      rm beat; sleep 600 & echo $! >later
  - run: |
      sleep 0.5; test -e beat || printf 'hopper=dead '
      for name in plain bare later; do
        if grep -qs '(sleeping)\|(running)\|(stopped)' "/proc/$(cat $name)/status"; then state=lives; else state=dead; fi
        printf '%s ' "$name=$state"
      done
"#;
    rig.repo.write("hop", hop).workflow("ci", yaml).commit();
    let run = rig.run(&[&rig.grant(&[("KEY", "hunter22")], EVERYWHERE)]).exits(0);
    run.says("hopper=dead plain=dead bare=dead later=lives").says("processes that the step left");
}

pub fn no_step_can_read_anothers_secret(rig: &Rig<impl Backend>) {
    // It copies the variables of the step that has written its id to the pipe.
    let spy = "while read -r pid <victim; do tr '\\0' '\\n' </proc/$pid/environ >>seen; done";
    let yaml = r#"
steps:
  - run: mkfifo victim; env -i PATH="$PATH" setsid sh spy & echo $! >spy.pid
  - name: shows that the spy works
    env: {KEY: not-a-secret}
    run: echo $$ >victim; until grep -qs KEY=not-a-secret seen; do sleep 0.1; done
    timeout: 1
  - secrets: [KEY]
    run: echo $$ 1<>victim; sleep 0.5; echo $$ >step.pid; echo $PPID >shell.pid
  - run: |
      echo "stolen: $(grep -c KEY=hunter seen)"
      for name in spy step shell; do grep -qs 'State:.[^Z]' "/proc/$(cat $name.pid)/status" || echo "$name is gone"; done
"#;
    rig.repo.write("spy", spy).workflow("ci", yaml).commit();
    let run = rig.run(&[&rig.grant(&[("KEY", "hunter22")], EVERYWHERE)]).exits(0);
    run.says("stolen: 0\nspy is gone\nstep is gone\nshell is gone\n")
        .says("that earlier steps left");
}

pub fn a_sealed_secret_is_granted_unless_the_operator_has_one(rig: &Rig<impl Backend>) {
    rig.repo.commit();
    let server = rig.serve(&[&rig.grant(&[("BOTH", "the operator's")], "repo = 'acme/app'")]);
    for name in ["OWNERS", "BOTH"] {
        rig.seal(&[name, "--url", &server.url], "the owner's\n").exits(0).says("of acme/app");
    }
    let yaml = r#"
secrets: [OWNERS, BOTH]
steps:
  - run: test "$OWNERS" = "the owner's"; test "$BOTH" = "the operator's"; echo "$OWNERS and $BOTH"
"#;
    let id = server.run_id("ci", &rig.repo.workflow("ci", yaml).commit());
    server.ends_as(&id, "success");
    server.wait_for_output(&id, "*** and ***");
}
