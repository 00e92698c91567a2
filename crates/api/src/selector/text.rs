//! Label selectors as `kubectl -l` takes them.

use std::{fmt, str::FromStr};

use super::{InvalidSelector, LabelSelector, Requirement};

impl FromStr for LabelSelector {
    type Err = InvalidSelector;

    /// Unlike kubectl, this refuses the empty text, which is more often an unset variable than a wish for everything.
    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        let mut is_in_list = false;
        let ends_requirement = |c: char| {
            is_in_list = (is_in_list || c == '(') && c != ')';
            c == ',' && !is_in_list
        };
        let match_expressions = text.split(ends_requirement).map(requirement).collect::<Result<_, _>>()?;
        Ok(Self { match_expressions, ..Self::default() })
    }
}

fn requirement(text: &str) -> Result<Requirement, InvalidSelector> {
    let text = text.trim();
    let unreadable = || InvalidSelector::Syntax(text.into());
    let (key, operator, values) = if let Some((head, list)) = text.strip_suffix(')').and_then(|it| it.split_once('(')) {
        let values = if list.trim().is_empty() { Vec::new() } else { list.split(',').collect() };
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => (key, "In", values),
            [key, "notin"] => (key, "NotIn", values),
            _ => return Err(unreadable()),
        }
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, "NotIn", vec![value])
    } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
        (key, "In", vec![value])
    } else if text.is_empty() || text.contains(' ') {
        return Err(unreadable());
    } else {
        text.strip_prefix('!').map_or((text, "Exists", Vec::new()), |key| (key, "DoesNotExist", Vec::new()))
    };
    let values = values.into_iter().map(|value| value.trim().to_owned()).collect();
    let requirement = Requirement { key: key.trim().into(), operator: operator.into(), values };
    requirement.validate().map(|()| requirement)
}

/// The text means the same as the selector only if the selector is [valid](LabelSelector::validate).
impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let tests = self.match_expressions.iter().map(|Requirement { key, operator, values }| {
            match (operator.as_str(), values.as_slice()) {
                ("Exists", _) => key.clone(),
                ("DoesNotExist", _) => format!("!{key}"),
                ("In", [value]) => format!("{key}={value}"),
                ("NotIn", [value]) => format!("{key}!={value}"),
                _ => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
            }
        });
        f.write_str(&labels.chain(tests).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_forms_are_read_and_written() {
        let selector: LabelSelector = " a = 1,b==2, c!=3,x.io/d in (4, 5),e notin(6,7),f,!g,h=".parse().unwrap();
        assert_eq!(selector.to_string(), "a=1,b=2,c!=3,x.io/d in (4,5),e notin (6,7),f,!g,h=");
        assert_eq!(selector.to_string().parse(), Ok(selector));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", " ", "a=1,", "a in ()", "a in (1", "a in 1", "a b", "a=1=2", "=1", "!", "a: b", "{}", "a>1"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text:?}");
        }
    }
}
