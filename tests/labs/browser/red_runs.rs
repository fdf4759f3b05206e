//! What a developer sees of a red run, of its reports and of its repository.

use crate::look::look_at;
use crate::scene::Scene;

const PYTEST: &str = include_str!("../../fixtures/junit/pytest.xml");
const NEXTEST: &str = include_str!("../../fixtures/junit/nextest.xml");

#[test]
fn a_red_run_opens_at_its_cause_and_its_repository_lists_the_flaky_test() {
    let scene = Scene::new();
    let test = "reports: {junit: [reports]}\nsteps:\n- {name: build, run: seq 500}\n- name: test\n  run: |\n    \
                seq 300\n    cp -r made reports\n    test ! -e broken\n";
    let lint = "steps:\n- name: lint\n  run: |\n    seq -f 'checked module %g, which has a name that is too long for a phone' 400\n    \
                test ! -e broken || echo 'error: unused variable `seams`'\n    test ! -e broken\n    echo done\n";
    let repo = scene.repo.workflow("test", test).workflow("lint", lint);
    let mended = |report: &str| report.replace("failure", "ignored");
    repo.write("made/py.xml", &mended(PYTEST)).write("made/rs.xml", &mended(NEXTEST));
    for _ in 0..4 {
        let sha = repo.commit();
        for name in ["test", "lint"] {
            scene.ends_as(&scene.run_id(name, &sha), "success");
        }
    }
    repo.git(&["switch", "--create", "fix/tile-seams"]);
    repo.write("made/py.xml", PYTEST)
        .write("made/rs.xml", NEXTEST)
        .write("made/cut.xml", "<testsuite>");
    repo.write("broken", "").git(&["add", "--all"]);
    repo.git(&[
        "commit",
        "--message=Count the <b>last</b> tile of each row once, where two rows overlap",
    ]);
    let sha = repo.git(&["rev-parse", "HEAD"]);
    let [test, lint] = ["test", "lint"].map(|name| scene.run_id(name, &sha));
    scene.ends_as(&test, "failure");
    scene.ends_as(&lint, "failure");

    let browser = scene.log_in("operator", "/repos");
    look_at(&browser, "repos");
    for (id, name, words) in
        [(&test, "red-tests", "assert 3 == 4"), (&lint, "red-step", "unused variable")]
    {
        browser.visit(&format!("/runs/{id}"));
        browser.sees(".commit", "Count the <b>last</b> tile");
        for width in [390, 1360] {
            browser.set_screen(width, "light");
            assert!(browser.shows_at_once("#verdict", words), "{name} at {width}");
        }
        look_at(&browser, name);
    }
    browser.sees(".script mark", "test ! -e broken");
    browser.press("Show times");
    browser.sees("#S1 .log time", ":");

    browser.visit("/repos/acme/renderer");
    browser.sees("#branches", "fix/tile-seams");
    browser.sees("#flakiest", "second_time");
    browser.sees("#slowest", "total");
    browser.sees("#durations", "lint");
    browser.wait_until("document.querySelector('.heading img').naturalWidth > 0");
    look_at(&browser, "repo");
    browser.visit("/runs");
    browser.type_into("[name=q]", "seams tile");
    browser.wait_until("document.querySelectorAll('#runs li').length === 2");
    look_at(&browser, "runs-search");
}

#[test]
fn an_html_report_works_and_reaches_nothing_of_the_dashboard() {
    let scene = Scene::new();
    let script = r#"
        const tried = async (name, act) => `${name}: ${await (async () => act())().then(() => "yes", () => "no")}`;
        const ok = (path) => fetch(path, { credentials: "include", mode: "no-cors" });
        const results = await Promise.all([
          tried("data", async () => (await fetch("data.json")).json()),
          tried("api", () => ok("/api/v1/runs")),
          tried("page", () => ok("/runs")),
          tried("storage", () => localStorage.length),
          tried("cookie", () => document.cookie),
        ]);
        document.body.append(results.join(", "));"#;
    let page = "<link rel=stylesheet href=css/a.css><script type=module src=a.js></script><h1>Coverage</h1>";
    scene.repo.write("html/index.html", page).write("html/css/a.css", "h1 { color: rgb(1, 2, 3) }");
    scene.repo.write("html/a.js", script).write("html/data.json", "{}");
    let sha = scene.repo.workflow("ci", "artifacts: [html]\nsteps: [{run: 'true'}]").commit();
    let id = scene.run_id("ci", &sha);
    scene.ends_as(&id, "success");

    let browser = scene.log_in("operator", &format!("/runs/{id}"));
    browser
        .open(browser.value("document.querySelector('#artifacts .open').href").as_str().unwrap());
    browser.sees("body", "data: yes, api: no, page: no, storage: no, cookie: no");
    assert_eq!(
        browser.value("getComputedStyle(document.querySelector('h1')).color"),
        "rgb(1, 2, 3)"
    );
    assert_eq!(browser.value("origin"), "null");
    assert!(browser.take_errors().iter().any(|error| error.contains("Content Security Policy")));
    let path = browser.value("location.pathname").as_str().unwrap().replace(".1.", ".2.");
    assert_eq!(scene.http.get(format!("{}{path}", scene.url)).send().unwrap().status(), 404);
}
