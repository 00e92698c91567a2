//! Deletes works that an agent holds and the hub does not have.
//!
//! A Work's finalizer waits for the agent, so these are rare: a late message revived one, someone took a finalizer
//! off, or the hub was restored with new UIDs.

use std::{sync::Arc, time::Duration};

use flotilla_api::{names, work::Work};
use flotilla_informer::{Object, Scope};
use flotilla_work::Error;

use crate::{
    peer::Peer,
    state::{Member, Source},
    works::{Keep, bundle},
};

/// How long the hub gets to make a Work that takes over a stranger's objects.
const GRACE: Duration = Duration::from_secs(10);

pub(super) async fn sweep(source: &Source, member: &Member) -> Result<(), Error> {
    let mut ripe: Vec<_> = source.with_peer(member, |peer| {
        peer.strangers.iter().filter(|(_, since)| since.elapsed() > GRACE).map(|(id, _)| id.clone()).collect()
    });
    let is_safe = |works: &[Arc<Object>]| source.with_peer(member, |peer| holds_all(peer, works));
    let is_in_use = member.is_admitted() && !member.object.is_deleting();
    if ripe.is_empty() || !is_in_use || !source.is_connected() || !is_safe(&source.works_of(member)) {
        return Ok(());
    }
    let scope = Scope::all().in_namespace(&names::execution_namespace(member.name()));
    let works = source.cx.hub.list(&Work::GVK, &scope).await.map_err(|error| Error::Hub("list the Works", error))?;
    if !is_safe(&works) {
        return Ok(());
    }
    // The agent names them again if a deletion is lost.
    source.with_peer(member, |peer| peer.strangers.retain(|_, since| since.elapsed() <= GRACE));
    ripe.retain(|id| works.iter().all(|work| work.uid() != id));
    for id in ripe {
        let keep = match source.with_peer(member, |peer| (peer.preserved.contains(&id), peer.is_flotillas())) {
            (false, _) => Keep::Containers,
            (true, true) => Keep::Everything,
            // OCM's agent may hold a bundle from before the wish.
            (true, false) => continue,
        };
        if source.publish(member.name(), &bundle::deletion(&id, None, keep)).await.is_ok() {
            let message =
                format!("The agent held the work {id:?}, which the hub does not have, and was told to drop it.");
            source.cx.events.normal(&member.object, "UnknownWorkDeleted", message);
        }
    }
    Ok(())
}

/// Whether the agent has taken every Work, so that each object that is still wanted has another holder.
/// A hub without any Work for the member has more likely lost them than wants nothing.
fn holds_all(peer: &Peer, works: &[Arc<Object>]) -> bool {
    let is_held = |work: &Arc<Object>| peer.exchanges.get(work.uid()).is_some_and(|it| it.acknowledged.is_some());
    !works.is_empty() && works.iter().all(is_held)
}
