//! One workload: its explanation, and the tabs that compare its copies and list its Events.

use anyhow::{Result, bail, ensure};
use flotilla_api::{Gvk, ObjectKey};
use flotilla_inspect::{
    explain::{self, ObjectReport},
    members::{Chosen, diff, events},
    status::{StatusReport, WorkloadRow},
};
use serde::Deserialize;
use serde_json::{Value, json, to_value};

use crate::{Backend, feed::Reports, live::Page};

/// A template on the hub.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subject {
    /// If it is empty, the kind is found as kubectl finds it.
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    /// The only member to ask, unless it is empty.
    #[serde(default)]
    cluster: String,
}

#[derive(Deserialize)]
pub(crate) struct Request {
    #[serde(flatten)]
    subject: Subject,
    #[serde(default)]
    tab: Tab,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Tab {
    #[default]
    Explain,
    Diff,
    Events,
}

pub(crate) struct Workload {
    request: Request,
    reports: Reports,
}

impl Page for Workload {
    type Request = Request;

    fn open(backend: &Backend, request: Request) -> Self {
        Self { request, reports: backend.feed.reports() }
    }

    async fn read(&mut self, backend: &Backend) -> Result<Value> {
        let (subject, members) = (&self.request.subject, &backend.members);
        let (gvk, key) = &subject.resolve(backend)?;
        Ok(match self.request.tab {
            Tab::Explain => match explain::object(backend.hub(), &backend.options.settings, gvk, key).await? {
                ObjectReport::Template(report) => to_value(report)?,
                _ => bail!("{} {key} is no template; `flotilla explain` shows it", gvk.kind()),
            },
            Tab::Diff => to_value(diff::compare(members, &subject.members(backend).await?, (gvk, key), None).await?)?,
            Tab::Events => to_value(events::read(members, &subject.members(backend).await?, gvk, key).await)?,
        })
    }

    async fn changed(&mut self) {
        let subject = &self.request.subject;
        self.reports.changed_in(|report| json!(subject.rows(report))).await;
    }
}

impl Subject {
    pub(crate) fn resolve(&self, backend: &Backend) -> Result<(Gvk, ObjectKey)> {
        ensure!(!self.kind.is_empty() && !self.name.is_empty(), "the address names no kind and name");
        let gvk = match self.api_version.as_str() {
            "" => Gvk::clone(&explain::resolve(&backend.hub().client.discovery(), &self.kind)?.gvk),
            api_version => Gvk::new(api_version, &self.kind),
        };
        Ok((gvk, ObjectKey::new(&self.namespace, &self.name)))
    }

    /// The members that it is placed on. In a large fleet, the others are many and have nothing to say.
    pub(crate) async fn members(&self, backend: &Backend) -> Result<Chosen> {
        if !self.cluster.is_empty() {
            return backend.members.choose(std::slice::from_ref(&self.cluster), &self.namespace).await;
        }
        let report = backend.feed.reports().latest().await?;
        let (all, rows) = (backend.members.choose(&[], &self.namespace).await?, self.rows(&report));
        // A Namespace has no rows while all is well, and neither has anything outside the console's namespace.
        Ok(if rows.is_empty() { all } else { all.only(|name| rows.iter().any(|row| row.cluster == name)) })
    }

    pub(crate) fn rows<'a>(&self, report: &'a StatusReport) -> Vec<&'a WorkloadRow> {
        let is_it = |it: &&WorkloadRow| it.name == self.name && it.namespace == self.namespace && it.kind == self.kind;
        report.workloads.iter().filter(is_it).collect()
    }
}
