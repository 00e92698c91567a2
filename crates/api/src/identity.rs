//! What tells one cluster from another, whatever its Cluster is called.

use crate::{
    Condition,
    cluster::{Cluster, ClusterSpec, DUPLICATE, IS_HUB, READY, SyncMode},
    conditions,
};

/// The condition in which a Cluster records which member it stands for.
pub const IDENTIFIED: &str = "Identified";

/// The known facts that tell a cluster from others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// The UID of its namespace `kube-system`, unless that cannot be read.
    pub uid: Option<String>,
    /// Its API server's host, port and path, unless a proxy decides where they lead.
    pub address: Option<String>,
}

/// Why a Cluster is not used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Delivering to the hub would overwrite the templates, and unjoining it would delete them.
    #[error(
        "this cluster is the hub itself, so nothing is delivered to it; deleting the Cluster deletes nothing on it"
    )]
    Hub,
    /// The Cluster of this name stands for the same member.
    #[error(
        "this cluster is already joined as {0}, so nothing is delivered under this name; \
         deleting the Cluster deletes nothing on it"
    )]
    Duplicate(String),
}

impl Identity {
    /// Whether both are one cluster. Addresses decide only if a UID is missing.
    pub fn is_same_cluster(&self, other: &Self) -> bool {
        match (&self.uid, &other.uid) {
            (Some(own), Some(others)) => own == others,
            _ => self.has_address_of(other),
        }
    }

    /// Whether both have an address, and the same.
    pub fn has_address_of(&self, other: &Self) -> bool {
        self.address.is_some() && self.address == other.address
    }

    /// The condition that records it.
    pub fn condition(&self) -> Condition {
        let uid = self.uid.as_ref().map(|uid| format!("uid={uid}"));
        let address = self.address.as_ref().map(|address| format!("address={address}"));
        let (reason, lead) = match uid {
            Some(_) => ("NamespaceUID", "The member is known by the UID of its namespace kube-system."),
            None => ("NamespaceUnreadable", "The member's namespace kube-system cannot be read."),
        };
        let parts: Vec<_> = [Some(lead.to_owned()), uid, address].into_iter().flatten().collect();
        Condition::new(IDENTIFIED, self.uid.is_some(), reason, parts.join(" "))
    }

    /// What [`Identity::condition`] recorded among `conditions`.
    pub fn recorded(conditions: &[Condition]) -> Option<Self> {
        let message = &conditions::find(conditions, IDENTIFIED)?.message;
        let field = |name| message.split(' ').find_map(|word| word.strip_prefix(name)).map(str::to_owned);
        Some(Self { uid: field("uid="), address: field("address=") })
    }

    /// The member that `cluster` last stood for. Karmada's agent keeps a Pull member's UID in `spec.id`.
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let is_declared = cluster.spec.sync_mode == SyncMode::Pull && !cluster.spec.id.is_empty();
        let declared = || is_declared.then(|| Self { uid: Some(cluster.spec.id.clone()), address: None });
        Self::recorded(&cluster.status.conditions).or_else(declared)
    }
}

/// The address of [`Identity`] for a Push member.
pub fn address_of(spec: &ClusterSpec) -> Option<String> {
    (spec.proxy_url.is_empty() && spec.proxy_header.is_empty()).then(|| normal_address(&spec.api_endpoint))
}

/// `url` without its scheme, the default port and a trailing slash.
pub fn normal_address(url: &str) -> String {
    let url = url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    host.strip_suffix(":443").unwrap_or(host).to_ascii_lowercase() + path
}

impl Refusal {
    /// The Cluster's `Ready`.
    pub fn condition(&self) -> Condition {
        Condition::new(READY, false, if *self == Self::Hub { IS_HUB } else { DUPLICATE }, self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(uid: &str, address: &str) -> Identity {
        let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        Identity { uid: some(uid), address: some(address) }
    }

    #[test]
    fn uids_decide_and_addresses_stand_in_for_them() {
        for (own, other, expected) in [
            (identity("u", "a"), identity("u", "b"), true),
            (identity("u", "a"), identity("v", "a"), false),
            (identity("", "a"), identity("v", "a"), true),
            (identity("", "a"), identity("", "b"), false),
            (identity("", ""), identity("", ""), false),
        ] {
            assert_eq!([own.is_same_cluster(&other), other.is_same_cluster(&own)], [expected; 2], "{own:?} {other:?}");
            assert_eq!(Identity::recorded(&[own.condition()]), Some(own));
        }
    }

    #[test]
    fn spellings_of_an_address_are_equal() {
        for url in ["https://API.example:443/k8s/A/", "api.example/k8s/A"] {
            assert_eq!(normal_address(url), "api.example/k8s/A");
        }
        assert_eq!(normal_address("https://[fd00::1]:6443/"), "[fd00::1]:6443");
    }
}
