//! Finds an API server as kubectl does.

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use flotilla_api::documents;
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};

/// Reads `path`, else `$KUBECONFIG` or `~/.kube/config`, else the pod's ServiceAccount.
pub(crate) async fn load(path: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let path = path.filter(|path| !path.as_os_str().is_empty());
    let (file, shown) = match path {
        // A pipe can be read only once, and has no folder that paths in it could be relative to.
        Some(path) if path.exists() && !path.is_file() => {
            let bytes = File::open(path).and_then(documents::load);
            let bytes = bytes.with_context(|| format!("cannot read the kubeconfig {}", path.display()))?;
            (Kubeconfig::from_yaml(&String::from_utf8_lossy(&bytes)), path.display().to_string())
        }
        Some(path) => {
            check_sizes([path.to_owned()])?;
            (Kubeconfig::read_from(path), path.display().to_string())
        }
        None => {
            let listed = env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
            let usual = env::home_dir().filter(|_| listed.is_none()).map(|home| home.join(".kube/config"));
            check_sizes(listed.iter().flat_map(env::split_paths).chain(usual))?;
            (Kubeconfig::read(), "in $KUBECONFIG or ~/.kube/config".to_owned())
        }
    };
    let may_be_in_pod = path.is_none() && context.is_none();
    let file = match file {
        Ok(file) => file,
        // A parser's message would quote the file, credentials included.
        Err(kube::config::KubeconfigError::Parse(_)) => {
            bail!("the kubeconfig {shown} is malformed; check it with `kubectl config view`")
        }
        Err(_) if may_be_in_pod && let Ok(config) = Config::incluster() => return Ok(config),
        Err(error) => {
            let error = anyhow::Error::from(error);
            bail!("cannot read the kubeconfig {shown}: {}; name one with --kubeconfig", error.root_cause())
        }
    };
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let names_proxy = names_proxy(&file, context);
    let unusable = || format!("cannot use the kubeconfig {shown}; check it with `kubectl config view`");
    let mut config = Config::from_custom_kubeconfig(file, &options).await.with_context(unusable)?;
    // kube falls back on $HTTPS_PROXY for every server. The connection chooses from the environment as kubectl does.
    config.proxy_url.take_if(|_| !names_proxy);
    if config.cluster_url.scheme().is_none() {
        config.cluster_url = format!("https://{}", config.cluster_url).parse().with_context(unusable)?;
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

/// kube reads a file of any size.
fn check_sizes(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let is_large = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > documents::MAX_BYTES as u64);
    match paths.into_iter().find(is_large) {
        Some(path) => bail!("cannot read the kubeconfig {}: {}", path.display(), documents::ReadError::TooLarge),
        None => Ok(()),
    }
}
