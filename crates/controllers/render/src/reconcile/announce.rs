//! The routine Events for a Work that was written.

use flotilla_api::binding::Binding;
use flotilla_hub::event_subjects;
use flotilla_informer::Object;
use flotilla_runtime::Events;

pub(super) fn work_written(events: &Events, binding: &Binding, template: &Object, cluster: &str, is_overridden: bool) {
    let Some(events) = events.routine() else { return };
    for about in event_subjects(binding) {
        events.normal(&about, "SyncWorkSucceed", format!("the Work for cluster {cluster} is up to date"));
    }
    if is_overridden {
        events.normal(template, "ApplyOverridePolicySucceed", format!("overrides are applied for cluster {cluster}"));
    }
}
