//! Chromium through WebDriver, with a user's verbs.

use std::process::Command;
use std::time::Duration;

use base64::Engine;
use nodewell_tests::{Daemon, wait_for, wait_until};
use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A browser trusts a loopback name more, and so would hide what fails on a real one.
pub const HOST: &str = "ci.test";
/// What a small phone's browser leaves for the page.
const PHONE_HEIGHT: u32 = 660;
const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";
pub const ENTER: &str = "\u{e007}";

/// It fails its test if the console shows an error.
pub struct Browser {
    http: Client,
    session: String,
    origin: String,
    _driver: Daemon,
    _profile: TempDir,
}

impl Browser {
    pub fn start(server_url: &str) -> Self {
        let mut driver = Daemon::start(Command::new("chromedriver").arg("--port=0"));
        let port = driver.wait_for_line("started successfully on port ");
        let profile = TempDir::new().unwrap();
        let http =
            Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(300));
        let mut browser = Self {
            http: http.build().unwrap(),
            session: format!("http://127.0.0.1:{}/session", port.trim_end_matches('.')),
            origin: server_url.replace("127.0.0.1", HOST),
            _driver: driver,
            _profile: profile,
        };
        let args = [
            "--headless".to_owned(),
            // The labs run as root, for whom Chromium has no sandbox.
            "--no-sandbox".to_owned(),
            "--disable-gpu".to_owned(),
            "--disable-dev-shm-usage".to_owned(),
            "--no-proxy-server".to_owned(),
            "--hide-scrollbars".to_owned(),
            "--window-size=1360,900".to_owned(),
            format!("--host-resolver-rules=MAP {HOST} 127.0.0.1"),
            format!("--user-data-dir={}", browser._profile.path().display()),
        ];
        let wanted = json!({
            "goog:chromeOptions": { "args": args },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn try_post(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response =
            self.http.post(format!("{}{path}", self.session)).json(&body).send().unwrap();
        let is_done = response.status().is_success();
        let value = response.json::<Value>().unwrap()["value"].take();
        if is_done { Ok(value) } else { Err(value) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).unwrap_or_else(|error| panic!("{path}: {}", error["message"]))
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    pub fn visit(&self, path: &str) {
        self.open(&format!("{}{path}", self.origin));
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// The value of a JavaScript expression. Null while the page changes under it.
    pub fn value(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.try_post("/execute/sync", script).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_until(&self, expression: &str) {
        wait_until(expression, || self.value(expression) == true);
    }

    /// Waits until something that the selector picks shows this text.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        self.wait_until(&format!(
            "{all}.some(it => it.checkVisibility() && it.innerText.includes({text:?}))"
        ));
    }

    /// Waits until the element can take the command, since the page may be updating.
    #[track_caller]
    fn on_element(&self, using: &str, which: &str, command: &str, body: Value) {
        wait_for(&format!("{which} to take a {command}"), || {
            let found =
                self.try_post("/element", json!({ "using": using, "value": which })).ok()?;
            let path = format!("/element/{}/{command}", found[ELEMENT_KEY].as_str()?);
            self.try_post(&path, body.clone()).ok()
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.on_element("css selector", selector, "click", json!({}));
    }

    /// Clicks the first link, button or fold with this text.
    #[track_caller]
    pub fn press(&self, text: &str) {
        let path = format!(
            "//*[self::a or self::button or self::summary][descendant-or-self::*[normalize-space()={text:?}]]"
        );
        self.on_element("xpath", &path, "click", json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, keys: &str) {
        self.on_element("css selector", selector, "value", json!({ "text": keys }));
    }

    /// Whether all of the first text node with these words is in the window, with nothing scrolled.
    pub fn shows_at_once(&self, selector: &str, words: &str) -> bool {
        self.value(&format!(
            "(() => {{
              const nodes = document.createTreeWalker(document.querySelector({selector:?}), NodeFilter.SHOW_TEXT);
              while (nodes.nextNode() && !nodes.currentNode.data.includes({words:?}));
              const [node, range] = [nodes.currentNode, new Range()];
              range.setStart(node, node.data.indexOf({words:?}));
              range.setEnd(node, range.startOffset + {words:?}.length);
              const box = range.getBoundingClientRect();
              const isOnTop = node.parentElement.contains(document.elementFromPoint(box.left + 1, box.bottom - 2));
              return scrollY === 0 && box.bottom <= {PHONE_HEIGHT} && isOnTop;
            }})()"
        )) == true
    }

    pub fn set_screen(&self, width: u32, scheme: &str) {
        let metrics =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        let features = [json!({ "name": "prefers-color-scheme", "value": scheme })];
        self.devtools("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// The whole page, as a PNG.
    pub fn screenshot(&self) -> Vec<u8> {
        let mut clip = self.devtools("Page.getLayoutMetrics", json!({}))["cssContentSize"].take();
        clip["scale"] = 1.into();
        let shot = self.devtools(
            "Page.captureScreenshot",
            json!({ "captureBeyondViewport": true, "clip": clip }),
        );
        base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap()
    }

    /// The console's errors since the last call.
    pub fn take_errors(&self) -> Vec<String> {
        let entries = self.post("/se/log", json!({ "type": "browser" }));
        let errors = entries.as_array().unwrap().iter().filter(|entry| entry["level"] == "SEVERE");
        errors.map(|entry| entry["message"].to_string()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let has_failed = std::thread::panicking();
        if has_failed {
            eprintln!(
                "the page showed: {:.3000}",
                self.value("document.body.innerText").to_string()
            );
        }
        let errors = if has_failed { Vec::new() } else { self.take_errors() };
        let _ = self.http.request(Method::DELETE, &self.session).send();
        assert_eq!(errors, [""; 0], "the console has errors");
    }
}
