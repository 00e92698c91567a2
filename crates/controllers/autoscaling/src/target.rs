//! The object that an autoscaler names: finding it, and reading and setting its replicas.

use std::{fmt, sync::Arc};

use flotilla_api::{Gvk, ObjectKey, autoscaling::LocalReference};
use flotilla_hub::template_term;
use flotilla_informer::{Client, Error, Object, Resource};
use flotilla_runtime::{Resources, Rule};
use serde::Deserialize;

/// What [`Target`] needs on the hub.
pub(crate) const SCALE_RIGHTS: Rule = Resources("*", &["*/scale"]).allow(&["get", "update"]);

/// A template's status is written often, and each write makes a scale that was read before it conflict.
const TRIES: usize = 5;

/// The terms by which autoscalers are indexed: the [`template_term`] of the target.
pub(crate) fn terms(autoscaler: &Object) -> Vec<String> {
    Vec::from_iter(named_by(autoscaler).map(|(gvk, key)| template_term(&gvk, &key)))
}

/// The target of an autoscaler of any kind, as it was written.
pub(crate) fn named_by(autoscaler: &Object) -> Option<(Gvk, ObjectKey)> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        scale_target_ref: LocalReference,
    }
    let reference = autoscaler.spec::<Spec>().ok()?.scale_target_ref;
    Some((reference.gvk(), ObjectKey::new(autoscaler.namespace(), &reference.name)))
}

/// The resource of `gvk`. As in Kubernetes, a version that is missing or not served stands for the preferred one.
pub(crate) async fn resource_of(client: &Client, gvk: &Gvk) -> Result<Arc<Resource>, Error> {
    let is_same_kind = |it: &Arc<Resource>| it.gvk.kind() == gvk.kind() && it.gvk.group() == gvk.group();
    let preferred = || client.discovery().preferred_resources().into_iter().find(is_same_kind);
    client.resource(gvk).await.or_else(|error| preferred().ok_or(error))
}

/// A namespaced object on the hub.
pub(crate) struct Target {
    pub(crate) gvk: Gvk,
    pub(crate) key: ObjectKey,
}

impl Target {
    /// What `reference` means in `namespace`.
    pub(crate) async fn find(hub: &Client, namespace: &str, reference: &LocalReference) -> Result<Self, Error> {
        let resource = resource_of(hub, &reference.gvk()).await?;
        if !resource.namespaced {
            let kind = &reference.kind;
            return Err(Error::BadRequest(format!("{kind} is cluster-scoped, and so outside the namespace")));
        }
        Ok(Self { gvk: Gvk::clone(&resource.gvk), key: ObjectKey::new(namespace, &reference.name) })
    }

    pub(crate) fn absent(&self) -> Error {
        Error::BadRequest(format!("the hub has no {self}"))
    }

    pub(crate) async fn replicas(&self, hub: &Client) -> Result<i32, Error> {
        let scale = hub.get_scale(&self.gvk, &self.key).await?.ok_or_else(|| self.absent())?;
        Ok(scale.spec.and_then(|spec| spec.replicas).unwrap_or(0))
    }

    /// Sets the replicas to `wanted` if `may_replace` accepts their present count, and tells whether that took a write.
    pub(crate) async fn rescale(
        &self,
        hub: &Client,
        wanted: i32,
        may_replace: impl Fn(i32) -> bool,
    ) -> Result<bool, Error> {
        let mut tries = 1;
        loop {
            let mut scale = hub.get_scale(&self.gvk, &self.key).await?.ok_or_else(|| self.absent())?;
            let present = scale.spec.get_or_insert_default().replicas.replace(wanted).unwrap_or(0);
            if present == wanted || !may_replace(present) {
                return Ok(false);
            }
            match hub.put_scale(&self.gvk, &self.key, &scale).await {
                Err(error) if error.is_conflict() && tries < TRIES => tries += 1,
                result => return result.map(|()| true),
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.gvk.kind(), self.key)
    }
}
