use flotilla_apply::Error;
use serde_json::json;

use super::*;
use crate::record::tests::{karmadas_status, work};

fn failed(work: &WorkView, verb: Verb, cause: Cause) -> Pass {
    let attempt = Attempt::new(Err(Error::new(verb, &work.manifests[0].target, cause)), false);
    Pass::Made(vec![(0, Step::Tried { attempt, is_watched: true })], None)
}

fn after(work: &WorkView, record: WorkRecord, pass: Pass, now: Instant) -> Next {
    let tally = Tally::of(work, &record, &pass, now);
    after_pass(work, record, pass, &tally, 0, now)
}

#[test]
fn a_missing_namespace_is_reported_only_after_a_grace_period() {
    let (work, start) = (work(1, &["a"], json!({})), Instant::now());
    let pass = || failed(&work, Verb::Create, Cause::NoNamespace);
    let (record, again) = after(&work, WorkRecord::recall(&work), pass(), start);
    assert_eq!((&record.applied.result, again), (&ApplyResult::Imminent, Some(FAST.first)));
    let (record, _) = after(&work, record, pass(), start + NAMESPACE_GRACE);
    assert!(matches!(record.applied.result, ApplyResult::Failed(_)));
}

#[test]
fn a_failed_read_overturns_only_what_was_not_delivered() {
    for (status, is_failure) in [(karmadas_status(), false), (json!({}), true)] {
        let work = work(1, &["a"], status);
        for pass in [failed(&work, Verb::Read, Cause::Failed("timeout".into())), Pass::Unreachable("down".into())] {
            let (record, again) = after(&work, WorkRecord::recall(&work), pass, Instant::now());
            assert_eq!(matches!(record.applied.result, ApplyResult::Failed(_)), is_failure);
            assert_eq!(again, Some(FAST.first));
        }
    }
}

#[test]
fn a_blocked_cleanup_keeps_the_finalizer() {
    let work = work(1, &["a"], json!({}));
    for blocked in [None, Some(BlockedReason::MemberNotReady)] {
        let record = WorkRecord::recall(&work);
        let cleanup = untouched(&record, blocked.clone());
        assert_eq!(after_cleanup(&work, record, cleanup, Instant::now()).0.is_finalized(), blocked.is_none());
    }
}
