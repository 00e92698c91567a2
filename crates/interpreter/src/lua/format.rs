//! Numbers as text, and `string.format`, as Go writes them.

use std::iter::Peekable;

use mlua::Value as LuaValue;

use super::convert::{as_number, type_name};

/// Rust's formatter takes no greater precision, and no script needs a wider column.
const MAX_WIDTH: usize = 10_000;

/// A whole number with all its digits; any other with the fewest that identify it.
pub(super) fn number_text(number: f64) -> String {
    match whole(number) {
        Some(whole) => whole.to_string(),
        None => Directive::default().float('g', number),
    }
}

fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && (i64::MIN as f64..i64::MAX as f64).contains(&number)).then_some(number as i64)
}

/// Fills in `template`. After each directive, `go_on` sees the length so far and may end the work with an error.
pub(super) fn sprintf(
    template: &str,
    arguments: &[LuaValue],
    go_on: impl Fn(usize) -> mlua::Result<()>,
) -> mlua::Result<String> {
    let (mut characters, mut arguments) = (template.chars().peekable(), arguments.iter());
    let mut text = String::new();
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        let directive = Directive::read(&mut characters);
        match characters.next() {
            None => text.push_str("%!(NOVERB)"),
            Some('%') => text.push('%'),
            Some(verb) => match arguments.next() {
                Some(argument) => text.push_str(&directive.apply(verb, argument)),
                None => text.push_str(&format!("%!{verb}(MISSING)")),
            },
        }
        go_on(text.len())?;
    }
    Ok(text)
}

/// What stands between `%` and the verb.
#[derive(Default)]
struct Directive {
    flags: String,
    width: usize,
    precision: Option<usize>,
}

impl Directive {
    fn read(characters: &mut Peekable<impl Iterator<Item = char>>) -> Self {
        let flags = std::iter::from_fn(|| characters.next_if(|flag| "+-# 0".contains(*flag))).collect();
        let width = read_count(characters);
        let precision = characters.next_if_eq(&'.').map(|_| read_count(characters));
        Self { flags, width, precision }
    }

    fn apply(&self, verb: char, argument: &LuaValue) -> String {
        if let Some(number) = as_number(argument) {
            return self.number(verb, number);
        }
        let text = match argument {
            LuaValue::String(text) => text.to_string_lossy(),
            LuaValue::Boolean(flag) => flag.to_string(),
            other => type_name(other).to_owned(),
        };
        match verb {
            's' | 'v' | 'q' | 'x' | 'X' => self.text(verb, &text),
            't' if argument.is_boolean() => self.text('s', &text),
            'd' | 'i' if argument.is_string() && text.trim().parse::<f64>().is_ok() => self.text('s', &text),
            'd' | 'i' if argument.is_string() => self.integer('d', 0),
            _ => format!("%!{verb}({}={text})", type_name(argument)),
        }
    }

    fn number(&self, verb: char, number: f64) -> String {
        match (verb, whole(number)) {
            ('s' | 'q', _) => self.text(verb, &number_text(number)),
            ('d' | 'i' | 'b' | 'o' | 'x' | 'X', _) | ('v', Some(_)) => self.integer(verb, number as i64),
            ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => self.float(verb, number),
            ('v', None) => self.float('g', number),
            ('c', _) => self.pad("", char::from_u32(number as u32).unwrap_or('\u{fffd}').encode_utf8(&mut [0; 4])),
            ('U', _) => self.pad("", &format!("U+{:04X}", number as i64)),
            _ => format!("%!{verb}(number={})", number_text(number)),
        }
    }

    fn text(&self, verb: char, text: &str) -> String {
        let text: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        let shown = match verb {
            'q' => quote(&text),
            'x' => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
            'X' => text.bytes().map(|byte| format!("{byte:02X}")).collect(),
            _ => text,
        };
        self.pad("", &shown)
    }

    fn integer(&self, verb: char, number: i64) -> String {
        let (size, least) = (number.unsigned_abs(), self.precision.unwrap_or(1));
        let (base, digits) = match verb {
            'b' => ("0b", format!("{size:0least$b}")),
            'o' => ("0", format!("{size:0least$o}")),
            'x' => ("0x", format!("{size:0least$x}")),
            'X' => ("0X", format!("{size:0least$X}")),
            _ => ("", format!("{size:0least$}")),
        };
        let base = if self.flags.contains('#') { base } else { "" };
        self.pad(&format!("{}{base}", self.sign(number < 0)), &digits)
    }

    fn float(&self, verb: char, number: f64) -> String {
        if !number.is_finite() {
            let infinity = if number < 0.0 { "-Inf" } else { "+Inf" };
            return self.pad("", if number.is_nan() { "NaN" } else { infinity });
        }
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        let digits = match verb {
            'f' | 'F' => format!("{size:.precision$}"),
            'e' | 'E' => with_go_exponent(&format!("{size:.precision$e}")),
            _ => general(size, self.precision),
        };
        let digits = if verb.is_ascii_uppercase() { digits.to_uppercase() } else { digits };
        self.pad(self.sign(number.is_sign_negative()), &digits)
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative { "-" } else { ["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or("") }
    }

    fn pad(&self, sign: &str, body: &str) -> String {
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        if self.flags.contains('-') {
            format!("{sign}{body}{}", " ".repeat(missing))
        } else if self.flags.contains('0') {
            format!("{sign}{}{body}", "0".repeat(missing))
        } else {
            format!("{}{sign}{body}", " ".repeat(missing))
        }
    }
}

fn read_count(characters: &mut Peekable<impl Iterator<Item = char>>) -> usize {
    let mut count = 0;
    while let Some(digit) = characters.next_if(char::is_ascii_digit).and_then(|digit| digit.to_digit(10)) {
        count = (count * 10 + digit as usize).min(MAX_WIDTH);
    }
    count
}

/// `%g`: an exponent only for very small and large numbers, and no trailing zeros.
fn general(size: f64, digits: Option<usize>) -> String {
    let digits = digits.map(|digits| digits.max(1));
    let rounded = match digits {
        Some(digits) => format!("{size:.*e}", digits - 1).parse().unwrap_or(size),
        None => size,
    };
    let scientific = format!("{rounded:e}");
    let plain_below = digits.unwrap_or(6) as i32;
    if (-4..plain_below).contains(&split_exponent(&scientific).1) {
        rounded.to_string()
    } else {
        with_go_exponent(&scientific)
    }
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    (mantissa, exponent.parse().unwrap_or(0))
}

/// Go gives an exponent a sign and at least two digits.
fn with_go_exponent(scientific: &str) -> String {
    let (mantissa, exponent) = split_exponent(scientific);
    format!("{mantissa}e{exponent:+03}")
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if character.is_ascii_control() => quoted.push_str(&format!("\\x{:02x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
