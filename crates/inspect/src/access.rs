//! What is wrong with members' impersonation, agents' certificates, Cluster API and ClusterProfiles.

use flotilla_access::{CSR, IMPERSONATION, agent_requests, pending_agent_request};
use flotilla_api::{
    Gvk, Time,
    cluster::Cluster,
    conditions, names,
    work::{APPLIED, Work},
};
use flotilla_informer::ListOptions;
use flotilla_inventory::{FOLLOWS_CLUSTER_API, JOIN_FAILED, NAME_TAKEN, PROFILE, SOURCE, SOURCE_MISSING, profiles};
use k8s_openapi::api::core::v1::Event;

use crate::{HubReader, NotSeen, Problem};

/// The manager repeats the Event of a lasting failure every five minutes, after a pause of up to one.
const LASTING_SECONDS: i64 = 7 * 60;
/// The Events of failures that nothing else on the hub shows.
const FAILURES: [&str; 4] =
    [NAME_TAKEN, flotilla_inventory::SYNC_FAILED, flotilla_inventory::PUBLISH_FAILED, flotilla_access::SYNC_FAILED];

/// The problems, each with the name of the member that it is about, which need not be joined.
pub(crate) async fn problems(hub: &HubReader, clusters: &[Cluster], not_seen: &mut NotSeen) -> Vec<(String, Problem)> {
    let mut problems = Vec::from_iter(clusters.iter().filter_map(missing_source));
    if clusters.iter().any(|cluster| cluster.spec.impersonator_secret_ref.is_some()) {
        let works = hub.list::<Work>(&Work::GVK, &ListOptions::all().having_label(IMPERSONATION)).await;
        let works = not_seen.unless_failed(works, crate::not_seen::WORKS).unwrap_or_default();
        problems.extend(works.iter().filter_map(unapplied_grant));
    }

    let requests = hub.list_raw(&CSR, &agent_requests()).await;
    let subject = ("CertificateSigningRequests", "agents that wait for a certificate");
    for csr in not_seen.unless_failed(requests, subject).unwrap_or_default() {
        let Some(request) = pending_agent_request(&csr) else { continue };
        let what = format!("{} waits for a certificate for the agent of {}", request.requester, request.cluster);
        let remedy = format!("see why with `kubectl describe csr {}`, then grant the right, or deny it", csr.name());
        problems.push((request.cluster, Problem::new(what, remedy)));
    }

    let scope = ListOptions::all().in_namespace("default").with_fields("type=Warning,involvedObject.kind=Cluster");
    let events = hub.list::<Event>(&Gvk::fixed("v1", "Event"), &scope).await;
    let mut events = not_seen.unless_failed(events, ("Events of Clusters", "failed joins")).unwrap_or_default();
    events.sort_by_key(|it| (it.involved_object.name.clone(), it.reason.clone(), std::cmp::Reverse(seconds(it))));
    events.dedup_by_key(|it| (it.involved_object.name.clone(), it.reason.clone()));
    problems.extend(events.iter().filter_map(|event| failure(event, clusters, Time::now())));
    problems
}

/// The namespace and name of the member's ClusterProfile, if it has one that the user may see.
pub(crate) async fn profile_of(hub: &HubReader, cluster: &str) -> Option<String> {
    hub.client.discovery().resource(&PROFILE).ok()?;
    let listed = hub.client.list_where(&PROFILE, &profiles(), 1, |profile| profile.name() == cluster).await;
    Some(listed.ok()?.first()?.key().to_string())
}

fn missing_source(cluster: &Cluster) -> Option<(String, Problem)> {
    let name = &cluster.metadata.name;
    let follows = conditions::find(&cluster.status.conditions, FOLLOWS_CLUSTER_API)?;
    let remedy = format!(
        "if it was moved, give the manager the new management cluster, or remove the annotation {SOURCE}; \
         if it is gone, run `flotilla unjoin {name}`"
    );
    let problem = Problem::new(format!("{name}: {}", follows.message), remedy);
    (follows.reason == SOURCE_MISSING).then(|| (name.clone(), problem))
}

fn unapplied_grant(work: &Work) -> Option<(String, Problem)> {
    let cluster = names::cluster_of(&work.metadata.namespace)?;
    let applied = conditions::find(&work.status.conditions, APPLIED).filter(|applied| !applied.is_true())?;
    let what = format!("{cluster}: a role for the cluster proxy is not applied: {}", applied.message);
    Some((
        cluster.to_owned(),
        Problem::new(what, "fix that, as by creating the namespace on the member; until then the proxy refuses some"),
    ))
}

fn failure(event: &Event, clusters: &[Cluster], now: Time) -> Option<(String, Problem)> {
    let (name, reason) = (event.involved_object.name.as_ref()?, event.reason.as_deref()?);
    let (cluster, at) = (clusters.iter().find(|cluster| cluster.metadata.name == *name), seconds(event)?);
    let may_hold = match cluster {
        None => reason == JOIN_FAILED,
        Some(cluster) => {
            FAILURES.contains(&reason) && event.involved_object.uid.as_ref() == Some(&cluster.metadata.uid)
        }
    };
    let what = format!("{name}: {reason} at {}: {}", Time::from_unix(at), event.message.as_deref()?);
    let problem = Problem::new(what, "fix what this Event names, if it still holds");
    (may_hold && now.unix() - at < LASTING_SECONDS).then(|| (name.clone(), problem))
}

fn seconds(event: &Event) -> Option<i64> {
    event.last_timestamp.as_ref().map(|time| time.0.as_second())
}
