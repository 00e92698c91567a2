//! From a JSON value to YAML text in block style.

use serde_json::{Map, Number, Value};

use super::{key_order, plain};

/// Past this column a scalar is folded at its next single space.
const WIDTH: usize = 80;
const INDENT: usize = 2;
/// Longer keys are written after a `?`.
const MAX_INLINE_KEY: usize = 128;

pub(crate) fn print(value: &Value) -> String {
    let mut printer = Printer::default();
    printer.node(value, 0);
    printer.start_line(0);
    printer.out
}

#[derive(Default)]
struct Printer {
    out: String,
    column: usize,
}

impl Printer {
    /// Prints `value` from the cursor on; its further lines start at `indent`.
    fn node(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Object(fields) if !fields.is_empty() => self.map(fields, indent),
            Value::Array(items) if !items.is_empty() => self.list(items, indent),
            Value::String(text) => self.string(text, Some(indent.max(INDENT))),
            Value::Number(number) => self.put(&format_number(number)),
            other => self.put(&other.to_string()),
        }
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            self.put("- ");
            self.node(item, indent + INDENT);
        }
    }

    fn map(&mut self, fields: &Map<String, Value>, indent: usize) {
        for (index, (key, value)) in key_order::sorted(fields.iter()).into_iter().enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            if key.len() > MAX_INLINE_KEY || key.contains(is_break) {
                self.put("? ");
                self.string(key, Some(indent + INDENT));
                self.start_line(indent);
                self.put(": ");
                self.node(value, indent + INDENT);
            } else {
                self.string(key, None);
                self.put(":");
                self.field_value(value, indent);
            }
        }
    }

    /// A list under a key is not indented.
    fn field_value(&mut self, value: &Value, indent: usize) {
        let inner = if value.is_array() { indent } else { indent + INDENT };
        match value {
            Value::Object(fields) if !fields.is_empty() => self.start_line(inner),
            Value::Array(items) if !items.is_empty() => self.start_line(inner),
            _ => self.put(" "),
        }
        self.node(value, inner);
    }

    /// With no `indent` the string stays on one line.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        match indent {
            _ if needs_double_quotes(text) => self.double_quoted(text, indent),
            None if text.contains('\n') => self.double_quoted(text, indent),
            Some(indent) if text.contains('\n') => self.literal(text, indent),
            _ if looks_like_syntax(text) => {
                self.put("'");
                self.folded(&text.replace('\'', "''"), indent);
                self.put("'");
            }
            _ => self.folded(text, indent),
        }
    }

    fn folded(&mut self, text: &str, indent: Option<usize>) {
        for (before, character, after) in with_neighbours(text) {
            let is_lone_space = character == ' ' && [before, after].iter().all(|next| next.is_some_and(|c| c != ' '));
            match indent {
                Some(indent) if is_lone_space && self.column > WIDTH => self.start_line(indent),
                _ => self.put_in_block(character, indent.unwrap_or(0)),
            }
        }
    }

    fn double_quoted(&mut self, text: &str, indent: Option<usize>) {
        self.put("\"");
        for (before, character, after) in with_neighbours(text) {
            let is_first_space = character == ' ' && before.is_some_and(|c| c != ' ') && after.is_some();
            match indent {
                Some(indent) if is_first_space && self.column > WIDTH => {
                    self.start_line(indent);
                    self.put(if after == Some(' ') { "\\" } else { "" });
                }
                _ => self.put(&escape(character)),
            }
        }
        self.put("\"");
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with(|first| first == ' ' || is_break(first)) { "|2" } else { "|" });
        self.put(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.start_line(0);
        text.chars().for_each(|character| self.put_in_block(character, indent));
    }

    /// Indents a line when its first character comes, so that empty lines stay empty.
    fn put_in_block(&mut self, character: char, indent: usize) {
        if is_break(character) {
            self.out.push(character);
            self.column = 0;
            return;
        }
        if self.column == 0 {
            self.start_line(indent);
        }
        self.out.push(character);
        self.column += 1;
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
    }
}

fn needs_double_quotes(text: &str) -> bool {
    let pairs = || text.chars().zip(text.chars().skip(1));
    if !text.chars().all(is_printable) || pairs().any(|(first, second)| first == ' ' && is_break(second)) {
        true
    } else if text.contains('\n') {
        text.ends_with(' ')
    } else {
        plain::needs_quotes(text) || pairs().any(|(first, second)| is_break(first) && second == ' ')
    }
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(is_break)
}

fn with_neighbours(text: &str) -> impl Iterator<Item = (Option<char>, char, Option<char>)> {
    let before = std::iter::once(None).chain(text.chars().map(Some));
    let after = text.chars().skip(1).map(Some).chain([None]);
    before.zip(text.chars()).zip(after).map(|((before, character), after)| (before, character, after))
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != '\u{feff}'
}

fn escape(character: char) -> String {
    let short = match character {
        '\0' => '0',
        '\u{7}' => 'a',
        '\u{8}' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\u{b}' => 'v',
        '\u{c}' => 'f',
        '\r' => 'r',
        '\u{1b}' => 'e',
        '\u{85}' => 'N',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        '"' | '\\' => character,
        _ if is_printable(character) => return character.into(),
        '\0'..='\u{ff}' => return format!("\\x{:02X}", u32::from(character)),
        '\0'..='\u{ffff}' => return format!("\\u{:04X}", u32::from(character)),
        _ => return format!("\\U{:08X}", u32::from(character)),
    };
    format!("\\{short}")
}

/// A whole float prints as an integer, because Karmada's YAML has passed through JSON.
fn format_number(number: &Number) -> String {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else {
        return number.to_string();
    };
    match float.to_string().parse::<i128>() {
        Ok(whole) if (i64::MIN.into()..=u64::MAX.into()).contains(&whole) => whole.to_string(),
        _ => plain::format_float(float),
    }
}
