//! The cached override policies, indexed by what they select.

use std::sync::Arc;

use flotilla_api::policy::{OverridePolicy, ResourceSelector};
use flotilla_hub::Index;
use flotilla_informer::Object;
use flotilla_manifest::metadata;
use serde::Deserialize;
use serde_json::Value;

use crate::plan::{error::RenderError, manifests::OverrideSource};

/// The policies, indexed by [`terms`]. Ask only once their store has synced: an unlisted policy is not an absent one.
impl OverrideSource for Index<OverridePolicy> {
    fn candidates(&self, namespace: &str, object: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError> {
        let kind = object.get("kind").and_then(Value::as_str).unwrap_or("");
        let name = metadata::text(object, "name").unwrap_or("");
        let terms = [term(namespace, "", ""), term(namespace, kind, ""), term(namespace, kind, name)];
        let mut found: Vec<_> = terms.iter().flat_map(|term| self.get(term)).collect();
        found.sort_by(|left, right| left.key().cmp(right.key()));
        found.dedup_by(|left, right| left.key() == right.key());
        found.iter().map(|policy| Ok(policy.shared()?)).collect()
    }
}

/// The policies of both kinds that a revision holds for one template.
impl OverrideSource for Vec<Arc<OverridePolicy>> {
    fn candidates(&self, namespace: &str, _: &Value) -> Result<Vec<Arc<OverridePolicy>>, RenderError> {
        Ok(self.iter().filter(|policy| policy.metadata.namespace == namespace).cloned().collect())
    }
}

/// What a policy selects. One whose selectors cannot be read may select anything, like one that has none.
pub(crate) fn selectors(policy: &Object) -> Vec<ResourceSelector> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Selecting {
        resource_selectors: Vec<ResourceSelector>,
    }
    policy.spec::<Selecting>().unwrap_or_default().resource_selectors
}

pub(crate) fn terms(policy: &Object) -> Vec<String> {
    match selectors(policy).as_slice() {
        [] => vec![term(policy.namespace(), "", "")],
        selectors => selectors.iter().map(|it| term(policy.namespace(), &it.kind, &it.name)).collect(),
    }
}

fn term(namespace: &str, kind: &str, name: &str) -> String {
    format!("{namespace}/{kind}/{name}")
}
