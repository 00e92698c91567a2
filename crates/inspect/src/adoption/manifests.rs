//! Makes the template and policies of one object from its copies.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use flotilla_api::{
    Gvk,
    cluster::Cluster,
    keys, names,
    policy::{OverridePolicy, PropagationPolicy},
};
use flotilla_apply::Target;
use flotilla_manifest::metadata::LABELS;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adoption, Replicas, authored, overrides};
use crate::{content, overruled};

impl Adoption {
    /// `copies` are by member. The source is `from` if it has a copy, and else has the commonest. The error says why the
    /// object cannot be adopted.
    pub(super) fn of(
        target: Target,
        copies: BTreeMap<String, Value>,
        from: Option<&str>,
        is_autoscaled: bool,
    ) -> Result<Self, String> {
        let mut contents: BTreeMap<_, _> =
            copies.iter().map(|(name, copy)| (name.clone(), authored::content(copy))).collect();
        let commonest = contents.iter().rev().max_by_key(|(name, own)| {
            (Some(name.as_str()) == from, contents.values().filter(|other| other == own).count())
        });
        let (source, mut template) =
            commonest.map(|(name, it)| (name.clone(), it.clone())).ok_or("no member has it")?;
        let differences: BTreeMap<_, _> =
            contents.iter().map(|(name, it)| (name.clone(), content::changes(&template, it))).collect();
        if content::is_secret(&template)
            && let Some((other, changes)) =
                differences.iter().find(|(_, changes)| changes.iter().any(|it| !it.is_within("metadata.labels")))
        {
            let paths = Vec::from_iter(changes.iter().map(|change| change.path.as_str())).join(", ");
            return Err(format!(
                "it differs between {source} and {other} in {paths}, and an override would show those values to all who \
                 read policies; leave it to the members, or choose members that agree with --cluster"
            ));
        }

        if contents.values().all(|copy| copy["spec"]["replicas"] == 0) {
            return Err("it has 0 replicas everywhere, and the hub places a workload only once it has some".into());
        }

        let replicas = keep_replicas(&target, &mut template, &mut contents, is_autoscaled);
        let rules = overrides::rules(&template, &contents);
        if replicas == Replicas::Retained {
            LABELS.set(&mut template, keys::RETAIN_REPLICAS, "true");
        }
        if let Some(metadata) = template.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|_, value| *value != json!({}));
        }

        let (namespace, policy_name) = (target.key.namespace(), names::binding(&target.gvk, &target.key));
        let within = (!namespace.is_empty()).then_some(namespace);
        let object = |gvk: Gvk, spec: Value| {
            let selector = without_nulls(json!({"apiVersion": target.gvk.api_version(), "kind": target.gvk.kind(),
                "namespace": within, "name": target.key.name()}));
            let mut object = without_nulls(json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(),
                "metadata": {"namespace": within, "name": policy_name}, "spec": spec}));
            object["spec"]["resourceSelectors"] = json!([selector]);
            object
        };
        let spec = json!({
            "placement": placement(Vec::from_iter(copies.keys()), &replicas),
            "conflictResolution": "Overwrite",
            "preserveResourcesOnDeletion": true,
            "dependentOverrides": (!rules.is_empty()).then_some([&policy_name]),
        });
        let policy = object(PropagationPolicy::gvk(namespace), spec);
        let override_policy =
            (!rules.is_empty()).then(|| object(OverridePolicy::gvk(namespace), json!({"overrideRules": rules})));
        let writers = BTreeSet::from_iter(copies.values().flat_map(authored::writers));
        let mut notes = pinned_images(&template, override_policy.as_ref(), &copies);
        notes.extend((!writers.is_empty()).then(|| {
            format!(
                "it was written by {}; the hub undoes edits of the template's fields on members",
                Vec::from_iter(writers).join(", ")
            )
        }));
        Ok(Self {
            target,
            source,
            differences,
            replicas,
            policy_name,
            notes,
            template,
            policy,
            override_policy,
            copies,
        })
    }
}

/// A note for each image of `template` that `policy` keeps as it is on some members.
fn pinned_images(template: &Value, policy: Option<&Value>, copies: &BTreeMap<String, Value>) -> Vec<String> {
    let policies = Vec::from_iter(policy.and_then(|it| OverridePolicy::deserialize(it).ok()).map(Arc::new));
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for name in copies.keys() {
        let mut cluster = Cluster::default();
        cluster.metadata.name.clone_from(name);
        for pinned in overruled::images(template, &cluster, &policies) {
            places.entry(pinned.path).or_default().push(name.as_str());
        }
    }
    let note = |(path, clusters): (String, Vec<&str>)| {
        format!("the override pins {path} on {}: edits of that image will not arrive there", clusters.join(", "))
    };
    places.into_iter().map(note).collect()
}

