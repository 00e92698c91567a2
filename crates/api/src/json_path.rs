//! kubectl's JSONPath: paths such as `.items[?(@.ready)].name`, and templates that hold paths in braces.

#[cfg(test)]
mod tests;

use std::{cmp::Ordering, fmt::Display};

use serde_json::Value;

/// Bounds what a path of many `..` and `*` can cost.
const MOST_MATCHES: usize = 100_000;
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

/// A parsed path, without braces.
#[derive(Debug)]
pub struct JsonPath(Vec<Segment>);

/// One step of a [`JsonPath`].
#[derive(Debug)]
pub enum Segment {
    /// `.name` or `['name']`
    Field(String),
    /// `*`: every entry of a list or map.
    Children,
    /// `..`: the value itself and all below it.
    Descent,
    /// `[1]`, or `[-1]` from the end.
    Index(i64),
    /// `[start:end:stride]`
    Slice(Option<i64>, Option<i64>, usize),
    /// `[2,0]`
    Union(Vec<Segment>),
    /// `[?(@.a)]` or `[?(@.a>1)]`: the items in which the path finds something, or something that compares so.
    Filter(JsonPath, Option<(&'static [Ordering], Value)>),
}

/// Why a template yields no text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum TemplateError {
    #[error("JSONPath {0:?} is not supported: use field names and list indexes, as in {{.a.b[0]}}")]
    Unsupported(String),
    #[error("JSONPath {0:?} finds no string, number or boolean")]
    NotFound(String),
}

/// A value with its location, which is a JSON pointer or, where that is not needed, `()`.
type Match<'a, L> = (L, &'a Value);
/// Gives the location of an entry, from the location of its parent and from its name or index.
type Locate<L> = fn(&L, &dyn Display) -> L;

impl JsonPath {
    /// `None` if the text is no supported path.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (mut rest, mut steps) = (text.strip_prefix(['$', '@']).unwrap_or(text), Vec::new());
        while !rest.is_empty() && rest != "." {
            if let Some(after) = rest.strip_prefix("..") {
                steps.push(Segment::Descent);
                rest = if after.starts_with('[') { after } else { rest.get(1..)? };
            }
            let (step, after) = match rest.strip_prefix('.') {
                Some(after) => field(after)?,
                None => bracket(rest.strip_prefix('[')?)?,
            };
            steps.push(step);
            rest = after;
        }
        (!text.is_empty()).then_some(Self(steps))
    }

    /// The path's steps, from the root down.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// What the path finds in `root`, in order. `None` if that is too much.
    pub fn find<'a>(&self, root: &'a Value) -> Option<Vec<&'a Value>> {
        Some(self.matches(root, |(), _| ())?.into_iter().map(|((), value)| value).collect())
    }

    /// Like [`JsonPath::find`], but gives the JSON pointer of each value.
    pub fn pointers(&self, root: &Value) -> Option<Vec<String>> {
        let locate: Locate<String> =
            |parent, name| format!("{parent}/{}", name.to_string().replace('~', "~0").replace('/', "~1"));
        Some(self.matches(root, locate)?.into_iter().map(|(pointer, _)| pointer).collect())
    }

    fn matches<'a, L: Clone + Default>(&self, root: &'a Value, locate: Locate<L>) -> Option<Vec<Match<'a, L>>> {
        self.0.iter().try_fold(vec![(L::default(), root)], |found, step| {
            let next: Vec<_> = found.iter().flat_map(|at| step.take(at, locate)).take(MOST_MATCHES).collect();
            (next.len() < MOST_MATCHES).then_some(next)
        })
    }
}

/// Replaces each `{path}` of `template` by the one string, number or boolean that the path names in `document`.
pub fn expand(template: &str, document: &Value) -> Result<String, TemplateError> {
    let unsupported = || TemplateError::Unsupported(template.to_owned());
    let names_one = |path: &JsonPath| path.0.iter().all(|step| matches!(step, Segment::Field(_) | Segment::Index(_)));
    let (mut text, mut rest) = (String::new(), template);
    while let Some((literal, opened)) = rest.split_once('{') {
        let (path, after) = opened.split_once('}').ok_or_else(unsupported)?;
        let path = JsonPath::parse(path).filter(names_one).ok_or_else(unsupported)?;
        text.push_str(literal);
        match path.find(document).as_deref() {
            Some([Value::String(string)]) => text.push_str(string),
            Some([scalar @ (Value::Number(_) | Value::Bool(_))]) => text.push_str(&scalar.to_string()),
            _ => return Err(TemplateError::NotFound(template.to_owned())),
        }
        rest = after;
    }
    Ok(text + rest)
}

