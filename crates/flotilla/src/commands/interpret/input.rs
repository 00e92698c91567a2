//! The files that `flotilla interpret` reads.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flotilla_api::{
    Gvk,
    binding::AggregatedStatusItem,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::commands::files::{Reader, load, parse};

/// The documents of all `--filename` files, sorted by what they are for.
#[derive(Default)]
pub(super) struct Input {
    pub(super) customizations: Vec<ResourceInterpreterCustomization>,
    pub(super) webhooks: Vec<ResourceInterpreterWebhookConfiguration>,
    pub(super) objects: Vec<Value>,
}

impl Input {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self> {
        let (mut input, mut reader) = (Self::default(), Reader::default());
        for path in paths {
            for (document, position) in reader.read(path)?.into_iter().zip(1..) {
                input.add(document).with_context(|| format!("{}, object {position}", path.display()))?;
            }
        }
        Ok(input)
    }

    fn add(&mut self, document: Value) -> Result<()> {
        let kind = Gvk::of(&document).context("apiVersion or kind is missing")?;
        let (customization, webhooks) =
            (ResourceInterpreterCustomization::GVK, ResourceInterpreterWebhookConfiguration::GVK);
        if kind == customization {
            self.customizations.push(decode_customization(&document)?);
        } else if kind == webhooks {
            self.webhooks.push(Deserialize::deserialize(&document)?);
        } else if [customization.kind(), webhooks.kind()].contains(&kind.kind()) {
            bail!("the apiVersion of a {} must be {}", kind.kind(), customization.api_version());
        } else {
            self.objects.push(document);
        }
        Ok(())
    }
}

/// An API server would drop a misspelt field, and the script with it. Here that is an error.
fn decode_customization(document: &Value) -> Result<ResourceInterpreterCustomization> {
    let customization = ResourceInterpreterCustomization::deserialize(document)?;
    ensure!(!customization.metadata.name.is_empty(), "metadata.name is missing");
    let target = &customization.spec.target;
    ensure!(!target.api_version.is_empty() && !target.kind.is_empty(), "spec.target needs apiVersion and kind");
    let understood = json!(customization.spec.customizations);
    let given = document["spec"]["customizations"].as_object().context("spec.customizations is missing")?;
    for (key, script) in given.iter().filter(|(_, script)| !script.is_null()) {
        ensure!(understood.get(key).is_some(), "spec.customizations has the unknown field {key:?}");
        ensure!(script["luaScript"].is_string(), "spec.customizations.{key} has no luaScript");
    }
    Ok(customization)
}

/// The members' reports in a file that holds either a binding or its `aggregatedStatus` items.
pub(super) fn status_items(path: &Path) -> Result<Vec<AggregatedStatusItem>> {
    let (bytes, mut items) = (load(path)?, Vec::new());
    ensure!(!bytes.trim_ascii().is_empty(), "{} is empty; for no members, write [] in it", path.display());
    for (document, position) in parse(path, &bytes)?.iter().zip(1..) {
        let place = || format!("{}, object {position}", path.display());
        if document["kind"] == "ResourceBinding" || document["kind"] == "ClusterResourceBinding" {
            let listed = Option::<Vec<_>>::deserialize(&document["status"]["aggregatedStatus"]).with_context(place)?;
            items.extend(listed.unwrap_or_default());
        } else {
            let is_item = document["clusterName"].is_string();
            ensure!(is_item, "{}: neither a binding nor an item with a clusterName", place());
            items.push(AggregatedStatusItem::deserialize(document).with_context(place)?);
        }
    }
    Ok(items)
}
