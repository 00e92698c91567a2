//! The `kube` module.

use flotilla_api::Quantity;
use mlua::{Lua, Table, Value as LuaValue, Variadic};
use serde_json::{Value, json};

use super::{
    budget::budgeted,
    convert::{to_json, to_lua, type_name},
};
use crate::{json::Invalid, pod};

const MAX_QUANTITY_LENGTH: usize = 256;

pub(super) fn module(lua: &Lua, priority_class: bool) -> mlua::Result<Table> {
    lua.create_table_from([
        ("resourceAdd", budgeted(lua, resource_add)?),
        ("getResourceQuantity", budgeted(lua, resource_quantity)?),
        ("accuratePodRequirements", budgeted(lua, move |lua, pod| pod_requirements(lua, pod, priority_class))?),
        ("getPodDependencies", budgeted(lua, pod_dependencies)?),
    ])
}

fn resource_add(_: &Lua, amounts: Variadic<LuaValue>) -> mlua::Result<String> {
    Ok(amounts.iter().map(quantity).sum::<mlua::Result<Quantity>>()?.to_string())
}

fn resource_quantity(_: &Lua, amount: LuaValue) -> mlua::Result<f64> {
    let amount = quantity(&amount)?;
    if amount < Quantity::ZERO { Err(mlua::Error::runtime("the quantity is negative")) } else { Ok(amount.to_f64()) }
}

fn pod_requirements(lua: &Lua, template: Table, priority_class: bool) -> mlua::Result<LuaValue> {
    let requirements = pod::requirements(&pod_template(&template)?["spec"], priority_class);
    to_lua(lua, &json!(requirements.map_err(|Invalid(why)| mlua::Error::runtime(why))?))
}

fn pod_dependencies(lua: &Lua, (template, namespace): (Table, Option<String>)) -> mlua::Result<LuaValue> {
    const MAX_NAMESPACE_LENGTH: usize = 253;
    let namespace = namespace.as_deref().unwrap_or("default");
    if namespace.len() > MAX_NAMESPACE_LENGTH {
        return Err(mlua::Error::runtime("the namespace is too long"));
    }
    to_lua(lua, &json!(pod::dependencies(&pod_template(&template)?["spec"], namespace)))
}

fn pod_template(template: &Table) -> mlua::Result<Value> {
    Ok(to_json(template, &[])?.unwrap_or_default())
}

fn quantity(amount: &LuaValue) -> mlua::Result<Quantity> {
    match amount {
        LuaValue::Nil => Ok(Quantity::ZERO),
        LuaValue::String(text) if text.as_bytes().len() <= MAX_QUANTITY_LENGTH => {
            text.to_string_lossy().parse().map_err(mlua::Error::runtime)
        }
        LuaValue::String(_) => Err(mlua::Error::runtime("the quantity is too long")),
        other => Err(mlua::Error::runtime(format!("a quantity must be a string or nil, not a {}", type_name(other)))),
    }
}
