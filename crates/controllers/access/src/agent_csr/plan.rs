//! Which requests are an agent's, and which rights their requester needs.

use flotilla_informer::Object;
use k8s_openapi::api::certificates::v1::{CertificateSigningRequest, CertificateSigningRequestSpec};
use serde_json::{Value, json};

use super::{GROUP, SIGNER, subject};

const AGENTS: &str = "system:karmada:agents";
const AGENT_PREFIX: &str = "system:karmada:agent:";
/// `karmadactl register` becomes this agent first. Karmada's roles let it do anything.
const RBAC_GENERATOR: &str = "rbac-generator";

/// An agent's request that waits for a decision.
pub struct AgentRequest {
    /// The member whose agent the certificate is for.
    pub cluster: String,
    /// The user who asks.
    pub requester: String,
    spec: CertificateSigningRequestSpec,
}

/// The request in `csr`, if that is undecided and asks for an agent's identity and nothing more.
pub fn pending(csr: &Object) -> Option<AgentRequest> {
    let CertificateSigningRequest { spec, status, .. } = csr.decode().ok()?;
    let status = status.unwrap_or_default();
    let mut conditions = status.conditions.iter().flatten();
    let is_decided = status.certificate.is_some_and(|certificate| !certificate.0.is_empty())
        || conditions.any(|it| ["Approved", "Denied", "Failed"].contains(&it.type_.as_str()));
    if is_decided || csr.is_deleting() || spec.signer_name != SIGNER {
        return None;
    }
    let mut usages = Vec::from_iter(spec.usages.iter().flatten().filter(|usage| *usage != "key encipherment"));
    usages.sort();
    let subject = subject::read(&spec.request.0)?;
    let [name] = subject.common_names.as_slice() else { return None };
    let cluster = name.strip_prefix(AGENT_PREFIX).filter(|cluster| !cluster.is_empty())?.to_owned();
    let is_plain = subject.organizations == [AGENTS]
        && !subject.has_alternative_names
        && usages == ["client auth", "digital signature"];
    is_plain.then(|| AgentRequest { cluster, requester: spec.username.clone().unwrap_or_default(), spec })
}

impl AgentRequest {
    fn is_renewal(&self) -> bool {
        self.requester.strip_prefix(AGENT_PREFIX) == Some(self.cluster.as_str())
    }

    /// Why strict approval leaves the request pending, whatever the requester's rights.
    pub(super) fn strict_objection(&self, is_joined: bool) -> Option<&'static str> {
        if self.cluster == RBAC_GENERATOR {
            return Some("--strict-agent-csr-approval gives nobody that identity");
        }
        (is_joined && !self.is_renewal()).then_some("--strict-agent-csr-approval keeps that for the member's own agent")
    }

    /// The specs of SubjectAccessReviews, of which one must be allowed. Each names the member, so that a role's
    /// `resourceNames` can tie a requester to its own.
    pub(super) fn reviews(&self) -> Vec<Value> {
        let review = |subresource| {
            let attributes = json!({
                "verb": "create", "group": GROUP, "version": "*", "resource": "certificatesigningrequests",
                "subresource": subresource, "name": self.cluster,
            });
            let CertificateSigningRequestSpec { username, uid, groups, extra, .. } = &self.spec;
            json!({"user": username, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": attributes})
        };
        self.is_renewal().then_some("selfclusteragent").into_iter().chain(["clusteragent"]).map(review).collect()
    }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};

    use super::*;

    fn pem(name: &str, organization: &str, alternatives: &[&str]) -> String {
        let mut params = CertificateParams::new(Vec::from_iter(alternatives.iter().map(|it| it.to_string()))).unwrap();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::OrganizationName, organization);
        params.distinguished_name.push(DnType::CommonName, name);
        params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap()
    }

    fn of_agent(cluster: &str) -> String {
        pem(&format!("{AGENT_PREFIX}{cluster}"), AGENTS, &[])
    }

    fn request(pem: &str, edit: impl FnOnce(&mut Value)) -> Option<AgentRequest> {
        let spec = json!({"request": STANDARD.encode(pem), "signerName": SIGNER, "username": "bootstrap",
            "usages": ["digital signature", "key encipherment", "client auth"]});
        let mut csr = json!({"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest",
            "metadata": {"name": "r"}, "spec": spec});
        edit(&mut csr);
        pending(&Object::from_value(&csr).unwrap())
    }

    #[test]
    fn only_an_undecided_request_for_an_agent_and_nothing_more_counts() {
        let (east, name) = (of_agent("east"), "system:karmada:agent:east");
        assert_eq!(request(&east, |_| ()).unwrap().cluster, "east");
        for other in [
            pem("alice", AGENTS, &[]),
            pem(name, "admins", &[]),
            pem(name, AGENTS, &["east.example"]),
            of_agent(""),
            east.repeat(2),
            "no PEM".into(),
        ] {
            assert!(request(&other, |_| ()).is_none(), "{other}");
        }
        assert!(request(&east, |csr| csr["spec"]["usages"][1] = json!("server auth")).is_none());
        assert!(request(&east, |csr| csr["spec"]["signerName"] = json!("example.com/other")).is_none());
        let denied = json!({"conditions": [{"type": "Denied", "status": "True"}]});
        assert!(request(&east, |csr| csr["status"] = denied).is_none());
    }

    #[test]
    fn a_renewal_needs_less_and_strict_approval_keeps_a_members_name_for_its_agent() {
        let asked = |cluster: &str, user: &str| {
            request(&of_agent(cluster), |csr| csr["spec"]["username"] = json!(user)).unwrap()
        };
        let (first, renewal) = (asked("east", "bootstrap"), asked("east", "system:karmada:agent:east"));
        let rights = |request: &AgentRequest| {
            Vec::from_iter(request.reviews().iter().map(|it| it["resourceAttributes"]["subresource"].clone()))
        };
        assert_eq!(rights(&first), ["clusteragent"]);
        assert_eq!(rights(&renewal), ["selfclusteragent", "clusteragent"]);
        assert!(first.strict_objection(false).is_none() && first.strict_objection(true).is_some());
        assert!(renewal.strict_objection(true).is_none());
        assert!(asked(RBAC_GENERATOR, "bootstrap").strict_objection(false).is_some());
    }
}
