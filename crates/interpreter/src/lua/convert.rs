//! JSON to Lua and back, by Karmada's rules.

use std::{
    collections::{HashMap, HashSet},
    ffi::c_void,
};

use mlua::{Lua, Table, Value as LuaValue};
use serde_json::{Map, Number, Value};

use crate::json::{MAX_BYTES, MAX_DEPTH, OBJECT_BYTES, VALUE_BYTES};

/// Numbers become doubles, nulls vanish (from lists too), and `{}` and `[]` both become an empty table.
pub(super) fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    Ok(match value {
        Value::Null => LuaValue::Nil,
        Value::Bool(flag) => LuaValue::Boolean(*flag),
        Value::Number(number) => number.as_f64().map_or(LuaValue::Nil, LuaValue::Number),
        Value::String(text) => LuaValue::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            for item in items.iter().filter(|item| !item.is_null()) {
                table.raw_push(to_lua(lua, item)?)?;
            }
            LuaValue::Table(table)
        }
        Value::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            for (name, field) in fields {
                table.raw_set(name.as_str(), to_lua(lua, field)?)?;
            }
            LuaValue::Table(table)
        }
    })
}

/// Converts `table`, or gives `None` if it is empty.
///
/// An empty table inside it could be a list or an object. It becomes what `models` have at the same path, list
/// positions aside, and is left out if they have nothing empty there.
pub(super) fn to_json(table: &Table, models: &[Value]) -> mlua::Result<Option<Value>> {
    let mut empties = Empties::default();
    for model in models {
        empties.note(model);
    }
    Encoder { seen: HashSet::new(), free: MAX_BYTES }.table(table, Some(&empties), 0)
}

pub(super) fn as_number(value: &LuaValue) -> Option<f64> {
    value.as_number().or(value.as_integer().map(|whole| whole as f64))
}

/// The type as Lua names it.
pub(super) fn type_name(value: &LuaValue) -> &'static str {
    if value.is_integer() { "number" } else { value.type_name() }
}

/// The paths at which some JSON has an empty object or list.
#[derive(Default)]
struct Empties<'a> {
    object: bool,
    list: bool,
    fields: HashMap<&'a str, Empties<'a>>,
}

impl<'a> Empties<'a> {
    fn note(&mut self, value: &'a Value) {
        match value {
            Value::Array(items) => {
                self.list |= items.is_empty();
                items.iter().for_each(|item| self.note(item));
            }
            Value::Object(fields) => {
                self.object |= fields.is_empty();
                for (name, field) in fields.iter().filter(|(_, field)| field.is_object() || field.is_array()) {
                    self.fields.entry(name).or_default().note(field);
                }
            }
            _ => {}
        }
    }

    fn stand_in(&self) -> Option<Value> {
        if self.object { Some(Value::Object(Map::new())) } else { self.list.then(|| Value::Array(Vec::new())) }
    }
}

struct Encoder {
    seen: HashSet<*const c_void>,
    /// The bytes that are left. One long string may be in a table many times.
    free: usize,
}

impl Encoder {
    fn value(&mut self, value: &LuaValue, empties: Option<&Empties>, depth: usize) -> mlua::Result<Option<Value>> {
        self.spend(VALUE_BYTES)?;
        match value {
            LuaValue::Boolean(flag) => Ok(Some(Value::Bool(*flag))),
            LuaValue::String(text) => Ok(Some(Value::String(self.text(text)?))),
            LuaValue::Table(table) => Ok(self.table(table, empties, depth + 1)?.or_else(|| empties?.stand_in())),
            other => match as_number(other) {
                Some(number) => json_number(number).map(Some),
                None => Err(no_json(&format!("a {}", type_name(other)))),
            },
        }
    }

    fn table(&mut self, table: &Table, empties: Option<&Empties>, depth: usize) -> mlua::Result<Option<Value>> {
        if depth >= MAX_DEPTH {
            return Err(no_json("tables nested so deeply"));
        }
        if !self.seen.insert(table.to_pointer()) {
            return Err(no_json("the same table twice"));
        }
        let (mut fields, mut items, mut named) = (Map::new(), Vec::new(), false);
        table.for_each(|key: LuaValue, value: LuaValue| {
            match key {
                LuaValue::Integer(position) => items.push((position, self.value(&value, empties, depth)?)),
                LuaValue::String(name) => {
                    let name = self.text(&name)?;
                    let empties = empties.and_then(|empties| empties.fields.get(name.as_str()));
                    fields.extend(self.value(&value, empties, depth)?.map(|field| (name, field)));
                    named = true;
                }
                other => return Err(no_json(&format!("a key that is a {}", type_name(&other)))),
            }
            Ok(())
        })?;
        match (named, items.is_empty()) {
            (false, true) => Ok(None),
            (true, true) => self.spend(OBJECT_BYTES).map(|()| Some(Value::Object(fields))),
            (false, false) => list(items).map(Some),
            (true, false) => Err(no_json("a table with both names and positions as keys")),
        }
    }

    fn text(&mut self, text: &mlua::LuaString) -> mlua::Result<String> {
        self.spend(text.as_bytes().len())?;
        Ok(text.to_string_lossy())
    }

    fn spend(&mut self, bytes: usize) -> mlua::Result<()> {
        self.free = self.free.checked_sub(bytes).ok_or_else(|| mlua::Error::MemoryError("too much JSON".into()))?;
        Ok(())
    }
}

fn list(mut items: Vec<(i64, Option<Value>)>) -> mlua::Result<Value> {
    items.sort_by_key(|(position, _)| *position);
    if !items.iter().zip(1..).all(|((position, _), expected)| *position == expected) {
        return Err(no_json("a list with gaps"));
    }
    Ok(items.into_iter().filter_map(|(_, item)| item).collect())
}

/// A whole number has no fraction. Beyond 2^53 its digits are the fewest that identify the double, padded with zeros.
fn json_number(number: f64) -> mlua::Result<Value> {
    match number.to_string().parse::<i64>() {
        Ok(whole) => Ok(whole.into()),
        Err(_) => Number::from_f64(number).map(Value::Number).ok_or_else(|| no_json("an infinite or undefined number")),
    }
}

fn no_json(what: &str) -> mlua::Error {
    mlua::Error::runtime(format!("JSON cannot hold {what}"))
}
