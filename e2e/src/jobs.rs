//! Jobs, and standing in for a member's Job controller.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Client,
    kinds::JOB,
    objects::{With, object, pod_template},
    until_some,
};

/// A Job of one pod.
pub fn job(namespace: &str, name: &str) -> Value {
    let template = pod_template(name).with_spec(json!({"restartPolicy": "Never"}));
    object(JOB, namespace, name).with_spec(json!({"template": template}))
}

impl Client {
    /// Waits for a Job, and reports all its completions as done.
    pub fn complete_job(&self, namespace: &str, name: &str) -> Result<()> {
        let live = until_some(&format!("Job {namespace}/{name}"), || {
            Ok(Some(self.get(JOB, namespace, name)?).filter(|live| !live.is_null()))
        })?;
        let time = "2026-01-05T10:00:00Z";
        let conditions = ["SuccessCriteriaMet", "Complete"].map(|type_| json!({"type": type_, "status": "True"}));
        let status = json!({"startTime": time, "completionTime": time, "active": null, "conditions": conditions,
            "succeeded": live["spec"]["completions"]});
        self.patch_status(JOB, namespace, name, status).map(drop)
    }
}
