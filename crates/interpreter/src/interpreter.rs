//! Finds the source that answers an operation, and asks it.

use flotilla_api::{
    Gvk,
    binding::{AggregatedStatusItem, Component},
    config::{DependentObjectReference, ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    keys,
};
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    Changes, Error, Operation, Options, Replicas, Source, answer, builtin, bundled,
    error::Failure,
    hooks::Hooks,
    json::{Invalid, text},
    operation::Call,
    rules::Rules,
};

/// Answers questions about objects of any kind. An object's kind is read from its `apiVersion` and `kind`.
///
/// Where a result is `None` or `false`, the kind has no hook for the operation. A call to a script or webhook can take
/// as long as its time limit, and longer while calls to the same script queue, so callers keep kinds apart.
#[derive(Default)]
pub struct Interpreter {
    options: Options,
    hooks: watch::Sender<Hooks>,
}

impl Interpreter {
    /// An interpreter with the built-in and bundled rules only.
    pub fn new(options: Options) -> Self {
        Self { options, hooks: watch::Sender::default() }
    }

    /// Replaces all customizations. A script is compiled when first called, and not again while it stays the same.
    pub fn set_customizations(&self, customizations: impl IntoIterator<Item = ResourceInterpreterCustomization>) {
        self.hooks.send_modify(|hooks| hooks.set_customizations(Vec::from_iter(customizations)));
    }

    /// Replaces all webhooks. One that is set up wrongly still takes its calls, and fails them saying why.
    pub fn set_webhooks(&self, configurations: impl IntoIterator<Item = ResourceInterpreterWebhookConfiguration>) {
        self.hooks.send_modify(|hooks| hooks.set_webhooks(Vec::from_iter(configurations)));
    }

    /// The scripts that do not compile, and those that another customization's take precedence over. Runs no script.
    pub async fn faults(&self) -> Vec<Error> {
        let hooks = self.hooks.borrow().clone();
        hooks.faults().await
    }

    /// Listens for changes of customizations and webhooks from now on.
    pub fn changes(&self) -> Changes {
        Changes::new(self.hooks.subscribe())
    }

    /// Whether anyone answers `operation` for `kind`. Every kind has a hook for [`Operation::InterpretStatus`].
    pub fn has_hook(&self, kind: &Gvk, operation: Operation) -> bool {
        self.source(kind, operation).is_some()
    }

    /// Who answers `operation` for `kind`; the first, if several scripts list dependencies.
    pub fn source(&self, kind: &Gvk, operation: Operation) -> Option<Source> {
        match self.hooks.borrow().select(kind, operation).first() {
            Some(hook) => Some(hook.source()),
            None => rules_for(kind, operation).map(|(source, _)| source),
        }
    }

    /// How many replicas `object` asks for, and what each needs.
    pub async fn replicas(&self, object: &Value) -> Result<Option<Replicas>, Error> {
        let (call, quota) = (Call::new(Operation::InterpretReplica, object), self.options.resource_quota_estimate);
        let mut replicas = self.ask(&call, answer::replicas, |rules| rules.replicas(object, quota)).await?;
        if let Some(Replicas { requirements: Some(requirements), .. }) = &mut replicas
            && quota
            && requirements.namespace.is_empty()
        {
            requirements.namespace = text(&object["metadata"]["namespace"]).to_owned();
        }
        Ok(replicas)
    }

    /// The groups of unlike replicas that `object` is made of.
    pub async fn components(&self, object: &Value) -> Result<Option<Vec<Component>>, Error> {
        let (call, quota) = (Call::new(Operation::InterpretComponent, object), self.options.resource_quota_estimate);
        self.ask(&call, answer::components, |rules| rules.components(object, quota)).await
    }

    /// The objects that `object` refers to, each once, sorted by apiVersion, kind, namespace and name.
    pub async fn dependencies(&self, object: &Value) -> Result<Option<Vec<DependentObjectReference>>, Error> {
        let call = Call::new(Operation::InterpretDependency, object);
        let lists = self.ask_hooks(&call, answer::dependencies).await?;
        let references = if lists.is_empty() {
            ask_rules(&call.kind, call.operation, |rules| rules.dependencies(object))?
        } else {
            Some(lists.concat())
        };
        Ok(references.map(sorted_set))
    }

    /// Gives `object` another replica count.
    pub async fn revise_replicas(&self, object: &mut Value, replicas: i32) -> Result<bool, Error> {
        let call = Call { replicas, ..Call::new(Operation::ReviseReplica, object) };
        let revised = self.ask_hooks(&call, |revised| answer::object(revised, call.object)).await?.pop();
        let Call { kind, operation, .. } = call;
        let Some(revised) = revised else {
            return Ok(ask_rules(&kind, operation, |rules| rules.revise_replicas(object, replicas))?.is_some());
        };
        *object = revised;
        Ok(true)
    }

