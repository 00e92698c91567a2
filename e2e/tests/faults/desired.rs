//! What the user asks of the hub: templates with one policy each, changed at random.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;
use flotilla_e2e::{
    Client, Kind,
    kinds::{CONFIG_MAP, DEPLOYMENT, NAMESPACE, POLICY},
    objects::{self, With},
    until,
};
use serde_json::{Value, json};

/// A custom kind, so that discovery matters.
pub(crate) const GADGET: Kind<'static> = Kind::new("faults.example.io/v1", "Gadget");
pub(crate) const KINDS: [Kind<'static>; 3] = [CONFIG_MAP, DEPLOYMENT, GADGET];
/// The label in which a template counts its edits.
pub(crate) const REVISION: &str = "revision";

const PLACEMENTS: [&[&str]; 3] = [&["member1", "member2"], &["member1"], &["member2"]];
/// The first desired are never moved or deleted, so every run has objects that must stay.
const STEADY: usize = 6;
const ALL: usize = 18;

/// One template and the policy of the same name.
#[derive(Clone)]
pub(crate) struct Wish {
    pub(crate) kind: Kind<'static>,
    pub(crate) name: String,
    pub(crate) revision: u32,
    pub(crate) clusters: &'static [&'static str],
    has_template: bool,
    has_policy: bool,
}

#[derive(Clone)]
pub(crate) struct Desired {
    pub(crate) namespace: String,
    all: Vec<Wish>,
    /// The template names and clusters for which a copy was unwanted at some time, and so may be deleted.
    withdrawn: BTreeSet<(String, String)>,
}

impl Desired {
    pub(crate) fn create(hub: &Client, namespace: &str, dice: &mut Rng) -> Result<Self> {
        hub.create(&objects::object(NAMESPACE, "", namespace))?;
        let mut all = Vec::new();
        for (number, kind) in KINDS.into_iter().cycle().take(ALL).enumerate() {
            let (name, clusters) = (format!("wish{number}"), placement(dice));
            let wish = Wish { kind, name, revision: 0, clusters, has_template: true, has_policy: true };
            hub.create(&wish.policy(namespace))?;
            hub.create(&wish.template(namespace))?;
            all.push(wish);
        }
        Ok(Self { namespace: namespace.to_owned(), all, withdrawn: BTreeSet::new() })
    }

    /// The desired whose template exists.
    pub(crate) fn present(&self) -> impl Iterator<Item = &Wish> {
        self.all.iter().filter(|wish| wish.has_template)
    }

    pub(crate) fn was_withdrawn(&self, name: &str, cluster: &str) -> bool {
        self.withdrawn.contains(&(name.to_owned(), cluster.to_owned()))
    }

    /// Makes one random change on the hub, and says of which sort it was.
    pub(crate) fn change(&mut self, hub: &Client, dice: &mut Rng) -> Result<&'static str> {
        let (number, namespace) = (dice.usize(..ALL), self.namespace.as_str());
        let (roll, next_clusters) = (dice.u8(..if number < STEADY { 6 } else { 10 }), placement(dice));
        let wish = &mut self.all[number];
        let mut withdraw = |name: &str, clusters: &mut dyn Iterator<Item = &&str>| {
            self.withdrawn.extend(clusters.map(|&cluster| (name.to_owned(), cluster.to_owned())));
        };
        Ok(match roll {
            _ if !wish.has_template => {
                wish.has_template = true;
                hub.create(&wish.template(namespace))?;
                "create a template"
            }
            0..=2 if !wish.has_policy && wish.restore_policy(hub, namespace)? => "create a policy",
            5 if wish.has_policy => {
                wish.has_policy = false;
                hub.delete(POLICY, namespace, &wish.name)?;
                "delete a policy"
            }
            6..=8 if wish.has_policy => {
                withdraw(&wish.name, &mut wish.clusters.iter().filter(|cluster| !next_clusters.contains(cluster)));
                wish.clusters = next_clusters;
                hub.patch(POLICY, namespace, &wish.name, wish.policy(namespace))?;
                "move a template"
            }
            9 => {
                withdraw(&wish.name, &mut wish.clusters.iter());
                wish.has_template = false;
                hub.delete(wish.kind, namespace, &wish.name)?;
                "delete a template"
            }
            _ => {
                wish.revision += 1;
                hub.patch(wish.kind, namespace, &wish.name, wish.template(namespace))?;
                "edit a template"
            }
        })
    }

    /// Edits every template that exists.
    pub(crate) fn edit_all(&mut self, hub: &Client) -> Result<()> {
        for wish in self.all.iter_mut().filter(|wish| wish.has_template) {
            wish.revision += 1;
            hub.patch(wish.kind, &self.namespace, &wish.name, wish.template(&self.namespace))?;
        }
        Ok(())
    }

    /// Gives every template its policy again, so that it has exactly one right state on the members.
    pub(crate) fn restore_policies(&mut self, hub: &Client) -> Result<()> {
        for wish in self.all.iter_mut().filter(|wish| !wish.has_policy) {
            until(&format!("policy {} to be made again", wish.name), || wish.restore_policy(hub, &self.namespace))?;
        }
        Ok(())
    }

    /// Deletes every template and policy.
    pub(crate) fn delete_all(&mut self, hub: &Client) -> Result<()> {
        for wish in self.all.drain(..) {
            self.withdrawn.extend(wish.clusters.iter().map(|&cluster| (wish.name.clone(), cluster.to_owned())));
            hub.delete(wish.kind, &self.namespace, &wish.name)?;
            hub.delete(POLICY, &self.namespace, &wish.name)?;
        }
        until("the policies to go", || Ok(hub.list(POLICY, &self.namespace)?.is_empty()))
    }
}

impl Wish {
    /// The replicas of a Deployment, which change with every edit.
    pub(crate) fn replicas(&self) -> u32 {
        1 + self.revision % 3
    }

    fn template(&self, namespace: &str) -> Value {
        let revision = self.revision.to_string();
        let template = match self.kind {
            DEPLOYMENT => objects::deployment(namespace, &self.name, self.replicas()),
            CONFIG_MAP => objects::config_map(namespace, &self.name, json!({REVISION: revision})),
            kind => objects::object(kind, namespace, &self.name).with_spec(json!({REVISION: revision})),
        };
        template.with_labels(json!({REVISION: revision}))
    }

    fn policy(&self, namespace: &str) -> Value {
        objects::policy(namespace, &self.name, &[self.kind.named(&self.name)], self.clusters)
    }

    /// Does nothing, and returns false, while the deleted policy still waits for its finalizer.
    fn restore_policy(&mut self, hub: &Client, namespace: &str) -> Result<bool> {
        if !hub.has(POLICY, namespace, &self.name)? {
            hub.create(&self.policy(namespace))?;
            self.has_policy = true;
        }
        Ok(self.has_policy)
    }
}

fn placement(dice: &mut Rng) -> &'static [&'static str] {
    PLACEMENTS[dice.usize(..PLACEMENTS.len())]
}
