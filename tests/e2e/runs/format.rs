//! Keys of a workflow file that need no second workflow, and `lint`.

use nodewell_tests::runs::secret_suite::EVERYWHERE;
use nodewell_tests::runs::{DOCS, Repo};
use nodewell_tests::{finish, nodewell};

use super::rig;

#[test]
fn without_a_required_secret_no_step_starts_unless_its_step_is_skipped() {
    let rig = rig();
    let yaml = |condition| {
        let deploy = format!(
            "{{name: deploy, run: ':', if: {condition}, secrets: [{{name: KEY, required: true}}]}}"
        );
        format!("on: push\nsteps: [{{run: echo bu''ilt}}, {deploy}]")
    };
    rig.repo.workflow("ci", &yaml("branch == 'main'")).commit();
    let run = rig.run(&[]).exits(2).says(r#"code: step "deploy" requires the secret KEY"#);
    assert!(!run.stdout.contains("built"), "{run:?}");
    rig.run(&[&rig.grant(&[("KEY", "made-up-value")], EVERYWHERE)]).exits(0);
    for skipped in ["tag", "failure()", "env.UNSET"] {
        rig.repo.workflow("ci", &yaml(skipped)).commit();
        rig.run(&[]).exits(0).says("built");
    }
    rig.repo.workflow("ci", &yaml("env.UNSET == ''")).commit();
    rig.run(&[]).exits(2).says("built").says("requires the secret KEY");
}

#[test]
fn exit_code_75_is_no_fault_of_the_code_and_is_retried() {
    let rig = rig();
    let once = format!("test -e {0} || {{ touch {0}; exit 75; }}", rig.path("tried").display());
    rig.repo
        .workflow("ci", &format!("steps: [{{run: '{once}'}}, {{run: ':', if: always()}}]"))
        .commit();
    rig.run(&[]).exits(2).says("infrastructure: step");
    std::fs::remove_file(rig.path("tried")).unwrap();
    let server = rig.serve(&[]);
    assert_eq!(server.ends_as(&server.run_id("ci", ""), "success")["attempts"], 2);
}

#[test]
fn no_step_excuses_the_runs_own_timeout_or_an_if_that_cannot_be_evaluated() {
    let rig = rig();
    let last = "{run: echo tid''ied, if: always()}";
    let yaml = format!("timeout: 1s\nsteps: [{{run: sleep 600, continue_on_error: true}}, {last}]");
    rig.repo.workflow("ci", &yaml).commit();
    rig.run(&[]).exits(1).says("tidied").says("the run timed out after 1s");
    let yaml =
        format!("steps:\n- {{run: ':', if: fromJSON(branch), continue_on_error: true}}\n- {last}");
    rig.repo.workflow("ci", &yaml).commit();
    rig.run(&[]).exits(2).says("tidied").says("ci.yml:2: `if`: `fromJSON` was not given JSON");
}

#[test]
fn reports_are_kept_on_failure_too_and_may_be_missing() {
    let rig = rig();
    let yaml = "reports: {junit: ['**/junit.xml', none.xml]}\nsteps: [{run: 'mkdir a; touch a/junit.xml; test ! -e bad'}]";
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("there is no report none.xml");
    rig.repo.write("bad", "").commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.ends_as(&id, "failure");
    server.cli(&["artifacts", &id]).exits(0).says("a/junit.xml");
}

#[test]
fn each_cell_has_a_cache_of_its_own() {
    let rig = rig();
    let yaml = "matrix: {V: [a, b]}\ncache: [kept]\nsteps: [{run: 'echo $V >>kept; echo \"kept:\" $(cat kept)'}]";
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0);
    rig.run(&[]).exits(0).says("kept: a a\n").says("kept: b b\n");
}

#[test]
fn checkout_cuts_the_history_and_brings_the_tags() {
    let rig = rig();
    let yaml = |options| {
        let run = "git fsck; git diff-index --exit-code HEAD; echo has $(git rev-list --count HEAD) $(git tag) .";
        format!("on: {{push: {{refs: '*'}}}}\ncheckout: {{{options}}}\nsteps: [{{run: '{run}'}}]")
    };
    for (options, tag, expected) in [
        ("depth: 1", "v1", "has 1 v1 ."),
        ("depth: 0, tags: true", "v2", "has 4 v1 v2 ."),
        ("depth: 2, tags: true", "v3", "has 2 v1 v2 v3 ."),
    ] {
        rig.repo.commit();
        rig.repo.workflow("ci", &yaml(options)).commit();
        rig.repo.git(&["tag", "--annotate", "--message=notes", tag]);
        rig.run(&["--rev", tag]).exits(0).says(expected);
    }
    rig.run(&["--rev=main"]).exits(0).says("has 2 v1 v2 v3 .");
}

