//! Runs Helm.

use std::{path::PathBuf, process::Command, thread, time::Duration};

use anyhow::Context;
use flotilla_e2e::{ApiServer, Result, output, pages};
use serde_json::{Value, json};

use crate::{hub_pods, in_repository};

pub(crate) struct Release<'a> {
    pub(crate) server: &'a ApiServer,
    pub(crate) namespace: &'a str,
    pub(crate) name: String,
    pub(crate) chart: PathBuf,
    pub(crate) values: Value,
}

impl<'a> Release<'a> {
    /// `name` must contain "flotilla", so that it is also the name of the release's objects.
    pub(crate) fn new(server: &'a ApiServer, namespace: &'a str, name: &str, mut values: Value) -> Self {
        values["image"] = json!({"repository": "flotilla"});
        Self { server, namespace, name: name.to_owned(), chart: in_repository("charts/flotilla"), values }
    }

    /// Returns the notes.
    pub(crate) fn install(&self) -> Result<String> {
        self.apply("install", "--values=-")
    }

    pub(crate) fn upgrade(&mut self, changes: Value) -> Result<String> {
        json_patch::merge(&mut self.values, &changes);
        self.apply("upgrade", "--values=-")
    }

    pub(crate) fn upgrade_reusing_values(&self) -> Result<String> {
        self.apply("upgrade", "--reuse-values")
    }

    /// To the revision before this one, which must have no hook.
    pub(crate) fn roll_back(&self) -> Result<String> {
        output(&mut self.helm("rollback")?, "")
    }

    pub(crate) fn template(&self) -> Result<String> {
        output(self.helm("template")?.arg(&self.chart).arg("--values=-"), &self.values.to_string())
    }

    pub(crate) fn uninstall(&self) -> Result<String> {
        output(&mut self.helm("uninstall")?, "")
    }

    /// Also runs the Job that Helm waits for before it touches the chart's hub.
    fn apply(&self, verb: &str, values: &str) -> Result<String> {
        thread::scope(|scope| {
            let helm = scope.spawn(|| output(self.helm(verb)?.arg(&self.chart).arg(values), &self.values.to_string()));
            let mut hook = Ok(());
            while self.values["hub"]["create"] == true && hook.is_ok() && !helm.is_finished() {
                hook = hub_pods::run_jobs(self, "hub-prepare");
                thread::sleep(Duration::from_millis(100));
            }
            hook.and(helm.join().ok().context("Helm's thread panicked")?)
        })
    }

    fn helm(&self, verb: &str) -> Result<Command> {
        let mut helm = Command::new("helm");
        helm.args([verb, &self.name, "--namespace", self.namespace]);
        helm.arg("--kubeconfig").arg(self.server.kubeconfig("admin")?);
        helm.env("KUBECACHEDIR", self.server.site().dir().join("helm-cache"));
        Ok(helm)
    }
}

/// The chart's objects for `settings`, which are written as for `--set`.
pub(crate) fn render(settings: &str) -> Result<Vec<Value>> {
    let mut helm = Command::new("helm");
    helm.args(["template", "flotilla"]).arg(in_repository("charts/flotilla"));
    pages::documents(&output(helm.arg(format!("--set=image.repository=flotilla,{settings}")), "")?)
}
