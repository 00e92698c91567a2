//! The overriders for images, commands and arguments.

use flotilla_api::policy::{CommandArgsOverrider, ImageComponent, ImageOverrider, Operator};
use serde_json::Value;

use super::{
    fault::{Cause, Fault},
    image::Image,
};
use crate::{Dialect, patch};

pub(super) fn images(manifest: &mut Value, overrider: &ImageOverrider, dialect: Dialect) -> Result<(), Fault> {
    let paths = match &overrider.predicate {
        Some(predicate) => vec![predicate.path.clone()],
        None => containers(manifest, dialect).map(|(path, _)| format!("{path}/image")).collect(),
    };
    paths.iter().try_for_each(|path| image(manifest, path, overrider, dialect).map_err(|cause| cause.at(path)))
}

/// Edits the list `field`, which is `command` or `args`, of the named container.
pub(super) fn words(
    manifest: &mut Value,
    field: &str,
    overrider: &CommandArgsOverrider,
    dialect: Dialect,
) -> Result<(), Fault> {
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
