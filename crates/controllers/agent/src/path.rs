//! kubectl's JSONPath, without braces.

#[cfg(test)]
mod tests;

use std::cmp::Ordering;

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

pub(crate) struct Path(Vec<Step>);

enum Step {
    Field(String),
    Children,
    /// The value itself and all below it.
    Descent,
    Index(i64),
    Slice(Option<i64>, Option<i64>, usize),
    Union(Vec<Step>),
    /// The items in which the path finds something, or something that compares so with the value.
    Filter(Path, Option<(&'static [Ordering], Value)>),
}

/// A value, with its JSON pointer.
type Match<'a> = (String, &'a Value);

impl Path {
    /// `None` if the text is no path that the agent understands.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (mut rest, mut steps) = (text.strip_prefix(['$', '@']).unwrap_or(text), Vec::new());
        while !rest.is_empty() && rest != "." {
            if let Some(after) = rest.strip_prefix("..") {
                steps.push(Step::Descent);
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

    /// What the path finds in `root`, in order. `None` if that is too much.
    pub(crate) fn find<'a>(&self, root: &'a Value) -> Option<Vec<Match<'a>>> {
        self.0.iter().try_fold(vec![(String::new(), root)], |found, step| {
            let next: Vec<_> = found.iter().flat_map(|at| step.take(at)).take(MOST_MATCHES).collect();
            (next.len() < MOST_MATCHES).then_some(next)
        })
    }
}

impl Step {
    fn take<'a>(&self, at: &Match<'a>) -> Vec<Match<'a>> {
        let items = || if at.1.is_array() { children(at) } else { Vec::new() };
        let length = at.1.as_array().map_or(0, Vec::len);
        let position = |index: i64| {
            let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
            if index < 0 { length.checked_sub(distance) } else { Some(distance) }
        };
        match self {
            Self::Field(name) => at.1.get(name).map(|value| (below(at, name), value)).into_iter().collect(),
            Self::Children => children(at),
            Self::Descent => [at.clone()].into_iter().chain(children(at).iter().flat_map(|at| self.take(at))).collect(),
            Self::Index(index) => {
                position(*index).and_then(|index| items().into_iter().nth(index)).into_iter().collect()
            }
            Self::Slice(start, end, stride) => {
                let bound = |index: &Option<i64>, open| index.map_or(open, |index| position(index).unwrap_or(0));
                items().into_iter().take(bound(end, length)).skip(bound(start, 0)).step_by(*stride).collect()
            }
            Self::Union(steps) => steps.iter().flat_map(|step| step.take(at)).take(MOST_MATCHES).collect(),
            Self::Filter(path, test) => {
                let passes = |(_, found): &Match<'_>| match test {
                    Some((orders, value)) => compare(found, value).is_some_and(|order| orders.contains(&order)),
                    None => true,
                };
                items().into_iter().filter(|(_, item)| path.find(item).iter().flatten().any(passes)).collect()
            }
        }
    }
}

fn children<'a>(at: &Match<'a>) -> Vec<Match<'a>> {
    match at.1 {
        Value::Object(fields) => fields.iter().map(|(name, value)| (below(at, name), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(i, item)| (below(at, &i.to_string()), item)).collect(),
        _ => Vec::new(),
    }
}

fn below((pointer, _): &Match<'_>, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Reads a name up to the next step. A backslash takes the next character as it is.
fn field(text: &str) -> Option<(Step, &str)> {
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
        "*" => Some((Step::Children, rest.as_str())),
        _ => Some((Step::Field(name), rest.as_str())),
    }
}

/// Reads what follows a `[`.
fn bracket(text: &str) -> Option<(Step, &str)> {
    if let Some(filter) = text.strip_prefix("?(") {
        // Ending at the first `)]` rules out nested filters, and with them unbounded recursion.
        let (condition, rest) = filter.split_once(")]")?;
        return Some((self::filter(condition)?, rest));
    }
    let (inside, rest) = text.split_once(']')?;
    Some((Step::Union(inside.split(',').map(|part| selector(part.trim())).collect::<Option<_>>()?), rest))
}

fn selector(text: &str) -> Option<Step> {
    if let Some(name) = unquoted(text) {
        return Some(Step::Field(name.replace("\\.", ".")));
    }
    let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
    Some(match text.split(':').collect::<Vec<_>>().as_slice() {
        ["*"] => Step::Children,
        [index] => Step::Index(index.parse().ok()?),
        [start, end] => Step::Slice(bound(start)?, bound(end)?, 1),
        [start, end, stride] => Step::Slice(bound(start)?, bound(end)?, stride.parse().ok().filter(|by| *by > 0)?),
        _ => return None,
    })
}

fn filter(condition: &str) -> Option<Step> {
    let Some(at) = condition.find(['=', '!', '<', '>']) else {
        return Some(Step::Filter(Path::parse(condition)?, None));
    };
    let (path, test) = condition.split_at_checked(at)?;
    let (orders, value) =
        OPERATORS.iter().find_map(|(sign, orders)| Some((*orders, test.strip_prefix(sign)?.trim())))?;
    let value = unquoted(value).map(Value::from).or_else(|| serde_json::from_str(value).ok())?;
    Some(Step::Filter(Path::parse(path)?, Some((orders, value))))
}

fn unquoted(text: &str) -> Option<&str> {
    let inside = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    inside.filter(|inside| !inside.contains(['"', '\'']))
}

/// Removes what a JSON pointer names, if it is there.
pub(crate) fn remove(root: &mut Value, pointer: &str) {
    let Some((parent, last)) = pointer.rsplit_once('/') else { return };
    match (root.pointer_mut(parent), last.parse::<usize>()) {
        (Some(Value::Object(fields)), _) => drop(fields.remove(&last.replace("~1", "/").replace("~0", "~"))),
        (Some(Value::Array(items)), Ok(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
}
