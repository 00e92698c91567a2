//! The `Scheduled` condition.

use flotilla_api::Condition;
use flotilla_api::binding::SCHEDULED;

use crate::decision::Decision;
use crate::refusal::ExclusionReason;
use crate::trigger::WAITING;

const SUCCESS: &str = "Binding has been scheduled successfully.";
/// With these limits a message stays readable in a fleet of any size; `flotilla explain` lists every cluster.
const MAX_REASONS: usize = 10;
const MAX_NAMES_PER_REASON: usize = 5;

impl Decision {
    /// The binding's `Scheduled` condition.
    pub fn condition(&self) -> Condition {
        let refused = self.refused.iter().map(|(name, refusal)| (name.as_str(), refusal));
        let Some(failure) = &self.failure else {
            let message = match list(refused.filter(|(_, refusal)| refusal.is_unknown())) {
                Some(awaited) => format!("{SUCCESS} {WAITING} {awaited}."),
                None => SUCCESS.into(),
            };
            return Condition::new(SCHEDULED, true, "Success", message);
        };
        let reasons = list(refused).map(|reasons| format!(": {reasons}")).unwrap_or_default();
        let kept = if self.clusters.is_empty() { "" } else { " The workload stays where it is." };
        Condition::new(SCHEDULED, false, failure.reason(), format!("{failure}{reasons}.{kept}"))
    }
}

/// Groups clusters by reason, as in `a, b (reason); c (reason)`. Those that the policy does not want come last.
fn list<'a>(refused: impl Iterator<Item = (&'a str, &'a ExclusionReason)>) -> Option<String> {
    let mut groups: Vec<(&ExclusionReason, Vec<&str>)> = Vec::new();
    for (name, refusal) in refused {
        match groups.iter_mut().find(|(shared, _)| *shared == refusal) {
            Some((_, names)) => names.push(name),
            None => groups.push((refusal, vec![name])),
        }
    }
    groups.sort_by_key(|(refusal, _)| (!refusal.is_unknown(), matches!(refusal, ExclusionReason::Affinity(_))));

    let unlisted: usize = groups.iter().skip(MAX_REASONS).map(|(_, names)| names.len()).sum();
    let describe = |(refusal, names): (&ExclusionReason, Vec<&str>)| match names.split_at_checked(MAX_NAMES_PER_REASON)
    {
        Some((named, more)) if !more.is_empty() => format!("{} and {} more ({refusal})", named.join(", "), more.len()),
        _ => format!("{} ({refusal})", names.join(", ")),
    };
    let mut entries: Vec<String> = groups.into_iter().take(MAX_REASONS).map(describe).collect();
    if unlisted > 0 {
        entries.push(format!("and {unlisted} more"));
    }
    (!entries.is_empty()).then(|| entries.join("; "))
}
