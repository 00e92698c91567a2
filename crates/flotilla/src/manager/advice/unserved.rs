//! Finds objects on the hub whose controller is switched off.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    time::Duration,
};

use flotilla_api::{
    Gvk,
    services::{MultiClusterService, ServiceExport, ServiceImport},
};
use flotilla_informer::{ListOptions, Object};
use flotilla_runtime::{Context, Descriptor, metrics};
use flotilla_services::{ENDPOINT_SLICE_IMPORT, MULTI_CLUSTER_SERVICE, SERVICE_IMPORT};

/// Counting reads only caches, so it can be done often.
const PAUSE: Duration = Duration::from_secs(2);

/// Kinds that are still stored and copied without their controller, so that its absence is easy to miss.
static KINDS: [(Gvk, Descriptor); 3] = [
    (ServiceExport::GVK, ENDPOINT_SLICE_IMPORT),
    (ServiceImport::GVK, SERVICE_IMPORT),
    (MultiClusterService::GVK, MULTI_CLUSTER_SERVICE),
];

/// Why `controller` does not run, if the hub serves `gvk`.
fn cause(cx: &Context, gvk: &Gvk, controller: &Descriptor) -> Option<String> {
    cx.hub.discovery().resource(gvk).ok()?;
    match controller.gate.filter(|gate| !cx.settings.enabled(*gate)) {
        Some(gate) => Some(format!("the feature gate {gate:?} is off")),
        None => (!cx.runs(controller.name)).then(|| format!("the controller {} is off", controller.name)),
    }
}

/// Watches those of the kinds that are unserved, and warns of each once.
pub(super) async fn keep_counting(cx: &Context) -> Infallible {
    let counts = metrics::int_gauge("flotilla_unserved_objects", "Objects whose controller is off.", &["kind"]);
    let (mut stores, mut said) = (HashMap::new(), HashSet::new());
    loop {
        for (gvk, controller) in &KINDS {
            let cause = cause(cx, gvk, controller);
            let objects = if cause.is_some() {
                stores.entry(gvk).or_insert_with(|| cx.hub.watch(gvk, ListOptions::all())).list()
            } else {
                stores.remove(gvk);
                Vec::new()
            };
            counts.with_label_values(&[gvk.kind()]).set(objects.len() as i64);
            if let Some((first, cause)) = objects.first().zip(cause)
                && said.insert(gvk)
            {
                tracing::warn!("{}", warning(first, &cause));
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// One warning for each unserved kind that the hub holds objects of now, or may.
pub(crate) async fn warnings(cx: &Context) -> Vec<String> {
    let mut warnings = Vec::new();
    for (gvk, controller) in &KINDS {
        let Some(cause) = cause(cx, gvk, controller) else { continue };
        match cx.hub.list_some(gvk, &ListOptions::all(), 1).await {
            Ok(objects) => warnings.extend(objects.first().map(|first| warning(first, &cause))),
            Err(error) => warnings.push(format!("nothing serves a {}, if any is in use: {cause}; {error}", gvk.kind())),
        }
    }
    warnings
}

fn warning(object: &Object, cause: &str) -> String {
    format!("nothing serves {object} and others of its kind: {cause}")
}
