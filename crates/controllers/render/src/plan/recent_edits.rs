//! The latest states of a template that are not rendered yet.
//!
//! A binding admits one state of its template, and the cache holds only the last. If edits follow each other faster than
//! the detector and the scheduler write, those two are never the same, and without these states nothing would be sent.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_informer::Object;

/// Longer than a binding takes to follow its template, unless the hub is too busy to keep up anyway.
const KEPT_FOR: Duration = Duration::from_secs(5);

/// The oldest first.
#[derive(Default)]
pub(crate) struct RecentEdits(Vec<(Arc<Object>, Instant)>);

impl RecentEdits {
    pub(crate) fn push(&mut self, edited: Arc<Object>, now: Instant) {
        self.forget_old(now);
        self.0.push((edited, now));
    }

    /// Returns whether any edits are left.
    pub(crate) fn forget_old(&mut self, now: Instant) -> bool {
        self.0.retain(|(_, seen)| now - *seen < KEPT_FOR);
        !self.0.is_empty()
    }

    /// The last edit at or before the template's resource version `version`.
    pub(crate) fn at(&self, version: &str, now: Instant) -> Option<Arc<Object>> {
        let (edit, seen) = self.0.iter().rfind(|(edit, _)| is_within(edit, version))?;
        (now - *seen < KEPT_FOR).then(|| edit.clone())
    }

    /// Forgets the edits at or before `version`, and returns whether any are left.
    pub(crate) fn forget_up_to(&mut self, version: &str) -> bool {
        self.0.retain(|(edit, _)| !is_within(edit, version));
        !self.0.is_empty()
    }
}

fn is_within(edit: &Object, version: &str) -> bool {
    edit.resource_version() == version || edit.is_older_than(version)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_version_finds_its_edit_until_that_is_rendered_or_old() {
        let (mut edits, now) = (RecentEdits::default(), Instant::now());
        for version in ["9", "12", "20"] {
            let edit =
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "resourceVersion": version}});
            edits.push(Object::from_value(&edit).unwrap(), now);
        }
        let found = |edits: &RecentEdits, version, now| Some(edits.at(version, now)?.resource_version().to_owned());
        assert_eq!(
            ["8", "12", "19"].map(|version| found(&edits, version, now)),
            [None, Some("12".into()), Some("12".into())]
        );
        assert_eq!(found(&edits, "20", now + KEPT_FOR), None);
        assert!(edits.forget_up_to("19"));
        assert_eq!(found(&edits, "19", now), None);
        assert!(!edits.forget_up_to("20"));
    }
}
