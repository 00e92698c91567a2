//! Whether an object that exists needs a write, and which.

use serde_json::Value;

use crate::{Receipt, meaning, merge};

/// What the caller knows about earlier writes of an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// The receipt of the last write or check, of this manifest or of an earlier one.
    pub receipt: Option<Receipt>,
    /// Set when this very manifest was applied by someone who left no receipt. Fields that only the
    /// member has are then taken for defaults, where they could otherwise be left from an older manifest.
    pub applied_without_receipt: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Decision {
    Keep(Receipt),
    Replace(Value),
}

/// `desired` is the manifest with everything that is retained from `live`.
pub(crate) fn decide(mut desired: Value, live: &Value, history: History) -> Decision {
    let receipt = Receipt::between(&desired, live);
    let is_settled = receipt == Receipt::EXACT
        || history.receipt == Some(receipt)
        || (history.applied_without_receipt && meaning::satisfies(&desired, live));
    if is_settled {
        return Decision::Keep(receipt);
    }
    // Sending the manifest's body again would drop what admission added at creation, which kinds
    // with an immutable spec refuse.
    if history.receipt.is_some_and(|known| known.has_same_body(receipt)) {
        merge::keep_body(&mut desired, live);
    }
    Decision::Replace(desired)
}

#[cfg(test)]
mod tests;
