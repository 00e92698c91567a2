//! The part of Kubernetes' JSONPath templates that picks single values: text with `{.field.list[0].field}` in it.

use serde_json::Value;

/// Why a template yields no text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PathError {
    #[error("JSONPath {0:?} is not supported: use field names and list indexes, as in {{.a.b[0]}}")]
    Unsupported(String),
    #[error("JSONPath {0:?} finds no string, number or boolean in the member's status")]
    NotFound(String),
}

enum Step<'a> {
    Field(&'a str),
    Index(usize),
}

/// Replaces each `{path}` of `template` by the value that it finds in `document`.
pub(crate) fn expand(template: &str, document: &Value) -> Result<String, PathError> {
    let unsupported = || PathError::Unsupported(template.to_owned());
    let mut text = String::new();
    let mut rest = template;
    while let Some((literal, opened)) = rest.split_once('{') {
        let (path, after) = opened.split_once('}').ok_or_else(unsupported)?;
        let steps = parse(path.trim()).ok_or_else(unsupported)?;
        let found = steps.iter().try_fold(document, |value, step| match step {
            Step::Field(name) => value.get(name),
            Step::Index(index) => value.get(index),
        });
        text.push_str(literal);
        match found {
            Some(Value::String(string)) => text.push_str(string),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => text.push_str(&scalar.to_string()),
            _ => return Err(PathError::NotFound(template.to_owned())),
        }
        rest = after;
    }
    text.push_str(rest);
    Ok(text)
}

fn parse(path: &str) -> Option<Vec<Step<'_>>> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_/".contains(c));
    let mut steps = Vec::new();
    for segment in path.strip_prefix('$').unwrap_or(path).strip_prefix('.')?.split('.') {
        let mut parts = segment.split('[');
        steps.push(Step::Field(parts.next().filter(|name| is_name(name))?));
        for index in parts {
            steps.push(Step::Index(index.strip_suffix(']')?.parse().ok()?));
        }
    }
    Some(steps)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn picks_values_and_names_what_it_cannot() {
        let status = json!({"job": {"id": "a1", "done": true}, "points": [{"at": 7}]});
        for (template, text) in
            [("{.job.id}", "a1"), ("{ $.points[0].at }", "7"), ("x-{.job.id}-{.job.done}", "x-a1-true")]
        {
            assert_eq!(expand(template, &status).as_deref(), Ok(text));
        }
        for template in ["{.missing}", "{.points[1].at}", "{.job}"] {
            assert_eq!(expand(template, &status), Err(PathError::NotFound(template.into())));
        }
        for template in ["{.job.id", "{..id}", "{.points[*].at}", "{range .points}", "{}"] {
            assert_eq!(expand(template, &status), Err(PathError::Unsupported(template.into())));
        }
    }
}
