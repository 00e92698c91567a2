//! Cuts a log into lines, and knows which of them an earlier stream of that log has given.

use k8s_openapi::jiff::Timestamp;

/// A longer line is given in parts, so that a log without line breaks fills no memory.
const LONGEST_LINE: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Lines {
    rest: Vec<u8>,
}

impl Lines {
    /// The time and text of each line that `piece` completes. `None` is the end of the log.
    pub(super) fn take(&mut self, piece: Option<&[u8]>) -> Vec<(String, String)> {
        let mut lines = Vec::new();
        for part in piece.unwrap_or_default().split_inclusive(|byte| *byte == b'\n') {
            self.rest.extend(part);
            if part.ends_with(b"\n") || self.rest.len() >= LONGEST_LINE {
                lines.push(self.line());
            }
        }
        if piece.is_none() && !self.rest.is_empty() {
            lines.push(self.line());
        }
        lines
    }

    fn line(&mut self) -> (String, String) {
        let bytes = std::mem::take(&mut self.rest);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_end_matches(['\n', '\r']);
        let (time, text) = line.split_once(' ').filter(|(time, _)| parse(time).is_some()).unwrap_or(("", line));
        (time.to_owned(), text.to_owned())
    }
}

/// The latest line that was given. A node resumes a log only at a whole second, so it repeats lines.
#[derive(Default)]
pub(super) struct Position {
    pub(super) was_opened: bool,
    /// Its time, and how many lines had that time.
    latest: Option<(Timestamp, usize)>,
    /// While a resumed stream repeats lines: how many with the latest time are still to come.
    repeats: Option<usize>,
}

impl Position {
    pub(super) fn has_begun(&self) -> bool {
        self.latest.is_some()
    }

    /// The time from which a new stream has to start.
    pub(super) fn resume(&mut self) -> Option<String> {
        let (time, count) = self.latest?;
        self.repeats = Some(count);
        Timestamp::from_second(time.as_second()).ok().map(|second| second.to_string())
    }

    /// Whether the line of this `time` is new.
    pub(super) fn advances(&mut self, time: &str) -> bool {
        let Some(time) = parse(time) else { return true };
        let (latest, count) = self.latest.unwrap_or((time, 0));
        match self.repeats {
            Some(_) if time < latest => return false,
            Some(left @ 1..) if time == latest => {
                self.repeats = Some(left - 1);
                return false;
            }
            _ => self.repeats = None,
        }
        // Standard output and standard error are stamped apart, so times may go back.
        if time >= latest {
            self.latest = Some((time, if time == latest { count + 1 } else { 1 }));
        }
        true
    }
}

fn parse(time: &str) -> Option<Timestamp> {
    time.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_end_anywhere() {
        let mut lines = Lines::default();
        let pieces = [Some(&b"2026-01-01T00:00:00.1Z caf\xc3"[..]), Some(b"\xa9\r\nno time\nlast"), None];
        let texts = Vec::from_iter(pieces.into_iter().flat_map(|piece| lines.take(piece)).map(|(_, text)| text));
        assert_eq!(texts, ["café", "no time", "last"]);
    }

    #[test]
    fn a_resumed_log_repeats_and_loses_nothing() {
        let mut position = Position::default();
        let time = |tenths: u8| format!("2026-01-01T00:00:07.{tenths}Z");
        assert_eq!([2, 1, 3, 3].map(|tenths| position.advances(&time(tenths))), [true; 4]);
        assert_eq!(position.resume().unwrap(), "2026-01-01T00:00:07Z");
        let new = [2, 1, 3, 3, 3, 5, 4].map(|tenths| position.advances(&time(tenths)));
        assert_eq!(new, [false, false, false, false, true, true, true]);
    }
}
