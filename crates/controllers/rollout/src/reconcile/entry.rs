//! Makes what a revision would hold of one live template.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta,
    binding::Binding,
    policy::OverridePolicy,
    rollout::{CoveredObject, fingerprint},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_revisions::{Entry, content_hash, goes_at_once};
use flotilla_runtime::Result;
use serde_json::{Value, value::to_raw_value};
use xxhash_rust::xxh3::Xxh3;

use super::inputs::Reader;
use crate::plan::{overrides, templates::Template};

impl Reader<'_> {
    /// Sets the entry of `template`, and the state that it stands for. `binding` is unset unless a policy sends it.
    ///
    /// An edit that no policy has passed on stays out of revisions, or it would count as proved without having run.
    pub(super) async fn fill(
        &mut self,
        template: &mut Template,
        object: &Object,
        binding: Option<&Binding>,
    ) -> Result<()> {
        let value = object.to_value()?;
        let known = self.target.and_then(|target| target.get(&template.id)).filter(|_| template.is_listed).cloned();
        let entry = match self.entry(object, &value, known.as_deref()).await {
            Err(error) if !error.is_transient() && (known.is_some() || !template.is_listed) => {
                self.inputs.fault = Some(("UnreadableTemplate", format!("{}: {error}", template.id)));
                known.clone()
            }
            entry => Some(Arc::new(entry?)),
        };
        let is_unadmitted = binding.is_some_and(|binding| !admits(binding, object, &value));
        self.inputs.is_partial |= is_unadmitted;
        if let Some((binding, entry)) = binding.zip(entry.as_ref()) {
            self.inputs.is_partial |= self.awaits_dependency(binding, entry, known.as_deref()).await;
        }
        template.object.seen = match self.rollout.covered(object.gvk(), object.key()) {
            Some(listed) if is_unadmitted => listed.seen.clone(),
            _ => fingerprint(&value),
        };
        template.entry = known.filter(|_| binding.is_none() || is_unadmitted).or(entry);
        Ok(())
    }

    /// Whether the template has a new reference to an object that exists, and that has yet to start following it.
    async fn awaits_dependency(&self, parent: &Binding, entry: &Entry, known: Option<&Entry>) -> bool {
        let is_new = |reference: &&_| known.is_none_or(|known| !known.references.contains(reference));
        let takes_along = parent.spec.propagate_deps && !parent.spec.clusters.is_empty();
        for reference in entry.references.iter().filter(is_new).filter(|_| takes_along) {
            let gvk = Gvk::new(&reference.api_version, &reference.kind);
            let key = ObjectKey::new(&parent.metadata.namespace, &reference.name);
            let follows = |binding: &Cached<Binding>| {
                binding.summary().required_by.iter().any(|it| it.name == parent.metadata.name)
            };
            if !self.state.bindings.owning(&gvk, &key).iter().any(follows)
                && self.cached(&gvk, &key).await.found().is_some()
            {
                return true;
            }
        }
        false
    }

    async fn entry(&mut self, object: &Object, value: &Value, known: Option<&Entry>) -> Result<Entry> {
        if goes_at_once(value) {
            return Ok(Entry::default());
        }
        let (state, interpreter) = (self.state, &self.state.interpreter);
        let policies_of = |namespace: &str| state.policies.in_namespace(namespace).iter().map(Cached::shared).collect();
        let (content, mut hash) = (content_hash(interpreter, value).await?, Xxh3::new());
        hash.update(&content.to_le_bytes());
        let mut overrides = Vec::new();
        for policy in overrides::selecting(value, policies_of)? {
            let key = policy.metadata.key();
            hash.update(serde_json::to_string(&(key.to_string(), &policy.spec))?.as_bytes());
            if let Some(stored) =
                state.policies.get(&key).found().filter(|it| it.generation() == policy.metadata.generation)
            {
                let seen = fingerprint(&stored.to_value()?);
                self.inputs.overrides.push(CoveredObject { seen, ..CoveredObject::new(stored.gvk(), &key) });
            }
            let metadata =
                ObjectMeta { namespace: key.namespace().into(), name: key.name().into(), ..ObjectMeta::default() };
            overrides.push(Arc::new(OverridePolicy {
                metadata,
                spec: policy.spec.clone(),
                ..OverridePolicy::default()
            }));
        }

        let managed_fields = match known.filter(|known| known.content == content) {
            Some(known) => known.managed_fields.clone(),
            None if (object.gvk().group(), object.gvk().kind()) == ("", "Service") => {
                let stored = state.cx.hub.get_in_full(object.gvk(), object.key()).await?;
                stored.map(|stored| stored.managed_fields()).unwrap_or_default()
            }
            None => Vec::new(),
        };
        let mut stored = value.clone();
        stored.as_object_mut().and_then(|fields| fields.remove("status"));
        let references = interpreter.dependencies(value).await?.unwrap_or_default();
        Ok(Entry {
            content,
            hash: hash.digest(),
            template: Some(to_raw_value(&stored)?),
            managed_fields,
            overrides,
            references,
        })
    }
}

/// Whether `binding` stands for the template as it is now.
fn admits(binding: &Binding, object: &Object, value: &Value) -> bool {
    ["", object.uid()].contains(&binding.spec.resource.uid.as_str()) && !binding.has_unadmitted_edit(value)
}
