//! Whose a member object is.

use flotilla_api::{ObjectKey, keys};
use flotilla_informer::Object;
use serde_json::Value;

/// The identity that an object's labels and annotations must show before it is updated or deleted.
///
/// The managed label alone proves nothing: every Work of every control plane sets it.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    /// The Work's namespace and name.
    pub work: &'a ObjectKey,
    /// The Work's permanent id.
    pub id: &'a str,
    /// The UID of the manifest's template, by which a Work that was made again knows the object
    /// of its predecessor.
    pub template_uid: Option<&'a str>,
}

impl Owner<'_> {
    /// Whether `object` was delivered by this owner, through flotilla or through Karmada.
    pub fn owns(&self, object: &Object) -> bool {
        let named_work = work_of(object);
        if was_disowned(object) || named_work.as_ref().is_some_and(|work| work != self.work) {
            return false;
        }
        let template_uid = object.annotation(keys::TEMPLATE_UID).filter(|uid| !uid.is_empty());
        let has_our_template = named_work.is_some() && template_uid.as_deref() == self.template_uid;
        match object.label(keys::WORK_ID) {
            Some(id) => id == self.id || (has_our_template && template_uid.is_some()),
            None => has_our_template && is_managed(object),
        }
    }
}

/// Whether `object` is the copy that `manifest`'s template had before the hub was restored, when UIDs and Works' ids were
/// others. Its policy's permanent id tells it from the object of another control plane. A dependency has no policy, and
/// its binding's id tells instead. Failing that, it is taken up only if that changes nothing but its metadata.
pub(crate) fn predates_restore(object: &Object, manifest: &Value, owner: Owner<'_>) -> bool {
    let is_rendered = owner.template_uid.is_some() && object.annotation(keys::TEMPLATE_UID).is_some();
    if !is_rendered || !is_managed(object) || work_of(object).as_ref() != Some(owner.work) {
        return false;
    }
    let (claims, metadata) = ([keys::POLICY_ID, keys::CLUSTER_POLICY_ID], &manifest["metadata"]);
    let has_label = |key: &str, id: &str| metadata["labels"][key] == id;
    match claims.iter().find_map(|key| object.label(key)) {
        Some(id) => {
            claims.iter().any(|key| has_label(key, &id)) || metadata["annotations"][keys::FORMER_POLICY_ID] == id
        }
        None if object.label(keys::BINDING_ID).is_some_and(|id| has_label(keys::BINDING_ID, &id)) => true,
        None => object.to_value().is_ok_and(|live| {
            let mut body = manifest.as_object().into_iter().flatten().filter(|(name, _)| *name != "metadata");
            body.all(|(name, wanted)| contains(&live[name], wanted))
        }),
    }
}

/// Whether `live` has all of `wanted`, and maybe more.
fn contains(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Null => true,
        Value::Object(fields) => fields.iter().all(|(name, wanted)| contains(&live[name], wanted)),
        Value::Array(items) => {
            items.iter().all(|wanted| live.as_array().into_iter().flatten().any(|live| contains(live, wanted)))
        }
        _ => live == wanted,
    }
}

/// The Work that an object's annotations name.
pub fn work_of(object: &Object) -> Option<ObjectKey> {
    Some(ObjectKey::new(&object.annotation(keys::WORK_NAMESPACE)?, &object.annotation(keys::WORK_NAME)?))
}

/// What a conflict's message says of an object that no control plane has. A Work's status has no other sign of that.
pub const UNMANAGED: &str = "is not managed by Karmada or flotilla";

/// Completes the sentence "it exists and ...", about an object that is not the owner's.
pub(crate) fn describe_holder(object: &Object, owner: Owner<'_>) -> String {
    match work_of(object) {
        _ if !is_managed(object) => UNMANAGED.into(),
        Some(work) if work != *owner.work => format!("belongs to Work {}", work.to_string().escape_debug()),
        _ => "belongs to another control plane or an earlier template".into(),
    }
}

