//! The conditions that pass images and causes on to those who may read neither Works nor Clusters.

use flotilla_api::{
    Time,
    binding::{BindingStatus, DIAGNOSED, IMAGES_APPLIED, NOT_READY},
    by_cluster, conditions,
};

use super::cluster::ClusterReport;

/// Whether the details alone are worth a write. Adding the first ones after an upgrade or a take-over is not.
pub(super) fn are_due(stored: &BindingStatus, members: &[ClusterReport]) -> bool {
    [DIAGNOSED, IMAGES_APPLIED].iter().any(|type_| conditions::find(&stored.conditions, type_).is_some())
        || members.iter().any(|member| member.diagnosis.is_some())
}

/// Brings both conditions in `status` up to date. A cluster keeps its images until it has applied others.
pub(super) fn set(status: &mut BindingStatus, members: &[ClusterReport], generation: i64, now: Time) {
    let earlier = conditions::find(&status.conditions, IMAGES_APPLIED);
    let images = members.iter().filter(|member| member.has_work).filter_map(|member| {
        let cluster = member.item.cluster_name.as_str();
        let images = member.applied_images.as_deref().or_else(|| by_cluster::text_for(earlier?, cluster))?;
        (!images.is_empty()).then_some((cluster, images))
    });
    let causes = members.iter().filter_map(|member| {
        let cause = if member.reachable { member.diagnosis.as_deref()? } else { NOT_READY };
        Some((member.item.cluster_name.as_str(), cause))
    });
    for (type_, condition) in [
        (IMAGES_APPLIED, by_cluster::condition(IMAGES_APPLIED, "Applied", images)),
        (DIAGNOSED, by_cluster::condition(DIAGNOSED, "CausesKnown", causes)),
    ] {
        match condition {
            Some(condition) => conditions::set(&mut status.conditions, condition.observing(generation), now),
            None => conditions::remove(&mut status.conditions, type_),
        };
    }
}
