//! Carries adoptions out. Each policy starts suspended, and nothing is sent until the real scheduler has placed the
//! template as planned.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flotilla_api::{binding::Binding, keys, policy::PropagationPolicy};
use flotilla_manifest::{field_changes::FieldChange, metadata};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Adoption, Replicas};
use crate::{
    content,
    members::{Chosen, MemberReader},
};

const POLL: Duration = Duration::from_millis(200);

/// Where adoptions are carried out.
pub struct Takeover<'a> {
    /// The hub and the members.
    pub members: &'a MemberReader,
    /// The members that the plan was read from.
    pub chosen: &'a Chosen,
    /// How long each step waits for the manager.
    pub timeout: Duration,
}

impl Takeover<'_> {
    /// Adopts one object, and returns once every copy is managed. Fails if a copy has changed.
    pub async fn adopt(&self, adoption: &Adoption) -> Result<()> {
        let (hub, target) = (&self.members.hub, &adoption.target);
        let (gvk, key) = (PropagationPolicy::gvk(target.key.namespace()), metadata::key(&adoption.policy));
        if let Some(change) = adoption.change_in(&self.copies(adoption).await?) {
            bail!("{change} after it was read; run this again");
        }
        let mut suspended = adoption.policy.clone();
        suspended["spec"]["suspension"] = json!({"dispatching": true});
        for policy in adoption.override_policy.iter().chain([&suspended]) {
            match hub.client.create(policy).await {
                Err(error) if error.is_already_exists() && super::holds(hub, policy).await? => {}
                created => drop(created.with_context(|| format!("cannot create the policies named {key}"))?),
            }
        }
        // Otherwise a wider policy could claim the template first.
        let is_known = async || {
            let policy = hub.get_raw(&gvk, &key).await?.context("the policy was deleted")?;
            Ok(policy
                .label(keys::policy_id(key.namespace()))
                .is_none()
                .then(|| "no manager has seen its policy".into()))
        };
        self.wait(is_known).await.context("nothing has changed on members; run this again once the manager runs")?;

        let template = hub.client.create(&adoption.template).await;
        let template = template
            .map_err(|error| anyhow!("the hub refuses it: {}", content::refusal(&adoption.template, &error)))?;
        let held = format!("{} {key} stays suspended; see `flotilla explain`", gvk.kind());
        let mut claimant = None;
        let is_placed = async || {
            let Some(binding) = hub.binding_of(&template).await? else {
                return Ok(Some("it has no binding".into()));
            };
            claimant = adoption.other_claimant(&binding);
            Ok(adoption.misplacement(&binding).filter(|_| claimant.is_none()))
        };
        self.wait(is_placed).await.context(held.clone())?;
        if let Some(other) = claimant {
            bail!(
                "{other} has claimed the template, and may manage the copies already. Do not delete the template: unless \
                 that policy sets preserveResourcesOnDeletion, that deletes the running copies. See `flotilla explain`"
            );
        }
        // Delivery would undo a scale or a deploy that came during the waits.
        if let Some(change) = adoption.change_in(&self.copies(adoption).await.context(held.clone())?) {
            bail!(
                "{change} meanwhile, so {} {key} stays suspended and nothing was sent; delete the template and the \
                 policies of that name, and run this again",
                gvk.kind()
            );
        }
        hub.client.merge_patch_unguarded(&gvk, &key, &json!({"spec": {"suspension": null}})).await.context(held)?;

        let mut copies = BTreeMap::new();
        let is_delivered = async || {
            copies = self.copies(adoption).await?;
            let is_ours = |copy: &Value| metadata::ANNOTATIONS.get(copy, keys::TEMPLATE_UID) == Some(template.uid());
            Ok(copies.iter().find(|(_, copy)| !is_ours(copy)).map(|(name, _)| format!("{name} has not received it")))
        };
        self.wait(is_delivered).await.context("the manager goes on trying; see `flotilla explain`")?;
        adoption
            .change_in(&copies)
            .map_or(Ok(()), |change| bail!("it is managed now, but {change}; see `flotilla diff`"))
    }

    async fn copies(&self, adoption: &Adoption) -> Result<BTreeMap<String, Value>> {
        let target = &adoption.target;
        let read = |member: flotilla_informer::Client| async move {
            Ok(member.get(&target.gvk, &target.key).await?.context("the object is gone")?.to_value()?)
        };
        let (copies, unseen) =
            self.members.each(&self.chosen.only(|name| adoption.copies.contains_key(name)), read).await;
        unseen.first().map_or(Ok(copies.into_iter().collect()), |it| bail!("on {}: {}", it.cluster, it.reason))
    }

    /// Asks until nothing is lacking.
    async fn wait(&self, mut lacking: impl AsyncFnMut() -> Result<Option<String>>) -> Result<()> {
        let began = Instant::now();
        while let Some(why) = lacking().await? {
            ensure!(self.timeout.is_zero() || began.elapsed() < self.timeout, "after {:?}, {why}", self.timeout);
            sleep(POLL).await;
        }
        Ok(())
    }
}

impl Adoption {
    /// Why `binding` is not what the plan needs, if it is not.
    fn misplacement(&self, binding: &Binding) -> Option<String> {
        let placed: BTreeMap<_, _> =
            binding.spec.clusters.iter().map(|it| (it.name.clone(), it.replicas.into())).collect();
        let is_as_planned = match &self.replicas {
            Replicas::Divided(counts) => placed == *counts,
            _ => placed.keys().eq(self.copies.keys()),
        };
        let shares = Vec::from_iter(placed.iter().map(|(name, count)| format!("{name} ({count})"))).join(", ");
        match is_as_planned {
            true => None,
            false if placed.is_empty() => Some("it has not been scheduled".into()),
            false => Some(format!("it is scheduled to {shares}, which is not what runs")),
        }
    }

    /// The first copy that is not as it was read. Controllers may change annotations, and an autoscaler the replicas.
    fn change_in(&self, copies: &BTreeMap<String, Value>) -> Option<String> {
        let counts = |change: &FieldChange| {
            !(change.is_within("metadata.annotations")
                || (self.replicas == Replicas::Retained && change.path == "spec.replicas"))
        };
        copies.iter().find_map(|(cluster, now)| {
            let changes = content::changes(&content::unrecorded(self.copies.get(cluster)?), &content::unrecorded(now));
            changes.into_iter().find(counts).map(|change| format!("{} has changed on {cluster}", change.path))
        })
    }
}
