//! Reads the objects that a rollout's status is compared with.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;
use flotilla_api::{
    Gvk,
    binding::Binding,
    policy::{OverridePolicy, PropagationPolicy},
    rollout::StagedRollout,
};
use flotilla_detector::{PolicyBlockedReason, Template, explain};
use flotilla_informer::Object;
use flotilla_revisions::selects;
use flotilla_runtime::Settings;

use crate::{explain::PolicyMatcher, lists::Lists, reader::decode_all};

/// What the hub holds now, as far as the user may read it.
#[derive(Default)]
pub(super) struct Live {
    /// By kind and namespace. A list that the user may not read is missing.
    pub(super) listed: BTreeMap<(Gvk, String), Vec<Arc<Object>>>,
    pub(super) overrides: Vec<Arc<Object>>,
    pub(super) bindings: Vec<Binding>,
    /// The objects that the rollout selects and does not list, each with whether a policy would claim it.
    pub(super) unlisted: Vec<(Arc<Object>, bool)>,
    /// The resources that the user may not list.
    pub(super) unchecked: BTreeSet<String>,
}

impl Live {
    pub(super) async fn read(lists: &mut Lists, settings: &Settings, rollout: &StagedRollout) -> Result<Self> {
        let (mut live, scope) = (Self::default(), rollout.metadata.namespace.as_str());
        for entry in rollout.status.objects.iter().chain(&rollout.status.overrides) {
            live.list(lists, &entry.gvk(), &entry.namespace).await?;
        }
        let mut policies = live.list(lists, &PropagationPolicy::CLUSTER_GVK, "").await?;
        policies.extend(live.list(lists, &PropagationPolicy::GVK, scope).await?);
        let mut overrides = live.list(lists, &OverridePolicy::CLUSTER_GVK, "").await?;
        overrides.extend(live.list(lists, &OverridePolicy::GVK, scope).await?);
        live.overrides = overrides;
        for gvk in BTreeSet::from([Binding::GVK, Binding::gvk(scope)]) {
            let bindings = live.list(lists, &gvk, scope).await?;
            live.bindings.extend(decode_all(&bindings)?);
        }

        let mut kinds: BTreeSet<_> = rollout.spec.resource_selectors.iter().map(|selector| selector.gvk()).collect();
        // A release may hold any kind, but only those that are propagated count.
        if !rollout.spec.helm_release.is_empty() {
            let policies = policies.iter().filter_map(|policy| policy.decode::<PropagationPolicy>().ok());
            kinds.extend(policies.flat_map(|policy| policy.spec.resource_selectors).map(|selector| selector.gvk()));
            kinds.extend(live.bindings.iter().map(|binding| binding.spec.resource.gvk()));
        }
        let discovery = lists.client.discovery();
        kinds.retain(|gvk| {
            discovery.resource(gvk).is_ok_and(|it| it.propagatable && (it.namespaced || scope.is_empty()))
        });
        let matcher = PolicyMatcher::new(policies, live.overrides.clone(), discovery, settings)?;
        for gvk in &kinds {
            for object in live.list(lists, gvk, scope).await? {
                if selects(rollout, &object) && rollout.covered(gvk, object.key()).is_none() && !object.is_deleting() {
                    let winner = explain(&Template::read(&object)?, &matcher.policies, &matcher).winner;
                    // A policy lacks its id only until the manager has seen it.
                    let is_claimable = winner
                        .is_some_and(|it| matches!(it.blocked_reason, None | Some(PolicyBlockedReason::NoPermanentId)));
                    live.unlisted.push((object, is_claimable));
                }
            }
        }
        Ok(live)
    }

    async fn list(&mut self, lists: &mut Lists, gvk: &Gvk, namespace: &str) -> Result<Vec<Arc<Object>>> {
        let Some(objects) = lists.list(gvk, namespace).await? else {
            let resource = lists.client.discovery().resource(gvk);
            self.unchecked.insert(resource.map_or_else(|_| gvk.kind().to_owned(), |found| found.plural.clone()));
            return Ok(Vec::new());
        };
        self.listed.insert((gvk.clone(), namespace.to_owned()), objects.clone());
        Ok(objects)
    }
}
