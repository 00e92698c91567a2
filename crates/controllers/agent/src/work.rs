//! The agent's copy of a work.

use std::sync::Arc;

use flotilla_api::{ObjectMeta, Time};
use flotilla_edge::{WorkRef, annotations, bundle::Bundle, status::Status};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use crate::digest::digest;

/// Holds a work until its objects are gone.
pub(crate) const FINALIZER: &str = "cluster.open-cluster-management.io/manifest-work-cleanup";
const SOURCE_LABEL: &str = "cloudevents.open-cluster-management.io/originalsource";
const DATA_TYPE: (&str, &str) =
    ("cloudevents.open-cluster-management.io/datatype", "io.open-cluster-management.works.v1alpha1.manifestbundles");

/// One work. It has no `Debug`, as its bundle may hold Secrets.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ManifestWork {
    /// Its `uid` is the source's id for it, and its `generation` the version.
    pub metadata: ObjectMeta,
    /// What was last published.
    #[serde(skip)]
    pub status: Status,
    /// The `source` of its spec.
    pub(crate) source: String,
    /// Kept as text, which takes a fraction of the memory.
    bundle: Arc<RawValue>,
}

impl ManifestWork {
    /// The work that a spec from `source` describes.
    pub fn new(source: &str, cluster: &str, work: WorkRef, bundle: &Bundle) -> Self {
        let given = work.metadata.map(|metadata| *metadata).unwrap_or_default();
        let mut metadata = ObjectMeta {
            name: if given.name.is_empty() { work.id.clone() } else { given.name },
            namespace: cluster.into(),
            uid: work.id,
            generation: work.version.into(),
            labels: given.labels,
            annotations: given.annotations,
            finalizers: vec![FINALIZER.into()],
            ..ObjectMeta::default()
        };
        metadata.labels.insert(SOURCE_LABEL.into(), source.into());
        metadata.annotations.insert(DATA_TYPE.0.into(), DATA_TYPE.1.into());
        // Going through a value sorts the keys, so that the text is the same after a trip through the record.
        let bundle = serde_json::value::to_raw_value(&json!(bundle)).unwrap_or_default().into();
        Self { metadata, status: Status::default(), source: source.into(), bundle }
    }

    /// The source's id for it.
    pub fn id(&self) -> &str {
        &self.metadata.uid
    }

    /// Its content.
    pub fn bundle(&self) -> Result<Bundle, serde_json::Error> {
        serde_json::from_str(self.bundle.get())
    }

    pub(crate) fn version(&self) -> i32 {
        self.metadata.generation.try_into().unwrap_or(i32::MAX)
    }

    /// Whether flotilla's source sent it, which asks for a Push member's rules.
    pub(crate) fn is_flotillas(&self) -> bool {
        self.metadata.annotation(annotations::WORK).is_some()
    }

    /// The same work, as a deletion with the metadata `given` leaves it.
    ///
    /// A request to keep the objects stands, since a deletion that says otherwise may be an earlier one that came late.
    pub(crate) fn deleting(&self, since: Timestamp, given: Option<&ObjectMeta>) -> Self {
        let mut work = self.clone();
        work.metadata.deletion_timestamp.get_or_insert(Time::from(since));
        for key in [annotations::PRESERVE, annotations::HAND_OVER] {
            let stands = self.metadata.is_deleting() && self.metadata.annotation(key) == Some("true");
            if !stands && let Some(value) = given.and_then(|given| given.annotation(key)) {
                work.metadata.annotations.insert(key.into(), value.into());
            }
        }
        work
    }

    /// A digest of all that decides what happens on the member. A repeated spec may differ in its other metadata.
    pub(crate) fn spec_digest(&self) -> String {
        let keys =
            [annotations::WORK, annotations::PRESERVE, annotations::HAND_OVER, flotilla_api::keys::CONFLICT_RESOLUTION];
        let annotations = keys.map(|key| self.metadata.annotation(key));
        digest(&format!("{}{}", json!([self.version(), self.metadata.is_deleting(), annotations]), self.bundle))
    }

    /// What a patch applies to.
    pub(crate) fn document(&self) -> Value {
        json!({"metadata": self.metadata, "spec": self.bundle, "status": self.status})
    }

    /// Names it in a status. Metadata that would not fit an MQTT property is left out, as the protocol allows.
    pub(crate) fn reference(&self) -> WorkRef {
        let fits = json!(self.metadata).to_string().len() <= 60_000;
        WorkRef { id: self.id().into(), version: self.version(), metadata: fits.then(|| self.metadata.clone().into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_deletions_preserve_in_either_order() {
        let delete = |work: ManifestWork, preserve: &str| {
            let annotations = [(annotations::PRESERVE.into(), preserve.into())].into();
            work.deleting(Timestamp::UNIX_EPOCH, Some(&ObjectMeta { annotations, ..ObjectMeta::default() }))
        };
        for order in [["false", "true"], ["true", "false"]] {
            let work = order
                .into_iter()
                .fold(ManifestWork::new("hub", "shop", WorkRef::default(), &Bundle::default()), delete);
            assert_eq!(work.metadata.annotation(annotations::PRESERVE), Some("true"), "{order:?}");
        }
    }
}
