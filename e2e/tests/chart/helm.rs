//! Runs Helm.

use std::{path::PathBuf, process::Command};

use flotilla_e2e::{ApiServer, Result, output, pages};
use serde_json::{Value, json};

use crate::in_repository;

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
        self.apply("install")
    }

    pub(crate) fn upgrade(&mut self, changes: Value) -> Result<String> {
        json_patch::merge(&mut self.values, &changes);
        self.apply("upgrade")
    }

    pub(crate) fn uninstall(&self) -> Result<String> {
        output(&mut self.helm("uninstall")?, "")
    }

    fn apply(&self, verb: &str) -> Result<String> {
        output(self.helm(verb)?.arg(&self.chart).arg("--values=-"), &self.values.to_string())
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
