//! Tells an object that goes with its CustomResourceDefinition from one that somebody deleted.

use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::{Client, Error, Object};

const CRD: Gvk = Gvk::fixed("apiextensions.k8s.io/v1", "CustomResourceDefinition");

/// Whether the hub is deleting the kind's definition, and with it every object of the kind. `None` if it has no
/// definition, like a Karmada hub's Clusters.
pub async fn is_crd_terminating(hub: &Client, gvk: &Gvk) -> Result<Option<bool>, Error> {
    let name = format!("{}.{}", hub.resource(gvk).await?.plural, gvk.group());
    Ok(hub.get(&CRD, &ObjectKey::global(&name)).await?.map(|crd| crd.is_deleting()))
}

/// Whether `object` is going, or has gone, together with its kind. That asks for no deletion on a member.
pub async fn is_being_uninstalled(hub: &Client, object: &Object) -> Result<bool, Error> {
    let answer = match is_crd_terminating(hub, object.gvk()).await {
        Ok(Some(is_terminating)) => Ok(is_terminating),
        Ok(None) => hub.get(object.gvk(), object.key()).await.map(|live| live.is_none()),
        Err(error) => Err(error),
    };
    answer.or_else(|error| if matches!(error, Error::NotServed(_)) { Ok(true) } else { Err(error) })
}
