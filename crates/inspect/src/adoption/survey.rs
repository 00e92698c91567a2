//! Reads the objects that are to be adopted, and sorts out those that must stay as they are.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta, keys,
    policy::{kind_stays_on_hub, stays_on_hub},
};
use flotilla_apply::Target;
use flotilla_informer::{Client, Error, ListOptions};
use flotilla_manifest::metadata::{self, LABELS};
use serde::Deserialize;
use serde_json::Value;

use super::{Adoption, Plan};
use crate::{
    explain,
    members::{Chosen, MemberReader, Unseen, get, get::Query, lacks_kind},
};

const AUTOSCALER: Gvk = Gvk::fixed("autoscaling/v2", "HorizontalPodAutoscaler");
/// Kinds whose objects describe one cluster, by group. A user may write them on a hub, so [`kind_stays_on_hub`] lacks them.
const OF_ONE_CLUSTER: [(&str, &[&str]); 4] = [
    ("", &["Endpoints", "Event", "Pod"]),
    ("coordination.k8s.io", &["Lease"]),
    ("discovery.k8s.io", &["EndpointSlice"]),
    ("events.k8s.io", &["Event"]),
];

/// By object and then by member.
type Copies = BTreeMap<ObjectKey, BTreeMap<String, Value>>;

impl Plan {
    /// Plans the adoption of what the `queries` find on the `chosen` members, which must all answer. Templates are made
    /// from the copies of the member `from`.
    pub async fn read(members: &MemberReader, chosen: &Chosen, queries: &[Query], from: Option<&str>) -> Result<Self> {
        if let Some(from) = from {
            ensure!(chosen.names().any(|name| name == from), "--from: {from} is not among the members that are asked");
        }
        let (mut plan, mut done) = (Self::default(), BTreeSet::new());
        let (autoscaled, unseen) = autoscaled(members, chosen, queries.first().map_or("", |it| &it.namespace)).await;
        for query in queries {
            let gvk = Gvk::clone(&explain::resolve(&members.hub.client.discovery(), &query.typed)?.gvk);
            let is_of_one_cluster = kind_stays_on_hub(&gvk)
                || OF_ONE_CLUSTER.iter().any(|(group, kinds)| *group == gvk.group() && kinds.contains(&gvk.kind()));
            ensure!(!is_of_one_cluster, "a {} belongs to its cluster, and cannot be adopted", gvk.kind());
            let copies = read(members, chosen, &gvk, query).await?;
            for name in &query.names {
                ensure!(copies.keys().any(|key| key.name() == name), "no member has {} {name}", gvk.kind());
            }
            for (key, copies) in copies.into_iter().filter(|(key, _)| done.insert((gvk.clone(), key.clone()))) {
                let target = Target { gvk: gvk.clone(), key };
                let has_template = members.hub.get_raw(&gvk, &target.key).await?.is_some();
                if has_template && copies.values().all(is_managed) {
                    plan.left_out.push(format!("{target}: the hub manages it already"));
                    continue;
                }
                let is_autoscaled = autoscaled.contains(&(gvk.kind().to_owned(), target.key.name().to_owned()));
                let hindrance =
                    copies.iter().find_map(|(cluster, copy)| Some(format!("on {cluster} {}", hindrance(&gvk, copy)?)));
                let on_hub = "the hub has a template of this name; `flotilla diff` compares it with the members";
                let adoption = match has_template.then(|| on_hub.to_owned()).or(hindrance) {
                    Some(why) => Err(why),
                    None => Adoption::of(target.clone(), copies, from, is_autoscaled),
                };
                match adoption {
                    Ok(adoption) => plan.adoptions.push(adoption),
                    Err(why) if query.names.is_empty() => plan.left_out.push(format!("{target}: {why}")),
                    Err(why) => plan.obstacles.push(format!("{target}: {why}")),
                }
            }
        }
        let may_scale = |member: &Unseen| {
            let mut copies = plan.adoptions.iter().filter_map(|it| it.copies.get(&member.cluster));
            copies.any(|copy| !copy["spec"]["replicas"].is_null())
        };
        let risk = |it: Unseen| {
            format!("autoscalers on {} were not seen, and the hub would undo their scaling: {}", it.cluster, it.reason)
        };
        plan.unseen = unseen.into_iter().filter(may_scale).map(risk).collect();
        Ok(plan)
    }
}

