//! `explain -f`: pretends to apply files under the real controllers, and reads off what happens to the Works.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, keys, names, work::Work};
use flotilla_informer::{Client, Difference, Object, RateLimit};
use flotilla_runtime::Settings;
use serde::Serialize;
use serde_json::{Value, json};

use super::applying::{LAST_APPLIED, applied, with_policy_defaults};
use crate::{
    commands::{
        diagnosis, files,
        hub::NamespaceFlags,
        output::{Style, Tone},
    },
    field_changes,
    manager::{Selection, Simulation, Webhook, warning},
};

/// Annotations that change with every edit and tell a reader nothing.
const BOOKKEEPING: [&str; 4] =
    [keys::TEMPLATE_GENERATION, keys::MANAGED_LABELS, keys::MANAGED_ANNOTATIONS, LAST_APPLIED];
const LONGEST_VALUE: usize = 60;

#[derive(Serialize)]
pub(super) struct Report {
    changes: Vec<Change>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Change {
    action: Action,
    cluster: String,
    object: String,
    /// Whether dispatching is suspended, so that the change would wait.
    suspended: bool,
    fields: Vec<Field>,
}

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Delete,
    /// The object stays on the member, no longer managed.
    Release,
    Update,
    Create,
}

#[derive(Serialize)]
struct Field {
    path: String,
    before: Option<Value>,
    after: Option<Value>,
}

pub(super) async fn run(
    config: kube::Config,
    settings: Settings,
    paths: &[PathBuf],
    namespace: &NamespaceFlags,
) -> Result<Report> {
    let documents = files::read_all(paths)?;
    super::spelling::check(&documents)?;
    if io::stderr().is_terminal() {
        eprintln!("Reading the hub and trying the files on a copy of it; this takes some seconds.");
    }
    let fallback = config.default_namespace.clone();
    let limits = (RateLimit::NONE, RateLimit::NONE);
    let mut simulation =
        Simulation::start(config, limits, settings, Selection::up_to_works(), Webhook::Imitated).await?;
    // What is due anyway is not the files' doing.
    simulation.settle().await?.ensure_complete()?;
    let mut report = Report { changes: Vec::new(), warnings: Vec::new() };
    let mut changed = false;
    for document in documents {
        changed |= apply(&simulation.cx.hub, document, namespace.given(), &fallback).await?;
    }
    if !changed {
        return Ok(report);
    }
    let settled = simulation.settle().await?;
    settled.ensure_complete()?;

    for difference in &settled.differences {
        report.add(difference)?;
    }
    report.changes.sort_by_key(|change| (change.action, change.cluster.clone(), change.object.clone()));
    Ok(report)
}

/// Returns whether the file differs from what the hub has.
async fn apply(hub: &Client, mut file: Value, asked: Option<&str>, fallback: &str) -> Result<bool> {
    let gvk = Gvk::of(&file).context("a document has no apiVersion or kind")?;
    let text = |field: &str| file["metadata"][field].as_str().filter(|text| !text.is_empty());
    let name = text("name").with_context(|| format!("a {} has no name", gvk.kind()))?;
    let shown = format!("{} {name}", gvk.kind());
    let namespaced = hub.resource(&gvk).await.with_context(|| format!("cannot apply {shown}"))?.namespaced;
    let namespace = text("namespace").or(asked).unwrap_or(fallback);
    ensure!(
        !namespaced || asked.is_none_or(|asked| asked == namespace),
        "{shown} is in the namespace {namespace}, unlike --namespace"
    );
    let key = ObjectKey::new(if namespaced { namespace } else { "" }, name);
    json_patch::merge(&mut file, &json!({"metadata": {"namespace": namespaced.then(|| key.namespace())}}));

    let live = hub.get(&gvk, &key).await.with_context(|| format!("cannot read {shown}"))?;
    let live = live.map(|live| live.to_value()).transpose()?;
    let wanted = with_policy_defaults(applied(live.as_ref(), &file), &gvk, key.namespace())
        .with_context(|| format!("{shown} has an invalid spec"))?;
    match live {
        Some(live) if live == wanted => return Ok(false),
        Some(_) => hub.replace(&wanted).await?,
        None => hub.create(&wanted).await?,
    };
    Ok(true)
}