fn is_managed(object: &Object) -> bool {
    object.label(keys::MANAGED).as_deref() == Some("true")
}

/// Taking the managed label off is how a member's operator takes an object back. Karmada never
/// puts the label on the objects of a hand-written Work, and its record of labels shows that.
fn was_disowned(object: &Object) -> bool {
    let record = object.annotation(keys::MANAGED_LABELS);
    !is_managed(object) && record.is_none_or(|record| record.split(',').any(|key| key == keys::MANAGED))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn owns(template_uid: Option<&str>, labels: Value, annotations: Value) -> bool {
        let metadata = json!({"name": "x", "labels": labels, "annotations": annotations});
        let object = Object::from_value(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
        Owner { work: &ObjectKey::new("karmada-es-a", "w"), id: "id", template_uid }.owns(&object.unwrap())
    }

    fn managed(id: &str) -> Value {
        json!({keys::MANAGED: "true", keys::WORK_ID: id})
    }

    fn naming(work: &str, template_uid: &str) -> Value {
        json!({keys::WORK_NAMESPACE: "karmada-es-a", keys::WORK_NAME: work, keys::TEMPLATE_UID: template_uid})
    }

    #[test]
    fn owns_what_it_or_its_predecessor_delivered() {
        assert!(owns(Some("t"), managed("id"), naming("w", "t")));
        assert!(owns(Some("t"), managed("id"), naming("w", "template before a restore")));
        assert!(owns(Some("t"), managed("id"), json!({})));
        assert!(owns(Some("t"), managed("predecessor"), naming("w", "t")));
        assert!(owns(Some("t"), json!({keys::MANAGED: "true"}), naming("w", "t")));
    }

    #[test]
    fn owns_what_karmada_delivered_for_a_hand_written_work() {
        assert!(owns(None, json!({keys::WORK_ID: "id"}), json!({keys::MANAGED_LABELS: keys::WORK_ID})));
    }

    #[test]
    fn owns_nothing_of_another_work_or_control_plane() {
        assert!(!owns(Some("t"), json!({}), json!({})));
        assert!(!owns(Some("t"), json!({keys::MANAGED: "true"}), json!({})));
        assert!(!owns(Some("t"), managed("id"), naming("other", "t")));
        assert!(!owns(Some("t"), managed("theirs"), naming("w", "their template")));
        assert!(!owns(None, managed("theirs"), naming("w", "")));
    }

    #[test]
    fn a_copy_from_before_a_restore_is_known_by_its_policy_or_else_its_content() {
        let takes_up = |policy: Option<&str>, work: &str, manifest: Value| {
            let mut labels = managed("old id");
            policy.inspect(|id| labels[keys::POLICY_ID] = json!(id));
            let metadata = json!({"name": "x", "labels": labels, "annotations": naming(work, "old uid")});
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"v": "1"}});
            let owner = Owner { work: &ObjectKey::new("karmada-es-a", "w"), id: "id", template_uid: Some("t") };
            predates_restore(&Object::from_value(&object).unwrap(), &manifest, owner)
        };
        let claimed = |id: &str| json!({"metadata": {"labels": {keys::POLICY_ID: id}}, "data": {"v": "2"}});
        assert!(takes_up(Some("p"), "w", claimed("p")));
        assert!(takes_up(Some("p"), "w", json!({"metadata": {"annotations": {keys::FORMER_POLICY_ID: "p"}}})));
        assert!(takes_up(None, "w", json!({"data": {"v": "1"}})));
        assert!(!takes_up(None, "w", json!({"data": {"v": "2"}})));
        assert!(!takes_up(Some("theirs"), "w", claimed("p")));
        assert!(!takes_up(Some("p"), "other", claimed("p")));
    }

    #[test]
    fn an_object_without_the_managed_label_was_taken_back() {
        let record = json!({keys::MANAGED_LABELS: format!("{},{}", keys::MANAGED, keys::WORK_ID)});
        assert!(!owns(Some("t"), json!({keys::WORK_ID: "id"}), record));
    }
}
