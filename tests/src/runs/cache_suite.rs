//! What every executor must do alike with caches.

use super::{Backend, Rig};

#[macro_export]
macro_rules! cache_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; cache_suite:
            modes_links_and_times_survive_and_the_commits_own_files_win,
            a_cache_that_holds_its_own_path_works
        );
    };
}

/// For the executors with containers.
#[macro_export]
macro_rules! container_cache_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; cache_suite:
            an_absolute_path_is_cached_for_a_user_other_than_root,
            what_does_not_unpack_means_a_cold_run_in_a_new_sandbox
        );
    };
}

/// Prints `found:` and what the cache holds, and then adds the run's ref to it.
pub const TRAIL: &str = r#"
cache: [out]
steps:
  - run: mkdir -p out; touch out/trail; echo found:$(cat out/trail); echo ${NODEWELL_RUN_REF#refs/*/} >>out/trail
"#;

pub fn modes_links_and_times_survive_and_the_commits_own_files_win(rig: &Rig<impl Backend>) {
    let yaml = r#"
cache: [out, deep/er, absent]
steps:
  - run: |
      long=out/$(printf '%0120d' 0)
      if ! test -e out/tool; then
        mkdir -p out/locked out/empty deep/er $long; echo 1 >out/tool; echo 2 >out/locked/file
        echo 3 >"$long/a b"; echo 4 >deep/er/file; echo 5 >deep/uncached; echo stale >out/tracked
        ln out/tool out/twin; ln -s ./tool out/near; ln -s /nowhere/$long out/far
        chmod 751 out/tool; chmod 666 deep/er/file; chmod 555 out/locked
        TZ=UTC touch -t 200109090146.40 out/tool out/locked deep/er/file
        exit
      fi
      stat -c '%n %a %h %Y' out/tool deep/er/file; stat -c '%n %a %Y' out/locked
      test -d out/empty; test ! -e deep/uncached; test "$(readlink out/far)" = /nowhere/$long
      echo $(readlink out/near) $(cat out/locked/file "$long/a b" out/tracked)
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("cache: cold").says("cache: saved for refs/heads/main, ");
    rig.repo.write("out/tracked", "committed\n").commit();
    let run = rig.run(&[]).exits(0).says("cache: warm from refs/heads/main at ");
    let run = run.says("out/tool 751 2 1000000000\ndeep/er/file 666 1 1000000000\n");
    run.says("out/locked 555 1000000000\n./tool 2 3 committed\n");
}

pub fn a_cache_that_holds_its_own_path_works(rig: &Rig<impl Backend>) {
    let yaml = r#"
cache: [env]
steps:
  - run: test -d env || { mkdir env; echo "$PWD" >env/home; ln -s "$PWD/env/home" env/link; }
  - run: test "$(cat env/link)" = "$PWD"
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("cache: saved");
    rig.run(&[]).exits(0).says("cache: warm");
    rig.run(&[]).exits(0).says("cache: warm");
}

pub fn an_absolute_path_is_cached_for_a_user_other_than_root(rig: &Rig<impl Backend>) {
    // `/tmp` itself is root's.
    let yaml = r#"
image: 127.0.0.1:5000/lab/nobody:1
cache: [/tmp]
steps:
  - run: if ! cat /tmp/locked/file; then mkdir /tmp/locked; echo ke''pt >/tmp/locked/file; chmod 555 /tmp/locked; fi
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("cache: saved");
    rig.run(&[]).exits(0).says("cache: warm").says("kept\n");
}

pub fn what_does_not_unpack_means_a_cold_run_in_a_new_sandbox(rig: &Rig<impl Backend>) {
    // That file is a mount, which tar cannot replace. The other path is unpacked before it.
    let yaml = "cache: [/bin/new, /etc/hosts]\nsteps: [{run: 'mkdir /bin/new'}]";
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("cache: saved");
    rig.run(&[]).exits(0).says("cache: cold, in a new sandbox");
}
