//! The agent's one hash.

/// A hash that is stored on the member, so it must never change.
pub(crate) fn digest(text: &str) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
}
