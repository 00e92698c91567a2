//! The cached override policies, indexed by what they select.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{
    LabelSelector, ObjectKey,
    binding::Binding,
    policy::{OverridePolicy, ResourceSelector},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_manifest::metadata;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    plan::{error::RenderError, manifests::OverrideSource},
    state::State,
};

/// The cached policies, for one binding. Ask only once their store has synced: an unlisted policy is not an absent one.
pub(crate) struct LiveOverrides<'a> {
    pub(crate) state: &'a State,
    pub(crate) binding: ObjectKey,
    pub(crate) template: &'a Value,
}

impl OverrideSource for LiveOverrides<'_> {
    fn candidates(&self, namespace: &str, object: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError> {
        // Noted before the index is read, so that a policy which comes meanwhile wakes the binding.
        let changed = changed_labels(self.template, object);
        if !changed.is_empty() {
            self.state.overridden_labels.update(&self.binding, |keys| keys.extend(changed));
        }
        let kind = object.get("kind").and_then(Value::as_str).unwrap_or("");
        let name = metadata::text(object, "name").unwrap_or("");
        let by_label = labels(object).map(|(key, value)| term(namespace, kind, &label_term(key, value)));
        let terms = [term(namespace, "", ""), term(namespace, kind, ""), term(namespace, kind, name)];
        let mut found: Vec<_> = by_label.chain(terms).flat_map(|term| self.state.overrides.get(&term)).collect();
        found.sort_by(|left, right| left.key().cmp(right.key()));
        found.dedup_by(|left, right| left.key() == right.key());
        found.iter().map(|policy| Ok(policy.shared()?)).collect()
    }
}

/// The policies of both kinds that a revision holds for one template.
impl OverrideSource for Vec<Arc<OverridePolicy>> {
    fn candidates(&self, namespace: &str, _: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError> {
        Ok(self.iter().filter(|policy| policy.metadata.namespace == namespace).cloned().collect())
    }
}

/// The bindings whose objects `policy` may select, apart from those that an override has renamed.
pub(crate) fn selected_by(state: &State, policy: &Object) -> Vec<Cached<Binding>> {
    let selected = |selector: &ResourceSelector| {
        let namespace = if policy.namespace().is_empty() { &selector.namespace } else { policy.namespace() };
        let mut found = match selector.label_selector.as_ref().filter(|_| selector.name.is_empty()) {
            Some(labels) => selected_by_labels(state, &selector.kind, namespace, labels),
            None => state.bindings.of_templates_named(&selector.kind, &selector.name),
        };
        found.retain(|binding| namespace.is_empty() || binding.namespace() == namespace);
        found
    };
    match selectors(policy).as_slice() {
        [] if policy.namespace().is_empty() => state.bindings.list(),
        [] => state.bindings.in_namespace(policy.namespace()),
        selectors => selectors.iter().flat_map(selected).collect(),
    }
}

/// The labels that a selector sees are the template's, unless another override has changed them.
fn selected_by_labels(state: &State, kind: &str, namespace: &str, selector: &LabelSelector) -> Vec<Cached<Binding>> {
    let tested = || selector.match_labels.keys().chain(selector.match_expressions.iter().map(|test| &test.key));
    let overridden = state.overridden_labels.lock();
    let overridden = overridden.iter().filter(|(_, keys)| tested().any(|key| keys.contains(key)));
    let mut found = Vec::from_iter(overridden.filter_map(|(binding, _)| state.bindings.get(binding).found()));
    for store in state.templates.stores().iter().filter(|store| store.gvk().kind() == kind) {
        let templates = if namespace.is_empty() { store.list() } else { store.in_namespace(namespace) };
        let selected = templates.iter().filter(|template| selector.matches(|key| template.label(key)));
        found.extend(selected.flat_map(|template| state.bindings.of_template(store.gvk(), template.key())));
    }
    found
}

/// What a policy selects. One whose selectors cannot be read may select anything, like one that has none.
fn selectors(policy: &Object) -> Vec<ResourceSelector> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Selecting {
        resource_selectors: Vec<ResourceSelector>,
    }
    policy.spec::<Selecting>().unwrap_or_default().resource_selectors
}

pub(crate) fn terms(policy: &Object) -> Vec<String> {
    let term_of = |selector: &ResourceSelector| {
        let demanded = selector.label_selector.as_ref().and_then(|labels| labels.match_labels.iter().next());
        let by_label = demanded.filter(|_| selector.name.is_empty()).map(|(key, value)| label_term(key, value));
        term(policy.namespace(), &selector.kind, by_label.as_ref().unwrap_or(&selector.name))
    };
    match selectors(policy).as_slice() {
        [] => vec![term(policy.namespace(), "", "")],
        selectors => selectors.iter().map(term_of).collect(),
    }
}

fn term(namespace: &str, kind: &str, name: &str) -> String {
    format!("{namespace}/{kind}/{name}")
}

/// It stands in place of a name. A name that is spelled alike costs only time, since every candidate is tested.
fn label_term(key: &str, value: &str) -> String {
    format!("{key}={value}")
}

fn labels(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    let labels = object.pointer("/metadata/labels").and_then(Value::as_object);
    labels.into_iter().flatten().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

/// The keys of the labels that were added, changed or removed.
fn changed_labels(before: &Value, after: &Value) -> Vec<String> {
    let [before, after] = [before, after].map(|object| BTreeSet::from_iter(labels(object)));
    before.symmetric_difference(&after).map(|(key, _)| (*key).to_owned()).collect()
}
