//! Whether a member's admission webhooks can change objects of a kind.

use flotilla_api::Gvk;
use flotilla_informer::{Client, Error, ListOptions};
use serde_json::Value;

const CONFIGURATION: Gvk = Gvk::fixed("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

/// Whether the rules of any mutating webhook name the kind. Selectors and conditions are not evaluated.
///
/// A rule for all resources, as policy engines install it, does not count: it would excuse every loss on the member.
pub(crate) async fn has_webhook(member: &Client, gvk: &Gvk) -> Result<bool, Error> {
    let resource = member.resource(gvk).await?;
    let configurations = member.list(&CONFIGURATION, &ListOptions::all()).await?;
    let mut configurations = configurations.iter().filter_map(|configuration| configuration.to_value().ok());
    Ok(configurations.any(|configuration| covers(&configuration, gvk.group(), &resource.plural)))
}

fn covers(configuration: &Value, group: &str, plural: &str) -> bool {
    let mut rules = list(&configuration["webhooks"]).iter().flat_map(|webhook| list(&webhook["rules"]));
    rules.any(|rule| {
        list(&rule["apiGroups"]).iter().any(|it| it == group || it == "*")
            && list(&rule["resources"]).iter().any(|it| it == plural)
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_rule_that_names_the_resource_covers_it() {
        for (group, resource, wanted) in [("apps", "deployments", true), ("*", "deployments", true), ("*", "*", false)]
        {
            let configuration = json!({"webhooks": [{"rules": [{"apiGroups": [group], "resources": [resource]}]}]});
            assert_eq!(covers(&configuration, "apps", "deployments"), wanted, "{group} {resource}");
        }
    }
}
