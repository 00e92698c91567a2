//! Applies the overriders of one rule, in their fixed order.

use flotilla_api::policy::{
    CommandArgsOverrider, FieldOperation, FieldOverrider, ImageComponent, ImageOverrider, LabelAnnotationOverrider,
    Operator, Overriders, PlaintextOverrider,
};
use serde_json::Value;

use super::image::Image;
use crate::{
    Dialect,
    json_text::JsonText,
    metadata::{ANNOTATIONS, LABELS, MetadataMap},
    patch::{self, PathError, Tree},
    yaml::{self, YamlError},
};

/// Where in a rule something went wrong, and what.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{overrider}, path {path:?}: {cause}")]
pub(super) struct Fault {
    pub(super) overrider: String,
    pub(super) path: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error(transparent)]
    Path(#[from] PathError),
    #[error("subPath {0:?}: {1}")]
    SubPath(String, PathError),
    #[error(transparent)]
    Yaml(#[from] YamlError),
    #[error("the text is not valid JSON (line {0})")]
    Json(usize),
    #[error("the value there is not a valid image reference")]
    NotAnImage,
    #[error("the value there must be {0}")]
    Expected(&'static str),
    #[error("only a ClusterOverridePolicy may change an object's API group, kind or namespace")]
    OutOfBounds,
}

impl Cause {
    pub(super) fn at(self, path: impl Into<String>) -> Fault {
        Fault { overrider: String::new(), path: path.into(), cause: self }
    }
}

pub(super) fn apply_rule(manifest: &mut Value, rule: &Overriders, dialect: Dialect) -> Result<(), Fault> {
    each("imageOverrider", &rule.image_overrider, |edit| images(manifest, edit, dialect))?;
    each("commandOverrider", &rule.command_overrider, |edit| words(manifest, "command", edit, dialect))?;
    each("argsOverrider", &rule.args_overrider, |edit| words(manifest, "args", edit, dialect))?;
    rule.labels_overrider.iter().for_each(|edit| metadata_map(manifest, LABELS, edit));
    rule.annotations_overrider.iter().for_each(|edit| metadata_map(manifest, ANNOTATIONS, edit));
    each("fieldOverrider", &rule.field_overrider, |edit| embedded_document(manifest, edit))?;
    each("plaintext", &rule.plaintext, |edit| plaintext(manifest, edit))?;
    check_metadata(manifest).map_err(|fault| Fault { overrider: "plaintext".into(), ..fault })
}

fn each<T>(name: &str, overriders: &[T], mut apply: impl FnMut(&T) -> Result<(), Fault>) -> Result<(), Fault> {
    overriders.iter().enumerate().try_for_each(|(index, overrider)| {
        apply(overrider).map_err(|fault| Fault { overrider: format!("{name}[{index}]"), ..fault })
    })
}

fn images(manifest: &mut Value, overrider: &ImageOverrider, dialect: Dialect) -> Result<(), Fault> {
    let paths = match &overrider.predicate {
        Some(predicate) => vec![predicate.path.clone()],
        None => containers(manifest, dialect).map(|(path, _)| format!("{path}/image")).collect(),
    };
    paths.iter().try_for_each(|path| image(manifest, path, overrider, dialect).map_err(|cause| cause.at(path)))
}

/// Edits the list `field`, which is `command` or `args`, of the named container.
fn words(manifest: &mut Value, field: &str, overrider: &CommandArgsOverrider, dialect: Dialect) -> Result<(), Fault> {
    let name = Some(overrider.container_name.as_str());
    for (path, container) in containers(manifest, dialect) {
        let Some(container) = container.as_object_mut() else { continue };
        if container.get("name").and_then(Value::as_str) != name {
            continue;
        }
        let list = container.entry(field).or_insert(Value::Null);
        if list.is_null() {
            *list = Value::Array(Vec::new());
        }
        let words = list.as_array_mut().ok_or_else(|| Cause::Expected("a list").at(format!("{path}/{field}")))?;
        match overrider.operator {
            Operator::Add => words.extend(overrider.value.iter().map(|word| Value::from(word.as_str()))),
            Operator::Remove => words.retain(|word| !overrider.value.iter().any(|removed| word == removed)),
            Operator::Replace => {}
        }
    }
    Ok(())
}

/// The containers of a built-in workload, each with its path. Init containers are not among them.
fn containers(manifest: &mut Value, dialect: Dialect) -> impl Iterator<Item = (String, &mut Value)> {
    let path = match dialect.built_in_kind(manifest) {
        Some("Pod") => Some("/spec/containers"),
        Some("Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" | "Job") => {
            Some("/spec/template/spec/containers")
        }
        _ => None,
    };
    let list = path.and_then(|path| Some((path, manifest.pointer_mut(path)?.as_array_mut()?)));
    list.into_iter().flat_map(|(path, list)| {
        list.iter_mut().enumerate().map(move |(index, container)| (format!("{path}/{index}"), container))
    })
}

fn image(manifest: &mut Value, path: &str, overrider: &ImageOverrider, dialect: Dialect) -> Result<(), Cause> {
    let reference = patch::locate(manifest, path)?;
    let mut image = reference.as_str().and_then(Image::parse).ok_or(Cause::NotAnImage)?;
    if dialect == Dialect::Karmada && !image.tag.is_empty() {
        image.digest.clear();
    }
    let edited = |part: &str| match overrider.operator {
        Operator::Add => format!("{part}{}", overrider.value),
        Operator::Replace => overrider.value.clone(),
        Operator::Remove => String::new(),
    };
    match overrider.component {
        ImageComponent::Registry => image.registry = edited(&image.registry),
        ImageComponent::Repository => image.repository = edited(&image.repository),
        ImageComponent::Tag if overrider.operator == Operator::Remove => image.remove_version(),
        ImageComponent::Tag => image.set_version(edited(image.version())),
    }
    *reference = image.to_string().into();
    Ok(())
}

fn metadata_map(manifest: &mut Value, map: MetadataMap, overrider: &LabelAnnotationOverrider) {
    for (key, value) in &overrider.value {
        match overrider.operator {
            Operator::Remove => map.remove(manifest, key),
            Operator::Replace if map.get(manifest, key).is_none() => {}
            Operator::Add | Operator::Replace => map.set(manifest, key, value),
        }
    }
}

fn plaintext(manifest: &mut Value, overrider: &PlaintextOverrider) -> Result<(), Fault> {
    patch::apply(manifest, &overrider.path, overrider.operator, overrider.value.clone())
        .map_err(|error| Cause::from(error).at(&overrider.path))
}

fn embedded_document(manifest: &mut Value, overrider: &FieldOverrider) -> Result<(), Fault> {
    let patched = match patch::locate(manifest, &overrider.field_path) {
        Ok(Value::String(text)) => patch_text(text, overrider),
        Ok(_) => Err(Cause::Expected("a string")),
        Err(error) => Err(error.into()),
    };
    patched.map_err(|cause| cause.at(&overrider.field_path))
}

/// Refuses a result that no member would accept as an object, or in which the ownership labels and annotations would have no place.
fn check_metadata(manifest: &Value) -> Result<(), Fault> {
    for path in ["/apiVersion", "/kind", "/metadata/name"] {
        if manifest.pointer(path).and_then(Value::as_str).is_none_or(str::is_empty) {
            return Err(Cause::Expected("a name").at(path));
        }
    }
    for path in ["/metadata/labels", "/metadata/annotations"] {
        match manifest.pointer(path) {
            None | Some(Value::Null) => {}
            Some(Value::Object(map)) if map.values().all(|value| value.is_string() || value.is_null()) => {}
            Some(_) => return Err(Cause::Expected("a map of strings").at(path)),
        }
    }
    Ok(())
}

fn patch_text(text: &mut String, overrider: &FieldOverrider) -> Result<(), Cause> {
    if !overrider.yaml.is_empty() {
        let mut document = yaml::read(text)?;
        patch_document(&mut document, &overrider.yaml, Value::clone)?;
        *text = yaml::print(&document);
    } else if !overrider.json.is_empty() && !text.is_empty() {
        let mut document = JsonText::parse(text).map_err(Cause::Json)?;
        patch_document(&mut document, &overrider.json, JsonText::from_value)?;
        *text = document.print();
    }
    Ok(())
}

fn patch_document<T: Tree>(
    document: &mut T,
    operations: &[FieldOperation],
    node: fn(&Value) -> T,
) -> Result<(), Cause> {
    operations.iter().try_for_each(|operation| {
        patch::apply(document, &operation.sub_path, operation.operator, node(&operation.value))
            .map_err(|error| Cause::SubPath(operation.sub_path.clone(), error))
    })
}
