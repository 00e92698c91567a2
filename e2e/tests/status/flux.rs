//! Who may suspend one of Flux's objects.

use crate::*;

const KUSTOMIZATION: Kind = Kind::new("kustomize.toolkit.fluxcd.io/v1", "Kustomization");

#[test]
fn the_hub_suspends_and_resumes_and_otherwise_leaves_that_to_the_member() -> Result<()> {
    WORLD.test(|world, ns| {
        world.install_everywhere(&objects::custom_kind(KUSTOMIZATION, true))?;
        spread(world, &objects::object(KUSTOMIZATION, ns, "apps").with_spec(json!({"path": "a"})))?;
        for suspend in [json!(true), json!(false), json!(true), Value::Null] {
            world.hub.patch(KUSTOMIZATION, ns, "apps", json!({"spec": {"suspend": suspend}}))?;
            arrives(world, KUSTOMIZATION, ns, "apps", "/spec/suspend", suspend)?;
        }

        let member = &world.members[0];
        let as_flux = format!("{}?fieldManager=flux", member.path(KUSTOMIZATION, ns, "apps")?);
        member.call("PATCH", &as_flux, Some(&json!({"spec": {"suspend": true}})))?;
        world.hub.patch(KUSTOMIZATION, ns, "apps", json!({"spec": {"path": "b"}}))?;
        arrives(world, KUSTOMIZATION, ns, "apps", "/spec/path", json!("b"))?;
        world.stays("the member's suspension", || member.field(KUSTOMIZATION, ns, "apps", "/spec/suspend"), true)
    })
}
