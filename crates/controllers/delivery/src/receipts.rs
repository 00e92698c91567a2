//! The conditions of a Work that hold its receipts and list the fields kept for other writers.

use flotilla_api::{Condition, conditions, work::WorkStatus};
use flotilla_apply::{Receipt, listed};
use flotilla_work::conditions::{FIELDS_KEPT, fields_kept};

use crate::record::{Placed, Record};

/// Whether the member holds an object otherwise than it was sent. The message keeps the receipts.
pub(crate) const ADJUSTED: &str = "Adjusted";

const RECEIPTS_FOLLOW: &str = "Receipts: ";
/// API servers accept a message of 32,768 characters.
const ROOM: usize = 32_000;

/// The receipts in a stored status, by manifest. With a `generation`, only receipts of that one count.
pub(crate) fn stored(status: &WorkStatus, generation: Option<i64>) -> impl Iterator<Item = Option<Receipt>> {
    let adjusted = conditions::find(&status.conditions, ADJUSTED);
    let adjusted = adjusted.filter(|adjusted| generation.is_none_or(|it| it == adjusted.observed_generation));
    let list = adjusted.and_then(|adjusted| adjusted.message.split_once(RECEIPTS_FOLLOW)).map(|(_, list)| list);
    list.unwrap_or_default().split(',').map(|receipt| receipt.parse().ok())
}

pub(crate) fn adjusted(record: &Record) -> Option<Condition> {
    let receipts = || record.placed.iter().map(|placed| placed.history.receipt.as_ref());
    receipts().flatten().next()?;
    let share = (ROOM / record.placed.len()).checked_sub(",".len())?;
    let texts: Vec<_> = receipts().map(|receipt| receipt.map(|it| it.text(share)).unwrap_or_default()).collect();
    let (is_adjusted, reason, summary) = match receipts().flatten().all(Receipt::is_exact) {
        true => (false, "AsSent", "The member holds what was sent."),
        false => (true, "MemberDefaults", "The member added defaults or normalised values."),
    };
    // `Condition::new` would cut the receipts short.
    let message = format!("{summary} {RECEIPTS_FOLLOW}{}", texts.join(","));
    Some(Condition { message, ..Condition::new(ADJUSTED, is_adjusted, reason, "") })
}

pub(crate) fn kept(record: &Record) -> Option<Condition> {
    let list = |placed: &Placed| Some((placed.target.to_string(), listed(placed.kept.as_ref()?)));
    fields_kept(record.placed.len(), record.placed.iter().filter_map(list))
}

/// Whether these conditions can wait for the next write, so that a take-over or an upgrade costs none. They can as long
/// as a new process would work out the same: it reads no itemized receipt, and no field is kept for others.
pub(crate) fn can_wait(record: &Record, status: &WorkStatus) -> bool {
    let mut kept = record.placed.iter().flat_map(|placed| placed.kept.iter().flatten());
    kept.next().is_none() && !stored(status, None).flatten().any(|receipt| receipt.is_itemized())
}

pub(crate) fn is_all_that_differs(stored: &WorkStatus, wanted: &WorkStatus) -> bool {
    let rest = |status: &WorkStatus| {
        let mut rest = status.clone();
        rest.conditions.retain(|condition| ![ADJUSTED, FIELDS_KEPT].contains(&condition.type_.as_str()));
        rest
    };
    rest(stored) == rest(wanted)
}
