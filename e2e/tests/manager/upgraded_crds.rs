//! For a second after a CRD's upgrade, open watches still prune objects by the old schema.

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result,
    kinds::CRD,
    objects::{self, With},
    until, until_eq,
};
use serde_json::{Map, Value, json};

use crate::WORLD;

const KIND: Kind = Kind::new("upgraded.example.io/v1", "Vault");

/// Without a status subresource.
fn crd(fields: &[&str]) -> Value {
    let fields: Map<_, _> = fields.iter().map(|&field| (field.to_owned(), json!({"type": "string"}))).collect();
    let mut crd = objects::custom_kind(KIND, false);
    crd["spec"]["versions"][0]["schema"] = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}});
    crd
}

#[test]
fn a_field_that_is_used_right_after_the_upgrade_stays_on_the_template_and_arrives() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, member) = (&world.hub, &world.members[0]);
        hub.install(&crd(&["size"]))?;
        member.install(&objects::custom_kind(KIND, false))?;
        hub.create(&objects::policy(ns, "vaults", &[KIND.all()], &["member1"]))?;
        hub.create(&objects::object(KIND, ns, "edited").with_spec(json!({"size": "s"})))?;
        until("the first delivery", || member.has(KIND, ns, "edited"))?;

        let spec = json!({"size": "s", "backup": "daily"});
        let created = objects::object(KIND, ns, "created").with_spec(spec.clone());
        let dry_run = format!("{}?dryRun=All", hub.path(KIND, ns, "")?);
        hub.patch(CRD, "", "vaults.upgraded.example.io", crd(&["size", "backup"]))?;
        until("the new schema", || Ok(hub.call("POST", &dry_run, Some(&created))?["spec"] == spec))?;
        hub.create(&created)?;
        hub.patch(KIND, ns, "edited", json!({"spec": spec}))?;
        for name in ["created", "edited"] {
            until_eq(&format!("the copy of {name}"), || member.field(KIND, ns, name, "/spec"), spec.clone())?;
            ensure!(hub.field(KIND, ns, name, "/spec")? == spec, "the template {name} lost the field");
        }
        Ok(())
    })
}
