//! What applying files would change on members.
//!
//! The caller runs the real controllers in a dry run, gives the files to [`apply`], and then reads a [`Preview`] from
//! the writes that the controllers would have made. It then compares that with what the members have.

mod applying;
mod confined;
mod defaults;
mod ineffective;
mod live;
mod rollouts;
mod spelling;
mod stages;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, keys, names, work::Work};
use flotilla_apply::Target;
use flotilla_informer::{Client, Difference, Object};
use flotilla_manifest::field_changes::FieldChange;
use serde::Serialize;
use serde_json::{Value, json};

use self::applying::{LAST_APPLIED, applied, with_policy_defaults};
pub(crate) use self::stages::gates;
pub use self::{
    confined::Scope,
    ineffective::{overruled_edits, unknown_clusters},
    rollouts::{RolloutPlan, plans as rollout_plans},
    spelling::check as check_spelling,
    stages::StagePlan,
};
use crate::{content, diagnosis, members::Unseen};

/// Annotations that change with every edit and tell a reader nothing.
const BOOKKEEPING: [&str; 4] =
    [keys::TEMPLATE_GENERATION, keys::MANAGED_LABELS, keys::MANAGED_ANNOTATIONS, LAST_APPLIED];

/// What applying files would do.
#[derive(Default, Serialize)]
pub struct Preview {
    /// The changes on members, deletions first.
    pub changes: Vec<MemberChange>,
    /// What the controllers would warn of, and what the files say in vain.
    pub warnings: Vec<String>,
    /// How the rollouts that cover the edited objects would stage the changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<RolloutPlan>,
    /// The members whose objects could not be read. Changes there are against what the hub has sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<Unseen>,
    /// What else could not be seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The kinds of policies that the user may not read.
    #[serde(skip)]
    pub hidden_policies: Vec<Gvk>,
    /// The bindings that would change.
    #[serde(skip)]
    pub(crate) bindings: Vec<Binding>,
}

/// An object on the hub that a file creates or changes.
pub struct Edit {
    before: Option<Arc<Object>>,
    after: Arc<Object>,
}

/// A change to one object on one member.
#[derive(Serialize)]
pub struct MemberChange {
    /// What would happen.
    pub action: Action,
    /// The member's name.
    pub cluster: String,
    /// The object's kind and key.
    pub object: String,
    /// Whether dispatching is suspended, so that the change would wait.
    pub suspended: bool,
    /// The fields that an update would change. A Secret's values are hidden.
    pub fields: Vec<FieldChange>,
    /// Whether the member's own object was read. If not, the change is against what the hub has sent.
    pub compared: bool,
    /// Whether those fields make the member replace the object's pods.
    #[serde(rename = "restartsPods")]
    pub restarts_pods: bool,
    /// Why the member would refuse the update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(skip)]
    manifest: Arc<Object>,
    #[serde(skip)]
    work: Arc<Object>,
}

/// What would happen to an object on a member, in the order in which changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The object is deleted.
    Delete,
    /// The object stays on the member, no longer managed.
    Release,
    /// Somebody else's object of that name stays as it is. The fields are those that taking it over would change.
    Conflict,
    /// Somebody else's object of that name is taken over.
    Adopt,
    /// Some of its fields change.
    Update,
    /// The object is created.
    Create,
}

/// Applies `file` through the client of a dry run, and returns the edit unless the hub has the same. `asked` is the
/// namespace that the user named, and `fallback` the one for a file that names none.
pub async fn apply(hub: &Client, mut file: Value, asked: Option<&str>, fallback: &str) -> Result<Option<Edit>> {
    ensure!(hub.is_dry_run(), "a preview needs the client of a dry run");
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

    let before = hub.get(&gvk, &key).await.with_context(|| format!("cannot read {shown}"))?;
    let live = before.as_ref().map(|live| live.to_value()).transpose()?;
    let wanted = with_policy_defaults(applied(live.as_ref(), &file), &gvk, key.namespace())
        .with_context(|| format!("{shown} has an invalid spec"))?;
    let after = match live {
        Some(live) if live == wanted => return Ok(None),
        Some(_) => hub.replace(&wanted).await?,
        None => hub.create(&wanted).await?,
    };
    Ok(Some(Edit { before, after }))
}

/// Whether the binding's condition, or an Event on the template, says the same as `event`.
fn is_repetition(event: &Value) -> bool {
    let is_on_binding = event["involvedObject"]["apiVersion"] == Binding::GVK.api_version();
    event["reason"] == "ScheduleBindingFailed" || (is_on_binding && event["reason"] == "SyncWorkFailed")
}

