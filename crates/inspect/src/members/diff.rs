//! How one object differs between the hub and the members.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use flotilla_api::{Gvk, ObjectKey, binding::Binding, keys, names, work::Work};
use flotilla_informer::{Client, Error, ListOptions, Object};
pub use flotilla_manifest::field_changes::FieldChange;
use serde::Serialize;
use serde_json::Value;

use super::{Chosen, MemberReader, Unseen, lacks_kind};
use crate::{HubReader, content, not_seen::is_forbidden};

/// The differences of one object's copies. Status, records and what each cluster allocates are left out.
#[derive(Serialize)]
pub struct DiffReport {
    /// Its kind and key.
    pub object: String,
    /// The member whose copy the others are compared with. `None` for the hub's template.
    pub against: Option<String>,
    /// The members that have the object, or should.
    pub clusters: Vec<ClusterDiff>,
    /// The members that gave no answer.
    pub unseen: Vec<Unseen>,
    /// What else could not be seen.
    pub notes: Vec<String>,
}

/// One member's copy. A Secret's values are hidden.
#[derive(Serialize)]
pub struct ClusterDiff {
    /// The member's name.
    pub cluster: String,
    /// Whether it has the object, and from whom.
    pub state: CopyState,
    /// From what it is compared with, to the copy.
    pub fields: Vec<FieldChange>,
    /// From what the hub sends this member, with its share and overrides, to the copy. Fields that only the member
    /// sets are left out. `None` if the hub sends nothing, or the user may not read Works.
    pub drift: Option<Vec<FieldChange>>,
}

/// Whether a member has an object, and from whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum CopyState {
    /// A control plane has delivered it.
    Managed,
    /// Somebody has made it on the member.
    Unmanaged,
    /// The hub places it there, and the member lacks it.
    Missing,
}

impl DiffReport {
    /// Whether every member answered, and no copy differs or is missing.
    pub fn is_same(&self) -> bool {
        let is_same = |it: &ClusterDiff| {
            it.state != CopyState::Missing && it.fields.is_empty() && it.drift.as_ref().is_none_or(Vec::is_empty)
        };
        self.unseen.is_empty() && self.clusters.iter().all(is_same)
    }
}

/// Compares the `chosen` members' copies with that of the member `against`, else with the hub's template, else with the
/// first copy.
pub async fn compare(
    members: &MemberReader,
    chosen: &Chosen,
    (gvk, key): (&Gvk, &ObjectKey),
    against: Option<&str>,
) -> Result<DiffReport> {
    let (object, mut notes) = (format!("{} {key}", gvk.kind()), Vec::from_iter(chosen.note.clone()));
    let read = |member: Client| async move { read(&member, gvk, key).await };
    let (on_hub, (copies, unseen)) =
        tokio::join!(OnHub::read(&members.hub, gvk, key, &mut notes), members.each(chosen, read));
    let on_hub = on_hub?;
    let mut present = copies.iter().filter_map(|(cluster, copy)| Some((cluster.as_str(), copy.as_ref()?)));
    let (against, base) = match (against, &on_hub.template) {
        (Some(name), _) => {
            let was_read = copies.iter().any(|(cluster, _)| cluster == name);
            let lack = if was_read { "it has no such object" } else { "it is none of the clusters that were asked" };
            let why = unseen.iter().find(|it| it.cluster == name).map_or(lack, |it| &it.reason);
            let found = present.find(|(cluster, _)| *cluster == name);
            (Some(name), found.with_context(|| format!("cannot compare {object} with {name}: {why}"))?.1)
        }
        (None, Some(template)) => (None, template),
        (None, None) => match present.next() {
            Some((cluster, copy)) => (Some(cluster), copy),
            None => {
                let unseen = unseen.iter().map(|it| format!("; {} was not seen: {}", it.cluster, it.reason));
                bail!("found no {object} on the hub or a member{}", unseen.collect::<String>())
            }
        },
    };
    let base = content::portable(base);
    let clusters = copies.iter().filter_map(|(cluster, copy)| on_hub.compare(cluster, &base, copy.as_ref())).collect();
    Ok(DiffReport { object, against: against.map(str::to_owned), clusters, unseen, notes })
}

/// A server that does not serve the kind has no such object.
async fn read(server: &Client, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Value>> {
    match server.get(gvk, key).await {
        Err(Error::NotServed(_)) if lacks_kind(server, gvk) => Ok(None),
        found => Ok(found?.map(|object| object.to_value()).transpose()?),
    }
}

/// What the hub has of an object.
#[derive(Default)]
struct OnHub {
    template: Option<Value>,
    binding: Option<Binding>,
    /// By cluster.
    manifests: BTreeMap<String, Value>,
}

impl OnHub {
    async fn read(hub: &HubReader, gvk: &Gvk, key: &ObjectKey, notes: &mut Vec<String>) -> Result<Self> {
        let mut found = Self::default();
        match found.fill(hub, gvk, key).await {
            Err(error) if is_forbidden(&error) => {
                notes.push(match found.template {
                    None => "you may not read the hub's template, so members are compared with each other".into(),
                    Some(_) => "you may not read what the hub sends, so drift is not told from overrides".into(),
                });
            }
            filled => filled?,
        }
        Ok(found)
    }

    async fn fill(&mut self, hub: &HubReader, gvk: &Gvk, key: &ObjectKey) -> Result<()> {
        self.template = read(&hub.client, gvk, key).await.context("cannot read the hub's template")?;
        let Some(template) = &self.template else { return Ok(()) };
        self.binding = hub.binding_of(&*Object::from_value(template)?).await?;
        let label = keys::binding_id(key.namespace());
        let Some(id) = self.binding.as_ref().and_then(|binding| binding.metadata.label(label)) else { return Ok(()) };
        for work in hub.list::<Work>(&Work::GVK, &ListOptions::all().labelled(label, id)).await? {
            let cluster = names::cluster_of(&work.metadata.namespace).map(str::to_owned);
            self.manifests.extend(cluster.zip(work.spec.workload.manifests.into_iter().next()));
        }
        Ok(())
    }

    /// `None` for a member that rightly lacks the object.
    fn compare(&self, cluster: &str, base: &Value, copy: Option<&Value>) -> Option<ClusterDiff> {
        let Some(copy) = copy else {
            let is_placed = self.binding.as_ref()?.spec.expected_clusters().contains(cluster);
            let (state, fields) = (CopyState::Missing, Vec::new());
            return is_placed.then(|| ClusterDiff { cluster: cluster.to_owned(), state, fields, drift: None });
        };
        let is_managed = copy["metadata"]["labels"][keys::MANAGED] == "true";
        let copy = content::portable(copy);
        let drift = self.manifests.get(cluster).map(|manifest| {
            let mut drift = content::changes(&content::portable(manifest), &copy);
            drift.retain(|change| change.before.as_ref().is_some_and(|sent| !sent.is_null()));
            drift
        });
        let state = if is_managed { CopyState::Managed } else { CopyState::Unmanaged };
        Some(ClusterDiff { cluster: cluster.to_owned(), state, fields: content::changes(base, &copy), drift })
    }
}
