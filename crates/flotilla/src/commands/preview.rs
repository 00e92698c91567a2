//! What applying documents would change on members, for `explain -f` and `adopt`.

use anyhow::Result;
use flotilla_informer::RateLimit;
use flotilla_inspect::{
    members::MemberReader,
    preview::{self, Action, MemberChange, Preview, Scope},
};
use flotilla_runtime::Settings;
use serde_json::Value;

use super::{
    diff::field,
    output::{Style, Tone},
};
use crate::manager::{Purpose, Selection, Simulation};

/// Applies `documents` in a dry run of the real controllers. `asked` is the namespace that the user named.
pub(super) async fn of(
    members: &MemberReader,
    scope: Scope,
    documents: Vec<Value>,
    asked: Option<&str>,
    settings: Settings,
) -> Result<Preview> {
    let config = members.hub_config();
    let fallback = config.default_namespace.clone();
    let (limits, chosen) = ((RateLimit::NONE, RateLimit::NONE), Selection::up_to_works(&documents));
    let purpose = Purpose::Preview(scope.dry_run.clone());
    let mut simulation = Simulation::start(config, limits, settings, chosen, purpose).await?;
    // Writes that are due anyway are not caused by the documents.
    simulation.settle().await?.ensure_complete()?;
    let mut edits = Vec::new();
    for document in documents {
        edits.extend(preview::apply(&simulation.cx.hub, document, asked, &fallback).await?);
    }
    if edits.is_empty() {
        return Ok(Preview::default());
    }
    let settled = simulation.settle().await?;
    settled.ensure_complete()?;
    let mut preview = Preview::of(&settled.differences)?;
    preview.warnings.extend(preview::overruled_edits(&simulation.cx.hub, &edits).await?);
    preview.rollouts = preview::rollout_plans(&simulation.cx, &edits, &preview.changes).await?;
    (preview.notes, preview.hidden_policies) = (scope.notes(), scope.hidden_policies());
    preview.compare_with_members(&simulation.cx, members).await;
    Ok(preview)
}

/// One change, with its fields.
pub(super) fn change_text(change: &MemberChange, style: Style) -> String {
    let MemberChange { action, object, cluster, .. } = change;
    let held = if change.suspended { " (once dispatching is resumed)" } else { "" };
    let mut lines = vec![match action {
        Action::Conflict => {
            format!("conflict over {object} on {cluster}: it exists and is not the hub's, so it stays as it is")
        }
        _ => format!("{} {object} on {cluster}{held}", format!("{action:?}").to_lowercase()),
    }];
    match action {
        Action::Conflict if change.fields.is_empty() => lines.push("  taking it over would change no field".into()),
        Action::Conflict => {
            lines.push("  `flotilla adopt` would keep it so; conflictResolution: Overwrite would change:".into())
        }
        Action::Adopt if change.fields.is_empty() => lines.push("  no field changes".into()),
        _ => {}
    }
    lines.extend(change.fields.iter().map(|change| format!("  {}", field(change))));
    lines.extend(change.restarts_pods.then(|| "  this restarts its pods".into()));
    lines.extend(change.refusal.iter().map(|why| format!("  the member refuses this: {why}")));
    let is_harmful = matches!(action, Action::Delete | Action::Conflict) || change.refusal.is_some();
    let tone =
        if is_harmful || (*action == Action::Adopt && !change.fields.is_empty()) { Tone::Bad } else { Tone::Plain };
    lines.iter().map(|line| style.line(tone, line)).collect()
}
