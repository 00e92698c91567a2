//! An ordinary HPA that is sent to the members, where Kubernetes' own controller acts on it.

use flotilla_e2e::{Result, kinds::DEPLOYMENT, until_eq};
use serde_json::Value;

use crate::{FLEET, HPA, autoscaler};

const LABEL: &str = "/metadata/labels/resourcetemplate.karmada.io~1retain-replicas";

#[test]
fn members_keep_what_their_hpa_chose_until_it_is_deleted() -> Result<()> {
    FLEET.exclusive(|fleet, ns| {
        let (world, hub) = (&fleet.world, &fleet.world.hub);
        let label = || hub.field(DEPLOYMENT, ns, "web", LABEL);
        hub.create(&autoscaler(HPA, ns, "web"))?;
        fleet.deploy(ns, 2, "Divided")?;
        until_eq("the label on a target that came after its HPA", label, "true")?;
        fleet.load(ns, [150, 100]);
        // While pods are being made, the count can dip.
        let ready = || fleet.replicas(ns).and(world.members[0].field(DEPLOYMENT, ns, "web", "/status/readyReplicas"));
        until_eq("the added pods to be ready", ready, 3)?;
        fleet.until_replicas(ns, [2, 3, 2])?;
        world.stays("the replicas", || fleet.replicas(ns), [2, 3, 2])?;
        fleet.until_explained(ns, "keeps each member's count from 1 to 12")?;

        world.manager.restart(&["--controllers=*,scheduler,deploymentReplicasSyncer"])?;
        fleet.until_replicas(ns, [5, 3, 2])?;
        fleet.load(ns, [50, 50]);
        fleet.until_replicas(ns, [2, 1, 1])?;

        world.manager.kill()?;
        hub.delete(HPA, ns, "web")?;
        fleet.load(ns, [150, 100]);
        until_eq("the members to scale on their own", || fleet.replicas(ns), [2, 3, 2])?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        until_eq("the label to go", label, Value::Null)?;
        fleet.until_replicas(ns, [2, 1, 1])?;

        let watches = |resource: &str| {
            Ok(mark.requests()?.iter().filter(|it| it.verb == "watch" && it.resource == resource).count())
        };
        for resource in ["federatedhpas", "cronfederatedhpas"] {
            until_eq(resource, || watches(resource), 1)?;
        }
        Ok(())
    })
}
