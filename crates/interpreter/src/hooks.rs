//! The scripts and webhooks that users have configured, and notifications of their changes.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use flotilla_api::{
    Gvk,
    config::{Customizations, ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
};
use serde_json::Value;
use tokio::sync::watch;

use crate::{Error, Operation, ServiceLookup, Source, error::Failure, lua::Script, operation::Call, webhook::Webhook};

/// The settings of an [`Interpreter`](crate::Interpreter).
#[derive(Clone, Default)]
pub struct Options {
    /// The feature gate that adds the namespace and priority class to replica requirements.
    pub resource_quota_estimate: bool,
    /// Finds the Services that webhooks name. Without it, their names are left to DNS.
    pub services: Option<ServiceLookup>,
}

pub(crate) enum Hook {
    Script(Arc<Script>),
    Webhook(Arc<Webhook>),
}

impl Hook {
    pub(crate) fn source(&self) -> Source {
        match self {
            Self::Script(script) => Source::Customization(script.name.clone()),
            Self::Webhook(webhook) => Source::Webhook(webhook.name.clone()),
        }
    }

    pub(crate) async fn call(&self, call: &Call<'_>, options: &Options) -> Result<Value, Failure> {
        match self {
            Self::Script(script) => script.call(call, options.resource_quota_estimate).await,
            Self::Webhook(webhook) => webhook.call(call, options.services.as_ref()).await,
        }
    }
}

/// A hook whose configuration has not changed stays the same allocation, with its bytecode and connections.
impl PartialEq for Hook {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Script(one), Self::Script(other)) => Arc::ptr_eq(one, other),
            (Self::Webhook(one), Self::Webhook(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

/// All configured hooks, each list in order of name.
#[derive(Clone, Default)]
pub(crate) struct Hooks {
    scripts: HashMap<Gvk, Vec<Arc<Script>>>,
    webhooks: Vec<Arc<Webhook>>,
}

impl Hooks {
    /// The hooks to call. There are several only for dependency scripts, whose answers are merged.
    pub(crate) fn select(&self, kind: &Gvk, operation: Operation) -> Vec<Hook> {
        let most = if operation == Operation::InterpretDependency { usize::MAX } else { 1 };
        let scripts = self.scripts_of(kind).filter(|script| script.operation == operation);
        let mut hooks: Vec<Hook> = scripts.take(most).cloned().map(Hook::Script).collect();
        if hooks.is_empty() {
            let webhook = self.webhooks.iter().find(|webhook| webhook.answers(kind, operation));
            hooks.extend(webhook.cloned().map(Hook::Webhook));
        }
        hooks
    }

    pub(crate) fn set_customizations(&mut self, mut customizations: Vec<ResourceInterpreterCustomization>) {
        customizations.sort_by(|one, other| one.metadata.name.cmp(&other.metadata.name));
        let mut scripts: HashMap<Gvk, Vec<Arc<Script>>> = HashMap::new();
        for customization in &customizations {
            let (name, kind) = (&customization.metadata.name, customization.spec.target.gvk());
            for (operation, source) in sources(&customization.spec.customizations) {
                let known = self.scripts_of(&kind).find(|script| script.is(name, operation, source)).cloned();
                let script = known.unwrap_or_else(|| Arc::new(Script::new(name, operation, source)));
                scripts.entry(kind.clone()).or_default().push(script);
            }
        }
        self.scripts = scripts;
    }

    pub(crate) fn set_webhooks(&mut self, configurations: Vec<ResourceInterpreterWebhookConfiguration>) {
        let mut webhooks = Vec::new();
        for configuration in configurations {
            for spec in configuration.webhooks {
                let name = format!("{}/{}", configuration.metadata.name, spec.name);
                let known = self.webhooks.iter().find(|known| *known.name == *name && known.spec == spec).cloned();
                webhooks.push(known.unwrap_or_else(|| Arc::new(Webhook::new(&name, spec))));
            }
        }
        webhooks.sort_by(|one, other| one.name.cmp(&other.name));
        self.webhooks = webhooks;
    }

    /// The scripts that cannot answer, whatever the object.
    pub(crate) async fn faults(&self) -> Vec<Error> {
        let mut faults = Vec::new();
        for (kind, scripts) in self.scripts.iter().collect::<BTreeMap<_, _>>() {
            for script in scripts {
                let (hook, chosen) = (Hook::Script(script.clone()), self.select(kind, script.operation));
                let checked = match chosen.first() {
                    Some(first) if !chosen.contains(&hook) => {
                        Err(Failure::new(format!("the script is not used, because {} has one too", first.source())))
                    }
                    _ => script.clone().check().await,
                };
                faults.extend(checked.err().map(|failure| Error::new(hook.source(), script.operation, kind, failure)));
            }
        }
        faults
    }

    fn scripts_of(&self, kind: &Gvk) -> impl Iterator<Item = &Arc<Script>> {
        self.scripts.get(kind).into_iter().flatten()
    }
}

/// The text of each script that is not empty, in the order in which an object meets the operations.
fn sources(scripts: &Customizations) -> impl Iterator<Item = (Operation, &str)> {
    let all = [
        (Operation::InterpretReplica, &scripts.replica_resource),
        (Operation::InterpretComponent, &scripts.component_resource),
        (Operation::InterpretDependency, &scripts.dependency_interpretation),
        (Operation::ReviseReplica, &scripts.replica_revision),
        (Operation::Retain, &scripts.retention),
        (Operation::InterpretStatus, &scripts.status_reflection),
        (Operation::InterpretHealth, &scripts.health_interpretation),
        (Operation::AggregateStatus, &scripts.status_aggregation),
    ];
    let given = all.into_iter().filter_map(|(operation, script)| Some((operation, &*script.as_ref()?.lua_script)));
    given.filter(|(_, source)| !source.is_empty())
}

/// Tells one listener when scripts or webhooks change. Changes accumulate until the listener reads them.
pub struct Changes {
    updates: watch::Receiver<Hooks>,
    seen: Hooks,
}

impl Changes {
    pub(crate) fn new(mut updates: watch::Receiver<Hooks>) -> Self {
        let seen = updates.borrow_and_update().clone();
        Self { updates, seen }
    }

    /// Waits for the next change; for ever once the interpreter is gone. Safe to cancel.
    pub async fn next(&mut self) -> Changed {
        if self.updates.changed().await.is_err() {
            return std::future::pending().await;
        }
        let after = self.updates.borrow_and_update().clone();
        Changed { before: std::mem::replace(&mut self.seen, after.clone()), after }
    }
}

/// A change of scripts or webhooks.
pub struct Changed {
    before: Hooks,
    after: Hooks,
}

impl Changed {
    /// Whether `operation` may now answer differently for objects of `kind`.
    pub fn affects(&self, kind: &Gvk, operation: Operation) -> bool {
        self.before.select(kind, operation) != self.after.select(kind, operation)
    }
}
