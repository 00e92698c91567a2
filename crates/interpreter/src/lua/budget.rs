//! The time and memory that one call of a script may use.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua};
use rustix::time::{ClockId, clock_gettime};

use super::trace;
use crate::error::Failure;

/// CPU time, so that a busy or throttled machine stops no sound script.
const TIME: Duration = Duration::from_secs(1);
/// Bytes that a script may allocate, beyond its arguments.
pub(super) const MEMORY: usize = 32 << 20;
/// The longest string that a script may build. It bounds the time of a single instruction, such as a comparison.
pub(super) const MAX_STRING: usize = 4 << 20;

/// Kept with the Lua state. A budget stays exhausted, so a script that catches the error cannot go on.
struct Budget {
    started: Instant,
    thread_time_at_start: Duration,
    overrun: OnceLock<Failure>,
}

impl Budget {
    /// The wall clock is read first, because it takes no system call.
    fn has_time_left(&self) -> bool {
        self.started.elapsed() < TIME || thread_time().saturating_sub(self.thread_time_at_start) < TIME
    }
}

/// A call of a script stays on one thread.
fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

pub(super) fn start(lua: &Lua) {
    lua.set_app_data(Budget { started: Instant::now(), thread_time_at_start: thread_time(), overrun: OnceLock::new() });
}

/// Fails if the script must stop.
pub(super) fn check(lua: &Lua) -> mlua::Result<()> {
    match lua.app_data_ref::<Budget>() {
        Some(budget) if budget.overrun.get().is_none() && budget.has_time_left() => Ok(()),
        _ => Err(stop(lua, &format!("it ran for more than {} s", TIME.as_secs()))),
    }
}

/// Makes a Lua function that does not start once the budget is used up.
pub(super) fn budgeted<A: FromLuaMulti, R: IntoLuaMulti>(
    lua: &Lua,
    function: impl Fn(&Lua, A) -> mlua::Result<R> + Send + Sync + 'static,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, arguments| check(lua).and_then(|()| function(lua, arguments)))
}

pub(super) fn out_of_memory(lua: &Lua) -> mlua::Error {
    stop(lua, &format!("it used more than {} MiB of memory", MEMORY >> 20))
}

pub(super) fn string_too_long(lua: &Lua) -> mlua::Error {
    stop(lua, &format!("it built a string of more than {} MiB", MAX_STRING >> 20))
}

/// Why the script was stopped, if it was.
pub(super) fn overrun(lua: &Lua) -> Option<Failure> {
    lua.app_data_ref::<Budget>()?.overrun.get().cloned()
}

fn stop(lua: &Lua, reason: &str) -> mlua::Error {
    let Some(budget) = lua.app_data_ref::<Budget>() else { return mlua::Error::runtime(reason) };
    let overrun = || Failure::overrun(format!("the script was stopped: {reason}")).at(trace::current_line(lua));
    mlua::Error::runtime(&budget.overrun.get_or_init(overrun).summary)
}

#[test]
fn time_in_which_the_thread_does_not_run_does_not_count() {
    let long_ago = Instant::now().checked_sub(2 * TIME).unwrap();
    assert!(
        Budget { started: long_ago, thread_time_at_start: thread_time(), overrun: OnceLock::new() }.has_time_left()
    );
}
