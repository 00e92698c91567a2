//! Keeps the interpreter supplied with the hub's customizations and webhooks.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
};
use flotilla_informer::{Object, Scope, Subscription};
use flotilla_interpreter::{Interpreter, Options, ServiceLookup, Source};
use flotilla_runtime::{Context, Gate};
use serde::de::DeserializeOwned;

use super::selection::Controller::{
    self, Binding, BindingStatus, Dependencies, Detector, EdgeSource, Execution, WorkStatus,
};

/// The controllers that ask the interpreter.
pub(super) const USERS: &[Controller] =
    &[Detector, Dependencies, Binding, Execution, WorkStatus, BindingStatus, EdgeSource];
const SERVICE: Gvk = Gvk::fixed("v1", "Service");

pub(super) fn new(cx: &Context) -> Arc<Interpreter> {
    let hub = cx.hub.clone();
    let services: ServiceLookup = Arc::new(move |key| {
        let hub = hub.clone();
        Box::pin(async move {
            let service = hub.get(&SERVICE, &key).await.map_err(|error| error.to_string())?;
            service.map(|service| service.to_value().map_err(|error| error.to_string())).transpose()
        })
    });
    let resource_quota_estimate = cx.settings.enabled(Gate::ResourceQuotaEstimate);
    Arc::new(Interpreter::new(Options { resource_quota_estimate, services: Some(services) }))
}

/// Returns once the interpreter knows every rule: an answer given sooner could come from the wrong source.
pub(super) async fn feed(cx: &Context, interpreter: &Arc<Interpreter>) -> [Subscription; 2] {
    let (for_scripts, for_webhooks) = (interpreter.clone(), interpreter.clone());
    let feeds = [
        follow(cx, &ResourceInterpreterCustomization::GVK, move |all| for_scripts.set_customizations(all)),
        follow(cx, &ResourceInterpreterWebhookConfiguration::GVK, move |all| for_webhooks.set_webhooks(all)),
    ];
    for feed in &feeds {
        feed.synced().await;
    }
    tokio::spawn(report_faults(cx.clone(), interpreter.clone()));
    feeds
}

/// Tells the author of a script that can never answer, once. Admission on a standalone hub cannot compile Lua.
async fn report_faults(cx: Context, interpreter: Arc<Interpreter>) {
    let customizations = cx.hub.watch(&ResourceInterpreterCustomization::GVK, Scope::all());
    let (mut changes, mut reported) = (interpreter.changes(), Vec::new());
    loop {
        let faults = interpreter.faults().await;
        for fault in faults.iter().filter(|fault| !reported.contains(*fault)) {
            if let Source::Customization(name) = fault.origin()
                && let Some(customization) = customizations.get(&ObjectKey::global(name)).found()
            {
                cx.events.warning(&customization, "InvalidInterpreter", fault.to_string());
            }
        }
        reported = faults;
        changes.next().await;
    }
}

fn follow<T: DeserializeOwned>(cx: &Context, gvk: &Gvk, set: impl Fn(Vec<T>) + Send + 'static) -> Subscription {
    let (store, events) = (cx.hub.watch(gvk, Scope::all()), cx.events.clone());
    let decode = move |object: &Arc<Object>| {
        object.decode().inspect_err(|error| events.warning(object, "InvalidInterpreter", error.to_string())).ok()
    };
    store.clone().subscribe(move |_| set(store.list().iter().filter_map(&decode).collect()))
}