#[test]
fn a_submodule_shares_steps_at_the_commit_that_is_named() {
    let rig = rig();
    let shared = Repo::new(&rig.path(""), "common");
    shared.write("steps/hello.yml", "steps: [{run: echo ver''sion 1}]").commit();
    rig.repo.git(&["submodule", "--quiet", "add", "../common", "ci"]);
    let yaml = "checkout: {submodules: false}\nsteps: [{uses: ./ci/steps/hello.yml}]";
    rig.repo.workflow("ci", yaml).commit();
    shared.write("steps/hello.yml", "steps: [{run: exit 1}]").commit();
    finish(nodewell().arg("lint").arg(&rig.repo.path)).exits(0);
    rig.run(&[])
        .exits(2)
        .says("ci.yml:2: `uses`: ci/steps/hello.yml: the submodule ci cannot be fetched");
    rig.set_config(&format!(
        "[[repo]]\nurl = {:?}\nsubmodules = [{:?}]",
        rig.repo.path, shared.path
    ));
    rig.run(&[]).exits(0).says("version 1");
}

#[test]
fn no_link_leads_shared_steps_out_of_the_repository() {
    let rig = rig();
    std::fs::create_dir(rig.path("outside")).unwrap();
    std::fs::write(rig.path("outside/a.yml"), "steps: [{run: ':'}]").unwrap();
    std::os::unix::fs::symlink(rig.path("outside"), rig.repo.path.join("folder")).unwrap();
    std::os::unix::fs::symlink(rig.path("outside/a.yml"), rig.repo.path.join("file.yml")).unwrap();
    for path in ["folder/a.yml", "file.yml"] {
        rig.repo.workflow("ci", &format!("steps:\n- uses: ./{path}")).commit();
        finish(nodewell().arg("lint").arg(&rig.repo.path))
            .exits(1)
            .says("ci.yml:2: error: `uses`")
            .says("not a link");
        rig.run(&[]).exits(2).says(&format!("ci.yml:2: `uses`: {path}: "));
    }
}

#[test]
fn lint_explains_another_systems_files_where_there_are_none_of_ours() {
    let rig = rig();
    rig.repo.write(".github/workflows/ci.yml", "on: push\njobs: {a: {runs-on: x}}");
    rig.repo.write(".gitlab-ci.yml", "a: {script: [make]}");
    let lint = || finish(nodewell().arg("lint").arg(&rig.repo.path));
    lint()
        .exits(1)
        .says(".github/workflows/ci.yml:2: error: `runs-on`: write `image`")
        .says("GitLab CI file");
    rig.repo.workflow("ci", super::PASSES);
    lint().exits(0);
}

#[test]
fn the_manuals_examples_please_both_lint_and_the_schema() {
    let read = |path: &str| std::fs::read_to_string(format!("{DOCS}/{path}")).unwrap();
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler
        .add_resource("urn:workflow", serde_json::from_str(&read("workflow.schema.json")).unwrap())
        .unwrap();
    let mut compile =
        |part| compiler.compile(&format!("urn:workflow#{part}"), &mut schemas).unwrap();
    let (workflow, shared_steps) = (compile(""), compile("/$defs/sharedSteps"));
    let validate = |yaml: &str, schema| {
        let value: serde_json::Value = serde_saphyr::from_str(yaml).unwrap();
        schemas.validate(&value, schema).map_err(|error| format!("{error:#}"))
    };

    let (rig, pages) = (rig(), read("workflows.md") + &read("expressions.md"));
    for (number, block) in pages.split("```yaml\n").skip(1).enumerate() {
        let yaml = block.split("```").next().unwrap();
        let path = yaml.strip_prefix("# ").and_then(|rest| rest.lines().next());
        validate(yaml, if path.is_some() { shared_steps } else { workflow }).unwrap();
        rig.repo.write(path.unwrap_or(&format!(".nodewell/workflows/{number}.yml")), yaml);
    }
    for name in ["rust", "go", "python", "node", "gpu"] {
        validate(&read(&format!("examples/{name}.yml")), workflow).unwrap();
        rig.repo.example(name);
    }
    finish(nodewell().arg("lint").arg(&rig.repo.path)).exits(0).says("errors: 0, warnings: 0");
    assert!(validate("steps: [{run: x, uses: ./a.yml}]", workflow).is_err());
}
