//! A Lua state that lives for one call, so that nothing a script does can outlast the call.

use std::sync::LazyLock;

use mlua::{
    HookTriggers, IntoLua, Lua, LuaOptions, MultiValue, StdLib, Value as LuaValue, Variadic, VmState, chunk::ChunkMode,
};
use serde_json::Value;

use super::{
    budget::{self, budgeted},
    clock, convert,
    dialect::translate,
    format::number_text,
    kube, strings, trace,
};
use crate::error::{Failure, one_line};

const INSTRUCTIONS_BETWEEN_CHECKS: u32 = 100;

static PRELUDE: LazyLock<mlua::Result<Bytecode>> =
    LazyLock::new(|| Bytecode::dump(include_bytes!("prelude.lua"), trace::PRELUDE));

/// A compiled chunk. Lua trusts bytecode blindly, so the only way to get one is from source text.
pub(super) struct Bytecode(Vec<u8>);

impl Bytecode {
    pub(super) fn compile(source: &str) -> Result<Self, Failure> {
        let compile = |exact| Self::dump(&translate(source, exact), trace::SCRIPT);
        compile(true).or_else(|_| compile(false)).map_err(|error| {
            let (message, line) = trace::explain(&error);
            Failure::new("the script does not compile").quoting(message).at(line)
        })
    }

    fn dump(source: &[u8], name: &str) -> mlua::Result<Self> {
        let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?;
        lua.set_memory_limit(budget::MEMORY)?;
        Ok(Self(lua.load(source).set_name(name).set_mode(ChunkMode::Text).into_function()?.dump(false)))
    }

    fn run(&self, lua: &Lua, arguments: impl mlua::IntoLuaMulti) -> mlua::Result<()> {
        lua.load(self.0.as_slice()).set_mode(ChunkMode::Binary).call(arguments)
    }
}

/// What a script can learn or tell beyond its arguments and results.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// Whether `kube.accuratePodRequirements` names the priority class.
    pub(super) priority_class: bool,
    /// Whether `print` reaches the log.
    pub(super) may_print: bool,
}

/// Evaluates `script`, calls the global `function` that it defines, and gives the results to `read`.
pub(super) fn call(
    settings: Settings,
    script: &Bytecode,
    function: &str,
    arguments: &[Value],
    read: impl FnOnce(MultiValue) -> mlua::Result<Value>,
) -> Result<Value, Failure> {
    let lua = &start(settings).map_err(|error| Failure::new("Lua did not start").quoting(error))?;
    let results =
        evaluate(lua, script, function, arguments).map_err(|error| blame(lua, "the script failed", &error))?;
    let results = results.ok_or_else(|| Failure::new(format!("the script defines no function {function}")))?;
    read(results).map_err(|error| blame(lua, &format!("{function} returned no usable result"), &error))
}

/// The clock starts now.
fn start(settings: Settings) -> mlua::Result<Lua> {
    let prelude = PRELUDE.as_ref().map_err(Clone::clone)?;
    let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH, LuaOptions::new())?;
    budget::start(&lua);

    let globals = lua.globals();
    strings::install(&lua, &globals.raw_get("string")?)?;
    globals.raw_set("os", clock::module(&lua)?)?;
    let print = move |_: &Lua, values| if settings.may_print { print(values) } else { Ok(()) };
    globals.raw_set("print", budgeted(&lua, print)?)?;

    let native = lua.create_table()?;
    native.raw_set("kube", kube::module(&lua, settings.priority_class)?)?;
    native.raw_set("caught", budgeted(&lua, caught)?)?;
    native.raw_set("number_text", lua.create_function(|_, number| Ok(number_text(number)))?)?;
    native.raw_set("max_string", budget::MAX_STRING)?;
    native.raw_set("too_long", budgeted(&lua, |lua, ()| Err::<(), _>(budget::string_too_long(lua)))?)?;
    prelude.run(&lua, native)?;

    let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_BETWEEN_CHECKS);
    lua.set_global_hook(triggers, |lua, _| budget::check(lua).map(|()| VmState::Continue))?;
    Ok(lua)
}

fn evaluate(lua: &Lua, script: &Bytecode, function: &str, arguments: &[Value]) -> mlua::Result<Option<MultiValue>> {
    let arguments: mlua::Result<MultiValue> = arguments.iter().map(|value| convert::to_lua(lua, value)).collect();
    lua.set_memory_limit(lua.used_memory() + budget::MEMORY)?;
    script.run(lua, ())?;
    let LuaValue::Function(function) = lua.globals().raw_get(function)? else { return Ok(None) };
    function.call(arguments?).map(Some)
}

fn blame(lua: &Lua, summary: &str, error: &mlua::Error) -> Failure {
    if trace::is_out_of_memory(error) {
        budget::out_of_memory(lua);
    }
    let (message, line) = trace::explain(error);
    match budget::overrun(lua) {
        Some(overrun) => overrun,
        None if message.ends_with("stack overflow") => {
            Failure::overrun("the script was stopped: it recursed too deeply").at(line)
        }
        None => Failure::new(summary).quoting(message).at(line),
    }
}

/// What `pcall` hands to the script for an error. Running out of time or memory is raised again instead.
fn caught(lua: &Lua, error: LuaValue) -> mlua::Result<LuaValue> {
    match &error {
        LuaValue::String(message) if message == "not enough memory" => Err(budget::out_of_memory(lua)),
        LuaValue::Error(error) if trace::is_out_of_memory(error) => Err(budget::out_of_memory(lua)),
        LuaValue::Error(error) => trace::explain(error).0.into_lua(lua),
        _ => Ok(error),
    }
}

fn print(values: Variadic<LuaValue>) -> mlua::Result<()> {
    const MAX_VALUES: usize = 16;
    if tracing::enabled!(tracing::Level::DEBUG) {
        let words: mlua::Result<Vec<String>> = values.iter().take(MAX_VALUES).map(LuaValue::to_string).collect();
        tracing::debug!("script printed: {}", one_line(&words?.join(" ")));
    }
    Ok(())
}
