//! Tells the user why a binding cannot be rendered.

use flotilla_api::{
    Condition, Time,
    binding::{Binding, RENDERED},
    conditions,
};
use flotilla_informer::Object;
use serde_json::json;

use crate::{
    RenderError,
    controller::{Controller, Error},
};

pub(crate) const SYNC_FAILED: &str = "SyncWorkFailed";
const OVERRIDE_FAILED: &str = "ApplyOverridePolicyFailed";
const CLUSTERS_NAMED: usize = 5;

/// A failure, and the cluster that it concerns unless it concerns all.
pub(crate) type Failure<'a> = (Option<&'a str>, RenderError);

impl Controller {
    /// Keeps the condition `Rendered` while there are failures, with an Event each time that they change.
    pub(crate) async fn report(
        &self,
        stored: &Object,
        binding: &Binding,
        template: Option<&Object>,
        failures: &[Failure<'_>],
    ) -> Result<(), Error> {
        let mut conditions = binding.status.conditions.clone();
        let changed = match describe(failures) {
            None => conditions::remove(&mut conditions, RENDERED),
            Some((reason, message)) => {
                let condition = Condition::new(RENDERED, false, reason, message).observing(binding.metadata.generation);
                if conditions::find(&conditions, RENDERED).is_none_or(|known| known.message != condition.message) {
                    self.cx.events.warning(stored, SYNC_FAILED, &condition.message);
                    template.inspect(|template| self.cx.events.warning(template, reason, &condition.message));
                }
                conditions::set(&mut conditions, condition, Time::now())
            }
        };
        if changed {
            self.cx.hub.merge_patch_status(stored, json!({"status": {"conditions": conditions}})).await?;
        }
        Ok(())
    }
}

/// The reason and the message for `failures`, with each cause said once.
pub(crate) fn describe(failures: &[Failure<'_>]) -> Option<(&'static str, String)> {
    let mut causes: Vec<(String, Vec<&str>)> = Vec::new();
    for (cluster, error) in failures {
        let cause = error.to_string();
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, clusters)) => clusters.extend(cluster),
            None => causes.push((cause, Vec::from_iter(*cluster))),
        }
    }
    let sentences: Vec<_> = causes.iter().map(|(cause, clusters)| format!("{}{cause}", subject(clusters))).collect();
    let reason = match failures.first()? {
        (_, RenderError::Override(_)) => OVERRIDE_FAILED,
        _ => SYNC_FAILED,
    };
    Some((reason, sentences.join("; ")))
}

fn subject(clusters: &[&str]) -> String {
    match clusters.split_at_checked(CLUSTERS_NAMED) {
        Some((named, more)) if !more.is_empty() => format!("for {} and {} more: ", named.join(", "), more.len()),
        _ if clusters.is_empty() => String::new(),
        _ => format!("for {}: ", clusters.join(", ")),
    }
}
