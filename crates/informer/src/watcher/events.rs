//! Turns the bytes of a watch into calls of a handler. No I/O.
//!
//! An object's text is parsed once, by the handler. Only that of the last event is read again, to resume the watch.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, Handler};

/// Room that stays allocated between events. One huge object must not cost memory for as long as its watch lasts.
const KEPT_ROOM: usize = 16 << 10;

/// One watch request's answer so far.
#[derive(Default)]
pub(super) struct Events {
    unfinished: Vec<u8>,
    last_object: String,
    /// When an object was last added or changed.
    last_applied: Option<Instant>,
}

impl Events {
    /// Takes the next bytes, which may end anywhere. After an error, the rest of them is not looked at.
    pub(super) fn take(&mut self, mut bytes: &[u8], handler: &dyn Handler) -> Result<(), Error> {
        while let Some((end, rest)) = memchr::memchr(b'\n', bytes).and_then(|at| bytes.split_at_checked(at + 1)) {
            if self.unfinished.is_empty() {
                self.take_line(end, handler)?;
            } else {
                let mut line = std::mem::take(&mut self.unfinished);
                line.extend_from_slice(end);
                self.take_line(&line, handler)?;
            }
            bytes = rest;
        }
        self.unfinished.extend_from_slice(bytes);
        Ok(())
    }

    /// Takes the last line of an answer that ended in good order, in case it lacks its line break.
    pub(super) fn finish(&mut self, handler: &dyn Handler) -> Result<(), Error> {
        let is_whole = serde_json::from_slice::<Event<'_>>(&self.unfinished).is_ok();
        if is_whole { self.take(b"\n", handler) } else { Ok(()) }
    }

    /// Whether an object was added or changed within the last `window`.
    pub(super) fn has_object_within(&self, window: Duration) -> bool {
        self.last_applied.is_some_and(|at| at.elapsed() < window)
    }

    /// The `resourceVersion` of the last event, if there was one.
    pub(super) fn reached(&self) -> Result<Option<String>, Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Version,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            resource_version: String,
        }
        if self.last_object.is_empty() {
            return Ok(None);
        }
        let version = serde_json::from_str(&self.last_object).ok().map(|head: Head| head.metadata.resource_version);
        let version = version.filter(|version| !version.is_empty());
        version.map(Some).ok_or_else(|| Error::BadReply("an event has no resourceVersion".into()))
    }

    fn take_line(&mut self, line: &[u8], handler: &dyn Handler) -> Result<(), Error> {
        let line = str::from_utf8(line).map_err(|error| Error::BadReply(error.to_string()))?.trim();
        if line.is_empty() {
            return Ok(());
        }
        let object = match usual_object(line).filter(|object| handler.offered(object)) {
            Some(object) => {
                self.last_applied = Some(Instant::now());
                object
            }
            None => dispatch(line, handler)?,
        };
        self.last_object.clear();
        self.last_object.shrink_to(KEPT_ROOM);
        self.last_object.push_str(object);
        Ok(())
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    what: Cow<'a, str>,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// Where the object is, if the line is an addition or change as kube-apiserver spells it.
fn usual_object(line: &str) -> Option<&str> {
    let starts = [r#"{"type":"MODIFIED","object":"#, r#"{"type":"ADDED","object":"#];
    starts.into_iter().find_map(|start| line.strip_prefix(start))?.strip_suffix('}')
}

fn dispatch<'a>(line: &'a str, handler: &dyn Handler) -> Result<&'a str, Error> {
    let Ok(Event { what, object }) = serde_json::from_str(line) else { return Err(failure(line)) };
    match &*what {
        "ADDED" | "MODIFIED" => handler.applied(object.get()),
        "DELETED" => handler.deleted(object.get()),
        "BOOKMARK" => {}
        "ERROR" => return Err(failure(object.get())),
        _ => return Err(failure(line)),
    }
    Ok(object.get())
}

/// The error that a `Status` tells of. Any other text may have been an event, which is now lost.
fn failure(text: &str) -> Error {
    #[derive(Deserialize)]
    struct Status {
        code: u16,
    }
    match serde_json::from_str(text) {
        Ok(Status { code }) if code != 0 => Error::from_reply(code, text.as_bytes()),
        _ => Error::BadReply("a line of the watch is no event".into()),
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::State;

    #[derive(Default)]
    struct Calls(Mutex<Vec<String>>);

    impl Handler for Calls {
        fn list_started(&self) {}
        fn applied(&self, json: &str) {
            self.0.lock().push(format!("+{json}"));
        }
        fn list_finished(&self) {}
        fn deleted(&self, json: &str) {
            self.0.lock().push(format!("-{json}"));
        }
        fn state_changed(&self, _: State) {}
    }

    const ANSWER: &str = r#"{"type":"ADDED","object":{"n":"é"}}
{"object": {"n":2}, "type": "MODIFIED"}

{"type":"MODIFIED","object":{"n":3},"extra":{}}
{"type":"DELETED","object":{"n":4}}
{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}
{"type":"ADDED","object":{"metadata":{"resourceVersion":"10"}"#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn where_the_bytes_are_cut_makes_no_difference(size in 1..ANSWER.len()) {
            let (mut events, calls) = (Events::default(), Calls::default());
            ANSWER.as_bytes().chunks(size).try_for_each(|chunk| events.take(chunk, &calls)).unwrap();
            events.finish(&calls).unwrap();
            prop_assert_eq!(calls.0.into_inner(), [r#"+{"n":"é"}"#, r#"+{"n":2}"#, r#"+{"n":3}"#, r#"-{"n":4}"#]);
            prop_assert_eq!(events.reached().unwrap(), Some("9".into()));
        }
    }

    #[test]
    fn a_last_event_needs_no_line_break() {
        let (mut events, calls) = (Events::default(), Calls::default());
        assert_eq!(events.reached().unwrap(), None);
        events.take(br#"{"type":"ADDED","object":{}}"#, &calls).unwrap();
        events.finish(&calls).unwrap();
        assert_eq!(*calls.0.lock(), ["+{}"]);
        assert!(matches!(events.reached(), Err(Error::BadReply(_))), "it names no version to resume from");
    }

    #[test]
    fn a_status_is_its_error_and_any_other_line_a_lost_event() {
        let calls = Calls::default();
        let error = |line: &str| Events::default().take(format!("{line}\n").as_bytes(), &calls).unwrap_err();
        assert_eq!(error(r#"{"type":"ERROR","object":{"code":410}}"#).code(), Some(410));
        assert_eq!(error(r#"{"kind":"Status","code":500}"#).code(), Some(500));
        for line in [r#"{"type":"ADDED","object":{"a":}}"#, r#"{"type":"NEW","object":{}}"#, "{}", "<html>"] {
            assert!(matches!(error(line), Error::BadReply(_)), "{line}");
        }
        assert!(calls.0.lock().is_empty());
    }
}
