//! Finds the templates that a rollout covers or should cover.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, ObjectReference},
    config::DependentObjectReference,
    policy::best_rank,
    rollout::{CoveredObject, RolloutSpec, StagedRollout},
};
use flotilla_hub::Cached;
use flotilla_informer::{Error, Lookup, Object};
use flotilla_revisions::{Revision, STAMP, is_forward_only, selects, template_id};
use flotilla_runtime::{Result, ResultExt};
use flotilla_work::read_template;

use crate::{
    plan::templates::Template,
    state::{Inputs, State},
};

const MOST_TEMPLATES: usize = 1000;
/// Reasons of `Ready` that leave no doubt about the templates' content.
pub(super) const OVERLAP: &str = "Overlap";
pub(super) const NO_MATCH: &str = "SelectorMatchesNothing";

/// Why a template is looked at.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Listed,
    Wanted,
    Needed,
}

/// One reading of a rollout's inputs.
pub(super) struct Reader<'a> {
    pub(super) state: &'a State,
    pub(super) rollout: &'a StagedRollout,
    pub(super) stable: Option<&'a Revision>,
    pub(super) target: Option<&'a Revision>,
    pub(super) inputs: Inputs,
}

impl Reader<'_> {
    pub(super) async fn read(mut self) -> Result<Inputs> {
        let listed = self.rollout.status.objects.iter().map(|object| (object.gvk(), object.key(), Cause::Listed));
        let selected = self.selected().await;
        let idle = idle_selectors(&self.rollout.spec, &selected);
        self.inputs
            .left_out
            .extend(idle.iter().map(|field| format!("{field} selects no template that a policy sends")));
        let wanted = selected.iter().map(|object| (object.gvk().clone(), object.key().clone(), Cause::Wanted));
        // The last is read first, so a listed template is read in the version that its binding names now.
        let mut open = Vec::from_iter(listed.chain(wanted));
        let mut found = BTreeMap::<String, Option<Template>>::new();
        while let Some((gvk, key, cause)) = open.pop() {
            let id = template_id(&gvk, &key);
            if !found.contains_key(&id) {
                if found.len() >= MOST_TEMPLATES && self.rollout.covered(&gvk, &key).is_none() {
                    let message = format!("a rollout covers at most {MOST_TEMPLATES} templates; split this one");
                    self.inputs.fault = Some(("TooManyTemplates", message));
                    continue;
                }
                let template = self.template(&gvk, &key).await.context(&id)?;
                let stable = self.stable.and_then(|stable| stable.get(&id)).filter(|_| template.is_some());
                for (entry, cause) in
                    [(template.as_ref().and_then(|it| it.entry.as_ref()), Cause::Wanted), (stable, Cause::Needed)]
                {
                    let dependencies = entry.iter().flat_map(|entry| self.dependencies(&gvk, &key, &entry.references));
                    open.extend(dependencies.map(|it| (it.gvk(), it.key(), cause)));
                }
                found.insert(id.clone(), template);
            }
            if let Some(Some(template)) = found.get_mut(&id) {
                template.is_wanted |= cause == Cause::Wanted;
                template.is_needed |= cause == Cause::Needed && self.stable.is_some_and(|it| it.get(&id).is_some());
            }
        }
        self.inputs.templates =
            found.into_values().flatten().filter(|it| it.is_listed || it.is_wanted || it.is_needed).collect();
        if let Some(field) = idle.first() {
            self.keep_unselected(field);
        }
        self.find_uncovered().await?;
        self.inputs.overrides.sort_by_key(|policy| policy.key());
        self.inputs.overrides.dedup();
        Ok(self.inputs)
    }

    /// A rollout owns a binding before its status lists the template. If that write was lost and the template is no
    /// longer wanted, nothing else would free the binding.
    async fn find_uncovered(&mut self) -> Result<()> {
        let (state, Some(revisions)) = (self.state, self.stable.zip(self.target)) else { return Ok(()) };
        for binding in state.owned.get(&self.rollout.metadata.uid) {
            let Some(template) = binding.template() else { continue };
            let (gvk, key) = (template.gvk(), template.key());
            let id = template_id(&gvk, &key);
            let is_known = <[_; 2]>::from(revisions).iter().any(|revision| revision.get(&id).is_some())
                || self.inputs.templates.iter().any(|it| it.id == id);
            if !is_known && state.bindings.owning(&gvk, &key).iter().any(|it| it.key() == binding.key()) {
                let is_deleted = self.live(&gvk, &key).await?.is_none() && !self.may_be_orphaned(&template);
                self.inputs.uncovered.push((CoveredObject::new(&gvk, &key), is_deleted));
            }
        }
        Ok(())
    }

    /// Nothing tells afterwards how a template was deleted, so in doubt data stays.
    fn may_be_orphaned(&self, template: &ObjectReference) -> bool {
        let seen =
            self.state.memories.update(&self.rollout.metadata.key(), |memory| memory.was_orphaned(&template.uid));
        seen.unwrap_or(is_forward_only(&template.gvk()))
    }

    /// The selector in `field` matches nothing. It may be mistyped, and a typo must not end a template's protection.
    fn keep_unselected(&mut self, field: &str) {
        let is_dropped =
            |it: &&mut Template| it.is_listed && !it.is_wanted && it.has_placement && !it.object.seen.is_empty();
        for template in self.inputs.templates.iter_mut().filter(is_dropped) {
            template.is_wanted = true;
            let message =
                format!("{field} selects nothing, and {} is no longer selected; fix or remove it", template.id);
            self.inputs.fault = Some((NO_MATCH, message));
        }
    }

    /// The templates that the spec selects and that have a binding.
    async fn selected(&self) -> Vec<Arc<Object>> {
        let (bindings, rollout) = (&self.state.bindings, self.rollout);
        let (selectors, namespace) = (&rollout.spec.resource_selectors, rollout.metadata.namespace.as_str());
        let candidates = match (rollout.spec.helm_release.as_str(), namespace) {
            ("", _) => selectors.iter().flat_map(|it| bindings.of_templates_named(&it.kind, &it.name)).collect(),
            (_, "") => bindings.list(),
            _ => bindings.in_namespace(namespace),
        };
        let mut selected = Vec::new();
        for template in candidates.iter().filter(|it| rollout.reaches(it.namespace())).filter_map(Cached::template) {
            selected
                .extend(self.cached(&template.gvk(), &template.key()).await.found().filter(|it| selects(rollout, it)));
        }
        selected
    }

    /// The templates among `references` that follow the template `key`.
    fn dependencies(
        &self,
        gvk: &Gvk,
        key: &ObjectKey,
        references: &[DependentObjectReference],
    ) -> Vec<ObjectReference> {
        let bindings = &self.state.bindings;
        let parents = Vec::from_iter(bindings.owning(gvk, key).iter().map(|binding| binding.key().clone()));
        let named = references.iter().flat_map(|it| bindings.of_templates_named(&it.kind, &it.name));
        let mut summaries =
            Vec::from_iter(named.filter(|it| self.rollout.reaches(it.namespace())).map(|it| it.summary()));
        summaries
            .retain(|it| it.required_by.iter().any(|it| parents.contains(&ObjectKey::new(&it.namespace, &it.name))));
        summaries.into_iter().map(|summary| summary.resource).collect()
    }

    /// `None` if the rollout has nothing to do with it.
    async fn template(&mut self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Template>> {
        let (state, rollout, id) = (self.state, self.rollout, template_id(gvk, key));
        if !rollout.reaches(key.namespace()) {
            self.inputs.left_out.push(format!("{id} is outside the rollout's namespace"));
            return Ok(None);
        }
        let bindings = state.bindings.owning(gvk, key);
        let binding: Option<Binding> = bindings.first().map(Cached::read).transpose()?;
        let gvk = &binding.as_ref().map_or_else(|| gvk.clone(), |binding| binding.spec.resource.gvk());
        let object = self.live(gvk, key).await?;
        if let Some(object) = &object {
            self.note_overlap(object, &id)?;
        }
        if let Some(other) = state.rollouts.covering(gvk, key)?.filter(|it| it.metadata.uid != rollout.metadata.uid) {
            self.inputs.left_out.push(format!("{id} is staged by {}", other.title()));
            return Ok(None);
        }

        let is_listed = rollout.covered(gvk, key).is_some();
        let is_sent = binding.as_ref().is_some_and(|binding| !binding.is_released());
        if (object.is_none() && binding.is_none()) || (!is_listed && (object.is_none() || !is_sent)) {
            return Ok(None);
        }
        self.inputs.newest = self.inputs.newest.max(binding.as_ref().and_then(|it| it.metadata.creation_timestamp));
        let works = Vec::from_iter(bindings.iter().flat_map(|binding| state.works.of_binding(binding.key(), None)));
        let mut template = Template {
            id,
            object: CoveredObject::new(gvk, key),
            is_listed,
            is_wanted: object.as_ref().is_some_and(|object| selects(rollout, object)),
            has_placement: binding.as_ref().is_some_and(|binding| binding.spec.placement.is_some()),
            is_delivered: works.iter().any(|work| !work.is_deleting()),
            is_stamped: works.iter().any(|work| work.annotation(STAMP).is_some()),
            ..Template::default()
        };
        match (object, binding) {
            (Some(object), binding) => self.fill(&mut template, &object, binding.as_ref().filter(|_| is_sent)).await?,
            (None, Some(binding)) => self.note_absence(&mut template, &binding),
            (None, None) => {}
        }
        Ok(Some(template).filter(|it| it.is_listed || it.entry.is_some()))
    }

    /// Leaves a template that is gone without an entry only if somebody has asked for its copies' deletion. It may have
    /// been orphaned instead, or a restore may be yet to bring it.
    fn note_absence(&mut self, template: &mut Template, binding: &Binding) {
        let (own, resource) = (&self.rollout.metadata, &binding.spec.resource);
        let is_owned = binding.metadata.owner_references.iter().any(|owner| owner.uid == own.uid);
        if !is_owned || self.may_be_orphaned(resource) {
            template.entry = self.target.and_then(|target| target.get(&template.id)).cloned();
            self.inputs.orphaned.extend((is_owned && template.entry.is_some()).then(|| template.object.clone()));
        }
    }

    /// Neither of two rollouts can tell which the user meant. But a tenant's must not stop an administrator's.
    fn note_overlap(&mut self, object: &Object, id: &str) -> Result<()> {
        let own = &self.rollout.metadata;
        let rivals = |other: &Arc<StagedRollout>| {
            other.metadata.uid != own.uid
                && (other.metadata.namespace.is_empty() || !own.namespace.is_empty())
                && selects(other, object)
        };
        if selects(self.rollout, object)
            && let Some(other) = self.state.rollouts.reaching(object.namespace())?.into_iter().find(rivals)
        {
            self.inputs.fault =
                Some((OVERLAP, format!("{} selects {id} too; delete or narrow one of them", other.title())));
        }
        Ok(())
    }

    /// The template. That it is deleted is taken only from the hub itself.
    async fn live(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Arc<Object>>> {
        if let Lookup::Found(object) = self.cached(gvk, key).await {
            return Ok(Some(object));
        }
        let hub = &self.state.cx.hub;
        Ok(match hub.get(gvk, key).await {
            Err(Error::NotServed(_)) => {
                let (api_version, kind) = (gvk.api_version().into(), gvk.kind().into());
                let (namespace, name) = (key.namespace().into(), key.name().into());
                read_template(hub, &ObjectReference { api_version, kind, namespace, name, ..Default::default() })
                    .await?
            }
            found => found?,
        })
    }

    pub(super) async fn cached(&self, gvk: &Gvk, key: &ObjectKey) -> Lookup {
        let store =
            self.state.memories.update(&self.rollout.metadata.key(), |memory| memory.watch(&self.state.templates, gvk));
        store.lookup(key).await
    }
}

/// The fields of `spec` that select none of `selected`.
fn idle_selectors(spec: &RolloutSpec, selected: &[Arc<Object>]) -> Vec<String> {
    let selectors = &spec.resource_selectors;
    let is_idle = |index: &usize| {
        let picks = |it: &Arc<Object>| {
            best_rank(&selectors[*index..=*index], it.gvk(), it.key(), |key| it.label(key)).is_some()
        };
        !selected.iter().any(picks)
    };
    let idle = (0..selectors.len()).filter(is_idle).map(|index| format!("spec.resourceSelectors[{index}]"));
    idle.chain((selected.is_empty() && !spec.helm_release.is_empty()).then(|| "spec.helmRelease".into())).collect()
}
