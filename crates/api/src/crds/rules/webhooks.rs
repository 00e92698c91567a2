//! The rules for interpreter webhook configurations.

use super::cel::{AdmissionPolicy, SUBDOMAIN_PATTERN, Validation, is_plain_url, is_unique, rule, variable};
use crate::config::ResourceInterpreterWebhookConfiguration;

const OPERATIONS: [&str; 8] = [
    "InterpretReplica",
    "InterpretComponent",
    "ReviseReplica",
    "Retain",
    "AggregateStatus",
    "InterpretStatus",
    "InterpretHealth",
    "InterpretDependency",
];

pub(super) fn policy() -> AdmissionPolicy {
    AdmissionPolicy {
        name: "interpreter-webhooks",
        kinds: vec![ResourceInterpreterWebhookConfiguration::GVK],
        field: "webhooks",
        variables: vec![
            variable("clients", "object.webhooks.map(hook, hook.clientConfig)"),
            variable("services", "variables.clients.filter(client, has(client.service)).map(client, client.service)"),
        ],
        rules: [hooks(), clients(), matching()].concat(),
    }
}

fn each_hook(test: &str) -> String {
    format!("object.webhooks.all(hook, {test})")
}

fn hooks() -> Vec<Validation> {
    vec![
        rule(
            "webhooks: name must be a domain name with at least two parts, such as replicas.example.com",
            each_hook(&format!(
                "hook.name.matches('^{SUBDOMAIN_PATTERN}[.]?$') && hook.name.matches('[.].') && size(hook.name) <= 253
                    && !hook.name.matches('[^.]{{64}}')"
            )),
        ),
        rule("webhooks: each name must be unique", is_unique("object.webhooks.map(hook, hook.name)")),
        rule(
            "webhooks: timeoutSeconds must be from 1 to 30",
            each_hook("!has(hook.timeoutSeconds) || (hook.timeoutSeconds >= 1 && hook.timeoutSeconds <= 30)"),
        ),
        rule(
            "webhooks: interpreterContextVersions must include v1alpha1",
            each_hook("'v1alpha1' in hook.interpreterContextVersions"),
        ),
        rule(
            "webhooks: interpreterContextVersions must be version names, each listed once",
            each_hook(&format!(
                "hook.interpreterContextVersions.all(version, version.matches('^[a-z]([-a-z0-9]{{0,61}}[a-z0-9])?$'))
                    && {}",
                is_unique("hook.interpreterContextVersions")
            )),
        ),
    ]
}

fn clients() -> Vec<Validation> {
    const AT: &str = "webhooks[].clientConfig";
    vec![
        rule(
            format!("{AT}: set exactly one of url and service"),
            "variables.clients.all(client, has(client.url) != has(client.service))",
        ),
        rule(
            format!("{AT}.url must be an https URL without user, query or fragment"),
            format!("variables.clients.all(client, !has(client.url) || {})", is_plain_url("client.url", "https:")),
        ),
        rule(
            format!("{AT}.service needs a namespace and a name"),
            "variables.services.all(service, service['namespace'] != '' && service.name != '')",
        ),
        rule(
            format!("{AT}.service.port must be from 1 to 65535"),
            "variables.services.all(service, !has(service.port) || (service.port >= 1 && service.port <= 65535))",
        ),
        rule(
            format!("{AT}.service.path must begin with '/' and have segments of a-z, 0-9, '-' and '.'"),
            format!(
                "variables.services.all(service, service.?path.orValue('').matches('^(/{SUBDOMAIN_PATTERN})*/?$'))"
            ),
        ),
    ]
}

fn matching() -> Vec<Validation> {
    const AT: &str = "webhooks[].rules";
    let each_rule = |test: &str| each_hook(&format!("hook.?rules.orValue([]).all(rule, {test})"));
    vec![
        rule(
            format!("{AT}: operations, apiGroups, apiVersions and kinds each need '*' alone or a list without it"),
            each_rule("rule.all(list, size(rule[list]) == 1 || (size(rule[list]) > 1 && !('*' in rule[list])))"),
        ),
        rule(
            format!("{AT}: apiVersions and kinds cannot hold the empty string"),
            each_rule("!('' in rule.apiVersions) && !('' in rule.kinds)"),
        ),
        rule(
            format!("{AT}: operations must be '*' or among {}", OPERATIONS.join(", ")),
            each_rule(&format!("rule.operations.all(operation, operation in ['*', '{}'])", OPERATIONS.join("', '"))),
        ),
    ]
}
