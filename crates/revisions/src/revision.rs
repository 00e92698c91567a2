//! One revision, and the Secret that holds it: gzipped JSON under the key `revision`.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use flotilla_api::{
    Gvk, ObjectKey, config::DependentObjectReference, keys, names::REVISIONS_NAMESPACE, policy::OverridePolicy,
    rollout::RevisionRecord,
};
use flotilla_informer::{ListOptions, Object};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use xxhash_rust::xxh3::xxh3_128;

/// The kind that holds revisions.
pub const SECRET: Gvk = Gvk::fixed("v1", "Secret");
/// Label of a revision's Secret: a hash of its rollout's namespace and name, which a restore does not change.
const ROLLOUT: &str = "flotilla.io/rollout";
/// Kubernetes' limit on the values of a Secret.
const MAX_STORED_BYTES: usize = 1 << 20;
const MAX_BYTES: usize = 64 << 20;

/// The inputs from which a cluster is rendered.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Revision {
    /// By [`template_id`].
    pub templates: BTreeMap<String, Arc<Entry>>,
}

/// One template of a revision.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// The [`crate::content_hash`] of the template.
    pub content: u64,
    /// A hash of `content` and `overrides`. Equal hashes render to equal manifests.
    pub hash: u64,
    /// The template without its status. `None` for one that [`crate::goes_at_once`], whose values are not stored.
    pub template: Option<Box<RawValue>>,
    /// Those of a Service, which tell the values that the hub allocated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_fields: Vec<Value>,
    /// The policies that select the template in any cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Arc<OverridePolicy>>,
    /// What the template refers to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<DependentObjectReference>,
}

/// A revision does not fit into a Secret.
#[derive(Debug, thiserror::Error)]
#[error("the revision takes more than 1 MiB compressed or 64 MiB uncompressed; split it over several rollouts")]
pub struct TooLarge;

/// Names a template in any version of its API, as in `Deployment.apps shop/web`.
pub fn template_id(gvk: &Gvk, key: &ObjectKey) -> String {
    format!("{}{}{} {key}", gvk.kind(), if gvk.group().is_empty() { "" } else { "." }, gvk.group())
}

/// Selects the Secrets of all revisions of `rollout`.
pub fn secrets_of(rollout: &ObjectKey) -> ListOptions {
    ListOptions::all().in_namespace(REVISIONS_NAMESPACE).labelled(ROLLOUT, &label_of(rollout))
}

fn label_of(rollout: &ObjectKey) -> String {
    format!("{:032x}", xxh3_128(rollout.to_string().as_bytes()))
}

impl Entry {
    /// The stored template, or null.
    pub fn to_value(&self) -> Value {
        self.template.as_ref().and_then(|text| serde_json::from_str(text.get()).ok()).unwrap_or_default()
    }
}

impl Revision {
    /// The entry of a template.
    pub fn get(&self, id: &str) -> Option<&Arc<Entry>> {
        self.templates.get(id)
    }

    /// [`Entry::hash`], if the revision has the template.
    pub fn hash_of(&self, id: &str) -> Option<u64> {
        self.get(id).map(|entry| entry.hash)
    }

    /// The Secret of `record`. Its name starts with a hash of `rollout`, so no status can name another rollout's.
    pub fn secret_key(rollout: &ObjectKey, record: &RevisionRecord) -> ObjectKey {
        ObjectKey::new(REVISIONS_NAMESPACE, &format!("{}-{}-{}", label_of(rollout), record.revision, record.id))
    }

    /// The number and id in the name of a revision's Secret.
    pub fn record_of(secret: &Object) -> Option<RevisionRecord> {
        let (number, id) = secret.name().split_once('-')?.1.split_once('-')?;
        Some(RevisionRecord { revision: number.parse().ok()?, id: id.into(), ..RevisionRecord::default() })
    }

    /// The Secret to create.
    pub fn to_secret(&self, rollout: &ObjectKey, record: &RevisionRecord) -> Result<Value, TooLarge> {
        let text = serde_json::to_vec(self).ok().filter(|text| text.len() <= MAX_BYTES).ok_or(TooLarge)?;
        let mut stored = Vec::new();
        let size = GzEncoder::new(text.as_slice(), Compression::default()).read_to_end(&mut stored);
        size.ok().filter(|size| *size <= MAX_STORED_BYTES).ok_or(TooLarge)?;
        let key = Self::secret_key(rollout, record);
        Ok(json!({
            "apiVersion": "v1", "kind": "Secret", "type": "flotilla.io/revision", "immutable": true,
            "metadata": {
                "namespace": key.namespace(), "name": key.name(),
                // Karmada's detector does not know the namespace, but leaves a claimed object alone.
                "labels": {ROLLOUT: label_of(rollout), keys::CLAIMED_BY: "flotilla"},
                "annotations": {ROLLOUT: rollout.to_string()},
            },
            "data": {"revision": BASE64_STANDARD.encode(stored)},
        }))
    }

    /// Reads a Secret. No error is returned, as its text could quote a value.
    pub(crate) fn from_secret(secret: &Value) -> Option<Self> {
        let stored = BASE64_STANDARD.decode(secret["data"]["revision"].as_str()?).ok()?;
        let text = io::read_to_string(GzDecoder::new(stored.as_slice()).take(MAX_BYTES as u64)).ok()?;
        serde_json::from_str(&text).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = r#"{"templates":{"ConfigMap a/b":{"content":18446744073709551615,"hash":2,"template":{"data":{}},
        "overrides":[{"metadata":{"name":"o"},"spec":{}}],"references":[{"apiVersion":"v1","kind":"Secret","name":"s"}],
        "managedFields":[{}]}}}"#;

    #[test]
    fn a_stored_revision_opens_whole() {
        let (rollout, record) =
            (ObjectKey::new("a", "web"), RevisionRecord { revision: 7, id: "x".into(), ..Default::default() });
        let secret = serde_json::from_str::<Revision>(STORED).unwrap().to_secret(&rollout, &record).unwrap();
        assert_eq!(secret["metadata"]["name"], "5355d3bb9e2096654f16e8caa27d9089-7-x");
        assert_eq!(Revision::record_of(&Object::from_value(&secret).unwrap()), Some(record));

        let revision = Revision::from_secret(&secret).unwrap();
        let entry = revision.get(&template_id(&Gvk::fixed("v1", "ConfigMap"), &ObjectKey::new("a", "b"))).unwrap();
        assert_eq!((entry.content, entry.hash, entry.to_value()), (u64::MAX, 2, json!({"data": {}})));
        assert_eq!((entry.overrides[0].metadata.name.as_str(), entry.references[0].name.as_str()), ("o", "s"));
        assert_eq!(entry.managed_fields, [json!({})]);
        assert!(Revision::from_secret(&json!({"data": {"revision": "AAAA"}})).is_none());
    }

    #[test]
    fn a_revision_that_no_secret_can_hold_is_refused() {
        let noise: Vec<_> = (0..60_000_u32).map(|it| format!("{:x}", xxh3_128(&it.to_le_bytes()))).collect();
        let entry = Entry { template: serde_json::value::to_raw_value(&noise).ok(), ..Entry::default() };
        let revision = Revision { templates: [("big".into(), entry.into())].into() };
        assert!(revision.to_secret(&ObjectKey::global("r"), &RevisionRecord::default()).is_err());
    }
}
