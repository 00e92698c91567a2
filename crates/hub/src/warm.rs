//! The caches of the hub that a standby keeps filled.

use std::future::pending;

use flotilla_api::{
    Kind,
    binding::Binding,
    policy::{OverridePolicy, PropagationPolicy},
    rollout::StagedRollout,
};
use flotilla_informer::{Kinds, ListOptions};
use flotilla_runtime::{Context, Source, WarmCache};

use crate::{Bindings, Cached, Change, ClusterLimits, Store, Works, interpreter};

/// Propagation policies.
pub const POLICIES: WarmCache = WarmCache { name: "policies", hold: |cx| Box::pin(hold::<PropagationPolicy>(cx)) };
/// Override policies.
pub const OVERRIDES: WarmCache = WarmCache { name: "overrides", hold: |cx| Box::pin(hold::<OverridePolicy>(cx)) };
/// Interpreters' scripts and webhooks.
pub const INTERPRETERS: WarmCache = WarmCache { name: "interpreters", hold: |cx| Box::pin(hold_interpreters(cx)) };
/// Staged rollouts.
pub const ROLLOUTS: WarmCache = WarmCache { name: "rollouts", hold: |cx| Box::pin(hold::<StagedRollout>(cx)) };
/// Namespaces.
pub const NAMESPACES: WarmCache = WarmCache { name: "namespaces", hold: |cx| Box::pin(hold_namespaces(cx)) };
/// Works, with their shared index.
pub const WORKS: WarmCache = WarmCache { name: "works", hold: |cx| Box::pin(hold_works(cx)) };
/// Bindings with their shared index, and each kind of template that one of them names.
pub const TEMPLATES: WarmCache = WarmCache { name: "templates", hold: |cx| Box::pin(hold_templates(cx)) };

async fn hold<K: Kind>(cx: Context) {
    let _store = Store::<K>::watch(&cx.hub);
    pending().await
}

async fn hold_interpreters(cx: Context) {
    let _stores = interpreter::watch_rules(&cx.hub);
    pending().await
}

async fn hold_namespaces(cx: Context) {
    let _limits = ClusterLimits::watch(&cx.hub);
    pending().await
}

/// The context holds the store from now on.
async fn hold_works(cx: Context) {
    Works::of(&cx).shared_index().fill();
}

async fn hold_templates(cx: Context) {
    let (bindings, templates) = (Bindings::of(&cx), Kinds::new(&cx.hub, ListOptions::all()));
    bindings.shared_index().fill();
    let _subscriptions = bindings.on_event(move |change: &Change<Binding>| {
        if change.spec_changed() {
            if let Some(template) = change.new().and_then(Cached::template) {
                templates.acquire(&template.gvk());
            }
            if let Some(template) = change.old().and_then(Cached::template) {
                templates.release(&template.gvk());
            }
        }
    });
    pending().await
}
