//! The order of an agent's messages.

use std::{fmt, num::ParseIntError, str::FromStr};

use jiff::Timestamp;
use parking_lot::Mutex;

const EPOCH_MILLISECONDS: i64 = 1_288_834_974_657;
const TIME_SHIFT: u32 = 22;
const COUNTER: i64 = 0xfff;
const NODE_BITS: i64 = 0x3ff << 12;
const OUR_NODE: i64 = 1 << 12;

/// A Snowflake id: milliseconds, a node number and a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SequenceId(i64);

impl SequenceId {
    /// An id above every earlier one of this process, even if the clock steps back.
    pub fn next() -> Self {
        static LAST: Mutex<SequenceId> = Mutex::new(SequenceId(OUR_NODE));
        let mut last = LAST.lock();
        *last = last.successor(Timestamp::now().as_millisecond());
        *last
    }

    /// Whether the same node made both, and this one later.
    pub fn follows(self, earlier: Self) -> bool {
        self.0 & NODE_BITS == earlier.0 & NODE_BITS && self > earlier
    }

    fn successor(self, unix_milliseconds: i64) -> Self {
        let at = |tick: i64| Self(tick << TIME_SHIFT | OUR_NODE);
        let counted = if self.0 & COUNTER == COUNTER { at((self.0 >> TIME_SHIFT) + 1) } else { Self(self.0 + 1) };
        counted.max(at(unix_milliseconds - EPOCH_MILLISECONDS))
    }
}

impl fmt::Display for SequenceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for SequenceId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_rise_while_the_clock_stands_or_steps_back() {
        let mut last = SequenceId(OUR_NODE).successor(EPOCH_MILLISECONDS + 7);
        assert_eq!(last.0, (7 << 22) + 4096);
        for step in 0..10_000 {
            let next = last.successor(EPOCH_MILLISECONDS + 7 - step);
            assert!(next.follows(last), "{next} after {last}");
            last = next;
        }
        assert!(!SequenceId(last.0 + (1 << 12)).follows(last), "ids of two nodes have no order");
    }
}
