//! Asks a member why an object stays unhealthy, and keeps the answer in the Work's condition `Diagnosed`.
//!
//! It has a queue of its own, so that no report of status waits for it. Pods and Events are listed for that one object,
//! and are neither watched nor kept.

mod plan;
mod pods;
mod safe_text;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Condition, Gvk, LabelSelector, ObjectKey, Time, conditions,
    work::{DIAGNOSED, Health, ManifestStatus},
};
use flotilla_informer::{Client, Error, ListOptions, Object};
use flotilla_runtime::{Controller, Outcome, PerKey, Result, ResultExt};
use flotilla_work::{WorkView, identified};
use k8s_openapi::api::core::v1::Event;
use serde_json::Value;

use self::{
    plan::{Findings, Timer},
    pods::PodProblem,
};
use crate::inputs::{Destination, Inputs};

const EVENT: Gvk = Gvk::fixed("v1", "Event");
/// For each member.
const WORKERS: usize = 2;
/// How many of an object's troubled pods, and of its Events, are looked at.
const MOST_OBJECTS: usize = 100;

struct State {
    inputs: Inputs,
    timers: PerKey<ObjectKey, Option<Timer>>,
}

pub(crate) async fn run(inputs: &Inputs, is_on: bool) {
    if !is_on {
        return;
    }
    let queue = inputs.cx.queue("work-diagnosis", WORKERS).lanes(|key: &ObjectKey| key.namespace().to_owned()).build();
    let state = Arc::new(State { inputs: inputs.clone(), timers: queue.state() });
    Controller::new(&state, &queue)
        .reads(&inputs.clusters)
        .watches(&*inputs.works, |_, change, queue| {
            // A Work that has recovered is queued too, which ends its timer.
            if change.states().any(|work| work.status_json().contains("\"Unhealthy\"")) {
                queue.add(change.key().clone());
            }
        })
        .run(reconcile)
        .await;
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let inputs = &state.inputs;
    let (Some(stored), Destination::Served(member)) = (inputs.works.get(&key).known()?, inputs.destination_of(&key)?)
    else {
        return Ok(Outcome::Gone);
    };
    let (work, generation) = (WorkView::outline(&stored)?, stored.generation());
    let unhealthy = work.status.manifest_statuses.iter().find(|entry| entry.health == Some(Health::Unhealthy));
    let Some(entry) = unhealthy.filter(|_| !stored.is_deleting()) else { return Ok(Outcome::Gone) };
    let now = Instant::now();
    let timer = state.timers.update(&key, |timer| *timer.insert(Timer::seeing(*timer, generation, entry, now)));
    if let Some(left) = timer.due.checked_duration_since(now).filter(|left| !left.is_zero()) {
        return Ok(Outcome::After(left));
    }

    // A member that does not answer leaves the last diagnosis as it is. Its outage shows in its Cluster.
    if member.cluster.is_ready()
        && let Ok(client) = inputs.cx.members.get(member.name()).await
        && let Ok(findings) = ask(inputs, &client, &work, entry).await
    {
        let known = conditions::find(&work.status.conditions, DIAGNOSED);
        let known = known.filter(|known| known.observed_generation == generation).map(|known| known.message.as_str());
        let diagnosed = findings.message(known).map(|message| Condition::new(DIAGNOSED, true, "CauseKnown", message));
        let written = stored.update_status(&inputs.cx.hub, |status| {
            match diagnosed {
                Some(diagnosed) => {
                    conditions::set(&mut status.conditions, diagnosed.observing(generation), Time::now())
                }
                None => conditions::remove(&mut status.conditions, DIAGNOSED),
            };
        });
        written.await.context("cannot write the Work's status")?;
    }
    let wait: Duration = state.timers.update(&key, |next| next.insert(timer).put_off(Instant::now()));
    Ok(Outcome::After(wait))
}

async fn ask(inputs: &Inputs, member: &Client, work: &WorkView, entry: &ManifestStatus) -> Result<Findings, Error> {
    let target = identified(&entry.identifier);
    let manifest = work.manifests.iter().find(|manifest| manifest.target.is_same_object(&target));
    let object = inputs.caches.of(member, &target.gvk).lookup(&target.key).await.found();
    let Some(object) = object.filter(|object| work.owner(manifest).owns(object)) else {
        return Err(Error::BadRequest(format!("{target} is not in the member's cache")));
    };
    let status: Value = object.status().unwrap_or_default();
    if status.as_object().is_none_or(|fields| fields.is_empty()) {
        // No controller has seen the object, so it has neither pods nor Events.
        return Ok(Findings::default());
    }
    let pod = worst_pod(member, &object).await?;
    let about = pod.as_ref().map_or(object.uid(), |(_, uid)| uid.as_str());
    let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
    let scope = ListOptions::all().in_namespace(namespace).with_fields("type=Warning").involving(about);
    let events = list(member, &EVENT, &scope, |_| true).await?;
    Ok(Findings {
        condition: plan::unreported_condition(&status, entry.status.as_ref()),
        warnings: plan::warnings(events.iter().filter_map(|event| event.decode::<Event>().ok()).collect()),
        pod: pod.map(|(problem, _)| problem),
    })
}

/// The most telling problem among the pods of `object`, and that pod's UID.
async fn worst_pod(member: &Client, object: &Arc<Object>) -> Result<Option<(PodProblem, String)>, Error> {
    let now = Time::now();
    let problem = |pod: &Object| PodProblem::of(&pod.status().ok()?, now).filter(|_| !pod.is_deleting());
    let spec: Value = object.spec().unwrap_or_default();
    let selector = serde_json::from_value::<LabelSelector>(spec["selector"].clone()).unwrap_or_default();
    let pods = if *object.gvk() == Gvk::POD {
        vec![object.clone()]
    } else if selector == LabelSelector::default() || selector.validate().is_err() || object.namespace().is_empty() {
        Vec::new()
    } else {
        let scope = ListOptions::all().in_namespace(object.namespace()).selected_by(&selector);
        list(member, &Gvk::POD, &scope, |pod| problem(pod).is_some()).await?
    };
    Ok(pods.iter().filter_map(|pod| Some((problem(pod)?, pod.uid().to_owned()))).min())
}

/// What the member's account may not list counts as none, so that the rest is still told.
async fn list(
    member: &Client,
    gvk: &Gvk,
    scope: &ListOptions,
    wanted: impl Fn(&Object) -> bool,
) -> Result<Vec<Arc<Object>>, Error> {
    match member.list_where(gvk, scope, MOST_OBJECTS, wanted).await {
        Err(error) if error.is_forbidden() => Ok(Vec::new()),
        listed => listed,
    }
}
