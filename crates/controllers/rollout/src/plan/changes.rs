//! Says how two revisions differ, by objects, fields and images. No other value is named.

use flotilla_api::policy::OverridePolicy;
use flotilla_manifest::field_changes::{self, FieldChange};
use flotilla_revisions::{Entry, Revision, without_ours};
use serde_json::Value;

use super::listed;

const MOST_LINES: usize = 20;
const LONGEST_FIELD: usize = 200;

/// One line for each template among `ids` that differs.
pub(crate) fn describe<'a>(ids: impl Iterator<Item = &'a String>, before: &Revision, after: &Revision) -> Vec<String> {
    let line = |id: &String| match (before.get(id), after.get(id)) {
        (None, Some(_)) => Some(format!("{id}: added")),
        (Some(_), None) => Some(format!("{id}: removed")),
        (Some(old), Some(new)) if old.hash != new.hash => Some(format!("{id}: {}", listed(&differences(old, new)))),
        _ => None,
    };
    let mut lines: Vec<_> = ids.filter_map(line).collect();
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(format!("and {more} more objects"));
    }
    lines
}

fn differences(old: &Entry, new: &Entry) -> Vec<String> {
    let [before, after] = [old, new].map(|entry| without_ours(entry.to_value()));
    let mut fields = if old.content == new.content { Vec::new() } else { field_changes::between(&before, &after) };
    if fields.len() > 1 {
        fields.retain(|change| change.path != "spec.replicas");
    }
    let image = |change: &FieldChange| match (&change.before, &change.after) {
        (Some(Value::String(old)), Some(Value::String(new)))
            if change.is_within("spec") && change.path.ends_with(".image") =>
        {
            Some(format!("image {old} -> {new}"))
        }
        _ => None,
    };
    fields.sort_by_key(|change| image(change).is_none());
    let fields = fields.iter().map(|change| image(change).unwrap_or_else(|| change.path.clone()));

    let only_in = |one: &Entry, other: &Entry| {
        Vec::from_iter(one.overrides.iter().filter(|it| !other.overrides.contains(it)).map(|it| it.metadata.key()))
    };
    let policies = std::collections::BTreeSet::from_iter([only_in(old, new), only_in(new, old)].concat());
    let policies = policies.into_iter().map(|key| format!("{} {key}", OverridePolicy::gvk(key.namespace()).kind()));
    fields.chain(policies).map(|text| text.chars().take(LONGEST_FIELD).collect()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn revision(version: u64) -> Revision {
        let containers = json!([{"args": [version], "image": format!("app:{version}")}]);
        let web = json!({"kind": "Deployment", "spec": {"replicas": version, "containers": containers}});
        let secret = json!({"kind": "Secret", "data": {"image": format!("hunter{version}")}});
        let entry = |template: &Value| {
            let template = serde_json::value::to_raw_value(template).ok();
            Entry { content: version, hash: version, template, ..Entry::default() }.into()
        };
        let conf = format!("conf{version}");
        Revision {
            templates: [("web".into(), entry(&web)), ("secret".into(), entry(&secret)), (conf, entry(&json!({})))]
                .into(),
        }
    }

    #[test]
    fn fields_and_images_are_named_and_no_value_of_a_secret() {
        let ids = ["web", "secret", "conf1", "conf2"].map(String::from);
        let wanted = [
            "web: image app:1 -> app:2, spec.containers[0].args[0]",
            "secret: data.image",
            "conf1: removed",
            "conf2: added",
        ];
        assert_eq!(describe(ids.iter(), &revision(1), &revision(2)), wanted);
    }
}
