//! Whose each differing field is, and so whether an object that exists needs a write, and which.

use std::{collections::HashSet, fmt};

use serde_json::Value;

use crate::{
    diff::{self, Difference, Side},
    managers::Holder,
    receipt::{Items, Origin},
    survey::{Evidence, Needs, unheld},
};

/// Annotation of a template or manifest. `strict` makes drift of what controllers add, and `ownership` does not.
pub const DRIFT_REPAIR: &str = "flotilla.io/drift-repair";

/// The type of the condition whose message lists each [`KeptField`].
pub const FIELDS_KEPT: &str = "FieldsKept";

/// A field that the manifest does not set, and that stays on the member for the writer that did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptField {
    /// Such as `webhooks[check].clientConfig.caBundle`.
    pub path: String,
    /// The field manager, or `None` for admission.
    pub writer: Option<String>,
}

impl fmt::Display for KeptField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.writer.as_deref().unwrap_or("admission"))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// What a write sends.
    pub(crate) object: Value,
    /// Whether `object` differs from the member's by more than the `pruned` fields.
    pub(crate) is_due: bool,
    /// The differences that stay.
    pub(crate) items: Items,
    pub(crate) kept: Vec<KeptField>,
    /// The paths of the fields that the member lacks because it could not store them.
    pub(crate) pruned: Vec<String>,
}

/// `desired` is the manifest with everything that is retained from `live`, and `last` is the last receipt.
pub(crate) fn decide(
    desired: &Value,
    live: &Value,
    last: &Items,
    evidence: &Evidence,
    is_strict: bool,
) -> Result<Plan, Needs> {
    let mut rules = Rules { last, evidence, is_strict, changed: HashSet::new() };
    let (plan, changed) = rules.apply(desired, live)?;
    // A default may follow from the field beside it, as `rollingUpdate` does from `type`, so the server makes it anew.
    if changed.is_empty() || !plan.items.origins.values().any(|origin| *origin == Origin::Default) {
        return Ok(plan);
    }
    rules.changed = changed;
    Ok(rules.apply(desired, live)?.0)
}

struct Rules<'a> {
    last: &'a Items,
    evidence: &'a Evidence,
    is_strict: bool,
    /// The maps and lists in which the write changes a field.
    changed: HashSet<u64>,
}

impl Rules<'_> {
    fn apply(&self, desired: &Value, live: &Value) -> Result<(Plan, HashSet<u64>), Needs> {
        let (mut plan, mut changed, mut needs) = (Plan::default(), HashSet::new(), None);
        let object = diff::merge(desired, live, |difference| {
            let origin = self.reason_to_leave(difference).inspect_err(|it| needs = Some(*it)).unwrap_or_default();
            let Some(origin) = origin else {
                plan.is_due = true;
                changed.extend((!difference.is_metadata()).then_some(difference.place.parent));
                return Side::Desired;
            };
            let kept = |writer: Option<&String>| KeptField { path: difference.path_text(), writer: writer.cloned() };
            match &origin {
                Origin::Controller(name) => plan.kept.push(kept(Some(name))),
                Origin::Admission => plan.kept.push(kept(None)),
                Origin::Pruned => plan.pruned.push(difference.path_text()),
                Origin::Default | Origin::Adjusted => {}
            }
            let side = if origin == Origin::Pruned { Side::Desired } else { Side::Live };
            plan.items.origins.insert(difference.id(), origin);
            side
        });
        plan.items.fields = Some(diff::fields(desired));
        needs.map_or(Ok((Plan { object, ..plan }, changed)), Err)
    }

    /// `None` if the difference is an edit of the manifest, or drift.
    fn reason_to_leave(&self, difference: &Difference<'_>) -> Result<Option<Origin>, Needs> {
        let (known, earlier) = (self.last.origins.get(&difference.id()), self.last.fields.as_deref());
        if difference.desired.is_some() || difference.is_metadata() {
            return Ok(known.cloned());
        }
        let origin = match known {
            Some(origin) => origin.clone(),
            None if difference.was_removed_from(earlier) => return Ok(None),
            None => match self.evidence.holder(difference)? {
                Holder::Controller(name) => Origin::Controller(name.into()),
                Holder::Nobody => unheld(difference),
                Holder::Us | Holder::UsAtomically | Holder::Person | Holder::Untracked => return Ok(None),
            },
        };
        let is_orphaned = difference.lost_its_parent_in(earlier);
        let stays = match origin {
            Origin::Controller(_) => !self.is_strict,
            Origin::Admission => !(self.is_strict && is_orphaned),
            Origin::Default => !is_orphaned && !self.changed.contains(&difference.place.parent),
            Origin::Adjusted | Origin::Pruned => !is_orphaned,
        };
        Ok(stays.then_some(origin))
    }
}

#[cfg(test)]
mod tests;
