//! The one interpreter of a process, supplied with the hub's customizations and webhooks.

use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use flotilla_api::{
    Gvk, ObjectKey,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    services::SERVICE,
};
use flotilla_informer::{Client, Error, ListOptions, Object, Store, Subscription};
use flotilla_interpreter::{Changed, Interpreter, Operation, Options, ServiceLookup};
use flotilla_runtime::{Context, Event, Events, Gate, Source};
use serde::de::DeserializeOwned;

const INVALID: &str = "InvalidInterpreter";

/// The interpreter. As a [`Source`], it tells when a script or webhook changes.
#[derive(Clone)]
pub struct SharedInterpreter {
    interpreter: Arc<Interpreter>,
    epoch: Arc<AtomicU64>,
    subscriptions: Arc<[Subscription; 3]>,
}

impl SharedInterpreter {
    /// Returns once the interpreter knows every rule. An answer that it gave sooner could come from the wrong source.
    pub async fn of(cx: &Context) -> Self {
        let shared = cx.shared(|| Self::start(cx));
        for subscription in shared.subscriptions.iter() {
            subscription.synced().await;
        }
        shared
    }

    /// Rises whenever a script or webhook changes, which makes remembered answers void. Read it before asking.
    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::Acquire)
    }

    fn start(cx: &Context) -> Self {
        let hub = cx.hub.clone();
        let services: ServiceLookup = Arc::new(move |key| {
            let hub = hub.clone();
            Box::pin(async move {
                let service = find_service(&hub, &key).await.map_err(|error| error.to_string())?;
                service.map(|service| service.to_value().map_err(|error| error.to_string())).transpose()
            })
        });
        let resource_quota_estimate = cx.settings.enabled(Gate::ResourceQuotaEstimate);
        let interpreter = Arc::new(Interpreter::new(Options { resource_quota_estimate, services: Some(services) }));
        let epoch = Arc::<AtomicU64>::default();
        let [scripts, webhooks] = watch_rules(&cx.hub);
        let subscriptions = Arc::new([
            follow(&scripts, &cx.events, (interpreter.clone(), epoch.clone()), |it, all| it.set_customizations(all)),
            follow(&webhooks, &cx.events, (interpreter.clone(), epoch.clone()), |it, all| it.set_webhooks(all)),
            Subscription::spawn(report_faults(scripts, cx.events.clone(), interpreter.clone())),
        ]);
        Self { interpreter, epoch, subscriptions }
    }
}

impl Deref for SharedInterpreter {
    type Target = Arc<Interpreter>;

    fn deref(&self) -> &Arc<Interpreter> {
        &self.interpreter
    }
}

/// A change of scripts or webhooks.
pub struct InterpreterChange(Changed);

impl InterpreterChange {
    /// Whether any of `operations` may now answer differently for objects of `kind`.
    pub fn affects(&self, kind: &Gvk, operations: &[Operation]) -> bool {
        operations.iter().any(|operation| self.0.affects(kind, *operation))
    }
}

impl Event for InterpreterChange {}

impl Source for SharedInterpreter {
    type Event = InterpreterChange;

    fn on_event(&self, handler: impl Fn(&InterpreterChange) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        let mut changes = self.changes();
        vec![Subscription::spawn(async move {
            loop {
                let change = InterpreterChange(changes.next().await);
                handler(&change);
            }
        })]
    }
}

/// The stores of scripts and of webhooks.
pub(crate) fn watch_rules(hub: &Client) -> [Store; 2] {
    [ResourceInterpreterCustomization::GVK, ResourceInterpreterWebhookConfiguration::GVK]
        .map(|gvk| hub.watch(&gvk, ListOptions::all()))
}

/// The manager may get Services, and an agent may list them.
async fn find_service(hub: &Client, key: &ObjectKey) -> Result<Option<Arc<Object>>, Error> {
    match hub.pull_member() {
        Some(_) => {
            Ok(hub.list(&SERVICE, &ListOptions::all().in_namespace(key.namespace()).named(key.name())).await?.pop())
        }
        None => hub.get(&SERVICE, key).await,
    }
}

fn follow<T: DeserializeOwned + 'static>(
    store: &Store,
    events: &Events,
    (interpreter, epoch): (Arc<Interpreter>, Arc<AtomicU64>),
    set: fn(&Interpreter, Vec<T>),
) -> Subscription {
    let (store, events) = (store.clone(), events.clone());
    store.clone().subscribe(move |_| {
        let decode = |object: &Arc<Object>| {
            object.decode().inspect_err(|error| events.warning(object, INVALID, error.to_string())).ok()
        };
        // Before, for whoever the change wakes; after, for whoever has asked in between.
        epoch.fetch_add(1, Ordering::Release);
        set(&interpreter, store.list().iter().filter_map(decode).collect());
        epoch.fetch_add(1, Ordering::Release);
    })
}

/// Tells the author of a script that can never answer, once. Admission on a standalone hub cannot compile Lua.
async fn report_faults(customizations: Store, events: Events, interpreter: Arc<Interpreter>) {
    let (mut changes, mut reported) = (interpreter.changes(), Vec::new());
    loop {
        let faults = interpreter.faults().await;
        for fault in faults.iter().filter(|fault| !reported.contains(*fault)) {
            if let flotilla_interpreter::Source::Customization(name) = fault.origin()
                && let Some(customization) = customizations.get(&ObjectKey::global(name)).found()
            {
                events.warning(&customization, INVALID, fault.to_string());
            }
        }
        reported = faults;
        changes.next().await;
    }
}
