//! Protecting templates with a rollout, and members on which a revision can pass or fail.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    ApiServer, Client,
    client::metadata,
    kinds::{DEPLOYMENT, ROLLOUT},
    objects::{With, condition, object},
    until_eq,
};

/// The namespace of the Secrets that hold revisions.
pub const REVISIONS: &str = "flotilla-revisions";
/// Under [`with_deployment_controllers`], an image that ends in this never becomes ready.
pub const BROKEN: &str = "broken";

/// Creates a StagedRollout, and waits until it has stored the stable revision.
pub fn protect(hub: &Client, namespace: &str, name: &str, spec: Value) -> Result<()> {
    hub.create(&object(ROLLOUT, namespace, name).with_spec(spec))?;
    let ready = || Ok(condition(&hub.get(ROLLOUT, namespace, name)?, "Ready")["status"].clone());
    until_eq(&format!("the rollout {name} to be Ready"), ready, "True")
}

/// Runs `work` while each new generation of a Deployment on `members` is reported on, in one write: as rolled out, or
/// as past its progress deadline if its image is [`BROKEN`].
pub fn with_deployment_controllers<T>(members: &[ApiServer], work: impl FnOnce() -> T) -> T {
    /// Also stops the threads if `work` panics.
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_stopped = &AtomicBool::new(false);
    thread::scope(|scope| {
        for member in members {
            scope.spawn(move || {
                while !is_stopped.load(Ordering::Relaxed) {
                    // The member may be down, or a Deployment gone. The next round tries again.
                    let _ = report(member);
                    thread::sleep(Duration::from_millis(200));
                }
            });
        }
        let _stop = Stop(is_stopped);
        work()
    })
}

fn report(member: &Client) -> Result<()> {
    for live in member.list(DEPLOYMENT, "")? {
        let (generation, replicas) = (&live["metadata"]["generation"], &live["spec"]["replicas"]);
        if live["status"]["observedGeneration"] == *generation {
            continue;
        }
        let image = live["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap_or_default();
        let (ready, progress, reason) = match image.ends_with(BROKEN) {
            true => (&json!(0), "False", "ProgressDeadlineExceeded"),
            false => (replicas, "True", "NewReplicaSetAvailable"),
        };
        let status = json!({
            "observedGeneration": generation, "replicas": replicas, "updatedReplicas": replicas,
            "readyReplicas": ready, "availableReplicas": ready,
            "conditions": [{"type": "Progressing", "status": progress, "reason": reason}],
        });
        member.patch_status(DEPLOYMENT, metadata(&live, "namespace"), metadata(&live, "name"), status)?;
    }
    Ok(())
}