    /// Copies into `desired` the values of `observed`, a member's object, that an update must keep.
    ///
    /// With the label [`keys::RETAIN_REPLICAS`] these include the replica count, whoever answers for the rest.
    pub async fn retain(&self, desired: &mut Value, observed: &Value) -> Result<bool, Error> {
        let keeps_replicas = desired["metadata"]["labels"][keys::RETAIN_REPLICAS] == "true";
        let has_hook = self.retain_by_hook(desired, observed).await?;
        if keeps_replicas {
            Box::pin(self.retain_replicas(desired, observed)).await?;
        }
        Ok(has_hook || keeps_replicas)
    }

    async fn retain_replicas(&self, desired: &mut Value, observed: &Value) -> Result<(), Error> {
        let Some(kind) = Gvk::of(desired) else { return Ok(()) };
        let is_customized = !self.hooks.borrow().select(&kind, Operation::ReviseReplica).is_empty();
        if is_customized && let Some(replicas) = self.replicas(observed).await? {
            return self.revise_replicas(desired, replicas.count).await.map(drop);
        }
        match bundled::rule_for(&kind) {
            Some(rule) => rule.retain_replicas(desired, observed),
            None => builtin::rules_for(&kind).retain_replicas(desired, observed),
        }
        Ok(())
    }

    async fn retain_by_hook(&self, desired: &mut Value, observed: &Value) -> Result<bool, Error> {
        let call = Call { observed: Some(observed), ..Call::new(Operation::Retain, desired) };
        let retained = self.ask_hooks(&call, |retained| answer::object(retained, call.object)).await?.pop();
        let Call { kind, operation, .. } = call;
        let Some(retained) = retained else {
            return Ok(ask_rules(&kind, operation, |rules| rules.retain(desired, observed))?.is_some());
        };
        *desired = retained;
        Ok(true)
    }

    /// The status to report for a member's `object`: all of it unless a hook picks. `None` means nothing to report.
    pub async fn reflect_status(&self, object: &Value) -> Result<Option<Value>, Error> {
        let call = Call::new(Operation::InterpretStatus, object);
        Ok(self.ask(&call, answer::reflected, |rules| rules.reflect_status(object)).await?.flatten())
    }

    /// Whether a member's `object` works.
    pub async fn health(&self, object: &Value) -> Result<Option<bool>, Error> {
        self.ask(&Call::new(Operation::InterpretHealth, object), answer::health, |rules| rules.health(object)).await
    }

    /// The status that `template` should have, null for none. `items` must hold one entry for every target cluster,
    /// also for those that have reported nothing.
    ///
    /// Built-in rules give the status as an API server stores it, so it needs writing only if it differs.
    pub async fn aggregate_status(
        &self,
        template: &Value,
        items: &[AggregatedStatusItem],
    ) -> Result<Option<Value>, Error> {
        let call = Call { items, ..Call::new(Operation::AggregateStatus, template) };
        self.ask(&call, |edited| answer::aggregated(edited, template), |rules| rules.aggregate_status(template, items))
            .await
    }

    async fn ask<T>(
        &self,
        call: &Call<'_>,
        read: impl Fn(Value) -> Result<T, Failure>,
        apply: impl FnOnce(&dyn Rules) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Error> {
        match self.ask_hooks(call, read).await?.pop() {
            Some(answer) => Ok(Some(answer)),
            None => ask_rules(&call.kind, call.operation, apply),
        }
    }

    /// One answer from each script or webhook that applies.
    async fn ask_hooks<T>(&self, call: &Call<'_>, read: impl Fn(Value) -> Result<T, Failure>) -> Result<Vec<T>, Error> {
        let hooks = self.hooks.borrow().select(&call.kind, call.operation);
        let mut answers = Vec::new();
        for hook in hooks {
            // Boxed, so that the futures of callers stay small on the usual path, which has no hook.
            let answer = Box::pin(hook.call(call, &self.options)).await.and_then(&read);
            answers.push(answer.map_err(|failure| Error::new(hook.source(), call.operation, &call.kind, failure))?);
        }
        Ok(answers)
    }
}

fn rules_for(kind: &Gvk, operation: Operation) -> Option<(Source, &'static dyn Rules)> {
    if let Some(rules) = bundled::rule_for(kind).filter(|rules| rules.answers(operation)) {
        return Some((Source::Bundled, rules));
    }
    let rules = builtin::rules_for(kind);
    rules.answers(operation).then_some((Source::BuiltIn, rules))
}

fn ask_rules<T>(
    kind: &Gvk,
    operation: Operation,
    apply: impl FnOnce(&dyn Rules) -> Result<T, Invalid>,
) -> Result<Option<T>, Error> {
    let Some((source, rules)) = rules_for(kind, operation) else { return Ok(None) };
    let blame = |Invalid(why)| Error::new(source, operation, kind, Failure::new("unreadable input").quoting(why));
    apply(rules).map(Some).map_err(blame)
}

fn sorted_set(mut references: Vec<DependentObjectReference>) -> Vec<DependentObjectReference> {
    references.sort_by_cached_key(|reference| {
        let DependentObjectReference { api_version, kind, namespace, name, label_selector } = reference.clone();
        (api_version, kind, namespace, name, label_selector.map(|selector| format!("{selector:?}")))
    });
    references.dedup();
    references
}

#[cfg(test)]
mod tests;
