//! Reads manifests as people save them.

use std::io::{self, Read};

use serde_json::Value;

use crate::nesting::{self, TooDeep};

/// The most bytes in a file that a user names.
pub const MAX_BYTES: usize = 8 << 20;
/// The most keys and values in a file, with YAML's aliases expanded. In memory each can take a few hundred bytes.
pub const MAX_NODES: usize = 500_000;
/// Where the JSON parser stops. It leaves room for the lists around an object of [`nesting::MAX_DEPTH`] levels.
const PARSER_DEPTH: usize = 128;

/// Why a file holds no usable manifests. No message quotes the file's lines, which may hold Secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum ReadError {
    /// `line` is the first with a bad character, from 1.
    #[error("line {line}: the text is neither UTF-8 nor UTF-16 with a byte order mark")]
    Encoding { line: usize },
    /// The text is neither YAML nor JSON. The message gives the line and column.
    #[error("{0}")]
    Syntax(String),
    /// `document` counts those that are not empty, from 1.
    #[error("document {document} holds something other than Kubernetes objects")]
    NotAnObject { document: usize },
    #[error("the input is too large: the limit is {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the input is too large: the limit is {MAX_NODES} keys and values, with YAML aliases expanded; split it")]
    TooManyNodes,
    #[error(transparent)]
    TooDeep(#[from] TooDeep),
}

/// All that `source` holds. Reading stops, with an error, at the first byte beyond [`MAX_BYTES`].
pub fn load(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, ReadError::TooLarge));
    }
    Ok(bytes)
}

/// How many keys and values `value` counts towards [`MAX_NODES`].
pub fn nodes(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(nodes).sum(),
        Value::Object(fields) => fields.values().map(|field| 1 + nodes(field)).sum(),
        _ => 0,
    }
}

/// The objects in a YAML or JSON file, in order, with lists replaced by their items and empty documents skipped.
///
/// Takes several documents, either line ending, and UTF-8, or UTF-16 with its byte order mark. Scalars are
/// read as kubectl reads them: `yes` is true and `0644` is octal.
pub fn read(bytes: &[u8]) -> Result<Vec<Value>, ReadError> {
    let text = decode(bytes)?;
    let mut objects = Vec::new();
    for (index, document) in parse(&text)?.into_iter().filter(|document| !document.is_null()).enumerate() {
        let items = flatten(document);
        if !items.iter().all(Value::is_object) {
            return Err(ReadError::NotAnObject { document: index + 1 });
        }
        items.iter().try_for_each(nesting::check)?;
        objects.extend(items);
    }
    Ok(objects)
}

fn decode(bytes: &[u8]) -> Result<String, ReadError> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    match text.split_once(|character| character == '\0' || (is_damaged && character == char::REPLACEMENT_CHARACTER)) {
        Some((before, _)) => Err(ReadError::Encoding { line: before.matches('\n').count() + 1 }),
        // Files that were joined end to end have a mark at the start of each part.
        None => Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n")),
    }
}

/// YAML can also begin with a brace, so text that looks like JSON gets both readings.
fn parse(text: &str) -> Result<Vec<Value>, ReadError> {
    if !text.trim_start().starts_with(['{', '[']) {
        return parse_yaml(text);
    }
    // Each key and value comes after one of these, or opens a document.
    if nesting::punctuation(text).filter(|(_, byte)| !b"]}".contains(byte)).nth(MAX_NODES).is_some() {
        return Err(ReadError::TooManyNodes);
    }
    let documents = serde_json::Deserializer::from_str(text).into_iter();
    match documents.take(MAX_NODES + 1).collect::<Result<Vec<Value>, _>>() {
        Ok(documents) if documents.len() > MAX_NODES => Err(ReadError::TooManyNodes),
        Ok(documents) => Ok(documents),
        Err(error) if nesting::stopped_the_parser(&error) => Err(TooDeep.into()),
        Err(not_json) => match parse_yaml(text) {
            Err(ReadError::Syntax(_)) if !text.contains("\n---") => Err(ReadError::Syntax(not_json.to_string())),
            outcome => outcome,
        },
    }
}

fn parse_yaml(text: &str) -> Result<Vec<Value>, ReadError> {
    use serde_saphyr::{Error, budget::BudgetBreach};

    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    options.legacy_octal_numbers = true;
    if let Some(budget) = &mut options.budget {
        budget.max_depth = PARSER_DEPTH;
        (budget.max_documents, budget.max_nodes, budget.max_events) = (MAX_NODES, MAX_NODES, 4 * MAX_NODES);
        // UTF-16 grows by up to half as UTF-8.
        budget.max_total_scalar_bytes = 2 * MAX_BYTES;
        // The limits above count what aliases expand to, so one anchor may be used any number of times.
        budget.enforce_alias_anchor_ratio = false;
    }
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| match error {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => TooDeep.into(),
        Error::Budget { breach: BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. }, .. } => {
            ReadError::TooManyNodes
        }
        Error::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => ReadError::TooLarge,
        // A breach within an alias comes only as text.
        error => match error.render_with_formatter(&serde_saphyr::UserMessageFormatter) {
            message if message.contains("limits breached: Nodes") => ReadError::TooManyNodes,
            message if message.contains("limits breached: ScalarBytes") => ReadError::TooLarge,
            message if message.contains("limits breached: Depth") => TooDeep.into(),
            message => ReadError::Syntax(message),
        },
    })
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
