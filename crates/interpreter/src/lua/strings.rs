//! The part of `string` that is written in Rust, to be interruptible or to agree with Go.

use mlua::{IntoLua, Lua, LuaString, MultiValue, Table, Value as LuaValue, Variadic};

use super::{
    budget::{self, MAX_STRING, budgeted},
    format::sprintf,
    pattern::{Capture, Match, Pattern, find_plain},
};

const MAX_ARGUMENT: usize = 1_000_000;

pub(super) fn install(lua: &Lua, string: &Table) -> mlua::Result<()> {
    string.raw_set("find", budgeted(lua, find)?)?;
    string.raw_set("match", budgeted(lua, first_match)?)?;
    string.raw_set("gmatch", budgeted(lua, next_match)?)?;
    string.raw_set("format", budgeted(lua, format)?)?;
    string.raw_set("lower", budgeted(lua, |_, text| recase(&text, str::to_lowercase))?)?;
    string.raw_set("upper", budgeted(lua, |_, text| recase(&text, str::to_uppercase))?)
}

fn find(
    lua: &Lua,
    (subject, pattern, start, plain): (LuaString, LuaString, Option<f64>, Option<bool>),
) -> mlua::Result<MultiValue> {
    let (subject, pattern) = (bounded(&subject)?, bounded(&pattern)?);
    let from = offset(start, subject.len());
    let found = match plain {
        Some(true) => find_plain(&subject, &pattern, from, lua)?,
        _ => Pattern::parse(&pattern)?.find(&subject, from, lua)?,
    };
    let Some(Match { whole, captures }) = found else { return lua.pack_multi(LuaValue::Nil) };
    lua.pack_multi((whole.start + 1, whole.end, values(lua, &subject, captures)?))
}

fn first_match(lua: &Lua, (subject, pattern, start): (LuaString, LuaString, Option<f64>)) -> mlua::Result<MultiValue> {
    let (subject, pattern) = (bounded(&subject)?, Pattern::parse(&pattern.as_bytes())?);
    captured(lua, &subject, pattern.find(&subject, offset(start, subject.len()), lua)?)
}

/// One step of `gmatch`: the offset to go on from, then the captures. The prelude makes an iterator of it, so that what
/// a loop holds on to is Lua's memory and counts against the limit.
fn next_match(lua: &Lua, (subject, pattern, from): (LuaString, LuaString, usize)) -> mlua::Result<MultiValue> {
    let (subject, pattern) = (bounded(&subject)?, pattern.as_bytes());
    if from > 0 && pattern.starts_with(b"^") {
        return Ok(MultiValue::new());
    }
    let found = Pattern::parse(&pattern)?.find(&subject, from, lua)?;
    let next = found.as_ref().map(|found| found.whole.end.max(found.whole.start + 1));
    lua.pack_multi((next, captured(lua, &subject, found)?))
}

fn format(lua: &Lua, (template, arguments): (LuaString, Variadic<LuaValue>)) -> mlua::Result<String> {
    let template = bounded(&template)?;
    let go_on = |length| if length > MAX_STRING { Err(budget::string_too_long(lua)) } else { budget::check(lua) };
    sprintf(&String::from_utf8_lossy(&template), &arguments, go_on)
}

fn recase(text: &LuaString, convert: fn(&str) -> String) -> mlua::Result<String> {
    Ok(convert(&String::from_utf8_lossy(&bounded(text)?)))
}

fn bounded(text: &LuaString) -> mlua::Result<mlua::BorrowedBytes> {
    let bytes = text.as_bytes();
    if bytes.len() > MAX_ARGUMENT {
        return Err(mlua::Error::runtime(format!("a string argument is longer than {MAX_ARGUMENT} bytes")));
    }
    Ok(bytes)
}

/// The offset for a Lua position, which counts from 1, or from the end if negative.
fn offset(position: Option<f64>, length: usize) -> usize {
    match position {
        Some(position) if position < 0.0 => length.saturating_sub(-position as usize),
        Some(position) => (position as usize).saturating_sub(1),
        None => 0,
    }
}

/// The captures, or the whole match if the pattern has none, or nil.
fn captured(lua: &Lua, subject: &[u8], found: Option<Match>) -> mlua::Result<MultiValue> {
    match found {
        None => lua.pack_multi(LuaValue::Nil),
        Some(Match { whole, captures }) if captures.is_empty() => values(lua, subject, vec![Capture::Text(whole)]),
        Some(Match { captures, .. }) => values(lua, subject, captures),
    }
}

fn values(lua: &Lua, subject: &[u8], captures: Vec<Capture>) -> mlua::Result<MultiValue> {
    let value = |capture| match capture {
        Capture::Text(range) => lua.create_string(subject.get(range).unwrap_or_default()).map(LuaValue::String),
        Capture::Position(offset) => (offset + 1).into_lua(lua),
    };
    captures.into_iter().map(value).collect()
}
