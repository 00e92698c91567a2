//! Warns of set-ups in which the manager runs, but not as its operator may believe.

mod rival;
pub(super) mod unserved;
mod workload_controllers;

use std::{convert::Infallible, future::pending};

use flotilla_api::names::SYSTEM_NAMESPACE;
use flotilla_binding_status::BINDING_STATUS;
use flotilla_dependencies::DEPENDENCIES;
use flotilla_detector::DETECTOR;
use flotilla_runtime::{Context, metrics};

use super::{flags::Flags, selection::Selection};

pub(super) fn name_what_has_no_effect(flags: &Flags, ignored: &[&str], chosen: &Selection) {
    for flag in ignored {
        tracing::warn!("the flag --{flag} has no effect in flotilla");
    }
    for gate in flags.settings.idle_gates() {
        tracing::warn!("the feature gate {gate} has no effect in flotilla");
    }
    for controller in [&DETECTOR, &DEPENDENCIES] {
        let name = controller.name;
        if flags.holds_karmadas_lease() && !chosen.has(controller) {
            tracing::warn!(
                "{name} is off while Karmada's Lease is held, so nobody does its work; add it to --controllers, or \
                 run beside Karmada's manager with --leader-elect-resource-name"
            );
        }
    }
}

/// Whether this process stands in for Karmada's manager, so that nobody else does what it lacks.
pub(super) fn is_main_manager(flags: &Flags, chosen: &Selection) -> bool {
    flags.holds_karmadas_lease() || chosen.has(&DETECTOR)
}

/// Keeps an eye on the hub. Each finding is logged once, and shows in a metric while it holds.
pub(super) async fn keep_watch(cx: &Context, flags: &Flags, chosen: &Selection) -> Infallible {
    if flags.hub_limit().qps <= 0.0 && cx.hub.is_exempt().await {
        tracing::warn!(
            "the hub's API Priority and Fairness exempts this identity, as it does system:masters, so a burst can slow \
             the hub for others; use an identity outside that group, or set --kube-api-qps"
        );
    }
    let faults =
        metrics::int_gauge("flotilla_setup_fault", "1 while the hub is set up wrongly in this way.", &["fault"]);
    let [workloads, detectors] =
        ["workload_controllers", "two_detectors"].map(|name| faults.with_label_values(&[name]));
    let workloads = workload_controllers::keep_looking(&cx.hub, |found| workloads.set(found.into()));

    let mut namespaces = vec![SYSTEM_NAMESPACE, &flags.election.leader_elect_resource_namespace];
    namespaces.dedup();
    namespaces.retain(|namespace| {
        !flags.holds_karmadas_lease() || *namespace != flags.election.leader_elect_resource_namespace
    });
    let may_have_rival =
        (chosen.has(&DETECTOR) || chosen.has(&DEPENDENCIES)) && !cx.standalone && !namespaces.is_empty();
    let rival = rival::keep_looking(&cx.hub, &namespaces, |alive| detectors.set(alive.into()));

    tokio::select! {
        never = workloads, if chosen.has(&DETECTOR) || chosen.has(&BINDING_STATUS) => never,
        never = rival, if may_have_rival => never,
        never = unserved::keep_counting(cx), if is_main_manager(flags, chosen) => never,
        else => pending().await,
    }
}
