//! Turns a Cluster and its Secret into an endpoint. Errors name the field at fault and never its value.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::ObjectKey;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::Deserialize;

use crate::{Endpoint, Object};

/// The part of a Cluster's spec that says how to reach it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Address {
    pub(super) secret: ObjectKey,
    spec: Spec,
}

#[derive(Clone, Default, Deserialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    api_endpoint: String,
    secret_ref: SecretRef,
    #[serde(rename = "insecureSkipTLSVerification")]
    insecure: bool,
    #[serde(rename = "proxyURL")]
    proxy_url: String,
    proxy_header: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
struct SecretRef {
    namespace: String,
    name: String,
}

impl Address {
    pub(super) fn of(cluster: &Object) -> Result<Self, String> {
        let spec: Spec = cluster.spec().map_err(|error| error.to_string())?;
        if spec.api_endpoint.is_empty() {
            return Err(format!("{cluster} has no spec.apiEndpoint"));
        }
        if spec.secret_ref.namespace.is_empty() || spec.secret_ref.name.is_empty() {
            return Err(format!("{cluster} needs a spec.secretRef with a namespace and a name"));
        }
        Ok(Self { secret: ObjectKey::new(&spec.secret_ref.namespace, &spec.secret_ref.name), spec })
    }
}

/// All that a connection depends on. While it stays equal, so does the connection.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Access {
    address: Address,
    data: SecretData,
}

/// All still in base64.
#[derive(Clone, Default, Deserialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
struct SecretData {
    token: Option<String>,
    ca_bundle: Option<String>,
    tls_server_name: Option<String>,
}

impl Access {
    pub(super) fn new(address: Address, secret: &Object) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Secret {
            data: Option<SecretData>,
        }
        let secret: Secret = secret.decode().map_err(|error| error.to_string())?;
        Ok(Self { address, data: secret.data.unwrap_or_default() })
    }

    pub(super) fn endpoint(&self) -> Result<Endpoint, String> {
        let spec = &self.address.spec;
        let scheme = if spec.api_endpoint.contains("://") { "" } else { "https://" };
        let url = format!("{scheme}{}", spec.api_endpoint).parse::<Uri>();
        let mut config = kube::Config::new(url.map_err(|error| format!("spec.apiEndpoint is no URL: {error}"))?);
        config.auth_info.token = Some(self.token()?.into());
        config.accept_invalid_certs = spec.insecure;
        config.root_cert = if spec.insecure { None } else { self.authorities()? };
        config.tls_server_name = self.server_name()?;
        let mut proxy_headers = HeaderMap::new();
        if !spec.proxy_url.is_empty() {
            config.proxy_url =
                Some(spec.proxy_url.parse().map_err(|error| format!("spec.proxyURL is no URL: {error}"))?);
            for (name, values) in &spec.proxy_header {
                let invalid = || format!("spec.proxyHeader[{name:?}] is no valid HTTP header");
                let name = HeaderName::try_from(name).map_err(|_| invalid())?;
                for value in values.split(',') {
                    proxy_headers.append(&name, HeaderValue::try_from(value.trim()).map_err(|_| invalid())?);
                }
            }
        }
        Ok(Endpoint { config, proxy_headers })
    }

    fn token(&self) -> Result<String, String> {
        let bytes = self.key("token", self.data.token.as_deref())?;
        // A token that was put there by `echo` or from a file ends in a line break.
        match str::from_utf8(bytes.trim_ascii()) {
            Ok(token) if !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token.to_owned()),
            _ => Err(format!("the key \"token\" of Secret {} is no bearer token", self.address.secret)),
        }
    }

    fn server_name(&self) -> Result<Option<String>, String> {
        let Some(encoded) = self.data.tls_server_name.as_deref() else { return Ok(None) };
        Ok(Some(String::from_utf8_lossy(self.key("tlsServerName", Some(encoded))?.trim_ascii()).into_owned()))
    }

    /// `None` for an empty `caBundle`, which asks for the system's roots, as in Karmada.
    fn authorities(&self) -> Result<Option<Vec<Vec<u8>>>, String> {
        if self.data.ca_bundle.as_deref() == Some("") {
            return Ok(None);
        }
        let pem = self.key("caBundle", self.data.ca_bundle.as_deref())?;
        let found: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().map(|der| der.to_vec()).collect();
        if found.is_empty() {
            return Err(format!("the key \"caBundle\" of Secret {} holds no PEM certificate", self.address.secret));
        }
        Ok(Some(found))
    }

    fn key(&self, name: &str, encoded: Option<&str>) -> Result<Vec<u8>, String> {
        let bytes = encoded.and_then(|encoded| STANDARD.decode(encoded).ok()).filter(|bytes| !bytes.is_empty());
        bytes.ok_or_else(|| format!("Secret {} has no key {name:?}, or it is empty", self.address.secret))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn endpoint(mut spec: Value, data: &[(&str, &str)]) -> Result<Endpoint, String> {
        spec["secretRef"] = json!({"namespace": "n", "name": "s"});
        let data: BTreeMap<_, _> = data.iter().map(|(key, value)| (*key, STANDARD.encode(value))).collect();
        let cluster = json!({"apiVersion": "g/v1", "kind": "Cluster", "metadata": {"name": "c"}, "spec": spec});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": data});
        let address = Address::of(&Object::from_value(&cluster).unwrap())?;
        Access::new(address, &Object::from_value(&secret).unwrap())?.endpoint()
    }

    #[test]
    fn each_fault_is_named_without_its_value() {
        let spec = || json!({"apiEndpoint": "https://member.example"});
        for (spec, data, named) in [
            (json!({}), vec![], "apiEndpoint"),
            (spec(), vec![], "no key \"token\""),
            (spec(), vec![("token", "hunter2\u{1}")], "no bearer token"),
            (spec(), vec![("token", "hunter2")], "no key \"caBundle\""),
            (spec(), vec![("token", "t"), ("caBundle", "hunter2")], "no PEM certificate"),
        ] {
            let error = endpoint(spec, &data).err().unwrap();
            assert!(error.contains(named) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn an_empty_ca_bundle_asks_for_the_systems_roots() {
        let data = [("token", "t"), ("caBundle", ""), ("tlsServerName", "api.example\n")];
        let config = endpoint(json!({"apiEndpoint": "https://member.example"}), &data).unwrap().config;
        assert_eq!((config.root_cert, config.accept_invalid_certs), (None, false));
        assert_eq!(config.tls_server_name.unwrap(), "api.example");
    }

    #[test]
    fn a_bare_host_and_a_token_with_a_line_break_are_understood() {
        let spec = json!({"apiEndpoint": "member.example:6443", "insecureSkipTLSVerification": true,
            "proxyURL": "http://proxy.example", "proxyHeader": {"X-Route": "a, b"}});
        let endpoint = endpoint(spec, &[("token", "t\n")]).unwrap();
        assert_eq!(endpoint.config.cluster_url, "https://member.example:6443/");
        assert_eq!(endpoint.proxy_headers.get_all("x-route").iter().collect::<Vec<_>>(), ["a", "b"]);
    }
}
