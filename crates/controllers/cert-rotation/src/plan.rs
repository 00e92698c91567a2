//! Reads the credential in a kubeconfig, and tells when and how to renew it. No error quotes the kubeconfig.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{ObjectKey, Time};
use flotilla_join::{Claims, Validity};
use rcgen::{CertificateParams, DistinguishedName, KeyPair, PKCS_ECDSA_P256_SHA256};
use serde_json::{Value, json};

use crate::certificate::Certificate;

const CERTIFICATE: &str = "client-certificate-data";
/// The shortest life that an API server grants, in seconds.
const SHORTEST_LIFE: i64 = 600;

pub(crate) struct Credential {
    pub kind: CredentialKind,
    pub validity: Validity,
}

pub(crate) enum CredentialKind {
    /// With its subject.
    Certificate(DistinguishedName),
    /// With its ServiceAccount.
    Token(ObjectKey),
}

/// The name and the credentials of the user of the kubeconfig's current context.
pub(crate) fn current_user(kubeconfig: &mut Value) -> Option<(String, &mut Value)> {
    let context = kubeconfig["contexts"].as_array()?.iter().find(|it| it["name"] == kubeconfig["current-context"])?;
    let name = context["context"]["user"].as_str()?.to_owned();
    let user = kubeconfig.get_mut("users")?.as_array_mut()?.iter_mut().find(|user| user["name"] == name)?;
    Some((name, user.get_mut("user").filter(|user| user.is_object())?))
}

impl Credential {
    pub(crate) fn of(user: &Value) -> Result<Self, &'static str> {
        match (user[CERTIFICATE].as_str(), user["token"].as_str()) {
            (Some(data), _) => Self::of_certificate(data).ok_or(
                "its client certificate cannot be read, or its subject repeats a field, such as with two organizations",
            ),
            (_, Some(token)) => Self::of_token(token).ok_or("its token is no expiring token of a ServiceAccount"),
            _ => Err("its user has neither client-certificate-data nor a token"),
        }
    }

    fn of_certificate(data: &str) -> Option<Self> {
        let bytes = STANDARD.decode(data.split_whitespace().collect::<String>()).ok()?;
        let Certificate { subject: fields, issued, expires } = Certificate::read(&bytes)?;
        let mut subject = DistinguishedName::new();
        for (field, value) in fields {
            // A request can hold each field once, and a shorter subject would have other rights.
            subject.get(&field).is_none().then_some(())?;
            subject.push(field, value);
        }
        Some(Self { kind: CredentialKind::Certificate(subject), validity: Validity { issued, expires } })
    }

    fn of_token(token: &str) -> Option<Self> {
        let Claims { account, validity } = Claims::of(token)?;
        Some(Self { kind: CredentialKind::Token(account), validity: validity? })
    }

    /// The seconds that its successor is to last.
    pub(crate) fn life(&self) -> i64 {
        self.validity.seconds().clamp(SHORTEST_LIFE, i32::MAX.into())
    }

    /// The time between two checks: `interval`, unless the credential could become due and expire within that.
    pub(crate) fn pause(&self, threshold: f64, interval: Duration) -> Duration {
        interval.min(Duration::from_secs(((self.life() as f64 * threshold / 2.0) as u64).max(1)))
    }

    /// Whether no more than the share `threshold` of its life is left.
    pub(crate) fn is_due(&self, threshold: f64, now: Time) -> bool {
        self.validity.left(now) <= threshold
    }
}

/// A CertificateSigningRequest called `name` for a new key, and that key in PEM.
pub(crate) fn signing_request(
    name: &str,
    subject: &DistinguishedName,
    life: i64,
) -> Result<(Value, String), rcgen::Error> {
    let (key, mut params) = (KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?, CertificateParams::default());
    params.distinguished_name = subject.clone();
    let request = json!({
        "apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": name},
        "spec": {
            "request": STANDARD.encode(params.serialize_request(&key)?.pem()?),
            "signerName": "kubernetes.io/kube-apiserver-client",
            "usages": ["digital signature", "key encipherment", "client auth"],
            "expirationSeconds": life,
        },
    });
    Ok((request, key.serialize_pem()))
}

/// The certificate in the status of a request, in base64, once it is issued. The error is the condition that ends it.
pub(crate) fn issued(status: &Value) -> Result<Option<&str>, String> {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    match conditions.find(|condition| ["Denied", "Failed"].iter().any(|end| condition["type"] == *end)) {
        Some(end) => Err(format!("{}: {}", end["type"], end["message"])),
        None => Ok(status["certificate"].as_str()),
    }
}

/// Gives `user` a certificate, which is in base64 already, and its key.
pub(crate) fn set_certificate(user: &mut Value, certificate: &str, key: &str) {
    (user[CERTIFICATE], user["client-key-data"]) = (certificate.into(), STANDARD.encode(key).into());
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::URL_SAFE_NO_PAD;

    use super::*;

    #[test]
    fn a_token_is_due_once_a_share_of_its_life_is_left() {
        let claims = json!({"sub": "system:serviceaccount:ns:agent", "iat": 1000, "exp": 2000});
        let token = format!("head.{}.signature", URL_SAFE_NO_PAD.encode(claims.to_string()));
        let credential = Credential::of(&json!({"token": token})).unwrap();
        assert!(matches!(&credential.kind, CredentialKind::Token(key) if *key == ObjectKey::new("ns", "agent")));
        assert_eq!([1799, 1800, 9999].map(|now| credential.is_due(0.2, Time::from_unix(now))), [false, true, true]);
        assert_eq!([0, 1250, 9999].map(|now| credential.validity.left(Time::from_unix(now))), [1.0, 0.75, 0.0]);
        assert_eq!(credential.life(), 1000);
    }

    #[test]
    fn a_certificate_gives_its_subject_and_its_life() {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:karmada:agents");
        (params.not_before, params.not_after) = (rcgen::date_time_ymd(2026, 1, 1), rcgen::date_time_ymd(2026, 1, 2));
        let certificate = params.self_signed(&KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap()).unwrap();
        let credential = Credential::of(&json!({CERTIFICATE: STANDARD.encode(certificate.pem())})).unwrap();
        assert!(matches!(&credential.kind, CredentialKind::Certificate(it) if *it == params.distinguished_name));
        assert_eq!(credential.life(), 24 * 3600);
    }

    #[test]
    fn what_cannot_be_renewed_is_refused() {
        for user in [json!({}), json!({"token": "static"}), json!({"token": "a.b.c"}), json!({CERTIFICATE: "AAAA"})] {
            assert!(Credential::of(&user).is_err(), "{user}");
        }
        for mut kubeconfig in [json!(3), json!({"current-context": "c", "contexts": [{"name": "c"}], "users": 1})] {
            assert!(current_user(&mut kubeconfig).is_none());
        }
    }

    #[test]
    fn a_denied_request_is_not_waited_for() {
        assert_eq!(issued(&json!({"conditions": [{"type": "Approved"}]})), Ok(None));
        assert!(issued(&json!({"conditions": [{"type": "Denied", "message": "no"}]})).is_err());
    }

    #[test]
    fn a_short_lived_credential_is_checked_twice_while_it_is_due() {
        let pause = |expires| {
            let credential = Credential {
                kind: CredentialKind::Token(ObjectKey::global("a")),
                validity: Validity { issued: 0, expires },
            };
            credential.pause(0.2, Duration::from_secs(300)).as_secs()
        };
        assert_eq!([600, 86_400].map(pause), [60, 300]);
    }
}
