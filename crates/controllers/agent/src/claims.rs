//! Which works have put which objects on the member.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use flotilla_api::{Gvk, ObjectKey};
use flotilla_apply::{Owner, Run, RunEnd, Target};
use flotilla_edge::bundle::ResourceId;
use flotilla_informer::Object;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The largest status that a record keeps. A Secret holds 1 MiB, of which the bundle may take half.
const STATUS_LIMIT: usize = 256 * 1024;

/// One work's hold on one object. It is recorded before the object is first written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Claim {
    pub object: ResourceId,
    pub api_version: String,
    pub kind: String,
    #[serde(rename = "marks")]
    pub ownership: Ownership,
    /// Whether the object outlives the claim.
    pub orphan: bool,
    /// The field manager, empty for a whole update, or `None` if the object is never rewritten.
    pub writer: Option<String>,
    /// Of the manifest.
    pub digest: String,
    /// When the manifest last changed, in Unix milliseconds.
    pub since: i64,
    /// The last [`flotilla_apply::Receipt`].
    pub receipt: Option<String>,
    /// Whether the manifest of `digest` has been applied.
    pub applied: bool,
    /// The generation and status with which the object ran to its end. It is not created again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<Value>,
    #[serde(skip)]
    pub run: Run,
}

/// What an object must show to be the claim's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ownership {
    pub id: String,
    pub work_namespace: String,
    pub work_name: String,
    pub template_uid: Option<String>,
}

#[derive(Default)]
pub(crate) struct Claims {
    by_work: HashMap<String, Vec<Claim>>,
    works_by_key: HashMap<ObjectKey, BTreeSet<String>>,
}

impl Ownership {
    pub(crate) fn work(&self) -> ObjectKey {
        ObjectKey::new(&self.work_namespace, &self.work_name)
    }

    /// `work` is [`Ownership::work`].
    pub(crate) fn owner<'a>(&'a self, work: &'a ObjectKey) -> Owner<'a> {
        Owner { work, id: &self.id, template_uid: self.template_uid.as_deref() }
    }

    pub(crate) fn is_on(&self, object: &Object) -> bool {
        self.owner(&self.work()).owns(object)
    }
}

impl Claim {
    pub(crate) fn target(&self) -> Target {
        Target { gvk: Gvk::new(&self.api_version, &self.kind), key: self.key() }
    }

    pub(crate) fn is_on(&self, Target { gvk, key }: &Target) -> bool {
        let ResourceId { group, namespace, name, .. } = &self.object;
        name == key.name() && namespace == key.namespace() && self.kind == gvk.kind() && group == gvk.group()
    }

    #[must_use]
    pub(crate) fn with_run(self, run: Run) -> Self {
        let finished = match &run {
            Run::Finished(Some(object)) => {
                let status = object.status::<Value>().ok().filter(|_| object.status_json().len() <= STATUS_LIMIT);
                Some(json!({"metadata": {"generation": object.generation()}, "status": status}))
            }
            _ => None,
        };
        Self { finished, run, ..self }
    }

    /// With the last of `ends` that is about its object.
    #[must_use]
    pub(crate) fn with_ends(self, ends: &[RunEnd]) -> Self {
        match ends.iter().rfind(|end| end.is_of(&self.target(), self.ownership.owner(&self.ownership.work()))) {
            Some(end) => self.with_run(end.run.clone()),
            None => self,
        }
    }

    /// Whether the object is to be created if the member does not have it.
    pub(crate) fn may_create(&self) -> bool {
        self.finished.is_none() && self.run.may_create()
    }

    /// What feedback is read from once the finished object is gone: `manifest` with the object's last status.
    pub(crate) fn last_state(&self, manifest: &Value) -> Option<Arc<Object>> {
        let mut state = manifest.clone();
        json_patch::merge(&mut state, self.finished.as_ref()?);
        Object::from_value(&state).ok()
    }

    fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.object.namespace, &self.object.name)
    }
}

impl Claims {
    pub(crate) fn of(&self, work: &str) -> Vec<Claim> {
        self.by_work.get(work).cloned().unwrap_or_default()
    }

    /// Each work that claims the object, with its claim.
    pub(crate) fn on(&self, target: &Target) -> Vec<(&str, &Claim)> {
        let works = self.works_by_key.get(&target.key).into_iter().flatten();
        let claim_of = |work: &str| self.by_work.get(work)?.iter().find(|claim| claim.is_on(target));
        works.filter_map(|work| Some((work.as_str(), claim_of(work)?))).collect()
    }

    /// The work whose later, different manifest for the same object goes first. Else both would write for ever.
    pub(crate) fn rival_of(&self, work: &str, ours: &Claim) -> Option<String> {
        let outranks = |(other, theirs): &(&str, &Claim)| {
            let clashes = ours.writer.is_some() && theirs.writer == ours.writer && theirs.digest != ours.digest;
            clashes && theirs.ownership.work() == ours.ownership.work() && (theirs.since, *other) > (ours.since, work)
        };
        self.on(&ours.target()).into_iter().find(outranks).map(|(other, _)| other.to_owned())
    }

    pub(crate) fn set(&mut self, work: &str, claims: Vec<Claim>) {
        for key in self.by_work.remove(work).iter().flatten().map(Claim::key) {
            if self.works_by_key.get_mut(&key).is_some_and(|works| works.remove(work) && works.is_empty()) {
                self.works_by_key.remove(&key);
            }
        }
        for claim in &claims {
            self.works_by_key.entry(claim.key()).or_default().insert(work.into());
        }
        if !claims.is_empty() {
            self.by_work.insert(work.into(), claims);
        }
    }

    /// Ends one claim, and returns the works that still have one on the object.
    pub(crate) fn give_up(&mut self, work: &str, target: &Target) -> Vec<String> {
        let mut claims = self.of(work);
        claims.retain(|claim| !claim.is_on(target));
        self.set(work, claims);
        self.on(target).into_iter().map(|(other, _)| other.to_owned()).collect()
    }
}
