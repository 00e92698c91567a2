//! The JSON merge patch that leads from one state of an object to another.

use serde_json::{Map, Value};

/// Names only the fields that differ. A list that differs is sent whole.
pub(crate) fn between(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed = old.keys().filter(|name| !new.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = new.iter().filter(|(name, value)| old.get(*name) != Some(value));
    let changed = changed.map(|(name, value)| (name.clone(), between(old.get(name).unwrap_or(&Value::Null), value)));
    Value::Object(removed.chain(changed).collect::<Map<_, _>>())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn object() -> impl Strategy<Value = Value> {
        let map = |values| prop::collection::btree_map("[a-c]", values, 0..3).prop_map(|map| json!(map));
        let leaf = prop_oneof![(0..3).prop_map(|n| json!(n)), (0..3).prop_map(|n| json!([n]))];
        map(leaf.prop_recursive(3, 16, 3, map).boxed())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_patch_makes_the_change_and_keeps_a_field_that_it_did_not_know(old in object(), new in object()) {
            let (mut stored, mut wanted) = (json!({"spec": old}), json!({"spec": new}));
            let patch = between(&stored, &wanted);
            (stored["spec"]["unseen"], wanted["spec"]["unseen"]) = (json!(1), json!(1));
            json_patch::merge(&mut stored, &patch);
            prop_assert_eq!(stored, wanted);
        }
    }
}
