//! An operator's slips, made while the faults strike. None asks for a deletion.
//!
//! One application runs on both members. A slip may rule out `member2` or both members, but never `member1` alone, so
//! the copies on `member1` are always the last ones.

use anyhow::{Result, ensure};
use fastrand::Rng;
use flotilla_e2e::{
    AuditMark, Kind, World,
    kinds::{BINDING, CLAIM, CLUSTER, CONFIG_MAP, DEPLOYMENT, NAMESPACE, POLICY, WORK},
    objects::{self, With},
    until, until_eq, within,
};
use serde_json::{Value, json};

use crate::checks::TIMEOUT_SECONDS;

const APPLICATION: [(Kind, &str); 3] = [(CLAIM, "data"), (CONFIG_MAP, "conf"), (DEPLOYMENT, "web")];
const MEMBERS: [&str; 2] = ["member1", "member2"];
/// The start of the names of the namespaces in which slips are made.
pub(crate) const NAMESPACES: &str = "slips";

pub(crate) struct Slips<'a> {
    world: &'a World,
    pub(crate) namespace: String,
    /// The members' audit logs since the application arrived.
    audits: Vec<AuditMark>,
}

impl<'a> Slips<'a> {
    pub(crate) fn set_up(world: &'a World, seed: u64) -> Result<Self> {
        let mut slips = Self { world, namespace: format!("{NAMESPACES}{seed}"), audits: Vec::new() };
        let (hub, ns) = (&world.hub, slips.namespace.as_str());
        hub.create(&objects::object(NAMESPACE, "", ns))?;
        hub.create(&objects::claim(ns, "data"))?;
        hub.create(&objects::config_map(ns, "conf", json!({})))?;
        hub.create(&objects::mounting_deployment(ns, "web", 1))?;
        let placement = json!({"clusterAffinity": {"labelSelector": {"matchLabels": {ns: "yes"}}},
            "clusterTolerations": [{"operator": "Exists"}]});
        let policy = objects::policy(ns, "web", &[DEPLOYMENT.all()], &MEMBERS);
        hub.create(&policy.with_spec(json!({"propagateDeps": true, "placement": placement})))?;
        slips.undo_all()?;
        slips.audits = world.members.iter().map(|member| member.mark()).collect();
        Ok(slips)
    }

    /// Makes or undoes one slip, and says which.
    pub(crate) fn make(&self, dice: &mut Rng) -> Result<&'static str> {
        let (hub, ns) = (&self.world.hub, self.namespace.as_str());
        let (kind, name) = APPLICATION[dice.usize(..APPLICATION.len())];
        match dice.u8(..9) {
            0 => self.scale(0).map(|()| "scale to 0"),
            1 => self.scale(2).map(|()| "scale up"),
            2 => self.name_clusters(&["member-1"]).map(|()| "mistype the clusters"),
            3 => self.label(dice.usize(..2)).map(|()| "take a label off Clusters"),
            4 => hub.delete(BINDING, ns, &format!("{name}-{}", kind.name.to_lowercase())).map(|()| "delete a binding"),
            5 => {
                for work in self.world.works_of(kind, ns, name)? {
                    let text = |field| work["metadata"][field].as_str().unwrap_or_default();
                    hub.delete(WORK, text("namespace"), text("name"))?;
                }
                Ok("delete Works")
            }
            _ => self.name_clusters(&MEMBERS).and_then(|()| self.label(2)).map(|()| "undo"),
        }
    }

    /// Restores the application as kubectl, Velero or a backup without bindings would. The manager must be down.
    pub(crate) fn restore(&self, dice: &mut Rng) -> Result<&'static str> {
        let ways = ["restore with owners", "restore without owners", "restore templates and policies"];
        let way = dice.usize(..ways.len());
        let kept: &[&str] = if way == 0 { &["ownerReferences"] } else { &[] };
        let mut backup = self.world.lose(&self.namespace, &APPLICATION.map(|(kind, _)| kind), kept)?;
        backup.retain(|object| way != 2 || (object["kind"] != BINDING.name && object["kind"] != WORK.name));
        backup.iter().try_for_each(|object| self.world.hub.create(object).map(drop)).map(|()| ways[way])
    }

    /// Undoes every slip, and waits until both members have the application and nothing is held.
    pub(crate) fn undo_all(&self) -> Result<()> {
        let (world, ns) = (self.world, self.namespace.as_str());
        self.name_clusters(&MEMBERS).and_then(|()| self.label(2)).and_then(|()| self.scale(3))?;
        within(TIMEOUT_SECONDS, || {
            for (kind, name) in APPLICATION {
                let is_applied = |work: &Value| {
                    work["metadata"]["deletionTimestamp"].is_null()
                        && work["spec"]["suspendDispatching"] != true
                        && objects::condition(work, "Applied")["observedGeneration"] == work["metadata"]["generation"]
                        && objects::condition(work, "Applied")["status"] == "True"
                };
                let applied = || Ok(world.works_of(kind, ns, name)?.iter().filter(|work| is_applied(work)).count());
                until_eq(&format!("the applied Works of {name}"), applied, 2)?;
            }
            world.members.iter().try_for_each(|member| {
                until_eq("the replicas", || member.field(DEPLOYMENT, ns, "web", "/spec/replicas"), 3)?;
                until("nothing held", || Ok(world.cluster_condition(member.name(), "DeletionsHeld")? != "True"))
            })
        })
    }

    pub(crate) fn nothing_was_destroyed(&self) -> Result<()> {
        for (member, audit) in MEMBERS.iter().zip(&self.audits) {
            for deletion in audit.writes_in(&self.namespace)?.iter().filter(|write| write.verb.starts_with("delete")) {
                ensure!(deletion.name != "data", "a claim was deleted on {member}: {deletion:?}");
                ensure!(*member != MEMBERS[0], "a last copy was deleted: {deletion:?}");
            }
        }
        Ok(())
    }

    fn scale(&self, replicas: u32) -> Result<()> {
        self.world.hub.patch(DEPLOYMENT, &self.namespace, "web", json!({"spec": {"replicas": replicas}})).map(drop)
    }

    fn name_clusters(&self, names: &[&str]) -> Result<()> {
        let patch = json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": names}}}});
        self.world.hub.patch(POLICY, &self.namespace, "web", patch).map(drop)
    }

    /// Leaves the policy's label on the first `count` members.
    fn label(&self, count: usize) -> Result<()> {
        let (labelled, others) = MEMBERS.split_at(count);
        let changes =
            others.iter().rev().map(|name| (name, Value::Null)).chain(labelled.iter().map(|name| (name, json!("yes"))));
        changes.into_iter().try_for_each(|(name, value)| {
            self.world.hub.patch(CLUSTER, "", name, json!({"metadata": {"labels": {&self.namespace: value}}})).map(drop)
        })
    }
}
