//! `hpaScaleTargetMarker`: leaves the replicas of a template to the members while a propagated HPA scales it there.
//!
//! It sets the label `retain-replicas`, without which drift repair would undo each of the HPA's changes.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    autoscaling::HORIZONTAL_POD_AUTOSCALER,
    binding::{Binding, ObjectReference},
    keys,
};
use flotilla_hub::{Bindings, template_term};
use flotilla_informer::{Change, Client, Index, KindWatch, Kinds, ListOptions, Object, Store};
use flotilla_runtime::{
    Context, Controller, Descriptor, Enqueue, Outcome, PerKey, Priority, Queue, Resources, Result, ResultExt, Rights,
    StartError,
};
use serde_json::{Value, json};

use crate::target;

/// The controller that labels the targets of HorizontalPodAutoscalers.
pub const SCALE_TARGET_MARKER: Descriptor = Descriptor {
    rights: Rights::to(&[Resources("autoscaling", &["horizontalpodautoscalers"]).allow(&["list", "watch"])])
        .on_templates(&["list", "watch", "patch"]),
    ..Descriptor::new("hpaScaleTargetMarker", "Leaves replicas to the members where a propagated HPA sets them", |cx| {
        Box::pin(run(cx))
    })
};

/// A template. Without its key, the search among its kind for labels whose HPA went while no manager ran.
type Key = (Gvk, Option<ObjectKey>);

struct State {
    hub: Client,
    queue: Queue<Key>,
    autoscalers: Store,
    by_target: Index,
    bindings: Bindings,
    /// The kinds of the targets. Other controllers watch these too, and the caches are shared.
    templates: Kinds,
    watches: PerKey<Key, Option<KindWatch>>,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let (queue, bindings) = (cx.queue("hpa-scale-target-marker", 1).build(), Bindings::of(&cx));
    let autoscalers = cx.hub.watch(&HORIZONTAL_POD_AUTOSCALER, ListOptions::all());
    let (by_target, templates) = (autoscalers.index_content(target::terms), Kinds::new(&cx.hub, ListOptions::all()));
    let watches = queue.state();
    let state =
        Arc::new(State { hub: cx.hub, queue: queue.clone(), autoscalers, by_target, bindings, templates, watches });
    let controller = Controller::new(&state, &queue)
        .watches(&state.autoscalers, autoscaler_changed)
        .watches(&state.templates, template_changed)
        .watches(&*state.bindings, binding_changed);
    state.bindings.synced().await;
    for resource in state.hub.discovery().preferred_resources() {
        state.bound_kind(&resource.gvk).into_iter().for_each(|gvk| queue.add((gvk, None), Priority::Background));
    }
    controller.run(reconcile).await;
    Ok(())
}

fn may_scale(template: &ObjectReference) -> bool {
    !template.namespace.is_empty() && (!template.gvk().group().is_empty() || template.kind == "ReplicationController")
}

fn autoscaler_changed(state: &State, change: &Change, queue: Enqueue<'_, Key>) {
    for (named, key) in change.states().filter(|_| change.spec_changed()).filter_map(|it| target::named_by(it)) {
        let watched = state.templates.stores().into_iter().map(|store| store.gvk().clone());
        let mut watched = watched.filter(|it| it.kind() == named.kind() && it.group() == named.group());
        queue.add_all(watched.next().or_else(|| state.bound_kind(&named)).map(|gvk| (gvk, Some(key))));
    }
}

fn binding_changed(state: &State, change: &flotilla_hub::Change<Binding>, queue: Enqueue<'_, Key>) {
    if !state.autoscalers.in_namespace(change.key().namespace()).is_empty()
        && change.spec_changed()
        && let Some(template) = change.new().and_then(|binding| binding.template()).filter(may_scale)
        && state.is_target(&template.gvk(), &template.key())
    {
        queue.add((template.gvk(), Some(template.key())));
    }
}

fn template_changed(state: &State, change: &Change, queue: Enqueue<'_, Key>) {
    let Some(template) = change.new().filter(|_| change.spec_changed()) else { return };
    if is_marked(template) || state.is_target(change.gvk(), change.key()) {
        queue.add((change.gvk().clone(), Some(change.key().clone())));
    }
}

fn is_marked(template: &Object) -> bool {
    template.annotation(keys::RETAINED_FOR_HPA).is_some()
}

impl State {
    /// `kind` in the version that bindings use, if it has any and may have replicas.
    fn bound_kind(&self, kind: &Gvk) -> Option<Gvk> {
        let mut templates =
            self.bindings.of_templates_named(kind.kind(), "").into_iter().filter_map(|it| it.template());
        templates.find(|it| it.gvk().group() == kind.group()).filter(may_scale).map(|it| it.gvk())
    }

