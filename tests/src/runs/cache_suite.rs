//! What every executor must do alike with caches.

use super::{Backend, Rig};

#[macro_export]
macro_rules! cache_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; cache_suite:
            modes_links_and_times_survive_and_the_commits_own_files_win
        );
    };
}

/// For the executors with containers.
#[macro_export]
macro_rules! container_cache_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; cache_suite:
            an_absolute_path_is_cached_and_what_does_not_unpack_means_a_cold_run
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

pub fn an_absolute_path_is_cached_and_what_does_not_unpack_means_a_cold_run(
    rig: &Rig<impl Backend>,
) {
    // `/tmp` is root's. Busybox makes a link to an absolute path last, when its folder is locked.
    let yaml = r#"
image: 127.0.0.1:5000/lab/nobody:1
cache: [/tmp]
steps:
  - run: |
      echo found:$(ls /tmp/locked)
      mkdir -p /tmp/locked; chmod 755 /tmp/locked
      if test -e /tmp/locked/file; then ln -s /bin /tmp/locked/link; else touch /tmp/locked/file; fi
      chmod 555 /tmp/locked
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("found:\n");
    rig.run(&[]).exits(0).says("cache: warm").says("found:file\n");
    rig.run(&[]).exits(0).says("cache: cold, in a new sandbox").says("found:\n");
}
