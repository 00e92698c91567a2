//! The time and memory that one call of a script may use.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use mlua::Lua;

use super::trace;
use crate::error::Failure;

const TIME: Duration = Duration::from_secs(1);
/// Bytes that a script may allocate, beyond its arguments.
pub(super) const MEMORY: usize = 32 << 20;
/// The longest string that a script may build. It bounds the time of a single instruction, such as a comparison.
pub(super) const MAX_STRING: usize = 4 << 20;

/// A budget stays exhausted, so a script that catches the error cannot go on.
pub(super) struct Budget {
    deadline: Instant,
    overrun: OnceLock<Failure>,
}

impl Budget {
    pub(super) fn start() -> Self {
        Self { deadline: Instant::now() + TIME, overrun: OnceLock::new() }
    }

    /// Fails if the script must stop.
    pub(super) fn check(&self, lua: &Lua) -> mlua::Result<()> {
        if self.overrun.get().is_none() && Instant::now() < self.deadline {
            return Ok(());
        }
        Err(self.stop(lua, &format!("it ran for more than {} s", TIME.as_secs())))
    }

    pub(super) fn out_of_memory(&self, lua: &Lua) -> mlua::Error {
        self.stop(lua, &format!("it used more than {} MiB of memory", MEMORY >> 20))
    }

    pub(super) fn string_too_long(&self, lua: &Lua) -> mlua::Error {
        self.stop(lua, &format!("it built a string of more than {} MiB", MAX_STRING >> 20))
    }

    /// Why the script was stopped, if it was.
    pub(super) fn overrun(&self) -> Option<Failure> {
        self.overrun.get().cloned()
    }

    fn stop(&self, lua: &Lua, reason: &str) -> mlua::Error {
        let overrun = || Failure::overrun(format!("the script was stopped: {reason}")).at(trace::current_line(lua));
        mlua::Error::runtime(&self.overrun.get_or_init(overrun).summary)
    }
}
