//! What a bundle asks for each object, and what it asks that the agent cannot do.

#[cfg(test)]
mod tests;

use flotilla_api::{json_path::JsonPath, nesting};
use flotilla_edge::bundle::{Bundle, FeedbackRule, IgnoreFields, ManifestConfig, ResourceId, ServerSideApply};
use serde_json::{Map, Value};

/// Kinds in the order in which they are applied. All others follow.
const RANKS: [&[&str]; 7] = [
    &["Namespace", "CustomResourceDefinition"],
    &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
    &["ResourceQuota", "LimitRange", "ServiceAccount"],
    &["ConfigMap", "Secret"],
    &["Service"],
    &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod"],
    &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
];

/// How an object is written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Strategy {
    Update,
    CreateOnly,
    ReadOnly,
    ServerSide(ServerSideApply),
}

/// What a bundle asks for one object.
pub(crate) struct ObjectConfig<'a> {
    pub strategy: Strategy,
    pub feedback: &'a [FeedbackRule],
    /// Whether its feedback is wanted as soon as it changes.
    pub is_watched: bool,
}

pub(crate) fn rank(kind: &str) -> usize {
    RANKS.iter().position(|kinds| kinds.contains(&kind)).unwrap_or(RANKS.len())
}

/// The config of `object` in a bundle that has no [`refusals`].
pub(crate) fn of<'a>(bundle: &'a Bundle, object: &ResourceId) -> ObjectConfig<'a> {
    let matching = || bundle.manifest_configs.iter().filter(|config| selects(&config.resource_identifier, object));
    let strategy = matching().find_map(|config| config.update_strategy.as_ref());
    let strategy = strategy.map_or(Strategy::Update, |strategy| match strategy.type_.as_str() {
        "CreateOnly" => Strategy::CreateOnly,
        "ReadOnly" => Strategy::ReadOnly,
        "ServerSideApply" => Strategy::ServerSide(strategy.server_side_apply.clone().unwrap_or_default()),
        _ => Strategy::Update,
    });
    let feedback = matching().map(|config| config.feedback_rules.as_slice()).find(|rules| !rules.is_empty());
    let is_watched = matching().any(|config| config.feedback_scrape_type == "Watch");
    ObjectConfig { strategy, feedback: feedback.unwrap_or_default(), is_watched }
}

/// Whether `object` outlives its work. Under a policy that is not understood, it does.
pub(crate) fn orphans(bundle: &Bundle, object: &ResourceId) -> bool {
    bundle.delete_option.as_ref().is_some_and(|option| match option.propagation_policy.as_str() {
        "" | "Foreground" => false,
        "SelectivelyOrphan" => option.selectively_orphans.iter().any(|rules| rules.orphaning_rules.contains(object)),
        _ => true,
    })
}

/// The parts of a bundle that the agent does not support, by their place in it.
pub(crate) fn refusals(bundle: &Bundle) -> Vec<String> {
    let mut found = Refusals::default();
    found.fields("", &bundle.other);
    if let Some(option) = &bundle.delete_option {
        let policies = ["", "Foreground", "Orphan", "SelectivelyOrphan"];
        found.choice("deleteOption.propagationPolicy", &option.propagation_policy, &policies);
        found.fields("deleteOption.", &option.other);
        if let Some(orphans) = &option.selectively_orphans {
            found.fields("deleteOption.selectivelyOrphans.", &orphans.other);
        }
    }
    for (index, config) in bundle.manifest_configs.iter().enumerate() {
        found.config(&format!("manifestConfigs[{index}]."), config);
    }
    if bundle.manifests.iter().any(|manifest| nesting::check(manifest).is_err()) {
        found.0.push(format!("objects that are nested deeper than {} levels", nesting::MAX_DEPTH));
    }
    found.0
}

#[derive(Default)]
struct Refusals(Vec<String>);

impl Refusals {
    fn config(&mut self, at: &str, config: &ManifestConfig) {
        self.fields(at, &config.other);
        self.choice(&format!("{at}feedbackScrapeType"), &config.feedback_scrape_type, &["", "Poll", "Watch"]);
        for rule in &config.feedback_rules {
            self.choice(&format!("{at}feedbackRules.type"), &rule.type_, &["WellKnownStatus", "JSONPaths"]);
            self.fields(&format!("{at}feedbackRules."), &rule.other);
            for path in &rule.json_paths {
                self.fields(&format!("{at}feedbackRules.jsonPaths."), &path.other);
            }
        }
        let Some(strategy) = &config.update_strategy else { return };
        let strategies = ["Update", "CreateOnly", "ReadOnly", "ServerSideApply"];
        self.choice(&format!("{at}updateStrategy.type"), &strategy.type_, &strategies);
        self.fields(&format!("{at}updateStrategy."), &strategy.other);
        if let Some(server_side) = &strategy.server_side_apply {
            self.fields(&format!("{at}updateStrategy.serverSideApply."), &server_side.other);
            for ignored in &server_side.ignore_fields {
                self.ignored(&format!("{at}updateStrategy.serverSideApply.ignoreFields."), ignored);
            }
        }
    }

    fn ignored(&mut self, at: &str, ignored: &IgnoreFields) {
        self.fields(at, &ignored.other);
        self.choice(&format!("{at}condition"), &ignored.condition, &["", "OnSpokePresent", "OnSpokeChange"]);
        let paths = ignored.json_paths.iter().filter(|path| JsonPath::parse(path).is_none());
        self.0.extend(paths.map(|path| format!("{at}jsonPaths {path:?}")));
        let pointers = ignored.json_pointers.iter().filter(|pointer| !pointer.starts_with('/'));
        self.0.extend(pointers.map(|pointer| format!("{at}jsonPointers {pointer:?}")));
    }

    fn choice(&mut self, field: &str, value: &str, supported: &[&str]) {
        if !supported.contains(&value) {
            self.0.push(format!("{field} {value:?}"));
        }
    }

    fn fields(&mut self, at: &str, other: &Map<String, Value>) {
        let asks_something = |value: &Value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
        let names = other.iter().filter(|(_, value)| asks_something(value));
        self.0.extend(names.map(|(name, _)| format!("{at}{}", name.escape_debug())));
    }
}

fn selects(pattern: &ResourceId, object: &ResourceId) -> bool {
    pattern.group == object.group
        && (pattern.resource == object.resource || pattern.resource == "*")
        && matches(&pattern.namespace, &object.namespace)
        && matches(&pattern.name, &object.name)
}

/// `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