impl Segment {
    fn take<'a, L: Clone>(&self, at: &Match<'a, L>, locate: Locate<L>) -> Vec<Match<'a, L>> {
        let items = || if at.1.is_array() { children(at, locate) } else { Vec::new() };
        let length = at.1.as_array().map_or(0, Vec::len);
        let position = |index: i64| {
            let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
            if index < 0 { length.checked_sub(distance) } else { Some(distance) }
        };
        match self {
            Self::Field(name) => at.1.get(name).map(|value| (locate(&at.0, name), value)).into_iter().collect(),
            Self::Children => children(at, locate),
            Self::Descent => [at.clone()]
                .into_iter()
                .chain(children(at, locate).iter().flat_map(|at| self.take(at, locate)))
                .collect(),
            Self::Index(index) => {
                position(*index).and_then(|index| items().into_iter().nth(index)).into_iter().collect()
            }
            Self::Slice(start, end, stride) => {
                let bound = |index: &Option<i64>, open| index.map_or(open, |index| position(index).unwrap_or(0));
                items().into_iter().take(bound(end, length)).skip(bound(start, 0)).step_by(*stride).collect()
            }
            Self::Union(steps) => steps.iter().flat_map(|step| step.take(at, locate)).take(MOST_MATCHES).collect(),
            Self::Filter(path, test) => {
                let passes = |found: &Value| match test {
                    Some((orders, value)) => compare(found, value).is_some_and(|order| orders.contains(&order)),
                    None => true,
                };
                items().into_iter().filter(|(_, item)| path.find(item).into_iter().flatten().any(passes)).collect()
            }
        }
    }
}

fn children<'a, L>((parent, value): &Match<'a, L>, locate: Locate<L>) -> Vec<Match<'a, L>> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (locate(parent, name), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (locate(parent, &index), item)).collect(),
        _ => Vec::new(),
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Reads a name up to the next step. A backslash takes the next character as it is.
fn field(text: &str) -> Option<(Segment, &str)> {
    let (mut name, mut rest) = (String::new(), text.chars());
    while !rest.as_str().starts_with(['.', '[']) {
        match rest.next() {
            Some('\\') => name.push(rest.next()?),
            Some(character) if character.is_whitespace() || "]{}(),".contains(character) => return None,
            Some(character) => name.push(character),
            None => break,
        }
    }
    match name.as_str() {
        "" => None,
        "*" => Some((Segment::Children, rest.as_str())),
        _ => Some((Segment::Field(name), rest.as_str())),
    }
}

/// Reads what follows a `[`.
fn bracket(text: &str) -> Option<(Segment, &str)> {
    if let Some(filter) = text.strip_prefix("?(") {
        // Ending at the first `)]` rules out nested filters, and with them unbounded recursion.
        let (condition, rest) = filter.split_once(")]")?;
        return Some((self::filter(condition)?, rest));
    }
    let (inside, rest) = text.split_once(']')?;
    let mut selectors = inside.split(',').map(|part| selector(part.trim())).collect::<Option<Vec<_>>>()?;
    Some((if selectors.len() == 1 { selectors.pop()? } else { Segment::Union(selectors) }, rest))
}

fn selector(text: &str) -> Option<Segment> {
    if let Some(name) = unquoted(text) {
        return Some(Segment::Field(name.replace("\\.", ".")));
    }
    let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
    Some(match text.split(':').collect::<Vec<_>>().as_slice() {
        ["*"] => Segment::Children,
        [index] => Segment::Index(index.parse().ok()?),
        [start, end] => Segment::Slice(bound(start)?, bound(end)?, 1),
        [start, end, stride] => Segment::Slice(bound(start)?, bound(end)?, stride.parse().ok().filter(|by| *by > 0)?),
        _ => return None,
    })
}

fn filter(condition: &str) -> Option<Segment> {
    let Some(at) = condition.find(['=', '!', '<', '>']) else {
        return Some(Segment::Filter(JsonPath::parse(condition)?, None));
    };
    let (path, test) = condition.split_at_checked(at)?;
    let (orders, value) =
        OPERATORS.iter().find_map(|(sign, orders)| Some((*orders, test.strip_prefix(sign)?.trim())))?;
    let value = unquoted(value).map(Value::from).or_else(|| serde_json::from_str(value).ok())?;
    Some(Segment::Filter(JsonPath::parse(path)?, Some((orders, value))))
}

fn unquoted(text: &str) -> Option<&str> {
    let inside = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    inside.filter(|inside| !inside.contains(['"', '\'']))
}

/// Removes what a JSON pointer names, if it is there.
pub fn remove(root: &mut Value, pointer: &str) {
    let Some((parent, last)) = pointer.rsplit_once('/') else { return };
    match (root.pointer_mut(parent), last.parse::<usize>()) {
        (Some(Value::Object(fields)), _) => drop(fields.remove(&last.replace("~1", "/").replace("~0", "~"))),
        (Some(Value::Array(items)), Ok(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
}
