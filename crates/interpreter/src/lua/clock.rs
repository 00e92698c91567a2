//! `os.time` and `os.date`, always in UTC.

use jiff::{SignedDuration, Timestamp, civil::Date, tz::TimeZone};
use mlua::{IntoLua, Lua, Table, Value as LuaValue};

use super::convert::as_number;

const MAX_LAYOUT: usize = 1000;

pub(super) fn module(lua: &Lua) -> mlua::Result<Table> {
    lua.create_table_from([("time", lua.create_function(time)?), ("date", lua.create_function(date)?)])
}

fn time(_: &Lua, fields: Option<Table>) -> mlua::Result<f64> {
    let Some(fields) = fields else { return Ok(Timestamp::now().as_second() as f64) };
    let field = |name: &str, default: i32| {
        let number = fields.raw_get::<LuaValue>(name).ok().as_ref().and_then(as_number);
        i64::from(number.map_or(default, |number| number as i32))
    };
    // Every field may overflow into the next larger one, so that scripts can add to a date.
    let months = field("year", -1) * 12 + field("month", -1) - 1;
    let year = i16::try_from(months.div_euclid(12)).map_err(|_| out_of_range())?;
    let first = Date::new(year, months.rem_euclid(12) as i8 + 1, 1).map_err(|_| out_of_range())?;
    let hours = (field("day", -1) - 1) * 24 + field("hour", 12);
    let into_month = SignedDuration::from_secs((hours * 60 + field("min", 0)) * 60 + field("sec", 0));
    Ok((first.duration_since(Date::constant(1970, 1, 1)) + into_month).as_secs() as f64)
}

fn date(lua: &Lua, (layout, seconds): (Option<String>, Option<f64>)) -> mlua::Result<LuaValue> {
    let instant = seconds.map_or(Ok(Timestamp::now()), |seconds| Timestamp::from_second(seconds as i64));
    let time = TimeZone::UTC.to_datetime(instant.map_err(|_| out_of_range())?);
    let layout = layout.as_deref().unwrap_or("%c").trim_start_matches('!');
    if layout.len() > MAX_LAYOUT {
        return Err(mlua::Error::runtime("the date format is too long"));
    }
    if layout.starts_with("*t") {
        let fields = lua.create_table_from([
            ("month", time.month()),
            ("day", time.day()),
            ("hour", time.hour()),
            ("min", time.minute()),
            ("sec", time.second()),
            ("wday", time.weekday().to_sunday_one_offset()),
        ])?;
        fields.raw_set("year", time.year())?;
        fields.raw_set("yday", time.day_of_year())?;
        fields.raw_set("isdst", false)?;
        return fields.into_lua(lua);
    }
    jiff::fmt::strtime::format(known_directives(layout), time).map_err(mlua::Error::runtime)?.into_lua(lua)
}

/// Rewrites `layout` so that the directives that Karmada does not know stay as text, as they do there.
fn known_directives(layout: &str) -> String {
    let (mut characters, mut known) = (layout.chars(), String::new());
    while let Some(character) = characters.next() {
        if character != '%' {
            known.push(character);
            continue;
        }
        match characters.next() {
            None | Some('%') => known.push_str("%%"),
            Some('c') => known.push_str("%d %b %y %H:%M UTC"),
            Some('x') => known.push_str("%m/%d/%y"),
            Some('X') => known.push_str("%H:%M:%S"),
            Some('z') => known.push_str("+0000"),
            Some('Z') => known.push_str("UTC"),
            Some(letter) if "aAbBdFHImMpPSwyY".contains(letter) => known.extend(['%', letter]),
            Some(letter) => known.extend(['%', '%', letter]),
        }
    }
    known
}

fn out_of_range() -> mlua::Error {
    mlua::Error::runtime("the date is out of range")
}
