//! JSON held in a string, patched and printed as Karmada does it: compact, with keys in their order, numbers as they
//! were spelled, and Go's escapes.

use std::{fmt, io};

use serde::{Deserializer, Serialize, de};
use serde_json::{Value, value::RawValue};

use crate::patch::{Children, Fields, Tree};

/// Patches open one level for each path segment, and printing recurses as far.
const MAX_DEPTH: usize = 128;

/// A JSON value that stays text until a patch reaches into it.
pub(crate) enum JsonText {
    Closed { text: String, depth: usize },
    Map(Entries),
    List(Vec<JsonText>),
}

/// The entries of a map in the order of the text.
type Entries = Vec<(String, JsonText)>;

impl JsonText {
    /// Checks the syntax of `text`; the error is the line of the fault.
    pub(crate) fn parse(text: &str) -> Result<Self, usize> {
        let raw: &RawValue = serde_json::from_str(text).map_err(|error| error.line())?;
        Ok(Self::closed(raw, 0))
    }

    pub(crate) fn from_value(value: &Value) -> Self {
        Self::Closed { text: encode(value), depth: 0 }
    }

    pub(crate) fn print(&self) -> String {
        match self {
            Self::Closed { text, .. } => compact(text),
            Self::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(Self::print)).join(",")),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{}:{}", encode(key), value.print()));
                format!("{{{}}}", Vec::from_iter(entries).join(","))
            }
        }
    }

    fn closed(raw: &RawValue, depth: usize) -> Self {
        Self::Closed { text: raw.get().to_owned(), depth }
    }

    fn open(text: &str, depth: usize) -> Option<Self> {
        if text.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            return Some(Self::List(items.into_iter().map(|item| Self::closed(item, depth)).collect()));
        }
        serde_json::Deserializer::from_str(text).deserialize_map(ReadEntries { depth }).ok().map(Self::Map)
    }
}

/// `value` as Go encodes it.
pub(crate) fn encode(value: &impl Serialize) -> String {
    let mut json = Vec::new();
    let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, GoFloats));
    written.map(|()| compact(&String::from_utf8_lossy(&json))).unwrap_or_default()
}

struct GoFloats;

impl serde_json::ser::Formatter for GoFloats {
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        match value.abs() {
            1e21.. => writer.write_all(format!("{value:e}").replace('e', "e+").as_bytes()),
            0.0 | 1e-6.. => write!(writer, "{value}"),
            _ => write!(writer, "{value:e}"),
        }
    }
}

/// Valid JSON without its white space, escaping what Go escapes for the sake of HTML.
fn compact(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let (mut in_string, mut escaped) = (false, false);
    for character in json.chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            ' ' | '\t' | '\r' | '\n' if !in_string => {}
            _ => out.push(character),
        }
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
    }
    out
}

impl Tree for JsonText {
    fn children(&mut self) -> Option<Children<'_, Self>> {
        if let Self::Closed { text, depth } = self
            && *depth < MAX_DEPTH
        {
            *self = Self::open(text, *depth + 1)?;
        }
        match self {
            Self::Map(entries) => Some(Children::Fields(entries)),
            Self::List(items) => Some(Children::Items(items)),
            Self::Closed { .. } => None,
        }
    }
}

/// Of repeated keys the last one counts, as for whoever reads the result.
impl Fields<JsonText> for Entries {
    fn field(&mut self, key: &str) -> Option<&mut JsonText> {
        self.iter_mut().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    fn set(&mut self, key: String, value: JsonText) {
        match self.field(&key) {
            Some(old) => *old = value,
            None => self.push((key, value)),
        }
    }

    fn unset(&mut self, key: &str) -> Option<JsonText> {
        self.extract_if(.., |(name, _)| name == key).last().map(|(_, value)| value)
    }
}

struct ReadEntries {
    depth: usize,
}

impl<'de> de::Visitor<'de> for ReadEntries {
    type Value = Entries;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
        let mut entries = Entries::new();
        while let Some((key, raw)) = map.next_entry()? {
            entries.push((key, JsonText::closed(raw, self.depth)));
        }
        Ok(entries)
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::policy::Operator;
    use serde_json::json;

    use super::*;
    use crate::patch::apply;

    #[test]
    fn what_no_patch_touches_keeps_its_order_and_spelling() {
        let text = "{\"z\": 1.50, \"big\": 123456789012345678901234,\n \"a\": {\"y\": \"\\u00e9 \\\" <b> \\\\\", \"x\": [1, 2]}}";
        let mut document = JsonText::parse(text).unwrap();
        apply(&mut document, "/a/x/-1", Operator::Remove, JsonText::from_value(&Value::Null)).unwrap();
        apply(&mut document, "/b&", Operator::Add, JsonText::from_value(&json!({"k": null}))).unwrap();
        assert_eq!(
            document.print(),
            r#"{"z":1.50,"big":123456789012345678901234,"a":{"y":"\u00e9 \" \u003cb\u003e \\","x":[1]},"b\u0026":{"k":null}}"#
        );
    }

    #[test]
    fn floats_are_spelled_as_in_go() {
        assert_eq!(encode(&json!([1.0, 0.00001, 1e-7, 5e20, 1e21])), "[1,0.00001,1e-7,500000000000000000000,1e+21]");
    }

    #[test]
    fn a_syntax_error_gives_its_line() {
        assert_eq!(JsonText::parse("{\n\"a\": secret}").err(), Some(2));
    }
}
