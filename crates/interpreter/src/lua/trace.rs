//! Finds the script's line and the bare message in a Lua error.

use mlua::Lua;

/// The chunk names of the user's script and of the prelude. Lua shows them without the `=`.
pub(super) const SCRIPT: &str = "=script";
pub(super) const PRELUDE: &str = "=prelude";
const TRACEBACK: &str = "\nstack traceback:";
/// How many frames of library code may lie above the script's.
const MAX_LIBRARY_FRAMES: usize = 16;

/// The line that the script is running.
pub(super) fn current_line(lua: &Lua) -> Option<u32> {
    let line = (0..MAX_LIBRARY_FRAMES).find_map(|level| {
        lua.inspect_stack(level, |frame| {
            frame.current_line().filter(|_| frame.source().source.as_deref() == Some(SCRIPT))
        })?
    });
    line?.try_into().ok()
}

/// What `error` says, without position or traceback, and the line of the script that it comes from.
pub(super) fn explain(error: &mlua::Error) -> (String, Option<u32>) {
    match error {
        mlua::Error::CallbackError { traceback, cause } => (explain(cause).0, innermost_line(traceback)),
        mlua::Error::RuntimeError(text) | mlua::Error::SyntaxError { message: text, .. } => {
            let (message, traceback) = text.rsplit_once(TRACEBACK).unwrap_or((text, ""));
            if let Some((line, message)) = position(message, SCRIPT) {
                return (message.to_owned(), Some(line));
            }
            let message = position(message, PRELUDE).map_or(message, |(_, message)| message);
            (message.to_owned(), innermost_line(traceback))
        }
        other => (other.to_string(), None),
    }
}

pub(super) fn is_out_of_memory(error: &mlua::Error) -> bool {
    match error {
        mlua::Error::CallbackError { cause, .. } => is_out_of_memory(cause),
        other => matches!(other, mlua::Error::MemoryError(_)),
    }
}

fn innermost_line(traceback: &str) -> Option<u32> {
    traceback.lines().find_map(|frame| position(frame.trim_start(), SCRIPT)).map(|(line, _)| line)
}

/// Splits `<chunk>:<line>: <rest>`.
fn position<'a>(text: &'a str, chunk: &str) -> Option<(u32, &'a str)> {
    let (line, rest) = text.strip_prefix(chunk.trim_start_matches('='))?.strip_prefix(':')?.split_once(':')?;
    Some((line.parse().ok()?, rest.trim_start()))
}
