//! What a scalar without quotes means.

use serde_json::{Number, Value};

/// The value of an unquoted scalar; `None` for infinity and not-a-number, which JSON cannot hold.
pub(super) fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        ".nan" | ".NaN" | ".NAN" => None,
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => None,
        _ => Some(number(text).map_or_else(|| text.into(), Value::Number)),
    }
}

/// Whether some reader would take `text`, unquoted, for anything but a string.
pub(super) fn needs_quotes(text: &str) -> bool {
    !matches!(resolve(text), Some(Value::String(_))) || is_timestamp(text) || is_base_60(text)
}

/// A float as Go's `%g` prints it.
pub(super) fn format_float(value: f64) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => value.to_string(),
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Number> {
    if text.starts_with('.') {
        let between_digits = |(at, _): (usize, &str)| {
            let (before, after) = (text.get(..at).unwrap_or(""), text.get(at + 1..).unwrap_or(""));
            before.ends_with(|c: char| c.is_ascii_digit()) && after.starts_with(|c: char| c.is_ascii_digit())
        };
        return text.match_indices('_').all(between_digits).then(|| float(&text.replace('_', "")))?;
    }
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == '+' || first == '-') {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| float(&text))
}

fn integer(text: &str) -> Option<Number> {
    let magnitude = unsigned(text);
    let (radix, digits) = match magnitude.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if magnitude.starts_with('0') => (8, magnitude),
        _ => (10, magnitude),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match text.chars().next() {
        Some('-') => 0_i64.checked_sub_unsigned(magnitude).map(Number::from),
        Some('+') => i64::try_from(magnitude).ok().map(Number::from),
        _ => Some(magnitude.into()),
    }
}

/// Refuses `inf` and `nan`, which Rust would read, and whatever overflows.
fn float(text: &str) -> Option<Number> {
    Number::from_f64(text.parse().ok()?)
}

fn digits(text: &str, width: std::ops::RangeInclusive<usize>) -> Option<u32> {
    (width.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().ok())?
}

fn is_timestamp(text: &str) -> bool {
    if let Some((date, time)) = text.split_once(' ') {
        return is_date(date) && is_time(time.trim_start_matches(' '));
    }
    match text.split_once(['T', 't']) {
        Some((date, time)) => is_date(date) && without_zone(time).is_some_and(is_time),
        None => is_date(text),
    }
}

fn is_date(text: &str) -> bool {
    let mut parts = text.splitn(3, '-');
    let mut next = |width| digits(parts.next()?, width);
    let (Some(year), Some(month), Some(day)) = (next(4..=4), next(1..=2), next(1..=2)) else { return false };
    jiff::civil::Date::new(year as i16, month as i8, day as i8).is_ok()
}

fn is_time(text: &str) -> bool {
    let (clock, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let mut parts = clock.splitn(3, ':');
    let mut below = |limit| parts.next().and_then(|part| digits(part, 1..=2)).is_some_and(|value| value < limit);
    below(24) && below(60) && below(60) && !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_zone(time: &str) -> Option<&str> {
    time.strip_suffix('Z').or_else(|| {
        let (time, offset) = time.split_once(['+', '-'])?;
        let (hours, minutes) = offset.split_once(':')?;
        (digits(hours, 2..=2)? <= 24 && digits(minutes, 2..=2)? <= 60).then_some(time)
    })
}

/// Such as `12:30`, which YAML 1.1 reads as 750.
fn is_base_60(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = unsigned(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    first.starts_with(|c: char| c.is_ascii_digit())
        && is_digits(first)
        && is_digits(fraction)
        && rest.split(':').all(|part| digits(part, 1..=2).is_some_and(|value| value < 60))
}
