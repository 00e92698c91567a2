//! Why an operation has no answer, as a message that is safe to put in an Event.

use std::{fmt, sync::Arc};

use flotilla_api::Gvk;

use crate::Operation;

/// How much of a script's or webhook's message an error quotes, in characters.
const MAX_QUOTE: usize = 500;

/// Who answers an operation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Source {
    /// The Lua script in the ResourceInterpreterCustomization of this name.
    #[error("customization {}", .0.escape_debug())]
    Customization(Arc<str>),
    /// The webhook `<configuration>/<hook>`.
    #[error("webhook {}", .0.escape_debug())]
    Webhook(Arc<str>),
    /// The rules that flotilla bundles for a third-party kind.
    #[error("bundled rule")]
    Bundled,
    /// The rules for Kubernetes' own kinds.
    #[error("built-in rule")]
    BuiltIn,
}

/// A failed operation.
///
/// The text is one line of bounded length. For a Secret it repeats nothing that a script, a webhook or a decoder said,
/// because they may quote the object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}{}: {operation} of {kind}: {cause}", .line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct Error {
    origin: Source,
    operation: Operation,
    kind: Gvk,
    line: Option<u32>,
    cause: Box<str>,
}

impl Error {
    pub(crate) fn new(origin: Source, operation: Operation, kind: &Gvk, failure: Failure) -> Self {
        let Failure { summary, quote, line, .. } = failure;
        let cause = match quote {
            None => summary,
            Some(_) if kind.is_secret() => format!("{summary} (details withheld, as they may quote the Secret)"),
            Some(quote) => format!("{summary}: {quote}"),
        };
        Self { origin, operation, kind: kind.clone(), line, cause: cause.into() }
    }

    /// The customization, webhook or rule that failed.
    pub fn origin(&self) -> &Source {
        &self.origin
    }
}

/// What went wrong inside a source. [`Error`] adds who was asked what.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    /// flotilla's own message, which never holds a value of the object.
    pub(crate) summary: String,
    /// Someone else's words, which may.
    quote: Option<String>,
    line: Option<u32>,
    /// Whether the call used up its time or memory, which makes it costly to repeat.
    pub(crate) overran: bool,
}

impl Failure {
    pub(crate) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), quote: None, line: None, overran: false }
    }

    pub(crate) fn overrun(summary: impl Into<String>) -> Self {
        Self { overran: true, ..Self::new(summary) }
    }

    pub(crate) fn quoting(self, words: impl fmt::Display) -> Self {
        Self { quote: Some(one_line(&words.to_string())), ..self }
    }

    pub(crate) fn at(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }
}

/// Shortens `text` and escapes whatever could break a log line or steer a terminal.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for (position, character) in text.trim().chars().enumerate() {
        if position == MAX_QUOTE {
            line.push_str("...");
            break;
        }
        match character {
            '"' | '\'' | '\\' => line.push(character),
            _ => line.extend(character.escape_debug()),
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(kind: Gvk, words: &str) -> String {
        let failure = Failure::new("the script failed").quoting(words).at(Some(7));
        Error::new(Source::Customization("mine".into()), Operation::Retain, &kind, failure).to_string()
    }

    #[test]
    fn names_source_line_operation_and_kind_on_one_line() {
        assert_eq!(
            text(Gvk::fixed("a.io/v1", "Secret"), "bad 'x'\n\u{1b}[2J"),
            r"customization mine, line 7: Retain of a.io/v1 Secret: the script failed: bad 'x'\n\u{1b}[2J"
        );
    }

    #[test]
    fn quotes_nothing_about_a_secret() {
        let text = text(Gvk::fixed("v1", "Secret"), "hunter2");
        assert!(text.contains("line 7") && !text.contains("hunter2"), "{text}");
    }

    #[test]
    fn long_quotes_are_cut() {
        assert!(text(Gvk::fixed("v1", "Pod"), &"é".repeat(100_000)).chars().count() < 600);
    }
}
