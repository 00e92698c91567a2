//! Users' Lua scripts.
//!
//! A script is compiled once, and evaluated for each call in a state of its own. It is called by one thread at a time,
//! so a script can keep at most one core busy, and its queue holds up no other script.

mod budget;
mod clock;
mod convert;
mod dialect;
mod format;
mod kube;
mod pattern;
mod sandbox;
mod strings;
mod trace;

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use mlua::{MultiValue, Value as LuaValue};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::{
    convert::{as_number, to_json, type_name},
    sandbox::{Bytecode, Settings},
};
use crate::{
    Operation,
    breaker::{Breaker, Subject},
    error::Failure,
    operation::Call,
};

/// The script for one operation in one customization.
pub(crate) struct Script {
    pub(crate) name: Arc<str>,
    pub(crate) operation: Operation,
    source: String,
    bytecode: OnceLock<Result<Bytecode, Failure>>,
    turn: Arc<Mutex<()>>,
    breaker: Breaker,
}

impl Script {
    pub(crate) fn new(name: &str, operation: Operation, source: &str) -> Self {
        Self {
            name: name.into(),
            operation,
            source: source.to_owned(),
            bytecode: OnceLock::new(),
            turn: Arc::default(),
            breaker: Breaker::default(),
        }
    }

    pub(crate) fn is(&self, name: &str, operation: Operation, source: &str) -> bool {
        *self.name == *name && self.operation == operation && self.source == source
    }

    pub(crate) async fn call(self: &Arc<Self>, call: &Call<'_>, priority_class: bool) -> Result<Value, Failure> {
        let turn = self.turn.clone().lock_owned().await;
        let subject = Subject::of(call.object);
        self.breaker.admit(subject, Instant::now())?;

        let (script, arguments) = (self.clone(), arguments(call));
        let settings = Settings { priority_class, may_print: !call.kind.is_secret() };
        // The thread holds `turn` and records the outcome, because it keeps running if the caller is cancelled.
        off_the_runtime(move || {
            let outcome = script.run(&arguments, settings);
            script.breaker.record(subject, &outcome, Instant::now());
            drop(turn);
            outcome
        })
        .await
    }

    /// Compiles the script, unless that has been done, and runs none of it.
    pub(crate) async fn check(self: Arc<Self>) -> Result<(), Failure> {
        off_the_runtime(move || self.bytecode().map(|_| ())).await
    }

    fn bytecode(&self) -> Result<&Bytecode, Failure> {
        self.bytecode.get_or_init(|| Bytecode::compile(&self.source)).as_ref().map_err(Clone::clone)
    }

    fn run(&self, arguments: &[Value], settings: Settings) -> Result<Value, Failure> {
        let read = |results| read_results(self.operation, results, arguments);
        sandbox::call(settings, self.bytecode()?, function_name(self.operation), arguments, read)
    }
}

async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let thread = tokio::task::spawn_blocking(work);
    thread.await.map_err(|error| Failure::new("the script's thread failed").quoting(error))?
}

fn function_name(operation: Operation) -> &'static str {
    match operation {
        Operation::InterpretReplica => "GetReplicas",
        Operation::InterpretComponent => "GetComponents",
        Operation::InterpretDependency => "GetDependencies",
        Operation::InterpretStatus => "ReflectStatus",
        Operation::ReviseReplica => "ReviseReplica",
        Operation::Retain => "Retain",
        Operation::AggregateStatus => "AggregateStatus",
        Operation::InterpretHealth => "InterpretHealth",
    }
}

fn arguments(call: &Call<'_>) -> Vec<Value> {
    let second = match call.operation {
        Operation::ReviseReplica => Some(call.replicas.into()),
        Operation::Retain => call.observed.cloned(),
        Operation::AggregateStatus if !call.items.is_empty() => Some(json!(call.items)),
        _ => None,
    };
    std::iter::once(call.object.clone()).chain(second).collect()
}

/// Turns a function's results into the JSON that [`crate::answer`] reads.
fn read_results(operation: Operation, results: MultiValue, arguments: &[Value]) -> mlua::Result<Value> {
    let mut results = results.into_iter();
    let first = results.next().unwrap_or(LuaValue::Nil);
    match operation {
        Operation::InterpretReplica => {
            let count = as_number(&first).filter(|count| count.is_finite()).ok_or_else(|| expected("a number", &first));
            let requirements = match results.next() {
                None | Some(LuaValue::Nil) => Value::Null,
                Some(requirements) => read_table(&requirements, &[], json!({}))?,
            };
            Ok(json!([count? as i64, requirements]))
        }
        Operation::InterpretHealth => first.as_boolean().map(Value::Bool).ok_or_else(|| expected("a boolean", &first)),
        Operation::InterpretComponent if first.is_nil() => Ok(Value::Null),
        Operation::InterpretComponent | Operation::InterpretDependency => read_table(&first, &[], json!([])),
        Operation::InterpretStatus | Operation::AggregateStatus => read_table(&first, &[], json!({})),
        Operation::ReviseReplica | Operation::Retain => read_table(&first, arguments, json!({})),
    }
}

fn read_table(value: &LuaValue, models: &[Value], if_empty: Value) -> mlua::Result<Value> {
    let table = value.as_table().ok_or_else(|| expected("a table", value))?;
    Ok(to_json(table, models)?.unwrap_or(if_empty))
}

fn expected(what: &str, found: &LuaValue) -> mlua::Error {
    mlua::Error::runtime(format!("expected {what}, got {}", type_name(found)))
}

#[cfg(test)]
mod tests;
