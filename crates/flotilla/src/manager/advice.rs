//! Warns of set-ups in which the manager runs, but not as its operator may believe.

use std::{collections::HashSet, convert::Infallible, time::Duration};

use flotilla_api::{Gvk, ObjectKey, ObjectMeta};
use flotilla_informer::{Object, Scope, Server};
use flotilla_runtime::{Context, Election, metrics};
use serde::Deserialize;

use super::{
    flags::{Flags, KARMADA_LEASE},
    selection::{
        Controller::{BindingStatus, Dependencies, Detector},
        Selection,
    },
};

/// Mistakes are likeliest just after a start, so the checks begin often and slow down.
const FIRST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MOST_COUNTED: usize = 200;

/// What Kubernetes' workload controllers make, and the label that they put on it.
const OFFSPRING: [(Gvk, &str); 3] = [
    (Gvk::fixed("apps/v1", "ReplicaSet"), "pod-template-hash"),
    (Gvk::fixed("apps/v1", "ControllerRevision"), "controller-revision-hash"),
    (Gvk::fixed("v1", "Pod"), "controller-uid"),
];

/// Kinds that only a controller which flotilla lacks would act on.
static UNSERVED: [Gvk; 9] = [
    Gvk::fixed("apps.karmada.io/v1alpha1", "WorkloadRebalancer"),
    Gvk::fixed("autoscaling.karmada.io/v1alpha1", "CronFederatedHPA"),
    Gvk::fixed("autoscaling.karmada.io/v1alpha1", "FederatedHPA"),
    Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ServiceExport"),
    Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ServiceImport"),
    Gvk::fixed("networking.karmada.io/v1alpha1", "MultiClusterService"),
    Gvk::fixed("policy.karmada.io/v1alpha1", "ClusterTaintPolicy"),
    Gvk::fixed("policy.karmada.io/v1alpha1", "FederatedResourceQuota"),
    Gvk::fixed("remedy.karmada.io/v1alpha1", "Remedy"),
];

pub(super) fn name_what_has_no_effect(flags: &Flags, chosen: &Selection) {
    for flag in &flags.ignored.0 {
        tracing::warn!("the flag --{flag} has no effect in flotilla");
    }
    for gate in flags.settings.idle_gates() {
        tracing::warn!("the feature gate {gate} has no effect in flotilla");
    }
    for controller in &chosen.lacking {
        tracing::warn!("flotilla has no controller {controller}, so its work is not done");
    }
    for (controller, name) in [(Detector, "detector"), (Dependencies, "dependencies")] {
        if flags.holds_karmadas_lease() && !chosen.has(controller) {
            tracing::warn!(
                "{name} is off while Karmada's Lease is held, so nobody does its work; add it to --controllers, or \
                 run beside Karmada's manager with --leader-elect-resource-name"
            );
        }
    }
}

/// Looks at the hub now and then, and warns of each finding once.
pub(super) async fn keep_watch(cx: &Context, flags: &Flags, chosen: &Selection) -> Infallible {
    let faults =
        metrics::int_gauge("flotilla_setup_fault", "1 while the hub is set up wrongly in this way.", &["fault"]);
    let unserved =
        metrics::int_gauge("flotilla_unserved_objects", "Objects that need a controller flotilla lacks.", &["kind"]);
    let (mut pause, mut karmada, mut said) = (FIRST_PAUSE, KarmadaLease::default(), HashSet::new());
    let mut warn_once = |topic: &'static str, text: String| {
        if said.insert(topic) {
            tracing::warn!("{text}");
        }
    };
    loop {
        if chosen.any(&[Detector, BindingStatus]) {
            let found = workload_controllers_offspring(&cx.hub).await;
            faults.with_label_values(&["workload_controllers"]).set(found.is_some().into());
            if let Some(found) = found {
                let text = format!(
                    "the hub runs workload controllers: one made {found}. They start templates on the hub and overwrite \
                     their status. Use a hub whose kube-controller-manager has --controllers=namespace,garbagecollector"
                );
                warn_once("workload controllers", text);
            }
        }
        if chosen.any(&[Detector, Dependencies]) && !flags.holds_karmadas_lease() && !cx.standalone {
            let alive = karmada.is_being_renewed(&cx.hub, &flags.leader_elect_resource_namespace).await;
            faults.with_label_values(&["two_detectors"]).set(alive.into());
            if alive {
                let text = "Karmada's manager is alive and cannot switch off its detector and dependencies controller; \
                            add -detector,-dependencies to --controllers, or stop it";
                warn_once("two detectors", text.to_owned());
            }
        }
        for gvk in UNSERVED.iter().filter(|gvk| !flags.has_own_lease() && cx.hub.catalog().resource(gvk).is_ok()) {
            let Ok(objects) = cx.hub.list_some(gvk, &Scope::all(), MOST_COUNTED).await else { continue };
            unserved.with_label_values(&[gvk.kind()]).set(objects.len() as i64);
            if let Some(first) = objects.first() {
                warn_once(gvk.kind(), format!("flotilla has no controller for {first} and others of its kind"));
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn workload_controllers_offspring(hub: &Server) -> Option<String> {
    let is_owned =
        |object: &Object| object.metadata::<ObjectMeta>().is_ok_and(|metadata| !metadata.owner_references.is_empty());
    for (gvk, label) in &OFFSPRING {
        let found = hub.list_some(gvk, &Scope::all().having_label(label), 5).await.unwrap_or_default();
        if let Some(object) = found.iter().find(|object| is_owned(object)) {
            return Some(object.to_string());
        }
    }
    None
}

/// The renewal time of Karmada's Lease when we last looked.
#[derive(Default)]
struct KarmadaLease(Option<String>);

impl KarmadaLease {
    async fn is_being_renewed(&mut self, hub: &Server, namespace: &str) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            holder_identity: String,
            renew_time: String,
        }
        let lease = hub.get(&Election::LEASE, &ObjectKey::new(namespace, KARMADA_LEASE)).await.ok().flatten();
        let spec = lease.and_then(|lease| lease.spec::<Spec>().ok());
        let held =
            spec.filter(|spec| !spec.holder_identity.is_empty() && !Election::is_flotilla(&spec.holder_identity));
        let before = std::mem::replace(&mut self.0, held.map(|spec| spec.renew_time));
        before.is_some() && self.0.is_some() && before != self.0
    }
}
