//! Turns a context of a kubeconfig into the settings of a connection, as kubectl does.

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::{Error, error::describe};

/// The settings of `context`, or else of the file's current context.
pub async fn context_config(file: Kubeconfig, context: Option<&str>) -> Result<Config, Error> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let names_proxy = names_proxy(&file, context);
    let config = Config::from_custom_kubeconfig(file, &options).await;
    let mut config = config.map_err(|error| Error::BadRequest(describe(&error)))?;
    // kube falls back on $HTTPS_PROXY for every server. The connection chooses from the environment as kubectl does.
    config.proxy_url.take_if(|_| !names_proxy);
    if config.cluster_url.scheme().is_none() {
        let url = format!("https://{}", config.cluster_url).parse::<http::Uri>();
        config.cluster_url = url.map_err(|error| Error::BadRequest(error.to_string()))?;
    }
    Ok(config)
}

/// Whether the cluster of the chosen context has a `proxy-url`.
fn names_proxy(file: &Kubeconfig, context: Option<&str>) -> bool {
    let chosen = context.or(file.current_context.as_deref());
    let context = file.contexts.iter().find(|it| Some(it.name.as_str()) == chosen).and_then(|it| it.context.as_ref());
    let cluster = file.clusters.iter().find(|it| context.is_some_and(|context| context.cluster == it.name));
    cluster.and_then(|it| it.cluster.as_ref()?.proxy_url.as_ref()).is_some_and(|url| !url.is_empty())
}
