//! Whether a Namespace or a CustomResourceDefinition may be deleted, given what would go with it.

use std::{sync::Arc, time::Duration};

use flotilla_api::{Gvk, ObjectMeta};
use flotilla_informer::{Client, Discovery, ListOptions, Object, Resource};

use crate::{Cause, Error, Target, Verb};

/// Kinds that only record what other objects do, as group and kind.
const RECORDS: [(&str, &str); 4] =
    [("", "Event"), ("events.k8s.io", "Event"), ("", "Endpoints"), ("coordination.k8s.io", "Lease")];

/// What clusters put into every namespace by themselves, as kind and name.
const BUILT_IN: [(&str, &str); 3] =
    [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"), ("ConfigMap", "istio-ca-root-cert")];

/// How long a Namespace or CRD waits for the works of what it holds to follow it into deletion.
const GRACE: Duration = Duration::from_secs(20);

/// What is to become of an object whose work asks for its deletion.
#[derive(Debug)]
pub enum Disposal {
    /// Deleting it takes nothing along but its dependents.
    Delete,
    /// It is released instead, for this reason.
    Spare(String),
    /// It holds an object that is on its way out, as the message says.
    Wait(String),
}

/// Decides from what lies inside `object`, whose removal has been tried for the time `waited`.
///
/// `is_work_deleting` tells of an object inside whether its work is being deleted, or `None` if no other work has it.
/// That work decides whether the object is preserved or held, so the container must not go first.
pub async fn disposal(
    member: &Client,
    object: &Object,
    waited: Duration,
    is_work_deleting: impl Fn(&Object) -> Option<bool>,
) -> Result<Disposal, Error> {
    let target = Target::from(object);
    if !target.is_container() {
        return Ok(Disposal::Delete);
    }
    let discovery = member.discover(Duration::ZERO).await;
    if let Some(failure) = discovery.failure() {
        return Err(Error::new(Verb::Read, &target, Cause::Failed(failure.to_owned())));
    }
    let scope = if target.is_namespace() { ListOptions::all().in_namespace(object.name()) } else { ListOptions::all() };
    let counts = |held: &Arc<Object>| !held.is_deleting() && (!target.is_namespace() || stands_alone(held));
    let mut contents = Vec::new();
    for resource in kinds_inside(&target, &discovery) {
        let gvk = &resource.gvk;
        match member.list(gvk, &scope).await {
            Ok(objects) => contents.extend(objects.into_iter().filter(counts)),
            Err(error) if error.is_forbidden() => {
                return Ok(Disposal::Spare(format!("it may hold objects of {gvk}, which is forbidden to list")));
            }
            Err(error) => return Err(Error::from_request(Verb::Read, &target, &error)),
        }
    }

    let staying = contents.iter().find(|held| !is_work_deleting(held).is_some_and(|it| it || waited < GRACE));
    // Listing a container takes long enough for an object and its work to go meanwhile, and sparing is final.
    if let Some(staying) = staying
        && matches!(member.get(staying.gvk(), staying.key()).await, Ok(Some(live)) if !live.is_deleting())
    {
        return Ok(Disposal::Spare(format!("deleting it would also delete {staying}")));
    }
    Ok(match contents.first() {
        Some(leaving) => Disposal::Wait(format!("{target} waits for {leaving} to go")),
        None => Disposal::Delete,
    })
}

fn kinds_inside(container: &Target, discovery: &Discovery) -> Vec<Arc<Resource>> {
    let mut resources = discovery.preferred_resources();
    if container.is_namespace() {
        let is_record = |gvk: &Gvk| RECORDS.contains(&(gvk.group(), gvk.kind()));
        resources.retain(|resource| resource.namespaced && resource.propagatable && !is_record(&resource.gvk));
    } else {
        let defined = container.key.name().split_once('.');
        resources.retain(|resource| defined == Some((&resource.plural, resource.gvk.group())));
    }
    resources
}

/// Whether the object has no owner, and the cluster did not make it by itself.
fn stands_alone(object: &Object) -> bool {
    let has_owner = object.metadata::<ObjectMeta>().is_ok_and(|metadata| !metadata.owner_references.is_empty());
    let is_built_in = object.gvk().group().is_empty() && BUILT_IN.contains(&(object.gvk().kind(), object.name()));
    !has_owner && !is_built_in
}
