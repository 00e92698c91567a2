//! Whether a template shows the sum of its members' replica counters, or those of the member that is worst off.
//!
//! Helm and Flux take more replicas in the status than in the spec for pods that have yet to terminate, so they never
//! see a sum of full copies as ready.

use std::borrow::Cow;

use flotilla_api::binding::AggregatedStatusItem;
use serde_json::{Value, json};

use crate::json::{Invalid, number, set_at, status_of};

/// Annotation of a template: `sum` or `worst-member`.
const REPLICA_COUNTERS: &str = "flotilla.io/replica-counters";
const WORST_MEMBER: &str = "worst-member";

/// `template` as status aggregation is to see it: with the annotation that holds for its placement and its owner.
pub fn with_replica_counters(template: &Value, is_duplicated: bool) -> Cow<'_, Value> {
    let (labels, annotations) = (&template["metadata"]["labels"], &template["metadata"]["annotations"]);
    let is_owned = annotations["meta.helm.sh/release-name"].is_string()
        || labels["kustomize.toolkit.fluxcd.io/name"].is_string()
        || labels["helm.toolkit.fluxcd.io/name"].is_string();
    let choice = match annotations[REPLICA_COUNTERS].as_str() {
        None if is_duplicated && is_owned && !template["spec"]["replicas"].is_null() => WORST_MEMBER,
        Some(WORST_MEMBER) if !is_duplicated => "sum",
        _ => return Cow::Borrowed(template),
    };
    let mut template = template.clone();
    set_at(&mut template, &["metadata", "annotations", REPLICA_COUNTERS], json!(choice));
    Cow::Owned(template)
}

/// The members whose counters are added up for `template`. `has_finished` tells whether one has rolled it out.
pub(crate) fn counted<'a>(
    template: &Value,
    items: &'a [AggregatedStatusItem],
    has_finished: impl Fn(&AggregatedStatusItem) -> bool,
) -> Result<Cow<'a, [AggregatedStatusItem]>, Invalid> {
    match template["metadata"]["annotations"][REPLICA_COUNTERS].as_str() {
        Some(WORST_MEMBER) if !template["spec"]["replicas"].is_null() => {}
        None | Some("sum" | WORST_MEMBER) => return Ok(Cow::Borrowed(items)),
        Some(_) => return Err(Invalid(format!("annotation {REPLICA_COUNTERS} must be sum or {WORST_MEMBER}"))),
    }
    let wanted = number(&template["spec"]["replicas"]);
    let rank = |item: &&AggregatedStatusItem| {
        let count = |field| number(&status_of(item)[field]);
        let counts = ["availableReplicas", "readyReplicas", "updatedReplicas"].map(count);
        // Finished members differ only by overrides or autoscaling. One that runs what the spec asks for stands for all.
        if has_finished(item) { (true, count("replicas") < wanted, counts) } else { (false, false, counts) }
    };
    let mut worst = items.iter().min_by_key(rank).cloned();
    let finished = worst.as_mut().filter(|item| has_finished(item));
    for (field, count) in finished.and_then(|item| item.status.as_mut()?.as_object_mut()).into_iter().flatten() {
        if (field == "replicas" || field.ends_with("Replicas")) && number(count) > wanted {
            *count = wanted.into();
        }
    }
    Ok(worst.into_iter().collect())
}
