//! A cron expression in a time zone.

use std::cmp::Ordering;

use croner::{
    CivilDate, CivilDateTime, CivilTime, Cron, CronDateTime, CronError, Resolution, Weekday,
    parser::{CronParser, Seconds, Year},
};
use flotilla_api::Time;
use jiff::{
    SignedDuration, Timestamp, Zoned,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};

pub(super) struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

impl Schedule {
    pub(super) fn new(expression: &str, zone: &str) -> Result<Self, String> {
        // Karmada takes `5/15` for `5-59/15`, and `?` in every field.
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
        let cron = parser.build().parse(&expression.replace('?', "*"));
        let cron = cron.map_err(|error| format!("the schedule {expression:?} is invalid: {error}"))?;
        let zone = match zone {
            "" | "Local" => TimeZone::UTC,
            name => TimeZone::get(name).map_err(|_| format!("there is no time zone {name:?}"))?,
        };
        Ok(Self { cron, zone })
    }

    /// The first run that is later than `time`.
    pub(super) fn after(&self, time: Time) -> Option<Time> {
        let start = Local(Timestamp::from_second(time.unix()).ok()?.to_zoned(self.zone.clone()));
        Some(self.cron.find_next_occurrence(&start, false).ok()?.0.timestamp().into())
    }
}

/// A time as croner needs it. Its own support is for another major version of jiff than Kubernetes' types use.
#[derive(Clone)]
struct Local(Zoned);

impl CronDateTime for Local {
    fn to_civil(&self) -> CivilDateTime {
        let it = &self.0;
        let [month, day, hour, minute, second] =
            [it.month(), it.day(), it.hour(), it.minute(), it.second()].map(|part| part.unsigned_abs().into());
        let date = CivilDate::from_parts_unchecked(it.year().into(), month, day);
        CivilDateTime::new(date, CivilTime::from_parts_unchecked(hour, minute, second))
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.0.weekday().to_sunday_zero_offset().unsigned_abs().into())
    }

    fn resolve_civil(&self, it: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let year = it.year().try_into().map_err(|_| CronError::InvalidDate)?;
        let [month, day, hour, minute, second] =
            [it.month(), it.day(), it.hour(), it.minute(), it.second()].map(|part| part as i8);
        let civil = DateTime::new(year, month, day, hour, minute, second, 0).map_err(|_| CronError::InvalidDate)?;
        let choices = self.0.time_zone().to_ambiguous_zoned(civil);
        let local = |zoned: Result<Zoned, _>| zoned.map(Self).map_err(|_: jiff::Error| CronError::InvalidTime);
        Ok(match choices.offset() {
            AmbiguousOffset::Gap { .. } => Resolution::Gap,
            AmbiguousOffset::Unambiguous { .. } => Resolution::Single(local(choices.earlier())?),
            AmbiguousOffset::Fold { .. } => {
                Resolution::Ambiguous(local(choices.clone().earlier())?, local(choices.later())?)
            }
        })
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.0.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_follow_the_crontab_and_the_zones_clock() {
        for (expression, zone, after, next) in [
            ("*/15 * * * *", "", "2026-01-01T00:15", "2026-01-01T00:30"),
            ("5/20 ? ? * ?", "", "2026-01-01T00:06", "2026-01-01T00:25"),
            ("0 9 * * mon-FRI", "Asia/Shanghai", "2026-01-02T01:00", "2026-01-05T01:00"),
            ("@weekly", "", "2026-01-01T00:00", "2026-01-04T00:00"),
            // With both day fields, either is enough.
            ("0 0 13 * 5", "", "2026-01-09T00:00", "2026-01-13T00:00"),
            // A time that the clocks skip runs right after the gap, and one that they repeat runs once.
            ("30 2 * * *", "Europe/Berlin", "2026-03-28T12:00", "2026-03-29T01:00"),
            ("30 2 * * *", "Europe/Berlin", "2026-10-24T12:00", "2026-10-25T00:30"),
            ("30 2 * * *", "Europe/Berlin", "2026-10-25T00:30", "2026-10-26T01:30"),
        ] {
            let time = |text| format!("{text}:00Z").parse::<Time>().unwrap();
            assert_eq!(Schedule::new(expression, zone).unwrap().after(time(after)), Some(time(next)), "{expression}");
        }
    }

    #[test]
    fn what_cannot_run_is_refused_or_never_due() {
        for expression in ["", "* * * *", "0 * * * * *", "@5minutes", "60 * * * *", "*/0 * * * *", "9-3 * * * *"] {
            assert!(Schedule::new(expression, "").is_err(), "{expression}");
        }
        assert!(Schedule::new("@daily", "Mars/Olympus").is_err());
        assert_eq!(Schedule::new("0 0 30 2 *", "").unwrap().after(Time::now()), None);
    }
}
