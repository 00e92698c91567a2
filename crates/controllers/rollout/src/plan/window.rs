//! The times of the week at which a batch may start.

use flotilla_api::{
    Time,
    rollout::{self, Day},
};
use jiff::{
    SignedDuration, Timestamp, ToSpan,
    civil::{Date, Weekday},
    tz::TimeZone,
};

const DAY_MINUTES: i64 = 24 * 60;

#[derive(Clone, Debug)]
pub(crate) struct Window {
    days: Vec<Weekday>,
    /// Minutes on the wall clock from the start of the day on which it opens.
    from: i64,
    to: i64,
    zone: TimeZone,
}

impl Window {
    /// The error starts with the name of the field.
    pub(crate) fn parse(window: &rollout::Window) -> Result<Self, String> {
        let minutes = |field, text: &str, default| {
            let parsed = text
                .split_once(':')
                .and_then(|(h, m)| Some(i64::from(h.parse::<u8>().ok()?) * 60 + i64::from(m.parse::<u8>().ok()?)));
            let parsed = if text.is_empty() { Some(default) } else { parsed.filter(|it| *it <= DAY_MINUTES) };
            parsed.ok_or_else(|| format!("{field}: {text:?} is not a time such as 09:00"))
        };
        let (from, to) = (minutes("from", &window.from, 0)?, minutes("to", &window.to, DAY_MINUTES)?);
        let to = if to < from { to + DAY_MINUTES } else { to };
        if from == to {
            return Err("to: the window closes when it opens".into());
        }
        let zone = match window.time_zone.as_str() {
            "" => TimeZone::UTC,
            name => TimeZone::get(name)
                .ok()
                .filter(|zone| !zone.is_unknown())
                .ok_or_else(|| format!("timeZone: there is no time zone {name:?}"))?,
        };
        Ok(Self { days: window.days.iter().map(weekday).collect(), from, to, zone })
    }

    /// When the window opens next, or `None` if it is open at `now`.
    pub(crate) fn opens_after(&self, now: Time) -> Option<Time> {
        let today = Timestamp::from_second(now.unix()).unwrap_or_default().to_zoned(self.zone.clone()).date();
        // A change to summer time can swallow a short window, so the next one may be two weeks away.
        let days = (-1..=14_i64).filter_map(|offset| today.checked_add(offset.days()).ok());
        let days = days.filter(|day| self.days.is_empty() || self.days.contains(&day.weekday()));
        let mut spans = days.filter_map(|day| self.at(day, self.from).zip(self.at(day, self.to)));
        let next = spans.find(|(opens, closes)| opens < closes && now < *closes);
        Some(next.map_or(Time::from_unix(i64::MAX), |(opens, _)| opens)).filter(|opens| *opens > now)
    }

    fn at(&self, day: Date, minutes: i64) -> Option<Time> {
        let wall = day.at(0, 0, 0, 0).checked_add(SignedDuration::from_mins(minutes)).ok()?;
        self.zone.to_timestamp(wall).ok().map(Time::from)
    }
}

fn weekday(day: &Day) -> Weekday {
    match day {
        Day::Mon => Weekday::Monday,
        Day::Tue => Weekday::Tuesday,
        Day::Wed => Weekday::Wednesday,
        Day::Thu => Weekday::Thursday,
        Day::Fri => Weekday::Friday,
        Day::Sat => Weekday::Saturday,
        Day::Sun => Weekday::Sunday,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse(window: Value) -> Result<Window, String> {
        Window::parse(&serde_json::from_value(window).unwrap())
    }

    #[test]
    fn a_window_follows_the_wall_clock_of_its_zone() {
        let office = json!({"days": ["Mon", "Thu"], "from": "09:00", "to": "16:00", "timeZone": "Europe/Berlin"});
        let night = json!({"days": ["Fri"], "from": "22:00", "to": "2:00"});
        let cases = [
            (&office, "2026-03-26T07:59:59Z", Some("2026-03-26T08:00:00Z")),
            (&office, "2026-03-26T08:00:00Z", None),
            (&office, "2026-03-26T14:59:59Z", None),
            // Summer time begins on the Sunday between.
            (&office, "2026-03-26T15:00:00Z", Some("2026-03-30T07:00:00Z")),
            (&night, "2026-03-28T01:00:00Z", None),
            (&night, "2026-03-27T01:00:00Z", Some("2026-03-27T22:00:00Z")),
            (&json!({"days": ["Sat"]}), "2026-03-28T23:59:59Z", None),
            (&json!({"days": ["Sat"]}), "2026-03-29T00:00:00Z", Some("2026-04-04T00:00:00Z")),
        ];
        for (window, now, wanted) in cases {
            let opens = parse(window.clone()).unwrap().opens_after(now.parse().unwrap());
            assert_eq!(opens.map(|time| time.to_string()).as_deref(), wanted, "{window} at {now}");
        }
    }

    #[test]
    fn a_bad_window_names_its_field() {
        assert_eq!(
            parse(json!({"timeZone": "Europe/Berln"})).unwrap_err(),
            r#"timeZone: there is no time zone "Europe/Berln""#
        );
        assert!(parse(json!({"from": "9am"})).unwrap_err().starts_with("from: "));
        assert!(parse(json!({"from": "09:00", "to": "09:00"})).unwrap_err().starts_with("to: "));
    }
}
