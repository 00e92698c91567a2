//! The series of the link, which both ends export.

use std::{fmt, sync::LazyLock};

use flotilla_runtime::metrics::{counter, int_gauge};
use prometheus::{IntCounter, IntCounterVec, IntGauge};

static DROPPED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_edge_dropped_messages_total", "Messages from the broker that were not acted on.", &["reason"])
});
pub(crate) static RECEIVED: LazyLock<IntCounter> = LazyLock::new(|| {
    counter("flotilla_edge_received_messages_total", "Messages from the broker.", &[]).with_label_values(NO_LABELS)
});
pub(crate) static PUBLISHED: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("flotilla_edge_published_messages_total", "Attempts to publish a message.", &["result"]));
pub(crate) static CONNECTED: LazyLock<IntGauge> = LazyLock::new(|| {
    int_gauge("flotilla_edge_connected", "1 while subscribed at the broker.", &[]).with_label_values(NO_LABELS)
});

const NO_LABELS: &[&str] = &[];

/// Why a message was not acted on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dropped {
    /// It breaks the format.
    Malformed,
    /// It is over a limit of size.
    TooLarge,
    /// It names another cluster than its topic does, or one that this end does not serve.
    WrongCluster,
    /// Its type is not one that this end takes.
    Unsupported,
    /// A later message has overtaken it.
    Stale,
    /// Messages came faster than they were handled.
    Overflow,
}

impl Dropped {
    const ALL: [Self; 6] =
        [Self::Malformed, Self::TooLarge, Self::WrongCluster, Self::Unsupported, Self::Stale, Self::Overflow];

    /// Counts one message. Ever fewer are logged, so that a flood cannot fill the log.
    pub fn count(self, detail: impl fmt::Display) {
        let counter = DROPPED.with_label_values(&[self.label()]);
        counter.inc();
        let total = counter.get();
        if !matches!(self, Self::Stale | Self::Unsupported) && (total <= 20 || total.is_power_of_two()) {
            tracing::warn!(reason = self.label(), total, "dropped a message: {detail}");
        } else {
            tracing::debug!(reason = self.label(), total, "dropped a message: {detail}");
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::TooLarge => "too_large",
            Self::WrongCluster => "wrong_cluster",
            Self::Unsupported => "unsupported",
            Self::Stale => "stale",
            Self::Overflow => "overflow",
        }
    }
}

/// Exports every series at zero.
pub(crate) fn export() {
    for reason in Dropped::ALL {
        DROPPED.with_label_values(&[reason.label()]);
    }
    for result in ["success", "error"] {
        PUBLISHED.with_label_values(&[result]);
    }
    LazyLock::force(&RECEIVED);
    LazyLock::force(&CONNECTED);
}
