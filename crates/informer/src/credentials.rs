//! Turns a kubeconfig's certificates and user into TLS settings and an `Authorization` header.

use std::{fs::File, io, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::documents;
use flotilla_tls::Roots;
use http::HeaderValue;
use kube::{
    Config,
    client::{ConfigExt, middleware::AuthLayer},
    config::AuthInfo,
};
use rustls::ClientConfig;
use secrecy::ExposeSecret;

use crate::error::describe;

/// What one set of connections trusts and presents. Reads files and runs the exec plugin, so it may block.
///
/// The roots and the client certificate are kept from kube, which refuses some that kubectl takes.
pub(crate) fn load(mut config: Config) -> Result<(ClientConfig, Option<AuthLayer>), String> {
    let invalid = |error: kube::Error| describe(&error);
    trim_token(&mut config.auth_info)?;
    let auth = config.auth_layer().map_err(invalid)?;
    if auth.is_some() {
        // The plugin has given a token, so it need not be run again for a certificate.
        config.auth_info.exec = None;
    }
    let user = &mut config.auth_info;
    let chain = read_pem("client-certificate", user.client_certificate_data.take(), user.client_certificate.take())?;
    let key_data = user.client_key_data.take().map(|data| data.expose_secret().to_owned());
    let key = read_pem("client-key", key_data, user.client_key.take())?;
    let authorities = config.root_cert.replace(Vec::new());

    let mut tls = config.rustls_client_config().map_err(invalid)?;
    if chain.is_some() || key.is_some() {
        let identity = flotilla_tls::identity(&chain.unwrap_or_default(), &key.unwrap_or_default());
        tls.client_auth_cert_resolver = identity.map_err(|error| error.to_string())?;
    }
    // In a pod, kube's verifier follows the ServiceAccount's CA file.
    if !config.accept_invalid_certs && config.root_cert_file.is_none() {
        let roots = match authorities {
            Some(all) => Roots::new(all.into_iter().map(Into::into).collect()).ok_or("no CA certificate is usable"),
            None => Roots::of_system().ok_or("no CA is named, and the system has no root certificates"),
        };
        tls.dangerous().set_certificate_verifier(Arc::new(roots?));
    }
    Ok((tls, auth))
}

/// Whether loading the credentials of `user` again may give other ones.
pub(crate) fn are_renewable(user: &AuthInfo) -> bool {
    user.exec.is_some() || user.token_file.is_some() || user.client_certificate.is_some()
}

/// kubectl trims a token file. kube would put its final line break into the header, and panics on a malformed `token`.
fn trim_token(user: &mut AuthInfo) -> Result<(), String> {
    let in_file =
        || String::from_utf8(read_file(user.token_file.as_ref()?).ok()?).ok().filter(|token| token.trim() != token);
    let Some(token) = user.token.as_ref().map(|token| token.expose_secret().to_owned()).or_else(in_file) else {
        return Ok(());
    };
    HeaderValue::try_from(token.trim()).map_err(|_| "the token has characters that no header may hold")?;
    user.token = Some(token.trim().into());
    Ok(())
}

fn read_pem(field: &str, data: Option<String>, path: Option<String>) -> Result<Option<Vec<u8>>, String> {
    match (data.filter(|data| !data.is_empty()), path.filter(|path| !path.is_empty())) {
        (Some(data), _) => {
            let decoded = STANDARD.decode(data.split_whitespace().collect::<String>());
            decoded.map(Some).map_err(|_| format!("{field}-data is not base64"))
        }
        // The path is not repeated, as it may be a key that was pasted into the wrong field.
        (None, Some(path)) => read_file(&path).map(Some).map_err(|error| format!("cannot read {field}: {error}")),
        (None, None) => Ok(None),
    }
}

fn read_file(path: &str) -> io::Result<Vec<u8>> {
    File::open(path).and_then(documents::load)
}
