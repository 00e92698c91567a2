//! Points in time as Kubernetes stores them.

use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A point in time in whole seconds, so that it equals itself after a trip through an API server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Timestamp")]
pub struct Time(Timestamp);

impl Time {
    /// The current second.
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    /// The time `seconds` after the Unix epoch, held to the years that RFC 3339 can write.
    pub fn from_unix(seconds: i64) -> Self {
        const YEAR_ONE: i64 = -62_135_596_800;
        Self(Timestamp::from_second(seconds.clamp(YEAR_ONE, Timestamp::MAX.as_second())).unwrap_or_default())
    }

    /// Seconds since the Unix epoch.
    pub fn unix(self) -> i64 {
        self.0.as_second()
    }

    /// This time moved by `seconds`, saturating.
    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self::from_unix(self.unix().saturating_add(seconds))
    }

    /// How long it is from this time to `end`. Zero if `end` is earlier.
    pub fn until(self, end: Self) -> Duration {
        Duration::from_secs(end.unix().saturating_sub(self.unix()).try_into().unwrap_or(0))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self::from_unix(timestamp.as_second())
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<Timestamp>().map(Self::from)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}