impl Preview {
    /// Reads the changes off the Works among the `differences` that a dry run found.
    pub fn of(differences: &[Difference]) -> Result<Self> {
        let mut preview = Self::default();
        for Difference { before, after, .. } in differences {
            let Some(object) = after.as_ref().or(before.as_ref()) else { continue };
            let gvk = object.gvk();
            if *gvk == Work::GVK {
                preview.changes.extend(change(object, before.as_ref(), after.as_ref())?);
            } else if *gvk == Binding::gvk(object.namespace()) {
                let binding: Binding = object.decode()?;
                let template = format!("{} {}", binding.spec.resource.kind, binding.spec.resource.key());
                preview.warnings.extend(diagnosis::scheduling_fault(&binding).map(|why| format!("{template}: {why}")));
                let was_claimed =
                    before.as_ref().is_some_and(|it| it.decode::<Binding>().is_ok_and(|it| it.is_claimed()));
                if was_claimed && binding.is_released() {
                    let fate = "no policy would select it any more; its copies stay, but no edit reaches them";
                    preview.warnings.push(format!("{template}: {fate}"));
                }
                preview.bindings.push(binding);
            } else if gvk.kind() == "Event" && !is_repetition(&object.to_value()?) {
                preview.warnings.extend(event_warning(object)?);
            }
        }
        preview.sort();
        Ok(preview)
    }

    fn sort(&mut self) {
        self.changes.sort_by_key(|change| (change.action, change.cluster.clone(), change.object.clone()));
    }
}

impl MemberChange {
    pub(crate) fn target(&self) -> Target {
        Target::from(&*self.manifest)
    }
}

/// Whether the controller of `object` replaces its pods when these `fields` change.
fn restarts_pods(object: &Value, fields: &[FieldChange]) -> bool {
    let spec = &object["spec"];
    let rolls = matches!(object["kind"].as_str(), Some("Deployment" | "StatefulSet" | "DaemonSet"));
    let waits = spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete";
    rolls && !waits && fields.iter().any(|field| field.is_within("spec.template"))
}

fn change(
    latest: &Arc<Object>,
    before: Option<&Arc<Object>>,
    after: Option<&Arc<Object>>,
) -> Result<Option<MemberChange>> {
    let work: Work = latest.decode()?;
    let (old, new) = (manifest(before)?, manifest(after)?);
    let Some(identity) = new.as_ref().or(old.as_ref()).map(Object::from_value).transpose()? else { return Ok(None) };
    let (action, fields) = match (&old, &new) {
        (Some(old), Some(new)) => (Action::Update, fields(old, new)),
        (None, _) => (Action::Create, Vec::new()),
        (_, None) if work.spec.preserve_resources_on_deletion == Some(true) => (Action::Release, Vec::new()),
        (_, None) => (Action::Delete, Vec::new()),
    };
    Ok((action != Action::Update || !fields.is_empty()).then(|| MemberChange {
        action,
        cluster: names::cluster_of(latest.namespace()).unwrap_or_default().to_owned(),
        object: identity.to_string(),
        suspended: new.is_some() && work.spec.suspend_dispatching == Some(true),
        restarts_pods: new.as_ref().is_some_and(|new| restarts_pods(new, &fields)),
        fields,
        compared: false,
        refusal: None,
        manifest: identity,
        work: latest.clone(),
    }))
}

/// What a Work keeps on its member: nothing once it is terminating.
fn manifest(work: Option<&Arc<Object>>) -> Result<Option<Value>> {
    let Some(work) = work.filter(|work| !work.is_deleting()) else { return Ok(None) };
    Ok(work.decode::<Work>()?.spec.workload.manifests.into_iter().next())
}

fn fields(old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut changes = content::changes(old, new);
    changes.retain(|change| BOOKKEEPING.iter().all(|key| change.path != format!("metadata.annotations[{key:?}]")));
    changes
}

/// The text of an Event, if it is a Warning.
pub fn event_warning(event: &Object) -> Result<Option<String>> {
    let event = event.to_value()?;
    let [severity, kind, name, message] = ["/type", "/involvedObject/kind", "/involvedObject/name", "/message"]
        .map(|pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default());
    Ok((severity == "Warning").then(|| format!("{kind} {name}: {}", message.replace('\n', " "))))
}
