//! When to ask a member, and what to make of its answers. The same trouble always gives the same message.

use std::{
    cmp::Reverse,
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, Instant},
};

use flotilla_api::{by_cluster::one_line, work::ManifestStatus};
use flotilla_informer::last_seen;
use flotilla_work::failed_condition;
use k8s_openapi::api::core::v1::Event;
use serde_json::Value;

use super::{pods::PodProblem, safe_text};

/// Every new workload is unhealthy for a moment, which is worth no request.
const FIRST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const MAX_WARNING_BYTES: usize = 250;
const WARNING: &str = "latest warning: ";

/// When the member is next asked about one Work.
#[derive(Clone, Copy)]
pub(super) struct Timer {
    generation: i64,
    /// A hash of the status that the object last reported.
    report: u64,
    wait: Duration,
    pub(super) due: Instant,
}

impl Timer {
    /// A new generation starts the wait again. A new report only shortens it, so a stream of them cannot put it off.
    pub(super) fn seeing(known: Option<Self>, generation: i64, entry: &ManifestStatus, now: Instant) -> Self {
        let mut hasher = DefaultHasher::new();
        entry.status.as_ref().map(Value::to_string).hash(&mut hasher);
        let fresh = Self { generation, report: hasher.finish(), wait: FIRST_WAIT, due: now + FIRST_WAIT };
        match known.filter(|known| known.generation == generation) {
            Some(known) if known.report == fresh.report => known,
            Some(known) => Self { due: known.due.min(fresh.due), ..fresh },
            None => fresh,
        }
    }

    /// Notes that the member was asked, and returns the time until it is asked again.
    pub(super) fn put_off(&mut self, now: Instant) -> Duration {
        let wait = self.wait;
        (self.due, self.wait) = (now + wait, (2 * wait).min(LONGEST_WAIT));
        wait
    }
}

/// What a member knows of one unhealthy object.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) condition: Option<String>,
    pub(super) pod: Option<PodProblem>,
    /// Those of the pod, or else of the object. The latest is first.
    pub(super) warnings: Vec<String>,
}

impl Findings {
    /// The message to store in place of `known`.
    ///
    /// Warnings repeat in turns and expire, so the known one stays until the cause changes or only others are left.
    pub(super) fn message(&self, known: Option<&str>) -> Option<String> {
        let with = |warning: Option<&str>| {
            // A pod that is only starting is no cause, unless something warns of it.
            let pod = self.pod.as_ref().filter(|pod| !pod.is_starting() || warning.is_some());
            let parts =
                [self.condition.clone(), pod.map(|pod| pod.text.clone()), warning.map(|it| format!("{WARNING}{it}"))];
            parts.into_iter().flatten().reduce(|all, part| format!("{all}; {part}"))
        };
        let known_warning = known.and_then(|known| known.split_once(WARNING)).map(|(_, warning)| warning);
        let still_holds = known_warning.is_some_and(|warning| {
            with(Some(warning)).as_deref() == known
                && (self.warnings.is_empty() || self.warnings.iter().any(|it| it == warning))
        });
        with(if still_holds { known_warning } else { self.warnings.first().map(String::as_str) })
    }
}

/// The failed condition of an object's `status`, unless the Work has it in `reported` or it has no message to add.
pub(super) fn unreported_condition(status: &Value, reported: Option<&Value>) -> Option<String> {
    let reported = || reported.and_then(|reported| reported["conditions"].as_array()).into_iter().flatten();
    failed_condition::describe(status, |it| {
        it["message"].is_string() && reported().all(|known| known["type"] != it["type"])
    })
}

/// The Events as text, the latest first. The kubelet's notes that it waits and tries again come last.
pub(super) fn warnings(mut events: Vec<Event>) -> Vec<String> {
    events.sort_by_cached_key(|event| {
        let message = event.message.as_deref().unwrap_or_default();
        let is_retry =
            message.starts_with("Back-off ") || ["Error: ErrImagePull", "Error: ImagePullBackOff"].contains(&message);
        (is_retry, Reverse(last_seen(event)))
    });
    let text = |event: Event| {
        one_line(&safe_text::describe(&event.reason.unwrap_or_default(), event.message.as_deref()), MAX_WARNING_BYTES)
    };
    events.into_iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn warnings_that_take_turns_or_expire_change_nothing() {
        let message = |condition: &str, warnings: &[&str], known: &str| {
            let warnings = warnings.iter().map(|it| it.to_string()).collect();
            Findings { condition: Some(condition.into()), pod: None, warnings }.message(Some(known)).unwrap()
        };
        let known = "c; latest warning: a";
        assert_eq!(message("c", &["a", "b"], "c"), known);
        assert_eq!([message("c", &["b", "a"], known), message("c", &[], known)], [known; 2]);
        assert_eq!(message("c", &["b"], known), "c; latest warning: b");
        assert_eq!(message("d", &["b", "a"], known), "d; latest warning: b");
        assert_eq!(message("d", &[], known), "d");
        assert_eq!(Findings::default().message(Some(known)), None);
    }

    #[test]
    fn the_latest_warning_that_says_something_is_first() {
        let event = |message: &str, second: u8| {
            let time = format!("2026-01-01T00:00:0{second}Z");
            from_value(
                json!({"metadata": {}, "involvedObject": {}, "reason": "BackOff", "message": message, "lastTimestamp": time}),
            )
            .unwrap()
        };
        let found = warnings(vec![event("old", 1), event("Error: ErrImagePull", 3), event("not\nfound", 2)]);
        assert_eq!(found, ["BackOff: not found", "BackOff: old", "BackOff: Error: ErrImagePull"]);
    }

    #[test]
    fn asking_slows_down_and_reports_cannot_put_it_off() {
        let entry = |ready: u8| ManifestStatus { status: Some(json!({"ready": ready})), ..ManifestStatus::default() };
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut timer = Timer::seeing(None, 1, &entry(0), start);
        assert_eq!(Timer::seeing(Some(timer), 1, &entry(1), start + second).due, start + FIRST_WAIT);
        assert_eq!(Timer::seeing(Some(timer), 2, &entry(0), start + second).due, start + second + FIRST_WAIT);
        assert_eq!([(); 6].map(|()| timer.put_off(start).as_secs()), [10, 20, 40, 80, 120, 120]);
        assert_eq!(Timer::seeing(Some(timer), 1, &entry(0), start).due, start + LONGEST_WAIT);
        assert_eq!(Timer::seeing(Some(timer), 1, &entry(1), start).due, start + FIRST_WAIT);
    }
}
