//! The hub as the agent of a Pull member may use it.
//!
//! Such an agent sees one Cluster and one namespace of Works, and may update Works and Leases but not patch them. The
//! client makes up for that here, so that a controller runs unchanged in the manager and in the agent.

use std::collections::BTreeMap;

use bytes::Bytes;
use flotilla_api::{Gvk, cluster::Cluster, names, work::Work};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use crate::{Client, Error, ListOptions, Object, error::without_values};

impl Client {
    /// From now on this client of the hub keeps to the rights of the agent of `cluster`. Call it before any watch.
    pub fn act_as_agent_of(&self, cluster: &str) {
        self.agent_of().get_or_init(|| cluster.to_owned());
    }

    /// The Pull member whose agent this client of the hub belongs to.
    pub fn pull_member(&self) -> Option<&str> {
        self.agent_of().get().map(String::as_str)
    }

    /// The part of `options` that may be listed and watched.
    pub(crate) fn narrowed(&self, gvk: &Gvk, options: ListOptions) -> ListOptions {
        match self.pull_member() {
            Some(member) if *gvk == Cluster::GVK => options.named(member),
            Some(member) if *gvk == Work::GVK && options.namespace().is_none() => {
                options.in_namespace(&names::execution_namespace(member))
            }
            _ => options,
        }
    }

    pub(crate) fn may_patch(&self, gvk: &Gvk) -> bool {
        self.pull_member().is_none() || !(*gvk == Work::GVK || is_lease(gvk))
    }

    /// A role can limit creation to one name only if the name is in the path. Leases can be created that way.
    pub(crate) fn creates_by_name(&self, gvk: &Gvk) -> bool {
        self.pull_member().is_some() && is_lease(gvk)
    }
}

fn is_lease(gvk: &Gvk) -> bool {
    (gvk.group(), gvk.kind()) == ("coordination.k8s.io", "Lease")
}

/// `current` after a JSON merge patch. The parts that the patch does not name stay text, however deeply they nest.
pub(crate) fn patched(current: &Object, patch: &Value) -> Result<Bytes, Error> {
    let merge = || {
        let mut parts: BTreeMap<String, Box<RawValue>> = serde_json::from_str(current.json())?;
        for (name, change) in patch.as_object().into_iter().flatten() {
            let mut part: Value = serde_json::from_str(parts.get(name).map_or("null", |part| part.get()))?;
            json_patch::merge(&mut part, change);
            parts.insert(name.clone(), to_raw_value(&part)?);
        }
        serde_json::to_vec(&parts)
    };
    merge().map(Bytes::from).map_err(|error| Error::BadRequest(format!("{current}: {}", without_values(&error))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_of_the_metadata_leaves_a_spec_of_any_depth_as_it_is() {
        let spec = format!("{}1.0{}", "{\"a\":".repeat(300), "}".repeat(300));
        let metadata = r#"{"name":"w","finalizers":["f"],"resourceVersion":"7"}"#;
        let text = format!(r#"{{"apiVersion":"v1","kind":"Work","metadata":{metadata},"spec":{spec}}}"#);
        let work = Object::parse(&std::sync::Arc::new(Work::GVK), &text).unwrap();
        let written = patched(&work, &json!({"metadata": {"finalizers": null}})).unwrap();
        let written = str::from_utf8(&written).unwrap();
        assert!(written.contains(&spec) && written.contains(r#""metadata":{"name":"w","resourceVersion":"7"}"#));
    }
}
