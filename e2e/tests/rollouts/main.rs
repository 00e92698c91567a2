//! Staged rollouts, with member1 as the canary.

mod commands;
mod gates;
mod holding;
mod lifecycle;
mod objects;
mod quotas;

use std::sync::OnceLock;

use flotilla_e2e::{
    ApiServer, Kind, Result, Shared, World, free_port,
    kinds::{CONFIG_MAP, DEPLOYMENT, POLICY, ROLLOUT},
    objects::{self as make, With, condition},
    until, until_eq,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| {
    let port = free_port()?;
    let source = format!("--rollout-prometheus=main=http://{}", PROMETHEUS.get_or_init(|| format!("127.0.0.1:{port}")));
    World::builder().members(2).flags(&[&source]).start()
});
/// The address of the source `main`.
static PROMETHEUS: OnceLock<String> = OnceLock::new();

const BOTH: [&str; 2] = ["member1", "member2"];
const OLD: &str = "app:1";
const NEW: &str = "app:2";
const IMAGE: &str = "/spec/template/spec/containers/0/image";

/// The Deployment `web` with its ConfigMap `conf`, and the rollout `web`, in one namespace.
#[derive(Clone, Copy)]
struct App<'a> {
    world: &'a World,
    ns: &'a str,
}

impl<'a> App<'a> {
    /// Sends the application to both members, and protects it with a rollout that has `spec` merged into its own.
    fn staged(world: &'a World, ns: &'a str, spec: Value) -> Result<Self> {
        let app = Self::unstaged(world, ns)?;
        app.protect(spec).map(|()| app)
    }

    fn unstaged(world: &'a World, ns: &'a str) -> Result<Self> {
        let policy = make::policy(ns, "web", &[DEPLOYMENT.all()], &BOTH);
        world.hub.create(&policy.with_spec(json!({"propagateDeps": true})))?;
        world.hub.create(&make::config_map(ns, "conf", json!({"v": "1"})))?;
        world.hub.create(&make::deployment(ns, "web", 2).with_spec(pod(OLD, "conf")))?;
        until_eq("the ConfigMap", || world.holders(CONFIG_MAP, ns, "conf"), BOTH)?;
        world.members.iter().try_for_each(|member| member.report_ready(DEPLOYMENT, ns, "web"))?;
        Ok(Self { world, ns })
    }

    fn protect(self, spec: Value) -> Result<()> {
        self.world.hub.create(&rollout(self.ns, "web").with_spec(spec))?;
        until_eq("protection", || Ok(self.condition("Ready")?["status"].clone()), "True")
    }

    fn status(self) -> Result<Value> {
        self.world.hub.field(ROLLOUT, self.ns, "web", "/status")
    }

    fn condition(self, type_: &str) -> Result<Value> {
        Ok(condition(&self.world.hub.get(ROLLOUT, self.ns, "web")?, type_))
    }

    fn wait_phase(self, phase: &str) -> Result<()> {
        until(&format!("the phase {phase}"), || {
            let status = self.status()?;
            anyhow::ensure!(status["phase"] == phase, "{status}");
            Ok(true)
        })
    }

    /// Plays the members' controllers until the rollout is in `phase` with `target` as its target.
    fn run_until(self, target: u32, phase: &str) -> Result<()> {
        until(&format!("revision {target} to be {phase}"), || {
            for member in &self.world.members {
                if member.has(DEPLOYMENT, self.ns, "web")? {
                    member.report_ready(DEPLOYMENT, self.ns, "web")?;
                }
            }
            let status = self.status()?;
            anyhow::ensure!(status["target"] == target && status["phase"] == phase, "{status}");
            Ok(true)
        })
    }

    fn set_pod(self, image: &str, config: &str) -> Result<()> {
        self.world.hub.patch(DEPLOYMENT, self.ns, "web", json!({"spec": pod(image, config)})).map(drop)
    }

    fn set_config(self, value: &str) -> Result<()> {
        self.world.hub.patch(CONFIG_MAP, self.ns, "conf", json!({"data": {"v": value}})).map(drop)
    }

    fn place(self, clusters: &[&str]) -> Result<()> {
        let placement = json!({"clusterAffinity": {"clusterNames": clusters}});
        self.world.hub.patch(POLICY, self.ns, "web", json!({"spec": {"placement": placement}})).map(drop)
    }

    /// A field of an object on each member.
    fn fields(self, kind: Kind, name: &str, pointer: &str) -> Result<Value> {
        self.world.members.iter().map(|member| member.field(kind, self.ns, name, pointer)).collect()
    }

    fn images(self) -> Result<Value> {
        self.fields(DEPLOYMENT, "web", IMAGE)
    }

    fn configs(self) -> Result<Value> {
        self.fields(CONFIG_MAP, "conf", "/data/v")
    }

    /// Edits the image, and waits until the canary has it.
    fn release(self) -> Result<()> {
        self.set_pod(NEW, "conf")?;
        until_eq("the canary", || self.images(), json!([NEW, OLD]))
    }

    fn approve(self) -> Result<()> {
        let approvals = json!([{"revision": self.status()?["target"], "stage": "rest"}]);
        self.world.hub.patch_status(ROLLOUT, self.ns, "web", json!({"approvals": approvals})).map(drop)
    }

    /// Asks for `action`, and waits until the controller has acted.
    fn request(self, action: &str) -> Result<()> {
        let request = json!({"action": action, "revision": self.status()?["target"]});
        self.world.hub.patch_status(ROLLOUT, self.ns, "web", json!({"request": request}))?;
        until(action, || Ok(self.status().map_or(true, |status| status["request"].is_null())))
    }

    /// Reports that the new pods on `member` never start, while as many old ones go on serving.
    fn fail_on(self, member: &ApiServer) -> Result<()> {
        let generation = member.field(DEPLOYMENT, self.ns, "web", "/metadata/generation")?;
        let conditions = json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
        let status = json!({"observedGeneration": generation, "replicas": 4, "conditions": conditions});
        member.patch_status(DEPLOYMENT, self.ns, "web", status).map(drop)
    }

    /// Takes back [`App::fail_on`], as a member's controller does for a new pod template.
    fn recover_on(self, member: &ApiServer) -> Result<()> {
        member.patch_status(DEPLOYMENT, self.ns, "web", json!({"conditions": null}))?;
        member.report_ready(DEPLOYMENT, self.ns, "web")
    }
}

/// The part of a Deployment's spec that runs `image` with the ConfigMap `config`.
fn pod(image: &str, config: &str) -> Value {
    let volumes = json!([{"name": "conf", "configMap": {"name": config}}]);
    json!({"template": {"spec": {"containers": [{"name": "app", "image": image}], "volumes": volumes}}})
}

fn rollout(ns: &str, name: &str) -> Value {
    let spec = json!({"resourceSelectors": [DEPLOYMENT.named("web")], "soak": "0s"});
    make::object(ROLLOUT, ns, name).with_spec(spec).with_spec(second_stage(json!({})))
}

/// The stages `canary` and `rest`, the latter with `settings`.
fn second_stage(settings: Value) -> Value {
    json!({"stages": [{"name": "canary", "clusters": {"clusterNames": ["member1"]}}, settings.with(json!({"name": "rest"}))]})
}

fn with_approval() -> Value {
    second_stage(json!({"approval": true}))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
