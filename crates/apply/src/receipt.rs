//! What is remembered of an object between two checks.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD as BASE64};

use crate::digest::Digest;

/// What the caller knows about earlier writes of an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// The receipt of the last write or check, of this manifest or of an earlier one.
    pub receipt: Option<Receipt>,
    /// Counts only if no receipt lists the object's fields.
    pub trust: Trust,
}

/// Whether this very manifest is what was last sent to the member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    /// It is not, or nothing says so.
    #[default]
    None,
    /// It was reported as applied, but the member may hold an older one.
    Likely,
    /// It was applied, and there never was another.
    Certain,
}

/// Which fields the manifest had, and where each difference of the member's object from it came from.
///
/// It holds hashes and no values. Its text form has no comma and is stable between releases, so that it can be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt(Form);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Form {
    Itemized(Arc<Items>),
    /// Tells only whether anything has changed. A server-side apply needs no more, and earlier releases stored no more.
    Digest(Digest),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Items {
    /// The manifest's [`crate::diff::fields`], if they are known.
    pub(crate) fields: Option<Box<[u32]>>,
    /// By [`crate::diff::Difference::id`].
    pub(crate) origins: BTreeMap<u32, Origin>,
}

/// Why a field on the member is not as in the manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The API server's default.
    Default,
    /// Our own write came back so: a value was normalised or rewritten, or added within something atomic.
    Adjusted,
    /// Admission added the field.
    Admission,
    /// This field manager added the field.
    Controller(String),
    /// The member could not store the field.
    Pruned,
}

const FIELDS: &str = "fields";
const CONTROLLER: &str = "by:";
const ORIGINS: [(&str, Origin); 4] = [
    ("default", Origin::Default),
    ("adjusted", Origin::Adjusted),
    ("admission", Origin::Admission),
    ("pruned", Origin::Pruned),
];

impl Receipt {
    /// Reads what [`Receipt::text`] gave. `None` for any other text.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(digest) = Digest::parse(text) {
            return Some(digest.into());
        }
        let mut items = Items::default();
        for group in text.split(' ') {
            let (label, encoded) = group.split_once('=')?;
            let bytes = BASE64.decode(encoded).ok()?;
            let (hashes, []) = bytes.as_chunks() else { return None };
            let hashes = hashes.iter().copied().map(u32::from_be_bytes);
            if label == FIELDS {
                items.fields = Some(hashes.collect());
            } else {
                let origin = Origin::labelled(label)?;
                items.origins.extend(hashes.map(|id| (id, origin.clone())));
            }
        }
        Some(items.into())
    }

    /// Whether the member holds the object exactly as it was asked to.
    pub fn is_exact(&self) -> bool {
        match &self.0 {
            Form::Itemized(items) => items.origins.is_empty(),
            Form::Digest(digest) => (digest.metadata, digest.body) == (0, 0),
        }
    }

    /// Whether it lists the object's fields one by one.
    pub fn is_itemized(&self) -> bool {
        self.items().is_some()
    }

    /// The text form in at most `room` bytes. If need be the manifest's fields are left out, and then everything.
    pub fn text(&self, room: usize) -> String {
        let items = match &self.0 {
            Form::Itemized(items) => items,
            Form::Digest(digest) => return Some(digest.to_string()).filter(|it| it.len() <= room).unwrap_or_default(),
        };
        let mut groups = BTreeMap::<String, Vec<u32>>::new();
        for (id, origin) in &items.origins {
            groups.entry(origin.label()).or_default().push(*id);
        }
        let group = |label: &str, hashes: &[u32]| {
            format!("{label}={}", BASE64.encode(Vec::from_iter(hashes.iter().flat_map(|hash| hash.to_be_bytes()))))
        };
        let origins = Vec::from_iter(groups.iter().map(|(label, ids)| group(label, ids)));
        let all = items.fields.iter().map(|fields| group(FIELDS, fields)).chain(origins.clone()).collect();
        [all, origins].into_iter().map(|groups| groups.join(" ")).find(|text| text.len() <= room).unwrap_or_default()
    }

    pub(crate) fn items(&self) -> Option<&Items> {
        if let Form::Itemized(items) = &self.0 { Some(items) } else { None }
    }

    pub(crate) fn digest(&self) -> Option<Digest> {
        if let Form::Digest(digest) = self.0 { Some(digest) } else { None }
    }
}

impl From<Items> for Receipt {
    fn from(items: Items) -> Self {
        Self(Form::Itemized(Arc::new(items)))
    }
}

impl From<Digest> for Receipt {
    fn from(digest: Digest) -> Self {
        Self(Form::Digest(digest))
    }
}

impl Origin {
    fn label(&self) -> String {
        match self {
            Self::Controller(name) => format!("{CONTROLLER}{name}"),
            _ => ORIGINS.iter().filter(|(_, origin)| origin == self).map(|(label, _)| *label).collect(),
        }
    }

    fn labelled(label: &str) -> Option<Self> {
        match label.strip_prefix(CONTROLLER) {
            Some(name) => Some(Self::Controller(name.into())),
            None => ORIGINS.into_iter().find(|(known, _)| *known == label).map(|(_, origin)| origin),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn survives_its_text_form_and_gives_up_the_fields_first() {
        let origins = ORIGINS.map(|(_, origin)| origin).into_iter().chain([Origin::Controller("a/b".into())]);
        let items = Items { fields: Some([1, 2, u32::MAX].into()), origins: (7..).zip(origins).collect() };
        let text = Receipt::from(items.clone()).text(usize::MAX);
        assert_eq!(Receipt::parse(&text).unwrap(), items.clone().into());

        let shorter = Receipt::from(items.clone()).text(text.len() - 1);
        assert_eq!(Receipt::parse(&shorter).unwrap(), Items { fields: None, ..items.clone() }.into());
        assert_eq!(Receipt::from(items).text(shorter.len() - 1), "");
        assert_eq!(Receipt::parse("0000000012345678").unwrap().text(16), "0000000012345678");
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "0123456789abcde", "0123456789abcdef0", "0123456é89abcde", "fields=AAA", "new=AAAAAA", "="] {
            assert!(Receipt::parse(text).is_none(), "{text:?}");
        }
    }
}