    fn is_target(&self, gvk: &Gvk, key: &ObjectKey) -> bool {
        self.by_target.first(&template_term(gvk, key)).is_some()
    }
}

/// A kind stays watched for as long as an HPA names one of its templates.
async fn reconcile(state: Arc<State>, key: Key) -> Result<Outcome> {
    let (gvk, name) = &key;
    let store = state.watches.update(&key, |it| it.get_or_insert_with(|| state.templates.hold(gvk)).store.clone());
    if !store.has_synced() || !matches!(state.autoscalers.state(), flotilla_informer::State::Synced) {
        return Ok(Outcome::Retry);
    }
    let Some(name) = name else {
        for template in store.list().iter().filter(|template| is_marked(template)) {
            state.queue.add((gvk.clone(), Some(template.key().clone())), Priority::Background);
        }
        return Ok(Outcome::Gone);
    };
    let autoscalers = state.by_target.get(&template_term(gvk, name));
    if let Some(template) = store.get(name).known()?
        && let Some(patch) = plan(&template, &autoscalers)
    {
        let patched = state.hub.merge_patch(&template, patch).await;
        patched.context("cannot change the label retain-replicas").warn_on(&template, "MarkScaleTargetFailed")?;
    }
    Ok(if autoscalers.is_empty() { Outcome::Gone } else { Outcome::Done })
}

/// The patch that `template` needs, given the HPAs that name it.
///
/// Without the label, members go back to the template's count. So the label stays if the user set it, if an HPA has
/// only lost its policy and so still runs on the members, and if the template was restored before its HPA, which the
/// UID in the annotation tells.
fn plan(template: &Object, autoscalers: &[Arc<Object>]) -> Option<Value> {
    let is_claimed =
        |it: &Arc<Object>| [keys::POLICY_ID, keys::CLUSTER_POLICY_ID].iter().any(|key| it.label(key).is_some());
    let patch = |label: Option<&str>, owner: Option<&str>| {
        let metadata =
            json!({"labels": {keys::RETAIN_REPLICAS: label}, "annotations": {keys::RETAINED_FOR_HPA: owner}});
        Some(json!({"metadata": metadata}))
    };
    let is_ours = template.annotation(keys::RETAINED_FOR_HPA).map(|uid| uid == template.uid());
    match (template.label(keys::RETAIN_REPLICAS).as_deref(), is_ours) {
        (None, _) | (Some("true"), Some(false)) if autoscalers.iter().any(is_claimed) => {
            patch(Some("true"), Some(template.uid()))
        }
        (None | Some("true"), Some(true)) if autoscalers.is_empty() => patch(None, None),
        (Some(users), Some(_)) if users != "true" => patch(Some(users), None),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(kind: &str, labels: Value, annotations: Value) -> Arc<Object> {
        let metadata = json!({"name": "web", "uid": "own", "labels": labels, "annotations": annotations});
        Object::from_value(&json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})).unwrap()
    }

    #[test]
    fn only_a_label_that_was_set_here_is_removed_and_only_with_the_last_hpa() {
        let claimed = &[object("HorizontalPodAutoscaler", json!({keys::CLUSTER_POLICY_ID: "id"}), json!({}))][..];
        let unclaimed = &[object("HorizontalPodAutoscaler", json!({}), json!({}))][..];
        let (marked, restored, users) =
            ([Some("true"), Some("own")], [Some("true"), Some("old")], [Some("true"), None]);
        for (before, autoscalers, after) in [
            ([None, None], claimed, Some(marked)),
            ([None, None], unclaimed, None),
            ([None, Some("own")], claimed, Some(marked)),
            (marked, claimed, None),
            (marked, unclaimed, None),
            (marked, &[], Some([None, None])),
            (restored, &[], None),
            (restored, claimed, Some(marked)),
            (users, claimed, None),
            (users, &[], None),
            ([Some("false"), None], claimed, None),
            ([Some("false"), Some("own")], claimed, Some([Some("false"), None])),
        ] {
            let entry = |key: &str, value: Option<&str>| Value::from_iter(value.map(|value| (key, value)));
            let template =
                object("Deployment", entry(keys::RETAIN_REPLICAS, before[0]), entry(keys::RETAINED_FOR_HPA, before[1]));
            let patch = plan(&template, autoscalers);
            let written = patch.as_ref().map(|patch| &patch["metadata"]).map(|it| {
                [it["labels"][keys::RETAIN_REPLICAS].as_str(), it["annotations"][keys::RETAINED_FOR_HPA].as_str()]
            });
            assert_eq!(written, after, "{before:?} with {} HPAs", autoscalers.len());
        }
    }
}
