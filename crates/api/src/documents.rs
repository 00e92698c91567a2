//! Reads manifests as people save them.

use serde_json::Value;

/// Deep enough for any CRD, and the same as the limit on JSON.
const MAX_DEPTH: usize = 128;

/// Why a file holds no usable manifests. No message quotes the file's lines, which may hold Secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes are not text.
    #[error("line {line}: the text is neither UTF-8 nor UTF-16")]
    Encoding {
        /// The first line with a bad character, from 1.
        line: usize,
    },
    /// The text is neither YAML nor JSON. The message gives the line and column.
    #[error("{0}")]
    Syntax(String),
    /// A document or list item is a bare value.
    #[error("document {document} holds something other than Kubernetes objects")]
    NotAnObject {
        /// Which of the documents that are not empty, from 1.
        document: usize,
    },
}

/// The objects in a YAML or JSON file, in order, with lists replaced by their items and empty documents skipped.
///
/// Takes several documents, either line ending, and UTF-8 or UTF-16 with or without a byte order mark. Scalars are
/// read as kubectl reads them: `yes` is true and `0644` is octal.
pub fn read(bytes: &[u8]) -> Result<Vec<Value>, ReadError> {
    let text = decode(bytes)?;
    let mut objects = Vec::new();
    for (index, document) in parse(&text)?.into_iter().filter(|document| !document.is_null()).enumerate() {
        let items = flatten(document);
        if !items.iter().all(Value::is_object) {
            return Err(ReadError::NotAnObject { document: index + 1 });
        }
        objects.extend(items);
    }
    Ok(objects)
}

fn decode(bytes: &[u8]) -> Result<String, ReadError> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [_, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, _, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => decode_utf8(bytes),
    }?;
    // Files that were joined end to end have a mark at the start of each part.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}

fn decode_utf8(bytes: &[u8]) -> Result<String, ReadError> {
    let mut chunks = bytes.utf8_chunks();
    match chunks.next() {
        Some(chunk) if !chunk.invalid().is_empty() => Err(bad_character_after(chunk.valid())),
        chunk => Ok(chunk.map_or("", |chunk| chunk.valid()).to_owned()),
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, ReadError> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| bad_character_after(&text))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(bad_character_after(&text)) }
}

fn bad_character_after(text: &str) -> ReadError {
    ReadError::Encoding { line: text.matches('\n').count() + 1 }
}

/// YAML can also begin with a brace, so text that looks like JSON gets both readings.
fn parse(text: &str) -> Result<Vec<Value>, ReadError> {
    if !text.trim_start().starts_with(['{', '[']) {
        return parse_yaml(text);
    }
    let json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    json.or_else(|not_json| match parse_yaml(text) {
        Err(_) if !text.contains("\n---") => Err(ReadError::Syntax(not_json.to_string())),
        outcome => outcome,
    })
}

fn parse_yaml(text: &str) -> Result<Vec<Value>, ReadError> {
    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    options.legacy_octal_numbers = true;
    if let Some(budget) = &mut options.budget {
        // The limits grow with the file: an export of any size is read, and aliases still cannot blow it up.
        budget.max_depth = MAX_DEPTH;
        budget.max_documents += text.len();
        budget.max_events += 2 * text.len();
        budget.max_nodes += text.len();
        budget.max_total_scalar_bytes += text.len();
    }
    serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| ReadError::Syntax(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}

/// The items of a list or array, or else the document itself.
fn flatten(document: Value) -> Vec<Value> {
    match document {
        Value::Array(items) => items.into_iter().flat_map(flatten).collect(),
        Value::Object(mut list) if is_list(&list) => {
            let items = match list.remove("items") {
                Some(Value::Array(items)) => items,
                _ => Vec::new(),
            };
            items.into_iter().flat_map(|item| flatten(typed_by(&list, item))).collect()
        }
        other => vec![other],
    }
}

/// A custom kind may end in `List` too, but its objects have names.
fn is_list(object: &serde_json::Map<String, Value>) -> bool {
    object.get("kind").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("List"))
        && object.get("items").is_some_and(|items| items.is_array() || items.is_null())
        && object.get("metadata").and_then(|metadata| metadata.get("name")).is_none()
}

/// An API server leaves the type out of the items of a `PodList` and the like.
fn typed_by(list: &serde_json::Map<String, Value>, mut item: Value) -> Value {
    let kind = list.get("kind").and_then(Value::as_str).and_then(|kind| kind.strip_suffix("List")).unwrap_or_default();
    if let (Some(item), Some(api_version), false) = (item.as_object_mut(), list.get("apiVersion"), kind.is_empty()) {
        item.entry("apiVersion").or_insert_with(|| api_version.clone());
        item.entry("kind").or_insert_with(|| kind.into());
    }
    item
}
