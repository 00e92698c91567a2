//! Headless Chromium, driven through WebDriver.

use std::{env, process::Command};

use anyhow::{Context, ensure};
use flotilla_e2e::{Client, Process, Result, Site, free_port, until};
use serde_json::{Value, json};

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--window-size=1400,1000",
];
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
pub(crate) const ENTER: char = '\u{e007}';
pub(crate) const DOWN: char = '\u{e015}';

pub(crate) struct Browser {
    driver: Client,
    session: String,
    _process: Process,
}

impl Browser {
    pub(crate) fn start(site: &Site) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let chromium = env::split_paths(&path).map(|dir| dir.join("chromium")).find(|file| file.is_file());
        let chromium = chromium.context("chromium is not on PATH; `make test` installs what is missing")?;
        let port = free_port()?;
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={port}")).envs(["HOME", "TMPDIR"].map(|name| (name, site.dir())));
        let process = site.spawn("chromedriver", command)?;
        let driver = Client::new(&format!("http://127.0.0.1:{port}"), site.pki(), "none")?;
        until("chromedriver", || Ok(driver.call("GET", "/status", None)?["value"]["ready"] == true))?;

        // As root, Chromium refuses to start with its sandbox.
        let sandbox = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let wanted = json!({
            "goog:chromeOptions": {"binary": chromium, "args": Vec::from_iter(FLAGS.into_iter().chain(sandbox))},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        });
        let started = driver.call("POST", "/session", Some(&json!({"capabilities": {"alwaysMatch": wanted}})))?;
        let session = started["value"]["sessionId"].as_str().context("no session")?.to_owned();
        Ok(Self { driver, session, _process: process })
    }

    fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(self.driver.call("POST", &format!("/session/{}/{path}", self.session), Some(&body))?["value"].take())
    }

    pub(crate) fn open(&self, url: &str) -> Result<()> {
        self.post("url", json!({"url": url})).map(drop)
    }

    /// The value of a JavaScript expression.
    pub(crate) fn eval(&self, expression: &str) -> Result<Value> {
        self.post("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The visible text of each element that `selector` matches.
    pub(crate) fn texts(&self, selector: &str) -> Result<Vec<String>> {
        let texts = self.eval(&format!("[...document.querySelectorAll({selector:?})].map(it => it.innerText)"))?;
        Ok(serde_json::from_value(texts)?)
    }

    /// Waits until the elements that `selector` matches hold all of `parts` between them.
    pub(crate) fn wait_text(&self, selector: &str, parts: &[&str]) -> Result<()> {
        until(&format!("{selector} to show {parts:?}"), || {
            let text = self.texts(selector)?.join("\n");
            ensure!(parts.iter().all(|part| text.contains(part)), "the page shows {:?}", self.texts("body")?);
            Ok(true)
        })
    }

    /// Clicks the first element that `selector` matches and that shows `text`, once there is one.
    pub(crate) fn click(&self, selector: &str, text: &str) -> Result<()> {
        let find = format!("[...document.querySelectorAll({selector:?})].find(it => it.innerText.includes({text:?}))");
        until(&format!("a click on {selector} with {text:?}"), || {
            let found = self.eval(&find)?;
            let element = found[ELEMENT].as_str().context("there is none")?;
            self.post(&format!("element/{element}/click"), json!({})).map(|_| true)
        })
    }

    pub(crate) fn press(&self, keys: &str) -> Result<()> {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)});
        self.post("actions", json!({"actions": [keyboard]})).map(drop)
    }

    /// The uncaught errors and the violations of the content security policy since the last call.
    pub(crate) fn faults(&self) -> Result<Vec<Value>> {
        let mut entries: Vec<Value> = serde_json::from_value(self.post("se/log", json!({"type": "browser"}))?)?;
        entries.retain(|entry| entry["source"] != "network");
        Ok(entries)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Should this fail, the site's guardian still kills the browser.
        let _ = self.driver.call("DELETE", &format!("/session/{}", self.session), None);
    }
}
