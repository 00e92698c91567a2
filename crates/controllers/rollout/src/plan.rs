//! What a rollout does next. No client, cache or clock.

pub(crate) mod advance;
pub(crate) mod changes;
pub(crate) mod fleet;
pub(crate) mod gates;
pub(crate) mod history;
pub(crate) mod overrides;
pub(crate) mod report;
pub(crate) mod requests;
pub(crate) mod stages;
pub(crate) mod templates;
#[cfg(test)]
mod tests;
mod window;

/// Some names for a message, and how many more there are.
pub(crate) fn listed<S: AsRef<str>>(names: &[S]) -> String {
    const MOST: usize = 5;
    let named = Vec::from_iter(names.iter().take(MOST).map(AsRef::as_ref)).join(", ");
    if names.len() > MOST { format!("{named} and {} more", names.len() - MOST) } else { named }
}
