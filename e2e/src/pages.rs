//! The examples in the documentation, so that tests can apply them.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The objects in the `yaml` blocks of `page`, a path from the repository's root, in order.
/// Documents without a `kind` are fragments and are left out. A page without any object is an error.
pub fn examples(page: &str) -> Result<Vec<Value>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page);
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {page}"))?;
    let mut objects = Vec::new();
    for (index, rest) in text.split("```yaml\n").enumerate().skip(1) {
        let (block, _) = rest.split_once("```").with_context(|| format!("block {index} of {page} does not end"))?;
        let documents = documents(block).with_context(|| format!("block {index} of {page} is not YAML"))?;
        objects.extend(documents.into_iter().filter(|document| document["kind"].is_string()));
    }
    ensure!(!objects.is_empty(), "{page} has no examples");
    Ok(objects)
}

/// The documents in `yaml`, without the empty ones.
pub fn documents(yaml: &str) -> Result<Vec<Value>> {
    let mut documents: Vec<Value> = serde_saphyr::from_multiple(yaml)?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}
