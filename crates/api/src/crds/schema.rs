//! Turns the JSON Schema of a wire type into the structural schema that a CRD takes.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

type Node = Map<String, Value>;

/// The keywords that a CRD takes as they are. Kubernetes' own extensions pass too.
const KEYWORDS: [&str; 13] = [
    "default",
    "description",
    "enum",
    "format",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
    "required",
    "type",
];

/// The schema of a kind whose objects are `T`, with `metadata` left to the API server.
pub(super) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut schema = structural(settings.into_generator().into_root_schema_for::<T>().as_value());
    set_property(&mut schema, "", "metadata", json!({ "type": "object" }));
    schema
}

/// Adds or replaces one property of the object schema at the JSON pointer `parent`.
pub(super) fn set_property(schema: &mut Value, parent: &str, name: &str, property: Value) {
    if let Some(Value::Object(properties)) = schema.pointer_mut(&format!("{parent}/properties")) {
        properties.insert(name.into(), property);
    }
}

/// Keeps the types of `schema` and of all below it, and drops their other constraints.
pub(super) fn loosen(schema: &mut Value) {
    let Value::Object(node) = schema else { return };
    for keyword in ["required", "minLength", "maxLength"] {
        node.remove(keyword);
    }
    if node.get("type").is_some_and(|name| name == "string") {
        node.remove("pattern");
    }
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        properties.values_mut().for_each(loosen);
    }
    node.get_mut("items").into_iter().for_each(loosen);
}

fn structural(schema: &Value) -> Value {
    let source = with_enum(without_null(schema));
    let mut node = Node::new();
    for (keyword, value) in source {
        let value = match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), structural(field))).collect()
            }
            ("items" | "additionalProperties", inner) => structural(&inner),
            ("format", format) if format == "uint64" => "int64".into(),
            (known, value) if KEYWORDS.contains(&known) || known.starts_with("x-kubernetes-") => value,
            _ => continue,
        };
        node.insert(keyword, value);
    }
    if is_free_form(&node) {
        node.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    node.into()
}

/// An API server drops nulls before it validates, so `Option<T>` has the schema of `T`.
fn without_null(schema: &Value) -> Node {
    let mut node = schema.as_object().cloned().unwrap_or_default();
    if let Some(Value::Array(choices)) = node.remove("anyOf") {
        let mut some = choices.first().and_then(Value::as_object).cloned().unwrap_or_default();
        some.extend(node);
        node = some;
    }
    if let Some(name) = node.get("type").and_then(|names| names.get(0)).cloned() {
        node.insert("type".into(), name);
    }
    node
}

/// A CRD has no place for the description of a variant, so it joins that of the field.
fn with_enum(mut node: Node) -> Node {
    let Some(Value::Array(variants)) = node.remove("oneOf") else { return node };
    let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut description = text(node.get("description"));
    let mut names = Vec::new();
    for variant in &variants {
        let name = text(variant.get("const"));
        description += &format!("\n- {name}: {}", text(variant.get("description")));
        names.push(name);
    }
    node.insert("type".into(), "string".into());
    node.insert("enum".into(), names.into());
    node.insert("description".into(), description.into());
    node
}

/// Whether the node says nothing of its content, which the API server would therefore prune.
fn is_free_form(node: &Node) -> bool {
    let describes = ["properties", "additionalProperties", "x-kubernetes-int-or-string"];
    node.get("type").is_none_or(|name| name == "object") && !describes.iter().any(|key| node.contains_key(*key))
}
