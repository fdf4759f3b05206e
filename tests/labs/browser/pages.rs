//! Every page, empty and full, wide and narrow, light and dark.

use std::fs;

use crate::history::add_a_day;
use crate::hosts::smart;
use crate::look::look_at;
use crate::scene::{FAILING, Scene};

#[test]
fn every_page_fits_and_an_empty_one_names_its_command() {
    let mut scene = Scene::new();
    let browser = scene.log_in("operator", "/");
    let show = |path: &str, name: &str, text: &str| {
        browser.visit(path);
        browser.sees("main", text);
        look_at(&browser, name);
    };
    show("/login", "login", "keys/operator.token");
    show("/", "fleet-empty", "nodewell token create");
    show("/runs", "runs-empty", "git push");
    show("/queue", "queue-empty", "nodewell queue add");

    fill_the_fleet(&mut scene);
    let failed = fill_the_runs(&scene);
    show("/", "fleet", "5 of 28 nodes need attention");
    show(&format!("/nodes/{FAILING}"), "node", "Drive wear");
    assert_eq!(
        browser.value("document.querySelectorAll('.chart:first-child line.limit').length"),
        1
    );
    browser.sees(".banner", "This node is only monitored");
    browser.press("Silence");
    look_at(&browser, "node-dialog");
    show("/nodes/build-01", "node-healthy", "Swap used");
    show("/parts?faulty=true", "parts", "store-02");
    let serial = scene.node(FAILING)["hardware"]["disks"][0]["serial"].take();
    show(&format!("/parts?serial={}", serial.as_str().unwrap()), "part", "Last reading");
    show("/nodes/store-06", "node-lost", "This node is lost");
    show("/runs", "runs", "<b>bold</b>");
    show("/runs?status=failure&ref=fix/tile-seams", "runs-filtered", "exit code 101");
    assert_eq!(browser.value("document.querySelectorAll('#runs li').length"), 1);
    show(&format!("/runs/{failed}"), "run", "assertion `left == right` failed");
    browser.sees("#artifacts", "report.html");

    fs::rename(&scene.repo.path, scene.gate("moved")).unwrap();
    show("/runs", "banner", "cannot fetch");
}

fn fill_the_fleet(scene: &mut Scene) {
    scene.add_healthy("build", 14);
    scene.add_healthy("gpu", 8);
    scene.add_healthy("store", 5);
    scene.break_the_failing_node();
    scene.break_node("build-09", "warn", |facts| smart(facts, 1).percentage_used = Some(93));
    scene.break_node("gpu-07", "warn", |facts| {
        facts.sensors.last_mut().unwrap().celsius = Some(97.0)
    });
    scene.break_node("store-02", "warn", |facts| {
        smart(facts, 3).ata.as_mut().unwrap().reallocated_sectors = Some(48);
    });
    scene.add_lost("store-06");
    for node in [FAILING, "build-01"] {
        add_a_day(scene, node);
    }
}

/// Gives the id of a run that failed twice.
fn fill_the_runs(scene: &Scene) -> String {
    let repo = &scene.repo;
    repo.write("fake-cargo.sh", include_str!("fake-cargo.sh"));
    repo.workflow("lint", "steps: [{name: clippy, run: sh fake-cargo.sh build}]");
    let steps = "[{name: build, run: sh fake-cargo.sh build}, {name: unit tests, run: sh fake-cargo.sh test}, {name: package, run: 'true'}]";
    let sha = repo.workflow("test", &format!("steps: {steps}")).commit();
    scene.ends_as(&scene.run_id("test", &sha), "success");

    repo.git(&[
        "switch",
        "--create",
        "<b>bold</b>/a-branch-whose-name-goes-on-for-much-longer-than-a-phone-is-wide",
    ]);
    let sha = repo.workflow("docs", "stpes: []").commit();
    scene.ends_as(&scene.run_id("test", &sha), "success");

    repo.git(&["switch", "--create", "fix/tile-seams", "main"]);
    let failed = scene.run_id("test", &repo.write("broken", "").commit());
    scene.ends_as(&failed, "failure");
    scene.cli(&["retry", &failed]).exits(0);
    scene.ends_as(&failed, "failure");
    repo.git(&["switch", "main"]);
    failed
}
