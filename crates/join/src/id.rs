//! A member's id, for its Cluster's `spec.id`.

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, identity::Identity};
use flotilla_informer::{Client, Error};
use serde_json::Value;

/// The kind of SIG Multicluster's About API, newest version first.
static PROPERTY: [Gvk; 2] =
    [Gvk::fixed("about.k8s.io/v1beta1", "ClusterProperty"), Gvk::fixed("about.k8s.io/v1alpha1", "ClusterProperty")];
const ID_PROPERTY: &str = "cluster.clusterset.k8s.io";

/// What a member calls itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberId {
    /// The UID of its `kube-system`, which tells clusters apart whatever their address.
    pub uid: String,
    /// The id that it declares through the About API.
    pub declared: Option<String>,
}

impl MemberId {
    /// Asks the member.
    pub async fn read(member: &Client) -> Result<Self> {
        let uid = system_uid(member).await?;
        let declared = declared(member).await.with_context(|| format!("cannot read ClusterProperty {ID_PROPERTY}"))?;
        Ok(Self { uid, declared })
    }

    /// Whether `cluster` stands for this member, even if the declared id has come, changed or gone since it joined.
    pub fn is(&self, cluster: &Cluster) -> bool {
        let recorded = Identity::recorded(&cluster.status.conditions).and_then(|identity| identity.uid);
        let id = &cluster.spec.id;
        *id == self.uid || Some(id) == self.declared.as_ref() || recorded.as_ref() == Some(&self.uid)
    }

    /// The `spec.id` for the member's Cluster, which is `joined` if it exists. A Cluster keeps the id that it has.
    pub fn for_cluster<'a>(&'a self, joined: Option<&'a Cluster>) -> &'a str {
        match joined.filter(|cluster| !cluster.spec.id.is_empty() && self.is(cluster)) {
            Some(cluster) => &cluster.spec.id,
            None => self.declared.as_ref().unwrap_or(&self.uid),
        }
    }
}

pub(crate) async fn system_uid(client: &Client) -> Result<String> {
    let system = client.get(&Gvk::NAMESPACE, &ObjectKey::global("kube-system")).await?;
    Ok(system.context("it has no namespace kube-system")?.uid().to_owned())
}

async fn declared(member: &Client) -> Result<Option<String>> {
    for gvk in &PROPERTY {
        let property = match member.get(gvk, &ObjectKey::global(ID_PROPERTY)).await {
            Err(Error::NotServed(_)) => continue,
            Err(error) if error.is_forbidden() => None,
            read => read?,
        };
        let spec = property.map(|property| property.spec::<Value>()).transpose()?.unwrap_or_default();
        return Ok(spec["value"].as_str().filter(|id| !id.is_empty()).map(str::to_owned));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cluster(id: &str, recorded: Option<&str>) -> Cluster {
        let mut cluster = Cluster::default();
        cluster.spec.id = id.into();
        let identity = recorded.map(|uid| Identity { uid: Some(uid.into()), address: None });
        cluster.status.conditions.extend(identity.as_ref().map(Identity::condition));
        cluster
    }

    #[test]
    fn the_declared_id_comes_first_and_a_joined_cluster_keeps_its_own() {
        let plain = MemberId { uid: "uid".into(), declared: None };
        let declaring = MemberId { declared: Some("east".into()), ..plain.clone() };
        assert_eq!([plain.for_cluster(None), declaring.for_cluster(None)], ["uid", "east"]);
        for (member, joined, is_it, id) in [
            (&declaring, cluster("uid", None), true, "uid"),
            (&declaring, cluster("east", None), true, "east"),
            (&plain, cluster("east", Some("uid")), true, "east"),
            (&declaring, cluster("", Some("uid")), true, "east"),
            (&declaring, cluster("other", Some("other")), false, "east"),
        ] {
            assert_eq!((member.is(&joined), member.for_cluster(Some(&joined))), (is_it, id), "{joined:?}");
        }
    }
}
