//! Some templates under one rollout, and what their owner does to them at random.
//!
//! Each edit writes a new *mark*, such as `mark.app0-web.7`, into the object that it changes. The marks in any text thus
//! say which content of which object it holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::Result;
use fastrand::Rng;
use flotilla_e2e::{
    ApiServer, Client, FULLY_AUDITED as NS, Kind, World,
    kinds::{BINDING, CONFIG_MAP, DEPLOYMENT, NAMESPACE, OVERRIDE_POLICY, POLICY, ROLLOUT},
    objects::{self, With, object},
    rollouts::{self, BROKEN},
    until, until_eq,
};
use serde_json::{Value, json};

const MEMBERS: [&str; 2] = ["member1", "member2"];
/// For this long after an edit, a rollout may look idle only because it has not cut the revision yet.
const UNTIL_CUT: Duration = Duration::from_secs(4);

/// The marks of one object. It is empty if the object is absent.
pub(crate) type Content = BTreeSet<String>;

/// The content of the object `name` in `text`.
pub(crate) fn content(text: &str, name: &str) -> Content {
    let prefix = format!("mark.{name}.");
    text.split('"').filter(|word| word.starts_with(&prefix)).map(str::to_owned).collect()
}

/// The Deployment `<name>-web` with an override, its dependency `<name>-conf<number>`, and up to two ConfigMaps
/// `<name>-extra<number>` that are never evicted. `member1` is the canary, and `member2` needs an approval.
pub(crate) struct Release {
    name: String,
    on_failure: &'static str,
    edits: u32,
    edited: Instant,
    replicas: u32,
    image: String,
    overridden: String,
    conf: String,
    /// The mark of each ConfigMap, by its name.
    config_maps: BTreeMap<String, String>,
}

impl Release {
    /// `name` must have no dash.
    pub(crate) fn create(world: &World, name: &str, on_failure: &'static str) -> Result<Self> {
        let (hub, conf) = (&world.hub, format!("{name}-conf0"));
        let (name, image, overridden, config_maps) = (name.to_owned(), String::new(), String::new(), BTreeMap::new());
        let mut release = Self {
            name,
            on_failure,
            edits: 0,
            edited: Instant::now(),
            replicas: 1,
            image,
            overridden,
            conf,
            config_maps,
        };
        if !hub.has(NAMESPACE, "", NS)? {
            hub.create(&object(NAMESPACE, "", NS))?;
        }
        let [web, extras] = release.selectors();
        hub.create(&objects::policy(NS, &release.web(), &[web], &MEMBERS).with_spec(json!({"propagateDeps": true})))?;
        let tolerant = json!({"placement": {"clusterTolerations": [{"operator": "Exists"}]}});
        hub.create(&objects::policy(NS, &release.name, &[extras], &MEMBERS).with_spec(tolerant))?;
        release.edit_override(hub)?;
        release.edit_config_map(hub, release.conf.clone())?;
        release.edit_config_map(hub, release.extra(0))?;
        release.edit_image(hub, false).map(|()| release)
    }

    /// Waits for the first delivery, and creates the rollout.
    pub(crate) fn protect(&self, world: &World) -> Result<()> {
        self.wait_delivered(world)?;
        let stages =
            json!([{"name": "canary", "clusters": {"clusterNames": [MEMBERS[0]]}}, {"name": "rest", "approval": true}]);
        let spec = json!({"resourceSelectors": self.selectors(), "stages": stages, "soak": "1s", "onFailure": self.on_failure});
        rollouts::protect(&world.hub, NS, &self.name, spec)
    }

    pub(crate) fn web(&self) -> String {
        format!("{}-web", self.name)
    }

    pub(crate) fn extra(&self, number: u8) -> String {
        format!("{}-extra{number}", self.name)
    }