/// Whether the binding's condition, or an Event on the template, says the same as `event`.
fn is_repetition(event: &Value) -> bool {
    let is_on_binding = event["involvedObject"]["apiVersion"] == Binding::GVK.api_version();
    event["reason"] == "ScheduleBindingFailed" || (is_on_binding && event["reason"] == "SyncWorkFailed")
}

impl Report {
    fn add(&mut self, Difference { before, after, .. }: &Difference) -> Result<()> {
        let Some(object) = after.as_ref().or(before.as_ref()) else { return Ok(()) };
        let gvk = object.gvk();
        if *gvk == Work::GVK {
            self.changes.extend(change(object, before.as_ref(), after.as_ref())?);
        } else if *gvk == Binding::gvk(object.namespace()) {
            let binding: Binding = object.decode()?;
            let template = format!("{} {}", binding.spec.resource.kind, binding.spec.resource.key());
            self.warnings.extend(diagnosis::scheduling_fault(&binding).map(|why| format!("{template}: {why}")));
        } else if gvk.kind() == "Event" && !is_repetition(&object.to_value()?) {
            self.warnings.extend(warning(object)?);
        }
        Ok(())
    }

    pub(super) fn text(&self, style: Style) -> String {
        let mut text = String::new();
        for change in &self.changes {
            let action = format!("{:?}", change.action).to_lowercase();
            let held = if change.suspended { " (once dispatching is resumed)" } else { "" };
            let tone = if change.action == Action::Delete { Tone::Bad } else { Tone::Plain };
            text += &style.line(tone, &format!("{action} {} on {}{held}", change.object, change.cluster));
            for Field { path, before, after } in &change.fields {
                text += &style.line(Tone::Plain, &format!("  {path}: {} -> {}", brief(before), brief(after)));
            }
        }
        if self.changes.is_empty() {
            text += &style.line(Tone::Plain, "Nothing would change on any member.");
        }
        self.warnings.iter().fold(text, |text, warning| text + &style.line(Tone::Bad, &format!("Warning: {warning}")))
    }
}

fn change(latest: &Object, before: Option<&Arc<Object>>, after: Option<&Arc<Object>>) -> Result<Option<Change>> {
    let work: Work = latest.decode()?;
    let (old, new) = (manifest(before)?, manifest(after)?);
    let Some(identity) = new.as_ref().or(old.as_ref()).map(Object::from_value).transpose()? else { return Ok(None) };
    let (action, fields) = match (&old, &new) {
        (Some(old), Some(new)) => (Action::Update, fields(old, new, identity.gvk().kind() == "Secret")),
        (None, _) => (Action::Create, Vec::new()),
        (_, None) if work.spec.preserve_resources_on_deletion == Some(true) => (Action::Release, Vec::new()),
        (_, None) => (Action::Delete, Vec::new()),
    };
    Ok((action != Action::Update || !fields.is_empty()).then(|| Change {
        action,
        cluster: names::cluster_of(latest.namespace()).unwrap_or_default().to_owned(),
        object: identity.to_string(),
        suspended: new.is_some() && work.spec.suspend_dispatching == Some(true),
        fields,
    }))
}

/// What a Work keeps on its member: nothing once it is terminating.
fn manifest(work: Option<&Arc<Object>>) -> Result<Option<Value>> {
    let Some(work) = work.filter(|work| !work.is_deleting()) else { return Ok(None) };
    Ok(work.decode::<Work>()?.spec.workload.manifests.into_iter().next())
}

fn fields(old: &Value, new: &Value, is_secret: bool) -> Vec<Field> {
    let shown = |value: Option<&Value>| value.map(|value| if is_secret { json!("(hidden)") } else { value.clone() });
    let mut changes = field_changes::between(old, new);
    changes.retain(|change| BOOKKEEPING.iter().all(|key| change.path != format!("metadata.annotations[{key:?}]")));
    let field = |change: field_changes::FieldChange<'_>| Field {
        before: shown(change.before),
        after: shown(change.after),
        path: change.path,
    };
    changes.into_iter().map(field).collect()
}

fn brief(value: &Option<Value>) -> String {
    let text = value.as_ref().map_or("(none)".to_owned(), Value::to_string);
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
