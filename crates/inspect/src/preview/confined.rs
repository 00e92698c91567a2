//! Prepares a dry run that ends at the namespaces of the files, as a tenant's rights do.

use std::collections::BTreeSet;

use anyhow::Result;
use flotilla_api::{
    Gvk, ObjectKey,
    binding::Binding,
    cluster::Cluster,
    keys,
    policy::{OverridePolicy, PropagationPolicy},
    work::Work,
};
use flotilla_informer::{Client, DryRun, Fence, ListOptions, RateLimit};
use flotilla_manifest::metadata;
use flotilla_runtime::did_you_mean;
use serde_json::{Value, json};

use crate::members::MemberReader;

/// The dry run of a preview, and what the user's rights hide from it.
pub struct Scope {
    /// For the controllers.
    pub dry_run: DryRun,
    notes: Vec<String>,
}

impl Scope {
    /// The whole hub if the user may list its policies, and else the namespaces of `documents`. `namespace` is that of
    /// a document that names none.
    pub async fn of(members: &MemberReader, documents: &[Value], namespace: &str) -> Result<Self> {
        let hub = &members.hub.client;
        if !is_forbidden(hub, &PropagationPolicy::GVK).await {
            return Ok(Self { dry_run: DryRun::default(), notes: Vec::new() });
        }
        let home = |document| metadata::text(document, "namespace").filter(|it| !it.is_empty()).unwrap_or(namespace);
        let namespaces = BTreeSet::from_iter(documents.iter().map(|document| home(document).to_owned()));
        let mut scope = Self { dry_run: DryRun::confined_to(namespaces.clone()), notes: Vec::new() };
        let pretending = Client::hub(&members.hub_config().into(), RateLimit::NONE, Fence::dry_run(&scope.dry_run))?;
        let lacks_clusters = is_forbidden(hub, &Cluster::GVK).await;
        // A Namespace limits its clusters. One that was written in the dry run is listed although lists are forbidden.
        for name in &namespaces {
            let hidden = match hub.get(&Gvk::NAMESPACE, &ObjectKey::global(name)).await {
                Err(error) if error.is_forbidden() => "that Namespace",
                Ok(Some(it)) if lacks_clusters && it.annotation(keys::CLUSTER_SELECTOR).is_some() => {
                    "the Clusters' labels"
                }
                found => {
                    if let Some(namespace) = found? {
                        pretending.replace(&namespace.to_value()?).await?;
                    }
                    continue;
                }
            };
            let key = keys::CLUSTER_SELECTOR;
            scope.notes.push(format!("any {key} of the namespace {name} is left out, as you may not read {hidden}"));
        }
        if lacks_clusters {
            scope.imagine_clusters(&pretending, documents).await?;
        }
        if is_forbidden(hub, &PropagationPolicy::CLUSTER_GVK).await {
            for document in documents {
                let key = ObjectKey::new(home(document), metadata::text(document, "name").unwrap_or_default());
                let Some(gvk) = Gvk::of(document) else { continue };
                let Ok(Some(template)) = hub.get(&gvk, &key).await else { continue };
                scope.notes.extend(template.annotation(keys::CLUSTER_POLICY_NAME).map(|name| {
                    format!(
                        "changes of {template} are not shown, as you may not read its ClusterPropagationPolicy {name}"
                    )
                }));
            }
        }
        Ok(scope)
    }

    /// Pretends a Ready Cluster for each name that the bindings or the documents' policies hold.
    async fn imagine_clusters(&mut self, hub: &Client, documents: &[Value]) -> Result<()> {
        let named =
            documents.iter().filter_map(|it| it.pointer("/spec/placement/clusterAffinity/clusterNames")?.as_array());
        let mut names = BTreeSet::from_iter(named.flatten().filter_map(Value::as_str).map(str::to_owned));
        let mut in_use = BTreeSet::new();
        for binding in hub.list(&Binding::GVK, &ListOptions::all()).await? {
            in_use.extend(binding.decode::<Binding>()?.spec.expected_clusters().into_iter().map(str::to_owned));
        }
        names.extend(in_use.iter().cloned());
        let discovery = hub.discovery();
        let apis = Vec::from_iter(discovery.group_versions().map(|(version, resources)| {
            let resources =
                Vec::from_iter(resources.iter().map(|it| json!({"name": it.plural, "kind": it.gvk.kind()})));
            json!({"groupVersion": version, "resources": resources})
        }));
        let ready = flotilla_api::Condition::new(flotilla_api::cluster::READY, true, "ClusterReady", "");
        for name in &names {
            let cluster = json!({"apiVersion": Cluster::GVK.api_version(), "kind": "Cluster", "metadata": {"name": name},
                "spec": {"syncMode": "Push"}, "status": {"apiEnablements": apis, "conditions": [ready]}});
            // A Cluster that the user may get by name is taken as it is.
            match hub.get(&Cluster::GVK, &ObjectKey::global(name)).await? {
                Some(real) => hub.replace(&real.to_value()?).await?,
                None if in_use.contains(name) => hub.create(&cluster).await?,
                None => {
                    let hint = did_you_mean(name, in_use.iter().map(String::as_str));
                    self.notes.push(format!("no binding of yours names {name:?}, so that Cluster may not exist{hint}"));
                    hub.create(&cluster).await?
                }
            };
        }
        let names = if names.is_empty() { "none".to_owned() } else { Vec::from_iter(names).join(", ") };
        self.notes.push(format!(
            "you may not list Clusters, so placement knows only those that are named ({names}), \
             and not their labels, taints or capacity"
        ));
        Ok(())
    }

    /// The kinds of policies that could change a copy unseen. Ask once the controllers are at rest.
    pub fn hidden_policies(&self) -> Vec<Gvk> {
        let forbidden = self.dry_run.forbidden_kinds();
        let kinds = [PropagationPolicy::GVK, OverridePolicy::GVK, OverridePolicy::CLUSTER_GVK];
        kinds.into_iter().filter(|gvk| forbidden.contains(gvk)).collect()
    }

    /// What could not be seen. Ask once the controllers are at rest.
    pub fn notes(&self) -> Vec<String> {
        // Works are rendered anew, and the other two do not bear on a namespace or have a note of their own.
        let is_news = |gvk: &Gvk| ![Work::GVK, Binding::CLUSTER_GVK, Cluster::GVK, Gvk::NAMESPACE].contains(gvk);
        let is_rule = |gvk: &Gvk| gvk.group().ends_with(".karmada.io") || gvk.group() == "flotilla.io";
        let (rules, others): (Vec<_>, Vec<_>) =
            self.dry_run.forbidden_kinds().into_iter().filter(is_news).partition(is_rule);
        let others = (!others.is_empty()).then(|| format!("{} kinds of templates", others.len()));
        let kinds = Vec::from_iter(rules.iter().map(|gvk| gvk.kind().to_owned()).chain(others)).join(", ");
        let left_out = format!("you may not read these on the hub, so their effect is left out: {kinds}");
        self.notes.iter().cloned().chain((!kinds.is_empty()).then_some(left_out)).collect()
    }
}

async fn is_forbidden(hub: &Client, gvk: &Gvk) -> bool {
    hub.list_some(gvk, &ListOptions::all(), 1).await.is_err_and(|error| error.is_forbidden())
}
