//! The members of a JSON object, as text.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// Quoted names and unparsed values.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<(&'a str, &'a str)>);

/// An object and its metadata, read in one pass.
pub(super) struct Outline<'a> {
    pub(super) metadata: Option<Fields<'a>>,
    pub(super) rest: Fields<'a>,
}

impl<'a> Fields<'a> {
    pub(super) fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(quoted, _)| is_named(quoted, name)).map(|(_, value)| *value)
    }

    /// Moves the members of these names out, in the order of `names`.
    pub(super) fn take(&mut self, names: &[&str]) -> Self {
        let mut taken = Vec::new();
        for name in names {
            taken.extend(self.0.extract_if(.., |(quoted, _)| is_named(quoted, name)));
        }
        Self(taken)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().copied()
    }
}

pub(super) fn is_named(quoted: &str, name: &str) -> bool {
    quoted.len() == name.len() + 2 && quoted.get(1..=name.len()) == Some(name)
}

/// The string that `key` has in a JSON object of strings, such as labels.
pub(super) fn string_at(map: &str, key: &str) -> Option<String> {
    let mut rest = map;
    loop {
        let (quoted, after) = next_string(rest)?;
        rest = after;
        if is_named(quoted, key)
            && let Some(value) = after.trim_start().strip_prefix(':')
        {
            return next_string(value).filter(|_| value.trim_start().starts_with('"')).and_then(|(it, _)| unquote(it));
        }
    }
}

pub(super) fn unquote(quoted: &str) -> Option<String> {
    match quoted.strip_prefix('"')?.strip_suffix('"')? {
        escaped if escaped.contains('\\') => serde_json::from_str(quoted).ok(),
        plain => Some(plain.to_owned()),
    }
}

/// The first string of valid JSON, with its quotes, and what follows it.
fn next_string(json: &str) -> Option<(&str, &str)> {
    let json = json.get(json.bytes().position(|byte| byte == b'"')?..)?;
    let mut end = 1;
    loop {
        end += memchr::memchr2(b'"', b'\\', json.as_bytes().get(end..)?)?;
        if json.as_bytes().get(end) == Some(&b'"') {
            return json.split_at_checked(end + 1);
        }
        end += r"\n".len();
    }
}

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(OutlineVisitor { enters_metadata: false }).map(|outline| outline.rest)
    }
}

impl<'a> Deserialize<'a> for Outline<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(OutlineVisitor { enters_metadata: true })
    }
}

struct OutlineVisitor {
    enters_metadata: bool,
}

impl<'a> Visitor<'a> for OutlineVisitor {
    type Value = Outline<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut metadata, mut rest) = (None, Vec::with_capacity(12));
        while let Some(name) = map.next_key::<&RawValue>()? {
            if self.enters_metadata && is_named(name.get(), "metadata") {
                metadata = Some(map.next_value()?);
            } else {
                rest.push((name.get(), map.next_value::<&RawValue>()?.get()));
            }
        }
        Ok(Outline { metadata, rest: Fields(rest) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_key_is_found_as_a_parser_would(
            map in prop::collection::btree_map("[ab:,]{0,2}", prop::option::of(r#"[ab"\\:,{é\n]{0,6}"#), 0..6),
            key in "[ab:,]{0,2}",
        ) {
            for json in [serde_json::to_string(&map).unwrap(), serde_json::to_string_pretty(&map).unwrap()] {
                prop_assert_eq!(string_at(&json, &key), map.get(&key).cloned().flatten());
            }
        }
    }
}
