//! The approval of agents' certificate requests.

use flotilla_e2e::{
    Client, Kind, Result,
    kinds::CLUSTER_ROLE,
    objects::{With, base64, condition, object},
    until, until_eq,
};
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use crate::{ACCESS, example};

const CSR: Kind = Kind::new("certificates.k8s.io/v1", "CertificateSigningRequest");

fn request_for(cluster: &str) -> Result<Value> {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::OrganizationName, "system:karmada:agents");
    params.distinguished_name.push(DnType::CommonName, format!("system:karmada:agent:{cluster}"));
    Ok(object(CSR, "", cluster).with_spec(json!({
        "request": base64(params.serialize_request(&KeyPair::generate()?)?.pem()?),
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["digital signature", "client auth"],
    })))
}

#[test]
fn a_requester_gets_only_the_certificates_that_its_role_names() -> Result<()> {
    ACCESS.test(|access, _| {
        let hub = &access.world.hub;
        let mut rules = example("ClusterRole", "enrol-east")?["rules"].clone();
        let requester = Client::new(hub.url(), hub.site().pki(), &hub.account_token("enrol", rules.clone())?)?;
        let approval = |name| Ok(condition(&hub.get(CSR, "", name)?, "Approved")["reason"].clone());
        let is_refused = |name, why| Ok(hub.events("default", name, "NotApproved")?.iter().any(|it| it.contains(why)));
        for cluster in ["east", "west", "member1"] {
            requester.create(&request_for(cluster)?)?;
        }
        until_eq("east's approval", || approval("east"), "AutoApproved")?;
        until("west's refusal", || is_refused("west", "needs create on"))?;
        until("the refusal of a joined member's name", || is_refused("member1", "--strict-agent-csr-approval"))?;
        access.until_it_says(&["status", "-A"], "waits for a certificate for the agent of west")?;
        assert_eq!(approval("west")?, Value::Null);

        rules[1]["resourceNames"] = json!(["west", "member1"]);
        hub.patch(CLUSTER_ROLE, "", "enrol", json!({"rules": rules}))?;
        until_eq("west's approval", || approval("west"), "AutoApproved")?;
        assert_eq!(approval("member1")?, Value::Null);
        hub.delete(CSR, "", "member1")
    })
}
