//! The part of an EndpointSlice that passes from cluster to cluster.

use flotilla_api::{
    ObjectKey,
    services::{ENDPOINT_SLICE, SERVICE_NAME, SLICE_MANAGER, WITHDRAWN},
};
use flotilla_hub::WorkBuilder;
use flotilla_informer::Object;
use flotilla_manifest::metadata::{self, ANNOTATIONS, LABELS};
use serde_json::{Value, json};

/// Two slices that are equal need no write, whatever other labels and annotations they have.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slice {
    pub(crate) key: ObjectKey,
    pub(crate) service: String,
    pub(crate) manager: String,
    pub(crate) address_type: String,
    pub(crate) endpoints: Vec<Value>,
    pub(crate) ports: Vec<Value>,
    /// Whether it is empty because its provider is not Ready.
    pub(crate) is_withdrawn: bool,
}

impl Slice {
    /// `None` unless `object` is an EndpointSlice.
    pub(crate) fn of(object: &Value) -> Option<Self> {
        let list = |field: &str| object[field].as_array().cloned().unwrap_or_default();
        let label = |key| LABELS.get(object, key).unwrap_or_default().to_owned();
        Some(Self {
            address_type: object["addressType"].as_str().filter(|_| object["kind"] == ENDPOINT_SLICE.kind())?.into(),
            key: metadata::key(object),
            service: label(SERVICE_NAME),
            manager: label(SLICE_MANAGER),
            endpoints: list("endpoints"),
            ports: list("ports"),
            is_withdrawn: ANNOTATIONS.get(object, WITHDRAWN).is_some(),
        })
    }

    pub(crate) fn read(object: &Object) -> Option<Self> {
        Self::of(&object.to_value().ok()?)
    }

    /// The slice that a Work holds.
    pub(crate) fn in_work(work: &Object) -> Option<Self> {
        Self::of(work.to_value().ok()?.pointer(WorkBuilder::MANIFEST)?)
    }

    /// The same endpoints as a slice of `service`, named with `prefix`. A provider has no say in the namespace.
    pub(crate) fn copy_for(&self, service: &ObjectKey, prefix: &str, manager: &str) -> Self {
        Self {
            key: ObjectKey::new(service.namespace(), &format!("{prefix}-{}", self.key.name())),
            service: service.name().into(),
            manager: manager.into(),
            ..self.clone()
        }
    }

    /// Whether an update can turn this slice into `other`. An API server refuses a change of the address type.
    pub(crate) fn can_become(&self, other: &Self) -> bool {
        self.key == other.key && self.address_type == other.address_type
    }

    pub(crate) fn manifest(&self) -> Value {
        let mut manifest = json!({
            "apiVersion": ENDPOINT_SLICE.api_version(), "kind": ENDPOINT_SLICE.kind(),
            "metadata": {"namespace": self.key.namespace(), "name": self.key.name()},
        });
        self.write_to(&mut manifest);
        manifest
    }

    /// Makes `object` this slice, and leaves its other fields alone.
    pub(crate) fn write_to(&self, object: &mut Value) {
        LABELS.set(object, SERVICE_NAME, self.service.as_str());
        LABELS.set(object, SLICE_MANAGER, self.manager.as_str());
        match self.is_withdrawn {
            true => ANNOTATIONS.set(object, WITHDRAWN, "true"),
            false => ANNOTATIONS.remove(object, WITHDRAWN),
        }
        object["addressType"] = json!(self.address_type);
        // An API server returns an empty list as null.
        for (field, list) in [("endpoints", &self.endpoints), ("ports", &self.ports)] {
            object[field] = json!((!list.is_empty()).then_some(list));
        }
    }
}

#[cfg(test)]
impl Slice {
    /// A slice of the Service `n/web` with one endpoint.
    pub(crate) fn example(name: &str, address: &str) -> Self {
        Self {
            key: ObjectKey::new("n", name),
            service: "web".into(),
            manager: "endpointslice-controller.k8s.io".into(),
            address_type: "IPv4".into(),
            endpoints: vec![json!({"addresses": [address]})],
            ports: Vec::new(),
            is_withdrawn: false,
        }
    }
}
