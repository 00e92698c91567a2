//! Compares the changes of a preview with what the members really have.

use anyhow::Result;
use flotilla_apply::{Cause, History, Request, planned_update};
use flotilla_hub::SharedInterpreter;
use flotilla_informer::{Client, Error, Reply};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::Context;
use flotilla_work::WorkView;
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{Action, MemberChange, Preview, defaults};
use crate::{
    content,
    members::{MemberReader, Unseen},
};

const MOST_AT_ONCE: usize = 16;
/// A busy object's status changes between the read and the dry run.
const ATTEMPTS: usize = 3;

/// How the comparison of one change ended.
#[derive(PartialEq, Eq)]
enum Compared {
    Exactly,
    /// The member did not try the update, so its defaults are guessed and its admission is unknown.
    Roughly,
    /// Nothing would happen on the member.
    Void,
}

impl Preview {
    /// Turns each change of a Work into the change on its member, as delivery would make it. `cx` is that of the dry run.
    pub async fn compare_with_members(&mut self, cx: &Context, members: &MemberReader) {
        let interpreter = SharedInterpreter::of(cx).await;
        let chosen = members.named(self.changes.iter().map(|change| change.cluster.clone()).collect()).await;
        let (clients, unseen) = members.each(&chosen, |member| async { Ok(member) }).await;
        self.unseen = unseen;
        let compare = async |mut change: MemberChange| {
            let compared = match clients.iter().find(|(name, _)| *name == change.cluster) {
                Some((_, member)) => Some(members.in_time(change.compare(member, &interpreter)).await),
                None => None,
            };
            (change, compared)
        };
        let changes = stream::iter(std::mem::take(&mut self.changes)).map(compare).buffered(MOST_AT_ONCE);
        for (mut change, compared) in changes.collect::<Vec<_>>().await {
            let cluster = change.cluster.clone();
            change.compared = matches!(compared, Some(Ok(_)));
            match compared {
                Some(Ok(Compared::Void)) => continue,
                Some(Ok(Compared::Roughly)) => {
                    let note = format!("updates could not be tried on {cluster}, so its admission is left out");
                    self.notes.extend((!self.notes.contains(&note)).then_some(note));
                }
                Some(Err(error)) => self.unseen.push(Unseen { cluster, reason: format!("{error:#}") }),
                Some(Ok(Compared::Exactly)) | None => {}
            }
            self.changes.push(change);
        }
        self.unseen.dedup();
        self.sort();
    }
}

impl MemberChange {
    async fn compare(&mut self, member: &Client, interpreter: &Interpreter) -> Result<Compared> {
        let mut work = WorkView::read(&self.work)?;
        work.seal();
        let Some(manifest) = work.manifests.first() else { return Ok(Compared::Exactly) };
        let (target, owner, history) = (&manifest.target, work.owner(Some(manifest)), &History::default());
        let (manifest, adopts) = (&manifest.value, work.adopts(manifest));
        let request =
            Request { manifest, target, owner, adopts, may_write: false, may_create: false, history, is_strict: false };
        let mut attempts = 0;
        loop {
            let live = match member.get_in_full(&target.gvk, &target.key).await {
                // Its CRD may be among the files.
                Err(Error::NotServed(_)) => None,
                read => read?,
            };
            let is_ours = live.as_ref().is_some_and(|live| owner.owns(&live.object));
            if matches!(self.action, Action::Delete | Action::Release) {
                return Ok(if is_ours { Compared::Exactly } else { Compared::Void });
            }
            let Some(live) = live else { return Ok(Compared::Exactly) };
            let (action, planned) = match planned_update(member, interpreter, request, &live).await {
                Ok(planned) => (if is_ours { Action::Update } else { Action::Adopt }, planned),
                Err(error) if matches!(error.cause(), Cause::Foreign(_)) => {
                    let forced = planned_update(member, interpreter, Request { adopts: true, ..request }, &live);
                    (Action::Conflict, forced.await?)
                }
                Err(error) => return Err(error.into()),
            };
            let tried = match &planned {
                Some(planned) => Some(member.replace_in_full(planned, true).await),
                None => None,
            };
            attempts += 1;
            if attempts < ATTEMPTS && matches!(&tried, Some(Err(error)) if error.is_conflict()) {
                continue;
            }
            self.action = action;
            return self.take_in(&live, planned.zip(tried));
        }
    }

    /// `update` is what delivery would send, and the member's answer to a dry run of it.
    fn take_in(&mut self, live: &Reply, update: Option<(Value, Result<Reply, Error>)>) -> Result<Compared> {
        let (before, mut compared) = (live.object.to_value()?, Compared::Exactly);
        let after = match update {
            None => before.clone(),
            Some((_, Ok(stored))) => stored.object.to_value()?,
            Some((mut planned, Err(error))) => {
                match is_about_content(&error) {
                    true => self.refusal = Some(content::refusal(&planned, &error)),
                    false => compared = Compared::Roughly,
                }
                defaults::restore(&mut planned, &before);
                planned
            }
        };
        self.fields = content::changes(&content::unrecorded(&before), &content::unrecorded(&after));
        self.restarts_pods = self.refusal.is_none() && super::restarts_pods(&after, &self.fields);
        let is_void = self.action == Action::Update && self.fields.is_empty() && self.refusal.is_none();
        Ok(if is_void { Compared::Void } else { compared })
    }
}

/// Whether the member would refuse the manager too.
fn is_about_content(error: &Error) -> bool {
    // A webhook with side effects refuses every dry run, and so does Karmada's proxy.
    let is_about_dry_run =
        ["does not support dry run", "dryRun is not supported"].iter().any(|it| error.to_string().contains(it));
    matches!(error.code(), Some(400 | 403 | 422)) && !content::is_lack_of_rights(error) && !is_about_dry_run
}
