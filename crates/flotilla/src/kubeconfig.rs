//! Finds an API server as kubectl does.

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use flotilla_api::documents;
use flotilla_informer::context_config;
use kube::{Config, config::Kubeconfig};

/// Reads `path`, else `$KUBECONFIG` or `~/.kube/config`, else the pod's ServiceAccount.
pub(crate) async fn load(path: Option<&Path>, context: Option<&str>) -> Result<Config> {
    Ok(load_with_file(path, context).await?.0)
}

/// Like [`load`], and also returns the file for its other contexts. In a pod it is empty.
pub(crate) async fn load_with_file(path: Option<&Path>, context: Option<&str>) -> Result<(Config, Kubeconfig)> {
    match find(path, context.is_none())? {
        Found::InPod(config) => Ok((*config, Kubeconfig::default())),
        Found::File(file, shown) => {
            let unusable = || format!("cannot use the kubeconfig {shown}; check it with `kubectl config view`");
            Ok((context_config((*file).clone(), context).await.with_context(unusable)?, *file))
        }
    }
}

/// The file at `path`, which needs no current context.
pub(crate) fn read(path: &Path) -> Result<Kubeconfig> {
    match find(Some(path), false)? {
        Found::File(file, _) => Ok(*file),
        Found::InPod(_) => Ok(Kubeconfig::default()),
    }
}

enum Found {
    /// A file, and how messages name it.
    File(Box<Kubeconfig>, String),
    InPod(Box<Config>),
}

fn find(path: Option<&Path>, may_be_in_pod: bool) -> Result<Found> {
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
    let may_be_in_pod = may_be_in_pod && path.is_none();
    let file = match file {
        Ok(file) => file,
        // A parser's message would quote the file, credentials included.
        Err(kube::config::KubeconfigError::Parse(_)) => {
            bail!("the kubeconfig {shown} is malformed; check it with `kubectl config view`")
        }
        Err(_) if may_be_in_pod && let Ok(config) = Config::incluster() => return Ok(Found::InPod(config.into())),
        Err(error) => {
            let error = anyhow::Error::from(error);
            bail!("cannot read the kubeconfig {shown}: {}; name one with --kubeconfig", error.root_cause())
        }
    };
    Ok(Found::File(file.into(), shown))
}

/// kube reads a file of any size.
fn check_sizes(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let is_large = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > documents::MAX_BYTES as u64);
    match paths.into_iter().find(is_large) {
        Some(path) => bail!("cannot read the kubeconfig {}: {}", path.display(), documents::ReadError::TooLarge),
        None => Ok(()),
    }
}
