//! ClusterProfiles.

use flotilla_e2e::{
    Kind, Result,
    kinds::CLUSTER,
    objects::{With, condition, object},
    until, until_eq,
};
use serde_json::json;

use crate::{ACCESS, definition};

const PROFILE: Kind = Kind::new("multicluster.x-k8s.io/v1alpha1", "ClusterProfile");
const NAMESPACE: &str = "karmada-system";

#[test]
fn each_cluster_is_published_once_the_hub_has_the_kind() -> Result<()> {
    ACCESS.test(|access, _| {
        let (hub, member) = (&access.world.hub, &access.world.members[0]);
        hub.install(&definition(PROFILE, "clusterprofiles", "Namespaced"))?;
        let profile = || hub.get(PROFILE, NAMESPACE, "member1");
        until_eq("a healthy profile", || Ok(condition(&profile()?, "ControlPlaneHealthy")["status"].clone()), "True")?;
        hub.patch(CLUSTER, "", "member1", json!({"metadata": {"labels": {"tier": "1"}}}))?;
        until_eq("the label", || Ok(profile()?["metadata"]["labels"]["tier"].clone()), "1")?;
        until("the version", || Ok(profile()?["status"]["version"]["kubernetes"].is_string()))?;
        let status = &profile()?["status"];
        assert_eq!(status["properties"], json!([{"name": "cluster.clusterset.k8s.io", "value": "member1"}]));
        let reached = &status["accessProviders"][0]["cluster"];
        assert_eq!(reached["server"], member.url());
        let fields = reached.as_object().into_iter().flat_map(|fields| fields.keys());
        assert_eq!(Vec::from_iter(fields), ["certificate-authority-data", "extensions", "server"]);
        access.until_it_says(&["explain", "cluster/member1"], "ClusterProfile: karmada-system/member1")?;

        let theirs = object(PROFILE, NAMESPACE, "taken").with_spec(json!({"clusterManager": {"name": "other"}}));
        let theirs = hub.create(&theirs)?;
        for name in ["taken", "brief"] {
            hub.create(&object(CLUSTER, "", name).with_spec(json!({"syncMode": "Pull"})))?;
        }
        until("a second profile", || hub.has(PROFILE, NAMESPACE, "brief"))?;
        access.until_it_says(&["status", "-A"], "belongs to another cluster manager")?;
        ["taken", "brief"].into_iter().try_for_each(|name| hub.delete(CLUSTER, "", name))?;
        until_eq("the second profile to go", || hub.has(PROFILE, NAMESPACE, "brief"), false)?;
        assert_eq!(hub.get(PROFILE, NAMESPACE, "taken")?, theirs);
        Ok(())
    })
}
