//! Turns objects that members already have into templates and policies, so that delivery finds nothing to change.
//!
//! ```text
//! copies on members --Plan::read--> template + policy + overrides --Plan::check--> no change in a preview --> Takeover
//! ```

mod authored;
mod manifests;
mod overrides;
mod survey;
mod takeover;

use std::collections::BTreeMap;

use anyhow::Result;
use flotilla_api::{Gvk, binding::Binding, keys};
use flotilla_apply::Target;
use flotilla_manifest::{field_changes::FieldChange, metadata};
use serde_json::Value;

pub use self::takeover::Takeover;
use crate::{
    HubReader, content,
    preview::{Action, MemberChange, Preview},
};

/// What adopting some objects takes.
#[derive(Default)]
pub struct Plan {
    /// The objects that can be adopted.
    pub adoptions: Vec<Adoption>,
    /// The objects that were selected and are left as they are, each with the reason.
    pub left_out: Vec<String>,
    /// Why nothing may be adopted.
    pub obstacles: Vec<String>,
    /// What the user should know first.
    pub notes: Vec<String>,
    /// What could not be read, and may change the copies once they are managed.
    unseen: Vec<String>,
}

/// One object, on all the members that have it.
pub struct Adoption {
    /// Its kind and key.
    pub target: Target,
    /// The member whose copy becomes the template.
    pub source: String,
    /// By member, how its copy differs from the source's. A Secret's values are hidden.
    pub differences: BTreeMap<String, Vec<FieldChange>>,
    /// What keeps each member's replicas.
    pub replicas: Replicas,
    /// The name of its policy, and of its override policy.
    pub policy_name: String,
    /// What the user should know first.
    pub notes: Vec<String>,
    template: Value,
    policy: Value,
    override_policy: Option<Value>,
    /// Each member's copy as it was read.
    copies: BTreeMap<String, Value>,
}

/// What keeps each member's replicas.
#[derive(Debug, PartialEq, Eq)]
pub enum Replicas {
    /// They are a field like any other, if there are any.
    Copied,
    /// The template has their sum, and the policy has these counts as its weights.
    Divided(BTreeMap<String, i64>),
    /// An autoscaler on a member sets them, so the hub does not.
    Retained,
}

impl Adoption {
    /// The objects for the hub, in the order in which they have to be created. The last is the template.
    pub fn manifests(&self) -> impl Iterator<Item = &Value> {
        self.override_policy.iter().chain([&self.policy, &self.template])
    }

    /// Whether an override policy is needed.
    pub fn has_overrides(&self) -> bool {
        self.override_policy.is_some()
    }

    /// The policy that has claimed the template of `binding`, unless it is the adoption's own.
    fn other_claimant(&self, binding: &Binding) -> Option<String> {
        let claim = |key| binding.metadata.annotation(key);
        let (kind, name) = match claim(keys::POLICY_NAME) {
            Some(name) => ("PropagationPolicy", name),
            None => ("ClusterPropagationPolicy", claim(keys::CLUSTER_POLICY_NAME).unwrap_or_default()),
        };
        (self.policy["kind"] != kind || self.policy_name != name).then(|| format!("{kind} {name}"))
    }
}

impl Plan {
    /// The manifests with the defaults that the hub would give the templates. What the hub would refuse becomes an
    /// obstacle. Nothing is stored.
    pub async fn try_on_hub(&mut self, hub: &HubReader) -> Result<Vec<Value>> {
        let mut documents = Vec::new();
        for adoption in &self.adoptions {
            for manifest in adoption.manifests() {
                match hub.client.try_create(manifest).await {
                    Ok(stored) if *manifest == adoption.template => {
                        let mut stored = content::portable(&stored.to_value()?);
                        json_patch::merge(&mut stored["metadata"], &manifest["metadata"]);
                        documents.push(stored);
                    }
                    Ok(_) => documents.push(manifest.clone()),
                    // A run that was cut short may have left its policies.
                    Err(error) if error.is_already_exists() && holds(hub, manifest).await? => {
                        documents.push(manifest.clone());
                    }
                    Err(error) => {
                        let (kind, key) = (manifest["kind"].as_str().unwrap_or_default(), metadata::key(manifest));
                        let obstacle = match error.is_not_found() && !key.namespace().is_empty() {
                            true => format!("the hub has no namespace {}; create it there first", key.namespace()),
                            false => format!("the hub refuses {kind} {key}: {}", content::refusal(manifest, &error)),
                        };
                        self.obstacles.extend((!self.obstacles.contains(&obstacle)).then_some(obstacle));
                    }
                }
            }
        }
        Ok(documents)
    }

