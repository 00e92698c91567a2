//! From YAML text to a JSON value.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::plain;

const MAX_DEPTH: usize = 100;
/// How much text anchors and aliases may stand for. No object in Kubernetes is larger.
const MAX_COPIED_BYTES: usize = 4 << 20;

/// Why a text cannot be patched as YAML. The text may be secret, so no part of it is quoted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum YamlError {
    #[error("the text is not valid YAML (line {0})")]
    Syntax(usize),
    #[error("the YAML holds a key or a value that JSON cannot express (line {0})")]
    NotJson(usize),
    #[error("the YAML is nested too deeply, or its aliases expand too far")]
    TooLarge,
    #[error("the text holds several YAML documents, and all but the first would be lost")]
    SeveralDocuments,
}

/// Reads one document; an empty text is null.
pub(crate) fn read(text: &str) -> Result<Value, YamlError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader { parser: Parser::new_from_str(text), anchors: HashMap::new(), copied: 0, line: 1 };
    let mut first = None;
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(first.unwrap_or_default()),
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
            event => match reader.node(event, 0)? {
                document if first.is_none() => first = Some(document),
                Value::Null => {}
                _ => return Err(YamlError::SeveralDocuments),
            },
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    copied: usize,
    line: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, YamlError> {
        for parsed in self.parser.by_ref() {
            let (event, span) = parsed.map_err(|error| YamlError::Syntax(error.marker().line()))?;
            self.line = span.start.line();
            let is_frame = matches!(event, Event::StreamStart | Event::StreamEnd | Event::DocumentStart(..));
            let is_end = matches!(event, Event::DocumentEnd | Event::SequenceEnd | Event::MappingEnd);
            if is_frame || is_end || event.is_node() || event.is_alias() {
                return Ok(event);
            }
        }
        Err(YamlError::Syntax(self.line))
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value, YamlError> {
        if depth > MAX_DEPTH {
            return Err(YamlError::TooLarge);
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar(text, style, _, tag) => self.scalar(&text, style, tag.as_deref())?,
            Event::SequenceStart(..) => self.list(depth + 1)?,
            Event::MappingStart(..) => self.map(depth + 1)?,
            Event::Alias(id) => {
                let value = self.anchors.get(&id).ok_or(YamlError::Syntax(self.line))?.clone();
                self.charge(&value, depth)?;
                value
            }
            _ => return Err(YamlError::Syntax(self.line)),
        };
        if let Some(id) = anchor {
            self.charge(&value, depth)?;
            self.anchors.insert(id, value.clone());
        }
        Ok(value)
    }

    /// Accounts for a copy of `value` at `depth`.
    fn charge(&mut self, value: &Value, depth: usize) -> Result<(), YamlError> {
        self.copied += size_of::<Value>() + value.as_str().map_or(0, str::len);
        if depth > MAX_DEPTH || self.copied > MAX_COPIED_BYTES {
            return Err(YamlError::TooLarge);
        }
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.charge(item, depth + 1)),
            Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
                self.copied += key.len();
                self.charge(field, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, YamlError> {
        let is_text = match tag.map(Tag::core_suffix) {
            None => style != ScalarStyle::Plain,
            Some(Some("null" | "bool" | "int" | "float")) => false,
            Some(_) if tag.is_some_and(|tag| tag.suffix() == "binary") => return Err(YamlError::NotJson(self.line)),
            Some(_) => true,
        };
        if is_text { Ok(text.into()) } else { plain::resolve(text).ok_or(YamlError::NotJson(self.line)) }
    }

    fn list(&mut self, depth: usize) -> Result<Value, YamlError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items.into()),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, YamlError> {
        let mut fields = Map::new();
        loop {
            let event = self.next()?;
            if matches!(event, Event::MappingEnd) {
                return Ok(fields.into());
            }
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = self.key(event, depth)?;
            let event = self.next()?;
            let value = self.node(event, depth)?;
            if is_merge {
                self.merge(&mut fields, value)?;
            } else {
                fields.insert(key, value);
            }
        }
    }

    fn key(&mut self, event: Event<'a>, depth: usize) -> Result<String, YamlError> {
        match self.node(event, depth)? {
            Value::String(text) => Ok(text),
            Value::Bool(value) => Ok(value.to_string()),
            Value::Number(number) => Ok(match number.as_f64() {
                Some(float) if number.is_f64() => plain::format_float(float),
                _ => number.to_string(),
            }),
            _ => Err(YamlError::NotJson(self.line)),
        }
    }

    /// Of several merged maps the first one wins.
    fn merge(&self, fields: &mut Map<String, Value>, merged: Value) -> Result<(), YamlError> {
        let sources = match merged {
            Value::Array(sources) => sources,
            single => vec![single],
        };
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                return Err(YamlError::Syntax(self.line));
            };
            fields.extend(source);
        }
        Ok(())
    }
}
