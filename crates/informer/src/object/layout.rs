//! Compacts an object's JSON and notes where its parts lie, without building a value tree.

use flotilla_api::{Gvk, ObjectKey};

use super::fields::{Fields, Outline, is_named, unquote};
use crate::error::without_values;

/// A range of [`Layout::json`]; empty where the part is missing.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(super) fn of(self, json: &str) -> &str {
        json.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

pub(super) struct Layout {
    pub(super) json: Box<str>,
    pub(super) key: ObjectKey,
    pub(super) generation: i64,
    pub(super) deleting: bool,
    pub(super) metadata: Span,
    pub(super) uid: Span,
    pub(super) resource_version: Span,
    pub(super) labels: Span,
    pub(super) annotations: Span,
    pub(super) finalizers: Span,
    pub(super) spec: Span,
    pub(super) status: Span,
    /// All but `status`, `resourceVersion` and `generation`, which are written last so that two ranges suffice.
    pub(super) content: [Span; 2],
}

impl Layout {
    pub(super) fn compact(gvk: &Gvk, json: &str) -> Result<Self, String> {
        let Outline { metadata, mut rest } = serde_json::from_str(json).map_err(|error| without_values(&error))?;
        let mut metadata = metadata.ok_or("it has no metadata")?;
        metadata.take(&["managedFields"]);
        rest.take(&["apiVersion", "kind"]);
        let (counters, status) = (metadata.take(&["generation", "resourceVersion"]), rest.take(&["status"]));

        let string = |name| metadata.get(name).and_then(unquote);
        let name = string("name").filter(|name| !name.is_empty()).ok_or("it has no name")?;
        let key = ObjectKey::new(&string("namespace").unwrap_or_default(), &name);

        let quote = |text| serde_json::to_string(text).map_err(|error| error.to_string());
        let head = [r#"{"apiVersion":"#, &quote(gvk.api_version())?, r#","kind":"#, &quote(gvk.kind())?, METADATA];
        let members = [&metadata, &counters, &rest, &status].into_iter().flat_map(Fields::iter);
        let length = head.iter().map(|part| part.len()).sum::<usize>()
            + members.map(|(quoted, value)| quoted.len() + value.len() + ":,".len()).sum::<usize>()
            + "}".len();
        u32::try_from(length).map_err(|_| "it is larger than 4 GiB")?;

        let mut text = Text(String::with_capacity(length));
        text.0.extend(head);
        let metadata_start = text.end() - 1;
        let [uid, labels, annotations, finalizers] =
            text.write(&metadata, ["uid", "labels", "annotations", "finalizers"]);
        let up_to_counters = text.since(0);
        let [resource_version] = text.write(&counters, ["resourceVersion"]);
        text.0.push('}');
        let metadata_span = text.since(metadata_start);
        let [spec] = text.write(&rest, ["spec"]);
        let up_to_status = text.since(metadata_span.end);
        let [status] = text.write(&status, ["status"]);
        text.0.push('}');

        Ok(Self {
            json: text.0.into_boxed_str(),
            key,
            generation: counters.get("generation").and_then(|text| text.parse().ok()).unwrap_or(0),
            deleting: metadata.get("deletionTimestamp").is_some_and(|text| text != "null"),
            metadata: metadata_span,
            uid,
            resource_version,
            labels,
            annotations,
            finalizers,
            spec,
            status,
            content: [up_to_counters, up_to_status],
        })
    }

    pub(super) fn before_status(&self) -> &str {
        let [_, up_to_status] = self.content;
        self.text(Span { start: 0, end: up_to_status.end })
    }

    pub(super) fn text(&self, span: Span) -> &str {
        span.of(&self.json)
    }

    pub(super) fn whole(&self) -> Span {
        Span { start: 0, end: self.json.len() as u32 }
    }
}

const METADATA: &str = r#","metadata":{"#;

/// JSON that is being written, and is known to stay below 4 GiB.
struct Text(String);

impl Text {
    fn end(&self) -> u32 {
        self.0.len() as u32
    }

    fn since(&self, start: u32) -> Span {
        Span { start, end: self.end() }
    }

    /// Appends `fields` to the open JSON object, and returns where the values of `wanted` went.
    fn write<const N: usize>(&mut self, fields: &Fields<'_>, wanted: [&str; N]) -> [Span; N] {
        let mut spans = [Span::default(); N];
        for (quoted, value) in fields.iter() {
            if !self.0.ends_with('{') {
                self.0.push(',');
            }
            self.0.extend([quoted, ":"]);
            let start = self.end();
            self.0.push_str(value);
            if let Some((span, _)) = spans.iter_mut().zip(wanted).find(|(_, name)| is_named(quoted, name)) {
                *span = self.since(start);
            }
        }
        spans
    }
}