    /// Adds an obstacle unless the `preview` of the manifests takes every copy over as it is, and makes no other.
    /// Returns the changes that must not happen.
    pub fn check<'a>(&mut self, preview: &'a Preview) -> Vec<&'a MemberChange> {
        let is_of = |change: &MemberChange, adoption: &Adoption, cluster: &str| {
            change.cluster == cluster && change.target() == adoption.target
        };
        let copies = || self.adoptions.iter().flat_map(|it| it.copies.keys().map(move |cluster| (it, cluster)));
        let is_planned = |change: &MemberChange| {
            let is_untouched = change.action == Action::Adopt && change.fields.is_empty() && change.refusal.is_none();
            is_untouched && copies().any(|(adoption, cluster)| is_of(change, adoption, cluster))
        };
        // Others may edit the hub meanwhile, and policies that select by name reach no other object.
        let is_ours = |change: &&MemberChange| self.adoptions.iter().any(|it| change.target() == it.target);
        let unplanned = Vec::from_iter(preview.changes.iter().filter(is_ours).filter(|change| !is_planned(change)));
        let unreached =
            copies().filter(|(it, cluster)| !preview.changes.iter().any(|change| is_of(change, it, cluster)));
        let mut obstacles = Vec::from_iter(unreached.map(|(it, cluster)| {
            format!(
                "{} would not be placed on {cluster}; check the Cluster's taints and the namespace's limit",
                it.target
            )
        }));
        let unseen = preview.unseen.iter().filter(|it| copies().any(|(_, cluster)| *cluster == it.cluster));
        obstacles.extend(unseen.map(|it| format!("{} was not seen: {}", it.cluster, it.reason)));
        if !unplanned.is_empty() {
            obstacles.push("members would change as shown; another policy or override on the hub may apply too".into());
        }
        for adoption in &self.adoptions {
            let target = &adoption.target;
            let bindings = preview.bindings.iter().filter(|binding| {
                let it = &binding.spec.resource;
                it.key() == target.key && Gvk::new(&it.api_version, &it.kind) == target.gvk
            });
            obstacles.extend(bindings.filter_map(|binding| adoption.other_claimant(binding)).map(|other| {
                format!("{other} would claim {target}; narrow its selectors or lower its priority first")
            }));
        }
        self.obstacles.extend(obstacles);
        let hidden = |gvk: &Gvk| format!("you may not list each {}, and one could change the copies", gvk.kind());
        self.unseen.extend(preview.hidden_policies.iter().map(hidden));
        self.notes.extend(preview.warnings.iter().chain(&preview.notes).cloned());
        unplanned
    }

    /// Turns what could not be read into notes if the user has accepted that, and else into obstacles.
    pub fn judge_unseen(&mut self, is_accepted: bool) {
        if is_accepted {
            self.notes.append(&mut self.unseen);
        } else if !self.unseen.is_empty() {
            self.obstacles.append(&mut self.unseen);
            self.obstacles.push("to adopt in spite of what was not seen, add --accept-unseen".into());
        }
    }
}

/// Whether the hub has the policy of `manifest`, apart from defaults and a suspension.
async fn holds(hub: &HubReader, manifest: &Value) -> Result<bool> {
    let Some(gvk) = Gvk::of(manifest) else { return Ok(false) };
    let Some(stored) = hub.get::<Value>(&gvk, &metadata::key(manifest)).await? else { return Ok(false) };
    let mut merged = stored["spec"].clone();
    json_patch::merge(&mut merged, &manifest["spec"]);
    Ok(gvk.group() == flotilla_api::policy::PropagationPolicy::GVK.group() && merged == stored["spec"])
}
