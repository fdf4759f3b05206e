//! From the README's first command to an open dashboard.

use nix::sys::signal::Signal::SIGTERM;
use nodewell_tests::runs::Repo;
use nodewell_tests::{Daemon, Server, finish, install_tls_provider, nodewell, on_terminal};
use tempfile::TempDir;

use crate::browser::Browser;

#[test]
fn the_link_on_the_terminal_opens_the_dashboard_once_and_login_prints_another() {
    install_tls_provider();
    let dir = TempDir::new().unwrap();
    let (repo, state) = (Repo::new(dir.path(), "app"), dir.path().join("state"));
    repo.workflow("ci", "steps: [{name: wait, run: sleep 600}]").commit();
    let mut serve = Server::command(&state);
    serve.args(["--executor", "shell", "."]).current_dir(&repo.path);
    let mut terminal = Daemon::start(&mut on_terminal(&serve));
    let url = terminal.wait_for_line("dashboard: ");
    let link = terminal.wait_for_line("to log in, once: ");

    let browser = Browser::start(url.trim());
    browser.open(link.trim());
    browser.sees("h1", "Fleet");
    assert_eq!(browser.value("location.pathname"), "/");
    browser.click("#latest .subject a");
    browser.press("Cancel");
    browser.sees("h1", "cancelled");
    // A second click on the link does no harm while its login lasts.
    browser.open(link.trim());
    browser.sees("h1", "Fleet");

    browser.press("Log out");
    browser.sees("main", "nodewell login");
    browser.open(link.trim());
    browser.sees(".problem", "used already");
    let [refusal] = &browser.take_errors()[..] else { panic!("the link was not refused") };
    assert!(refusal.contains("403"), "{refusal}");

    let link = finish(nodewell().args(["login", "--state-dir"]).arg(&state)).exits(0).stdout;
    browser.open(link.trim());
    browser.sees(".who", "Operator");
    drop(browser);
    terminal.stop(SIGTERM);
}
