//! Makes a receipt for an object that is believed to come from the manifest: after a write, or at a take-over.

use serde_json::Value;

use crate::{
    History, Trust,
    diff::{self, Difference, Side},
    digest::Digest,
    managers::{Holder, Managers},
    meaning,
    receipt::{Items, Origin},
};

/// What the member has told about the object, besides its fields.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) managers: Option<Managers>,
    /// The warnings that came with the reply to a write.
    pub(crate) warnings: Vec<String>,
    /// Whether a mutating webhook sees objects of the kind.
    pub(crate) has_webhook: Option<bool>,
}

/// The part of the [`Evidence`] that is absent and needed. Each costs a request, and most objects need neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Needs {
    Managers,
    Webhooks,
}

/// Why the object is believed to come from the manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    /// It is the reply to our write, or has not changed since.
    Written,
    Trusted(Trust),
}

impl Evidence {
    pub(crate) fn holder(&self, difference: &Difference<'_>) -> Result<Holder<'_>, Needs> {
        Ok(self.managers.as_ref().ok_or(Needs::Managers)?.holder(difference.path))
    }
}

/// The receipt for the reply to a write. `sent` tells where the differences came from that the write kept.
pub(crate) fn after_write(desired: &Value, stored: &Value, sent: &Items, evidence: &Evidence) -> Result<Items, Needs> {
    survey(desired, stored, |difference| match sent.origins.get(&difference.id()) {
        Some(origin) if *origin != Origin::Pruned => Ok(Some(origin.clone())),
        _ => origin(difference, Basis::Written, desired, evidence),
    })
}

/// The receipt for an object that Karmada delivered, or that has only a digest. It is empty if the object may well
/// come from another manifest.
pub(crate) fn at_take_over(desired: &Value, live: &Value, past: &History, evidence: &Evidence) -> Result<Items, Needs> {
    let (now, then) = (Digest::between(desired, live), past.receipt.as_ref().and_then(|receipt| receipt.digest()));
    // A manifest's annotations name its template's generation, so other ones point to another manifest.
    let has_same_metadata = now.metadata == 0 || then.is_some_and(|then| then.metadata == now.metadata);
    let trust = if has_same_metadata || past.trust == Trust::Certain { past.trust } else { Trust::None };
    let body = if then.is_some_and(|then| then.body == now.body) { Basis::Written } else { Basis::Trusted(trust) };
    if body == Basis::Trusted(Trust::None) {
        return Ok(Items::default());
    }
    let metadata = if has_same_metadata { Basis::Written } else { Basis::Trusted(trust) };
    survey(desired, live, |it| origin(it, if it.is_metadata() { metadata } else { body }, desired, evidence))
}

fn survey(
    desired: &Value,
    live: &Value,
    origin_of: impl Fn(&Difference<'_>) -> Result<Option<Origin>, Needs>,
) -> Result<Items, Needs> {
    let mut origins = Vec::new();
    diff::merge(desired, live, |difference| {
        origins.extend(origin_of(difference).transpose().map(|origin| Ok((difference.id(), origin?))));
        Side::Live
    });
    Ok(Items { fields: Some(diff::fields(desired)), origins: origins.into_iter().collect::<Result<_, _>>()? })
}

/// The origin of a field that no manager added. A server prints some unset fields, as `{}` or as null.
pub(crate) fn unheld(it: &Difference<'_>) -> Origin {
    let is_unset = it.live.is_some_and(|live| live.is_null() || live.as_object().is_some_and(|map| map.is_empty()));
    if is_unset { Origin::Adjusted } else { Origin::Admission }
}

/// `None` if the difference is drift.
fn origin(it: &Difference<'_>, basis: Basis, object: &Value, evidence: &Evidence) -> Result<Option<Origin>, Needs> {
    let is_sure = matches!(basis, Basis::Written | Basis::Trusted(Trust::Certain));
    if it.desired.is_none() && !it.is_metadata() {
        let may_be_default = meaning::may_be_default(it);
        return Ok(match evidence.holder(it)? {
            Holder::Controller(name) => Some(Origin::Controller(name.into())),
            Holder::Nobody => Some(unheld(it)),
            Holder::Person => (basis == Basis::Written).then_some(Origin::Adjusted),
            Holder::Untracked => (basis == Basis::Written || may_be_default).then_some(Origin::Adjusted),
            _ if !is_sure && !may_be_default => None,
            Holder::Us => Some(Origin::Default),
            // An empty map that we sent looks like an atomic one.
            Holder::UsAtomically if !may_be_default || it.place.is_parent_empty => Some(unheld(it)),
            Holder::UsAtomically => Some(Origin::Adjusted),
        });
    }
    if it.live.is_none() && !it.is_metadata() && !it.is_entry() {
        return missing_field(it, is_sure, object, evidence).map(Some);
    }
    // Whoever changes a value becomes its holder, so a value that is still ours was changed by admission.
    let is_adjusted = basis == Basis::Written
        || meaning::is_respelled(it)
        || (is_sure && matches!(evidence.holder(it)?, Holder::Us | Holder::UsAtomically));
    Ok(is_adjusted.then_some(Origin::Adjusted))
}

/// Tells a field that the member cannot store from an empty one that it does not print, and from one that admission
/// took out. If somebody removed the field later, it passes for pruned until the next dry run shows otherwise.
fn missing_field(it: &Difference<'_>, is_sure: bool, object: &Value, evidence: &Evidence) -> Result<Origin, Needs> {
    let (name, _) = it.names();
    let names_field = |warning: &String| {
        let path = warning.split_once("unknown field ").map(|(_, path)| path.trim_matches(['"', '\\']));
        path.and_then(|path| path.strip_suffix(name)).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    if it.desired == Some(&Value::Null) {
        return Ok(Origin::Adjusted);
    }
    if evidence.warnings.iter().any(names_field) {
        return Ok(Origin::Pruned);
    }
    let (holder, is_empty) = (evidence.holder(it)?, meaning::is_respelled(it));
    let group = object["apiVersion"].as_str().and_then(|text| text.split_once('/')).map_or("", |(group, _)| group);
    // A built-in kind that lists an empty field as ours has decoded it as a value, such as `hostUsers: false`.
    if is_empty && (holder != Holder::Us || group.contains('.')) {
        return Ok(Origin::Adjusted);
    }
    // The field may have survived decoding. Then a webhook took it out, or a feature gate, which leaves no other trace.
    let was_decoded = holder == Holder::Us || (is_sure && matches!(holder, Holder::UsAtomically | Holder::Untracked));
    Ok(if was_decoded && evidence.has_webhook.ok_or(Needs::Webhooks)? { Origin::Adjusted } else { Origin::Pruned })
}