    pub(crate) fn deployment(&self) -> Value {
        let mut web = objects::deployment(NS, &self.web(), self.replicas);
        web["spec"]["template"]["spec"]["containers"][0]["image"] = json!(self.image);
        web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "conf", "configMap": {"name": self.conf}}]);
        web
    }

    pub(crate) fn image_is_on(&self, member: &ApiServer) -> Result<bool> {
        Ok(member.field(DEPLOYMENT, NS, &self.web(), "/spec/template/spec/containers/0/image")? == self.image)
    }

    /// Makes one random edit, and says of which sort it was.
    fn edit(&mut self, hub: &Client, dice: &mut Rng) -> Result<&'static str> {
        let extra = self.extra(dice.u8(..2));
        self.edited = Instant::now();
        match dice.u8(..10) {
            0 | 1 => self.edit_image(hub, false).map(|()| "edit the image"),
            2 | 3 => self.edit_image(hub, true).map(|()| "break the image"),
            4 => self.edit_config_map(hub, self.conf.clone()).map(|()| "edit the config"),
            5 => self.edit_override(hub).map(|()| "edit the override"),
            6 => {
                let old = std::mem::replace(&mut self.conf, format!("{}-conf{}", self.name, self.edits));
                self.edit_config_map(hub, self.conf.clone())?;
                self.edit_image(hub, false)?;
                self.delete_config_map(hub, &old).map(|()| "mount another ConfigMap, and delete the former")
            }
            _ if self.config_maps.contains_key(&extra) => {
                self.delete_config_map(hub, &extra).map(|()| "delete an object")
            }
            _ => self.edit_config_map(hub, extra).map(|()| "add an object"),
        }
    }

    /// Does something at random, most likely what the rollout's state calls for, and says what.
    pub(crate) fn act(&mut self, hub: &Client, dice: &mut Rng) -> Result<Option<&'static str>> {
        let (roll, status) = (dice.u8(..40), hub.field(ROLLOUT, NS, &self.name, "/status")?);
        let (is_held, has_failed) = (status["target"] != status["stable"], !status["failure"].is_null());
        let needs_approval = status["waitingFor"]["reason"] == "Approval";
        let is_idle = self.edited.elapsed() > UNTIL_CUT && (has_failed || !is_held);
        let ask = |action| {
            let request = json!({"request": {"action": action, "revision": status["target"]}});
            hub.patch_status(ROLLOUT, NS, &self.name, request).map(|_| Some(action))
        };
        match roll {
            0..4 => {
                self.replicas = self.replicas % 3 + 1;
                put(hub, self.deployment()).map(|()| Some("scale"))
            }
            4 => ask("Undo"),
            5..7 if is_held => ask("Promote"),
            // This edit overtakes a revision that is under way.
            7 => self.edit(hub, dice).map(Some),
            8..16 if has_failed => ask("Retry"),
            16.. if needs_approval => self.approve(hub).map(|()| Some("approve")),
            16.. if is_idle => self.edit(hub, dice).map(Some),
            _ => Ok(None),
        }
    }

    pub(crate) fn edit_image(&mut self, hub: &Client, is_broken: bool) -> Result<()> {
        self.image = self.mark(&self.web()) + if is_broken { BROKEN } else { "" };
        put(hub, self.deployment())
    }

    fn approve(&self, hub: &Client) -> Result<()> {
        let target = hub.field(ROLLOUT, NS, &self.name, "/status/target")?;
        let approvals = json!({"approvals": [{"revision": target, "stage": "rest"}]});
        hub.patch_status(ROLLOUT, NS, &self.name, approvals).map(drop)
    }

    /// Approves until the rollout is complete and the members have exactly what the templates say.
    pub(crate) fn wait_complete(&self, world: &World) -> Result<()> {
        let state = || {
            self.approve(&world.hub)?;
            let status = world.hub.field(ROLLOUT, NS, &self.name, "/status")?;
            let is_complete = status["phase"] == "Complete" && self.image_is_on(&world.members[1])?;
            Ok(if is_complete { json!("Complete") } else { status })
        };
        until_eq(&format!("the rollout {}", self.name), state, "Complete")?;
        self.wait_delivered(world)
    }

    /// Deletes the templates, their policies and the rollout.
    pub(crate) fn delete(&self, hub: &Client) -> Result<()> {
        hub.delete(DEPLOYMENT, NS, &self.web())?;
        self.config_maps.keys().try_for_each(|name| hub.delete(CONFIG_MAP, NS, name))?;
        let (web, name) = (&self.web(), &self.name);
        let others = [(ROLLOUT, name), (OVERRIDE_POLICY, name), (POLICY, name), (POLICY, web)];
        others.into_iter().try_for_each(|(kind, name)| hub.delete(kind, NS, name))
    }

    fn wait_delivered(&self, world: &World) -> Result<()> {
        let mut wanted: BTreeMap<_, _> =
            self.config_maps.iter().map(|(name, mark)| (name.clone(), Content::from([mark.clone()]))).collect();
        wanted.insert(self.web(), [self.image.clone(), self.overridden.clone()].into());
        let ours = |server: &Client, kinds: &[Kind]| {
            let all = kinds.iter().map(|kind| server.list(*kind, NS)).collect::<Result<Vec<_>>>()?.concat();
            let entry = |it: &Value| {
                let name =
                    it["metadata"]["name"].as_str().filter(|name| name.starts_with(&format!("{}-", self.name)))?;
                Some((name.to_owned(), content(&it.to_string(), name)))
            };
            anyhow::Ok(all.iter().filter_map(entry).collect::<BTreeMap<_, _>>())
        };
        for member in &world.members {
            let copies = || ours(member, &[DEPLOYMENT, CONFIG_MAP]);
            until_eq(&format!("the copies on {}", member.name()), copies, wanted.clone())?;
            until_eq("the replicas", || member.field(DEPLOYMENT, NS, &self.web(), "/spec/replicas"), self.replicas)?;
        }
        until(&format!("{} to have one binding for each template", self.name), || {
            Ok(ours(&world.hub, &[BINDING])?.len() == wanted.len())
        })?;
        let ready = || world.hub.field(DEPLOYMENT, NS, &self.web(), "/status/readyReplicas");
        until_eq("the ready replicas", ready, 2 * self.replicas)
    }

    fn selectors(&self) -> [Value; 2] {
        [DEPLOYMENT.named(&self.web()), CONFIG_MAP.labelled(json!({"extra": self.name}))]
    }

    fn mark(&mut self, object: &str) -> String {
        self.edits += 1;
        format!("mark.{object}.{}", self.edits)
    }

    fn edit_override(&mut self, hub: &Client) -> Result<()> {
        self.overridden = self.mark(&self.web());
        let change = json!({"path": "/spec/template/metadata/annotations", "operator": "add", "value": {"mark": self.overridden}});
        let rules = json!([{"overriders": {"plaintext": [change]}}]);
        let spec = json!({"resourceSelectors": [DEPLOYMENT.named(&self.web())], "overrideRules": rules});
        put(hub, object(OVERRIDE_POLICY, NS, &self.name).with_spec(spec))
    }

    fn edit_config_map(&mut self, hub: &Client, name: String) -> Result<()> {
        let (mark, label) = (self.mark(&name), if name == self.conf { "conf" } else { "extra" });
        put(hub, objects::config_map(NS, &name, json!({"mark": mark})).with_labels(json!({label: self.name})))?;
        self.config_maps.insert(name, mark);
        Ok(())
    }

    fn delete_config_map(&mut self, hub: &Client, name: &str) -> Result<()> {
        self.config_maps.remove(name);
        hub.delete(CONFIG_MAP, NS, name)
    }
}

fn put(hub: &Client, object: Value) -> Result<()> {
    let (kind, name) = (Kind::of(&object)?, object["metadata"]["name"].as_str().unwrap_or_default());
    if hub.has(kind, NS, name)? { hub.patch(kind, NS, name, object.clone()) } else { hub.create(&object) }.map(drop)
}