/// The kind and name of each object of `namespace` that an autoscaler on a member scales.
async fn autoscaled(
    members: &MemberReader,
    chosen: &Chosen,
    namespace: &str,
) -> (BTreeSet<(String, String)>, Vec<Unseen>) {
    let list = |member: Client| async move {
        let autoscalers = member.list(&AUTOSCALER, &ListOptions::all().in_namespace(namespace)).await?;
        crate::reader::decode_all::<Value>(&autoscalers)
    };
    let (autoscalers, unseen) = members.each(chosen, list).await;
    let target = |autoscaler: Value| {
        let text = |field: &str| Some(autoscaler["spec"]["scaleTargetRef"][field].as_str()?.to_owned());
        text("kind").zip(text("name"))
    };
    (autoscalers.into_iter().flat_map(|(_, all)| all).filter_map(target).collect(), unseen)
}

async fn read(members: &MemberReader, chosen: &Chosen, gvk: &Gvk, query: &Query) -> Result<Copies> {
    let list = |member: Client| async move {
        match member.resource(gvk).await {
            Err(Error::NotServed(_)) if lacks_kind(&member, gvk) => Ok(Vec::new()),
            resource => Ok(get::table(&member, &*resource?, query).await?.rows),
        }
    };
    let (lists, unseen) = members.each(chosen, list).await;
    let unseen =
        Vec::from_iter(unseen.iter().map(|it| format!("{} was not seen: {}", it.cluster, it.reason))).join("\n");
    ensure!(
        unseen.is_empty(),
        "cannot tell what the members have; to leave some out, name the others with --cluster\n{unseen}"
    );
    let mut copies = Copies::new();
    for (cluster, rows) in lists {
        for row in rows {
            copies.entry(metadata::key(&row.object)).or_default().insert(cluster.clone(), row.object);
        }
    }
    Ok(copies)
}

fn is_managed(copy: &Value) -> bool {
    LABELS.get(copy, keys::MANAGED) == Some("true")
}

/// Why `copy` is not the user's to hand over.
fn hindrance(gvk: &Gvk, copy: &Value) -> Option<String> {
    let Ok(metadata) = ObjectMeta::deserialize(&copy["metadata"]) else {
        return Some("its metadata is malformed".into());
    };
    if let Some(owner) = metadata.controller() {
        return Some(format!("it belongs to {} {}", owner.kind, owner.name));
    }
    let why = match (gvk.kind(), metadata.name.as_str(), copy["type"].as_str()) {
        _ if is_managed(copy) => "another control plane manages it",
        _ if metadata.is_deleting() => "it is being deleted",
        // Controllers that only members run make these.
        ("ConfigMap", "istio-ca-root-cert", _) | ("Secret", _, Some("kubernetes.io/service-account-token")) => {
            "each cluster makes its own"
        }
        _ => stays_on_hub(gvk, &metadata)?,
    };
    Some(why.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_cluster_or_helm_makes_for_itself_is_not_adopted() {
        let built_in = json!({"name": "view", "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}});
        for (api_version, kind, metadata, is_hindered) in [
            ("rbac.authorization.k8s.io/v1", "ClusterRole", built_in, true),
            ("v1", "ConfigMap", json!({"name": "sh.helm.release.v1.shop.v1"}), true),
            ("v1", "ConfigMap", json!({"name": "istio-ca-root-cert"}), true),
            ("v1", "ServiceAccount", json!({"name": "default"}), true),
            ("v1", "ConfigMap", json!({"name": "default"}), false),
        ] {
            let found = hindrance(&Gvk::new(api_version, kind), &json!({"metadata": metadata}));
            assert_eq!(found.is_some(), is_hindered, "{kind} {metadata}");
        }
    }
}
