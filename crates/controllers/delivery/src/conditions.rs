//! The conditions of a Work from which a new process reads back what execution knew. Their text is a stored format.

use flotilla_api::{
    Condition, conditions,
    work::{APPLIED, WorkStatus},
};
use flotilla_apply::{Receipt, Run};
use flotilla_interpreter::{can_finish, has_finished};
use flotilla_work::{Manifest, WorkView, identified};

/// Present on a Work with a kind that can finish. Its message lists the objects that have.
pub(crate) const FINISHED: &str = "Finished";
/// The reasons of `Applied`, when it is true and when it is false, after a vanished object was created again.
pub(crate) const RECREATION_REASONS: [&str; 2] = ["ReCreateSuccessful", "ReCreateFailed"];
/// Whether the member holds an object otherwise than it was sent. The message keeps the receipts.
pub(crate) const ADJUSTED: &str = "Adjusted";

const LIST_FOLLOWS: &str = "Finished, and not created again if the member deletes it: ";
const SEPARATOR: &str = "; ";
const RECEIPTS_FOLLOW: &str = "Receipts: ";
/// API servers accept a message of 32,768 characters.
const ROOM: usize = 32_000;

/// The receipts in a stored status, by manifest. With a `generation`, only receipts of that one count.
pub(crate) fn receipts(status: &WorkStatus, generation: Option<i64>) -> impl Iterator<Item = Option<Receipt>> {
    let adjusted = conditions::find(&status.conditions, ADJUSTED);
    let adjusted = adjusted.filter(|adjusted| generation.is_none_or(|it| it == adjusted.observed_generation));
    let list = adjusted.and_then(|adjusted| adjusted.message.split_once(RECEIPTS_FOLLOW)).map(|(_, list)| list);
    list.unwrap_or_default().split(',').map(Receipt::parse)
}

/// The [`ADJUSTED`] condition, from each manifest's receipt.
pub(crate) fn adjusted(all: &[Option<&Receipt>]) -> Option<Condition> {
    let receipts = || all.iter().copied();
    receipts().flatten().next()?;
    let share = (ROOM / all.len()).checked_sub(",".len())?;
    let texts: Vec<_> = receipts().map(|receipt| receipt.map(|it| it.text(share)).unwrap_or_default()).collect();
    let (is_adjusted, reason, summary) = match receipts().flatten().all(Receipt::is_exact) {
        true => (false, "AsSent", "The member holds what was sent."),
        false => (true, "MemberDefaults", "The member added defaults or normalised values."),
    };
    // `Condition::new` would cut the receipts short.
    let message = format!("{summary} {RECEIPTS_FOLLOW}{}", texts.join(","));
    Some(Condition { message, ..Condition::new(ADJUSTED, is_adjusted, reason, "") })
}

/// What tells the run of this manifest from that of another template of the same name. `None` if it cannot finish.
pub(crate) fn run_id(work: &WorkView, manifest: &Manifest) -> Option<Box<str>> {
    can_finish(&manifest.target.gvk).then(|| match manifest.template_uid() {
        Some(uid) => format!("{} of template {}", manifest.target, uid.escape_debug()).into(),
        None => format!("{} of Work {}", manifest.target, work.object.uid()).into(),
    })
}

/// What the Work's stored status says of a manifest's run. `is_delivered` if that status is of this very manifest.
pub(crate) fn stored_run(work: &WorkView, manifest: &Manifest, is_delivered: bool) -> Run {
    let Some(id) = run_id(work, manifest) else { return Run::Due };
    let condition = |type_| conditions::find(&work.status.conditions, type_);
    let list = condition(FINISHED).and_then(|it| it.message.strip_prefix(LIST_FOLLOWS));
    let is_listed = list.is_some_and(|list| list.split(SEPARATOR).any(|listed| listed == &*id));

    // Where Karmada or a release without the condition reported last, only the reflected status tells.
    let is_kept_up = condition(FINISHED).is_some() && condition(APPLIED).is_some_and(|it| it.observed_generation != 0);
    let is_reflected = || {
        let mut entries = work.status.manifest_statuses.iter();
        let entry = entries.find(|entry| identified(&entry.identifier).is_same_object(&manifest.target));
        let mut object = manifest.value.clone();
        object["status"] = entry.and_then(|entry| entry.status.clone()).unwrap_or_default();
        has_finished(&object)
    };
    if is_listed || (is_delivered && !is_kept_up && is_reflected()) { Run::Finished(None) } else { Run::Due }
}

/// The [`FINISHED`] condition, from each run with its [`run_id`].
pub(crate) fn finished(runs: &[(&str, &Run)]) -> Option<Condition> {
    let finished: Vec<_> = runs.iter().filter(|(_, run)| run.is_finished()).map(|(id, _)| *id).collect();
    (!runs.is_empty()).then(|| match finished.is_empty() {
        true => Condition::new(FINISHED, false, "NotFinished", "Nothing has run to its end."),
        false => Condition::new(FINISHED, true, "Finished", format!("{LIST_FOLLOWS}{}", finished.join(SEPARATOR))),
    })
}
