//! Reads the kubeconfig that Cluster API keeps for each cluster. No error quotes it.

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::ObjectKey;
use flotilla_informer::{Client, context_config};
use flotilla_join::SECRET;
use flotilla_runtime::{Error, Result, ResultExt};
use kube::config::Kubeconfig;

/// An administrator's access to the cluster of `source`.
pub(super) async fn of(management: &Client, source: &ObjectKey) -> Result<kube::Config> {
    let key = ObjectKey::new(source.namespace(), &format!("{}-kubeconfig", source.name()));
    let step = format!("cannot use Secret {key} of the management cluster");
    let secret = management.get(&SECRET, &key).await.context(&step)?;
    let secret = secret.ok_or_else(|| Error::new("it does not exist")).context(&step)?.to_value()?;
    let file = parse(secret["data"]["value"].as_str().unwrap_or_default()).map_err(Error::new).context(&step)?;
    let unusable = |_| Error::new("its current context is missing or incomplete");
    context_config(file, None).await.map_err(unusable).context(&step)
}

/// Whoever writes the Secret must not get to run a program in the manager's pod, or to read a file there.
fn parse(encoded: &str) -> Result<Kubeconfig, &'static str> {
    let text = STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let file = text.filter(|text| !text.is_empty()).and_then(|text| Kubeconfig::from_yaml(&text).ok());
    let file = file.ok_or("its key \"value\" holds no kubeconfig")?;
    let users = || file.auth_infos.iter().filter_map(|user| user.auth_info.as_ref());
    let mut clusters = file.clusters.iter().filter_map(|cluster| cluster.cluster.as_ref());
    if users().any(|user| user.exec.is_some() || user.auth_provider.is_some()) {
        return Err("its kubeconfig names a credential plugin, and none is run");
    }
    if users().any(|user| user.token_file.is_some() || user.client_certificate.is_some() || user.client_key.is_some())
        || clusters.any(|cluster| cluster.certificate_authority.is_some())
    {
        return Err("its kubeconfig names a file, and none is read");
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_kubeconfig_that_holds_all_it_needs_is_used() {
        let with = |user: Value| {
            parse(&STANDARD.encode(json!({"users": [{"name": "admin", "user": user}]}).to_string())).err()
        };
        assert_eq!(with(json!({"token": "t"})), None);
        assert!(with(json!({"exec": {"command": "login"}})).unwrap().contains("plugin"));
        assert!(with(json!({"tokenFile": "token.txt"})).unwrap().contains("file"));
        assert!(parse("").is_err() && parse(&STANDARD.encode("users: 7")).is_err());
    }
}
