//! One pass over the objects of a work, to apply them or to remove them.
//!
//! Push delivery and the agent both run these loops, and supply only the step for one object.

use crate::{Cause, Error, Verb};

/// How often a step is taken when the object keeps changing between its read and its write.
pub(crate) const ATTEMPTS: usize = 3;

/// Applies all `items`, the lower ranks first, whatever fails. Namespaces and CRDs need the lowest rank.
///
/// Each output comes with its item's position, in the order of applying.
pub async fn apply_all<'a, T, O, F: Future<Output = O>>(
    items: &'a [T],
    rank: impl Fn(&T) -> usize,
    apply: impl Fn(&'a T) -> F,
) -> Vec<(usize, O)> {
    let mut order: Vec<_> = items.iter().enumerate().collect();
    order.sort_by_key(|(_, item)| rank(item));
    let mut outputs = Vec::with_capacity(order.len());
    for (position, item) in order {
        outputs.push((position, apply(item).await));
    }
    outputs
}

/// What an attempt to apply one manifest means for its work.
#[derive(Debug)]
pub enum Attempt<T> {
    /// The member holds the object.
    Applied(T),
    /// The object ran to its end, and the member has deleted it since. That counts as applied.
    Finished,
    /// The object is gone, and may have finished. What was applied before still counts.
    Missing(Error),
    /// The object could not be read. What was applied before still counts.
    Unread(Error),
    /// The manifest is not applied.
    Failed(Error),
}

impl<T> Attempt<T> {
    /// Classifies `result`. `has_finished` tells whether the object is known to have run to its end.
    pub fn new(result: Result<T, Error>, has_finished: bool) -> Self {
        let error = match result {
            Ok(applied) => return Self::Applied(applied),
            Err(error) => error,
        };
        match error.cause() {
            Cause::Gone | Cause::Terminating if has_finished => Self::Finished,
            Cause::Gone => Self::Missing(error),
            Cause::Failed(_) | Cause::Changed if error.verb() == Verb::Read => Self::Unread(error),
            _ => Self::Failed(error),
        }
    }
}

/// Why an object is still on the member.
#[derive(Debug)]
pub enum Blocked<H> {
    /// A request failed.
    Failed(Error),
    /// Something else has to go first, as the message says.
    Waiting(String),
    /// The deletion waits for a release.
    Held(H),
}

impl<H> From<Error> for Blocked<H> {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Removes all `items`. Namespaces and CRDs go last, and only when all else has gone.
///
/// Returns the items that remain, and the most pressing reason for that.
pub async fn remove_all<'a, T, H, F: Future<Output = Result<(), Blocked<H>>>>(
    items: &'a [T],
    is_container: impl Fn(&T) -> bool,
    remove: impl Fn(&'a T) -> F,
) -> (Vec<&'a T>, Option<Blocked<H>>) {
    let mut remaining: Vec<_> = items.iter().map(Some).collect();
    let mut reasons = Vec::new();
    for containers in [false, true] {
        for slot in &mut remaining {
            let Some(item) = slot.filter(|item| is_container(item) == containers) else { continue };
            match remove_one(|| remove(item)).await {
                Ok(()) => *slot = None,
                Err(reason) => reasons.push(reason),
            }
        }
        if !reasons.is_empty() {
            break;
        }
    }
    // A failure is retried on a timer and a held deletion is not, so the failure has to show.
    let reason = reasons.into_iter().min_by_key(|reason| matches!(reason, Blocked::Held(_)));
    (remaining.into_iter().flatten().collect(), reason)
}

async fn remove_one<H, F: Future<Output = Result<(), Blocked<H>>>>(remove: impl Fn() -> F) -> Result<(), Blocked<H>> {
    for _ in 1..ATTEMPTS {
        match remove().await {
            Err(Blocked::Failed(error)) if matches!(error.cause(), Cause::Changed) => {}
            result => return result,
        }
    }
    remove().await
}

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;

    /// Each item is a kind, and says in its name how its removal goes.
    async fn scripted((_, name): &(&str, &str)) -> Result<(), Blocked<()>> {
        match *name {
            "held" => Err(Blocked::Held(())),
            "waits" => Err(Blocked::Waiting(String::new())),
            _ => Ok(()),
        }
    }

    fn remove(items: &[(&'static str, &'static str)]) -> (Vec<&'static str>, Option<Blocked<()>>) {
        let polled = pin!(remove_all(items, |(kind, _)| *kind == "Namespace", scripted))
            .poll(&mut Context::from_waker(Waker::noop()));
        let Poll::Ready((remaining, reason)) = polled else { panic!("nothing here waits") };
        (remaining.into_iter().map(|(_, name)| *name).collect(), reason)
    }

    #[test]
    fn a_namespace_goes_only_after_all_else_and_a_hold_hides_no_other_reason() {
        let (remaining, reason) = remove(&[("Namespace", "ns"), ("Pod", "held"), ("Pod", "goes"), ("Pod", "waits")]);
        assert_eq!(remaining, ["ns", "held", "waits"]);
        assert!(matches!(reason, Some(Blocked::Waiting(_))));
        assert!(matches!(remove(&[("Namespace", "ns"), ("Pod", "goes")]), (remaining, None) if remaining.is_empty()));
    }
}
