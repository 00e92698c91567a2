use flotilla_api::{Condition, Time, conditions};

#[test]
fn the_time_moves_only_with_the_status() {
    let mut all = Vec::new();
    let mut set = |holds: bool, message: &str, second| {
        let changed =
            conditions::set(&mut all, Condition::new("Ready", holds, "Seen", message), Time::from_unix(second));
        (changed, conditions::find(&all, "Ready").unwrap().last_transition_time.unix())
    };
    assert_eq!(set(true, "up", 1), (true, 1));
    assert_eq!(set(true, "up", 2), (false, 1));
    assert_eq!(set(true, "still up", 3), (true, 1));
    assert_eq!(set(false, "down", 4), (true, 4));
    assert!(!conditions::remove(&mut all, "Other"));
    assert!(conditions::remove(&mut all, "Ready") && all.is_empty());
}

#[test]
fn a_long_message_is_cut_between_characters() {
    let message = Condition::new("Ready", false, "Down", "é".repeat(40_000)).message;
    assert!(message.len() <= 4096 && message.ends_with("é..."));
}

#[test]
fn times_are_whole_seconds_in_utc() {
    let time: Time = crate::typed("2026-03-01T12:00:00.75+02:00".into());
    assert_eq!(serde_json::json!(time), "2026-03-01T10:00:00Z");
    assert!(time.plus_seconds(i64::MAX) > time && time.plus_seconds(i64::MIN) < time);
}
