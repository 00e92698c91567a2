//! The limits and the usage of each quota, as its status gives them.

use std::sync::LazyLock;

use flotilla_api::{ObjectKey, Quantity, quota::FederatedResourceQuota};
use flotilla_hub::Change;
use flotilla_runtime::metrics::gauge;
use prometheus::GaugeVec;

static QUOTA: LazyLock<GaugeVec> = LazyLock::new(|| {
    let help = "The overall limits and usage of FederatedResourceQuotas.";
    gauge("flotilla_quota", help, &["quota_namespace", "quota", "resource", "type"])
});

/// Replaces the series of the quota that has changed.
pub(crate) fn record(change: &Change<FederatedResourceQuota>) {
    let key = change.key();
    if let Some(Ok(old)) = change.old().map(|old| old.read()) {
        series(key, &old).for_each(|(labels, _)| _ = QUOTA.remove_label_values(&labels));
    }
    if let Some(Ok(new)) = change.new().map(|new| new.read()) {
        series(key, &new).for_each(|(labels, amount)| QUOTA.with_label_values(&labels).set(amount.to_f64()));
    }
}

fn series<'a>(key: &'a ObjectKey, quota: &'a FederatedResourceQuota) -> impl Iterator<Item = ([&'a str; 4], Quantity)> {
    quota.status.overall.iter().flat_map(|(resource, hard)| {
        let used = quota.status.overall_used.get(resource).copied().unwrap_or_default();
        [("hard", *hard), ("used", used)]
            .map(|(type_, amount)| ([key.namespace(), key.name(), resource, type_], amount))
    })
}
