//! A pipeline's graph, a matrix's grid, and a start with inputs.

use crate::look::look_at;
use crate::scene::Scene;

const MATRIX: &str = r#"
after: [build]
matrix:
  PY: ["3.10", "3.12", "3.13"]
  DB: [sqlite, postgres]
  exclude: [{PY: "3.10", DB: postgres}]
steps: [{name: pytest, run: 'test "$PY $DB" != "3.13 postgres"'}]
"#;

#[test]
fn a_pipeline_is_a_graph_and_a_matrix_a_grid_that_leads_to_the_red_cell() {
    let scene = Scene::new();
    for (name, keys) in [
        ("build", ""),
        ("lint", ""),
        ("docs", "after: [build]\nif: tag != ''"),
        ("deploy", "after: [build, lint, test]"),
        ("report", "after: [docs, test]\nif: always()"),
    ] {
        scene.repo.workflow(name, &format!("{keys}\nsteps: [{{run: 'true'}}]"));
    }
    let sha = scene.repo.workflow("test", MATRIX).commit();
    scene.pipeline_ends_as(&scene.run_id("build", &sha), "failure");

    let browser = scene.log_in("operator", "/pipelines");
    browser.sees("#pipelines", "acme/renderer #1");
    look_at(&browser, "pipelines");
    browser.click("#pipelines .subject a");
    browser.sees("#graph", "4 of 5 cells passed");
    look_at(&browser, "pipeline");
    let left = |name| {
        let stage = format!("document.querySelector('.stage[title^={name}]')");
        browser.value(&format!("{stage}.getBoundingClientRect().left")).as_f64().unwrap()
    };
    assert!(left("build") < left("test") && left("test") < left("deploy"));
    let filled = "[...document.querySelectorAll('.matrix tbody tr')].map(it => it.querySelectorAll('.cell').length).join()";
    assert_eq!(browser.value(filled), "1,2,2");
    browser.click(".cell.failure");
    browser.sees("h1", "test/3.13-postgres");
    browser.sees("#details", "DB=postgres");
    look_at(&browser, "run-cell");
}

#[test]
fn a_start_takes_inputs() {
    let scene = Scene::new();
    let deploy = "on: {asked: {inputs: {NOTE: {}}}}\nsteps: [{run: 'echo \"$NOTE\"'}]";
    scene.repo.workflow("deploy", deploy).commit();
    let browser = scene.log_in("operator", "/runs");
    browser.press("Start a run");
    browser.type_into("#start [name=workflow]", "deploy");
    browser.type_into("#start [name=inputs]", "NOTE=a=b <i>");
    look_at(&browser, "start-dialog");
    browser.click("#start .primary");
    let id = scene.run_id("deploy", "");
    scene.wait_for_output(&id, "a=b <i>");
    browser.visit(&format!("/runs/{id}"));
    browser.sees("#details", "NOTE=a=b <i>");
}
