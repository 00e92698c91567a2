//! The steps that delivering a Work and finalizing it have in common.

use std::time::Instant;

use flotilla_api::{Condition, Gvk, Time};
use flotilla_apply::Target;
use flotilla_edge::{Body, PublishError};
use flotilla_runtime::{Outcome, Priority, Result};
use flotilla_work::{Hold, Reason, WorkView, conditions::REMOVAL_PENDING};

use super::{
    bundle::{self, Terms},
    plan::put,
};
use crate::{
    edge_cluster::EdgeCluster,
    exchange::{Exchange, Notice},
    state::State,
};

/// Sends the messages of one reconcile of a sealed Work.
pub(super) struct Sender<'a> {
    pub(super) state: &'a State,
    pub(super) member: &'a EdgeCluster,
    pub(super) work: &'a WorkView,
}

impl Sender<'_> {
    pub(super) fn with_exchange<T>(&self, edit: impl FnOnce(&mut Exchange) -> T) -> T {
        self.state.with_peer(self.member, |peer| edit(peer.exchange(self.work.object.uid())))
    }

    /// Whether to send `notice` now, which counts as an attempt. Has the Work woken in time for the next.
    pub(super) fn is_due(&self, notice: Notice, was_acknowledged: bool) -> bool {
        let (now, is_connected) = (Instant::now(), self.state.link.is_connected());
        let (is_due, wait) = self.with_exchange(|exchange| {
            exchange.set_notice(notice, was_acknowledged, now);
            match exchange.wait(now) {
                // The next connection, or the member's admission, wakes every Work.
                _ if !is_connected || !self.member.is_admitted() => (false, None),
                Some(wait) if wait.is_zero() => (true, Some(exchange.attempt(self.member.cluster.is_ready(), now))),
                wait => (false, wait),
            }
        });
        if let Some(wait) = wait {
            self.state.work_queue.add_after(self.work.key().clone(), Priority::Background, wait);
        }
        is_due
    }

    pub(super) async fn send_bundle(&self, terms: Terms) -> Option<String> {
        match bundle::spec(self.work, terms, |gvk| self.plural(gvk)) {
            Ok(spec) => self.send(&spec).await,
            Err(fault) => Some(fault),
        }
    }

    /// Returns a fault that someone has to fix. Any other is as good as a lost message.
    pub(super) async fn send(&self, body: &Body) -> Option<String> {
        let error = self.state.publish(self.member.name(), body).await.err()?;
        tracing::debug!(work = %self.work.key(), %error, "cannot publish");
        matches!(error, PublishError::Refused(_) | PublishError::Invalid(_)).then(|| error.to_string())
    }

    fn plural(&self, gvk: &Gvk) -> Option<String> {
        let apis =
            self.member.cluster.status.api_enablements.iter().filter(|api| api.group_version == gvk.api_version());
        let listed = apis.flat_map(|api| &api.resources).find(|resource| resource.kind == gvk.kind());
        let on_hub = || self.state.cx.hub.discovery().resource(gvk).ok().map(|resource| resource.plural.clone());
        listed.map(|resource| resource.name.clone()).or_else(on_hub)
    }

    /// Asks the guard whether the object of `target` may be deleted.
    pub(super) fn admit(&self, reason: &Reason, target: &Target) -> Result<(), Hold> {
        let id = format!("{} {target}", self.work.object.uid());
        self.state.guard.admit(&self.member.cluster, self.work, reason, &id)
    }

    /// Sets or removes the Work's `RemovalPending` condition.
    pub(super) async fn show_pending(&self, pending: Option<Condition>) -> Result<Outcome> {
        let (generation, mut status) = (self.work.object.generation(), self.work.status.clone());
        if put(&mut status, REMOVAL_PENDING, pending.map(|pending| pending.observing(generation)), Time::now()) {
            flotilla_work::publish(&self.state.cx, self.work, self.member.name(), status).await?;
        }
        Ok(Outcome::Done)
    }
}
