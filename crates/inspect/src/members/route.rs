//! Chooses the way to a member.

use std::{collections::BTreeMap, fmt, time::Duration};

use anyhow::{Result, bail, ensure};
use flotilla_api::{
    cluster::Cluster,
    identity::{address_of, normal_address},
};
use kube::config::Kubeconfig;

/// The ways that the user has to members.
pub struct Access {
    /// The user's connection to the hub, which Karmada's proxy is reached by.
    pub hub: kube::Config,
    /// The file whose contexts lead to members.
    pub kubeconfig: Kubeconfig,
    /// By cluster, the context that the user has named for it.
    pub contexts: BTreeMap<String, String>,
    /// The only way to take, if the user has chosen one.
    pub via: Option<Via>,
    /// How long a member may take to connect, and then to answer.
    pub timeout: Duration,
}

/// A way to members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// The user's own kubeconfig contexts.
    Context,
    /// Karmada's cluster proxy, which impersonates the user on the member.
    Proxy,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Route {
    Context(String),
    Proxy,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Context(name) => write!(f, "context {name}"),
            Self::Proxy => f.write_str("Karmada's proxy"),
        }
    }
}

impl Access {
    /// A context that is named for the member or like it, else the proxy, else the one context with its address.
    pub(super) fn route(&self, name: &str, cluster: Option<&Cluster>, has_proxy: bool) -> Result<Route> {
        if self.via == Some(Via::Proxy) {
            ensure!(has_proxy, "the hub has no cluster proxy, which is part of Karmada's aggregated API server");
            return Ok(Route::Proxy);
        }
        let hub = normal_address(&self.hub.cluster_url.to_string());
        let is_member = |context: &str| self.server_of(context).is_some_and(|server| server != hub);
        if let Some(context) = self.contexts.get(name) {
            ensure!(self.server_of(context).is_some(), "the kubeconfig has no context {context:?}");
            ensure!(is_member(context), "context {context} leads to the hub");
            return Ok(Route::Context(context.clone()));
        }
        if is_member(name) {
            return Ok(Route::Context(name.to_owned()));
        }
        if has_proxy && self.via.is_none() {
            return Ok(Route::Proxy);
        }
        let address = cluster.map(|cluster| normal_address(&cluster.spec.api_endpoint));
        let contexts = self.kubeconfig.contexts.iter().map(|context| context.name.as_str());
        match contexts.filter(|it| is_member(it) && self.server_of(it) == address).collect::<Vec<_>>()[..] {
            [only] => Ok(Route::Context(only.to_owned())),
            [] => bail!("your kubeconfig has no context for it; name one with --member-context {name}=CONTEXT"),
            ref several => {
                bail!("contexts {} lead to it; choose with --member-context {name}=CONTEXT", several.join(", "))
            }
        }
    }

    /// Whether the user has named `context` for the member, or it has the member's address.
    pub(super) fn vouches_for(&self, context: &str, name: &str, cluster: Option<&Cluster>) -> bool {
        let address = cluster.and_then(|cluster| address_of(&cluster.spec));
        self.contexts.contains_key(name) || (address.is_some() && address == self.server_of(context))
    }

    pub(super) fn proxy_config(&self, name: &str) -> Result<kube::Config> {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        ensure!(is_name && name.starts_with(|c: char| c.is_ascii_alphanumeric()), "{name:?} is no name of a Cluster");
        let (mut config, api) = (self.hub.clone(), Cluster::GVK);
        let hub = config.cluster_url.to_string();
        config.cluster_url =
            format!("{}/apis/{}/clusters/{name}/proxy", hub.trim_end_matches('/'), api.api_version()).parse()?;
        Ok(config)
    }

    fn server_of(&self, context: &str) -> Option<String> {
        let context = self.kubeconfig.contexts.iter().find(|it| it.name == context)?.context.as_ref()?;
        let cluster = self.kubeconfig.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()?;
        cluster.server.as_deref().map(normal_address)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn access(via: Option<Via>) -> Access {
        let servers = [("hub", "hub"), ("a", "a"), ("eks-b", "b"), ("c-admin", "c"), ("c-view", "c")];
        let cluster = |(name, host)| json!({"name": name, "cluster": {"server": format!("https://{host}.test:443")}});
        let context = |(name, _)| json!({"name": name, "context": {"cluster": name}});
        let file = json!({"clusters": servers.map(cluster), "contexts": servers.map(context)});
        Access {
            hub: kube::Config::new("https://hub.test/".parse().unwrap()),
            kubeconfig: serde_json::from_value(file).unwrap(),
            contexts: [("d", "c-view"), ("e", "gone")].map(|(name, context)| (name.into(), context.into())).into(),
            via,
            timeout: Duration::ZERO,
        }
    }

    #[test]
    fn a_named_context_goes_before_the_proxy_and_an_address_after_it() {
        for (name, via, has_proxy, expected) in [
            ("a", None, true, "context a"),
            ("a", Some(Via::Proxy), true, "Karmada's proxy"),
            ("a", Some(Via::Proxy), false, "the hub has no cluster proxy"),
            ("b", None, true, "Karmada's proxy"),
            ("b", Some(Via::Context), true, "context eks-b"),
            ("b", None, false, "context eks-b"),
            ("c", None, false, "contexts c-admin, c-view lead to it"),
            ("d", None, true, "context c-view"),
            ("e", None, true, "the kubeconfig has no context \"gone\""),
            ("hub", None, false, "your kubeconfig has no context for it"),
        ] {
            let mut cluster = Cluster::default();
            cluster.spec.api_endpoint = format!("https://{name}.test");
            let route = access(via).route(name, Some(&cluster), has_proxy);
            let said = route.map_or_else(|error| error.to_string(), |route| route.to_string());
            assert!(said.starts_with(expected), "{name}: {said}");
        }
    }

    #[test]
    fn a_contexts_name_is_no_proof() {
        let (access, mut cluster) = (access(None), Cluster::default());
        cluster.spec.api_endpoint = "https://b.test".into();
        assert!(!access.vouches_for("a", "a", Some(&cluster)) && !access.vouches_for("a", "a", None));
        assert!(access.vouches_for("eks-b", "b", Some(&cluster)) && access.vouches_for("c-view", "d", None));
    }

    #[test]
    fn a_name_never_becomes_another_path_of_the_hub() {
        let url = access(None).proxy_config("a").unwrap().cluster_url;
        assert_eq!(url, "https://hub.test/apis/cluster.karmada.io/v1alpha1/clusters/a/proxy");
        assert!(["..", "a/b", "a?b", ""].iter().all(|name| access(None).proxy_config(name).is_err()));
    }
}
