//! Whether a member's admission webhooks can change objects of a kind.

use flotilla_api::Gvk;
use flotilla_informer::{Error, Scope, Server};
use serde_json::Value;

const CONFIGURATION: Gvk = Gvk::fixed("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

/// Whether the rules of any mutating webhook name the kind. Selectors and conditions are not evaluated.
pub(crate) async fn has_webhook(member: &Server, gvk: &Gvk) -> Result<bool, Error> {
    let resource = member.resource(gvk).await?;
    let configurations = member.list(&CONFIGURATION, &Scope::all()).await?;
    let mut configurations = configurations.iter().filter_map(|configuration| configuration.to_value().ok());
    Ok(configurations.any(|configuration| covers(&configuration, gvk.group(), &resource.plural)))
}

fn covers(configuration: &Value, group: &str, plural: &str) -> bool {
    let names = |names: &Value, name: &str| list(names).iter().any(|it| it == name || it == "*" || it == "*/*");
    let mut rules = list(&configuration["webhooks"]).iter().flat_map(|webhook| list(&webhook["rules"]));
    rules.any(|rule| names(&rule["apiGroups"], group) && names(&rule["resources"], plural))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
