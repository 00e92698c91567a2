//! Finds an API server as kubectl does.

use std::path::Path;

use anyhow::{Context, Result, bail};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};

/// Reads `path`, else `$KUBECONFIG` or `~/.kube/config`, else the pod's ServiceAccount.
pub(crate) async fn load(path: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let path = path.filter(|path| !path.as_os_str().is_empty());
    let (file, shown) = match path {
        Some(path) => (Kubeconfig::read_from(path), path.display().to_string()),
        None => (Kubeconfig::read(), "in $KUBECONFIG or ~/.kube/config".to_owned()),
    };
    let file = match file {
        Ok(file) => file,
        // A parser's message would quote the file, credentials included.
        Err(kube::config::KubeconfigError::Parse(_)) => {
            bail!("the kubeconfig {shown} is malformed; check it with `kubectl config view`")
        }
        Err(_)
            if path.is_none()
                && context.is_none()
                && let Ok(config) = Config::incluster() =>
        {
            return Ok(config);
        }
        Err(error) => bail!("cannot read the kubeconfig {shown}: {}; name one with --kubeconfig", root_cause(&error)),
    };
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    Config::from_custom_kubeconfig(file, &options)
        .await
        .with_context(|| format!("cannot use the kubeconfig {shown}; check it with `kubectl config view`"))
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    anyhow::Chain::new(error).last().map(ToString::to_string).unwrap_or_default()
}
