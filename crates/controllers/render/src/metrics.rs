//! Karmada's series for this controller.

use std::{sync::LazyLock, time::Duration};

use flotilla_runtime::metrics::histogram;
use prometheus::Histogram;

/// For success and for error.
static SYNC_DURATION: LazyLock<[Histogram; 2]> = LazyLock::new(|| {
    let help = "Time taken to bring the Works of one binding up to date.";
    let series = histogram("binding_sync_work_duration_seconds", help, &["result"], 12);
    ["success", "error"].map(|result| series.with_label_values(&[result]))
});

pub(crate) fn register() {
    LazyLock::force(&SYNC_DURATION);
}

pub(crate) fn synced(succeeded: bool, took: Duration) {
    let [success, error] = &*SYNC_DURATION;
    if succeeded { success } else { error }.observe(took.as_secs_f64());
}