/// Gives `template` its replicas, and gives the same to the `copies` whose count no override has to keep.
fn keep_replicas(
    target: &Target,
    template: &mut Value,
    copies: &mut BTreeMap<String, Value>,
    is_autoscaled: bool,
) -> Replicas {
    let counts = copies.iter().map(|(name, copy)| Some((name.clone(), copy["spec"]["replicas"].as_i64()?)));
    let Some(counts) = counts.collect::<Option<BTreeMap<_, _>>>() else { return Replicas::Copied };
    let (least, most) = (counts.values().copied().min(), counts.values().copied().max());
    // A cluster whose share is 0 would get no copy.
    let is_divisible = target.gvk.group() == "apps" && least > Some(0) && least != most;
    let (count, replicas) = match (is_autoscaled, is_divisible) {
        (true, _) => (most, Replicas::Retained),
        (_, true) => (Some(counts.values().sum()), Replicas::Divided(counts)),
        _ => (most, Replicas::Copied),
    };
    template["spec"]["replicas"] = json!(count);
    if replicas != Replicas::Copied {
        copies.values_mut().for_each(|copy| copy["spec"]["replicas"] = json!(count));
    }
    replicas
}

fn placement(clusters: Vec<&String>, replicas: &Replicas) -> Value {
    let mut placement = json!({"clusterAffinity": {"clusterNames": clusters}});
    if let Replicas::Divided(counts) = replicas {
        let weight = |(name, count)| json!({"targetCluster": {"clusterNames": [name]}, "weight": count});
        placement["replicaScheduling"] = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted",
            "weightPreference": {"staticWeightList": Vec::from_iter(counts.iter().map(weight))}});
    }
    placement
}

/// Lists stay as they are.
fn without_nulls(value: Value) -> Value {
    let mut rest = json!({});
    json_patch::merge(&mut rest, &value);
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adopted(copies: &[(i64, &str)], is_autoscaled: bool) -> Adoption {
        let copy = |(index, (replicas, image)): (usize, &(i64, &str))| {
            let spec = json!({"replicas": replicas, "template": {"spec": {"containers": [{"image": image}]}}});
            let metadata = json!({"namespace": "shop", "name": "web"});
            (
                format!("m{index}"),
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}),
            )
        };
        let copies: BTreeMap<_, _> = copies.iter().enumerate().map(copy).collect();
        Adoption::of(Target::of(&copies["m0"]).unwrap(), copies, None, is_autoscaled).unwrap()
    }

    fn rules(adoption: &Adoption) -> Value {
        adoption.override_policy.as_ref().map(|policy| policy["spec"]["overrideRules"].clone()).unwrap_or_default()
    }

    #[test]
    fn replicas_are_kept_by_weights_an_override_or_the_autoscaler() {
        let divided = Replicas::Divided([("m0".into(), 5), ("m1".into(), 2)].into());
        for (counts, is_autoscaled, in_template, replicas, is_overridden) in [
            ([2, 2], false, 2, Replicas::Copied, false),
            ([5, 2], false, 7, divided, false),
            ([0, 3], false, 3, Replicas::Copied, true),
            ([5, 2], true, 5, Replicas::Retained, false),
        ] {
            let adoption = adopted(&counts.map(|count| (count, "app")), is_autoscaled);
            assert_eq!(adoption.template["spec"]["replicas"], in_template);
            assert_eq!((adoption.has_overrides(), adoption.replicas), (is_overridden, replicas));
        }
    }

    #[test]
    fn the_commonest_copy_is_the_template_and_a_mirror_still_gets_new_tags() {
        let adoption = adopted(&[(1, "app:2"), (1, "app:1"), (1, "app:1"), (1, "mirror.test/app:1")], false);
        let path = "/spec/template/spec/containers/0/image";
        let mirror = json!({"predicate": {"path": path}, "component": "Registry", "operator": "replace", "value": "mirror.test"});
        let rule =
            |cluster, overriders| json!({"targetCluster": {"clusterNames": [cluster]}, "overriders": overriders});
        let pinned = json!({"plaintext": [{"path": path, "operator": "replace", "value": "app:2"}]});
        assert_eq!(adoption.source, "m1");
        assert!(matches!(&adoption.notes[..], [note] if note.contains("containers[0].image on m0: edits")));
        assert_eq!(rules(&adoption), json!([rule("m0", pinned), rule("m3", json!({"imageOverrider": [mirror]}))]));
    }
}
