use flotilla_api::{InvalidQuantity, Quantity};
use proptest::prelude::*;
use serde_json::json;

fn q(text: &str) -> Quantity {
    text.parse().unwrap()
}

#[test]
fn output_is_canonical() {
    for (written, canonical) in [
        ("0Gi", "0"),
        ("+1.", "1"),
        (".5", "500m"),
        ("2000m", "2"),
        ("-1500m", "-1500m"),
        ("12000", "12k"),
        ("0.0000000001", "1n"),
        ("-0.0000000011", "-2n"),
        ("1.5Gi", "1536Mi"),
        ("2048Ki", "2Mi"),
        ("0.5Ki", "512"),
        ("0.9765625Ki", "1k"),
        ("1.953125Ki", "2000"),
        ("0.1Mi", "104857600m"),
        ("9Ei", "9223372036854775807"),
        ("1E", "1E"),
        ("1e4", "10e3"),
        ("1E-2", "10e-3"),
        ("10e-1", "1"),
        ("1e-2000000000", "1e-9"),
        ("0e2000000000", "0"),
    ] {
        assert_eq!(q(written).to_string(), canonical, "{written}");
    }
}

#[test]
fn malformed_text_is_an_error() {
    for text in ["", "-", ".", "Gi", "1.2.3", "1K", "1gi", "1 Gi", "1e", "1e1.5", "--1", "1é"] {
        assert_eq!(text.parse::<Quantity>(), Err(InvalidQuantity::Syntax), "{text}");
    }
    assert_eq!("1e40".parse::<Quantity>(), Err(InvalidQuantity::TooLarge));
}

#[test]
fn sums_are_exact_and_keep_the_first_format() {
    let sum = |amounts: &[&str]| amounts.iter().map(|text| q(text)).sum::<Quantity>().to_string();
    assert_eq!(sum(&["0.1", "0.2"]), "300m");
    assert_eq!(sum(&["0", "1Gi", "512Mi"]), "1536Mi");
    assert_eq!(sum(&["1k", "1Ki"]), "2024");
    assert_eq!((q("1") - q("1250m")).to_string(), "-250m");
}

#[test]
fn conversions_round_away_from_zero_and_saturate() {
    assert_eq!(["1001m", "-1m", "20E"].map(|text| q(text).value()), [2, -1, i64::MAX]);
    assert_eq!(["1u", "2", "-1E"].map(|text| q(text).milli_value()), [1, 2000, i64::MIN]);
    assert_eq!(q("1250m").to_f64(), 1.25);
}

#[test]
fn json_may_hold_numbers() {
    let amounts: Vec<Quantity> = crate::typed(json!([2, -2, 0.25, " 1Ki", null]));
    assert_eq!(json!(amounts), json!(["2", "-2", "250m", "1Ki", "0"]));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn printing_loses_nothing(text in r"-?[0-9]{1,9}(\.[0-9]{0,12})?([KMGTPE]i|[numkMGTPE]|e-?[0-9])?") {
        prop_assert_eq!(q(&q(&text).to_string()), q(&text));
    }

    #[test]
    fn no_text_makes_it_panic(text in r"[-+.0-9]{0,50}[-eEiKné0-9]{0,12}") {
        if let Ok(amount) = text.parse::<Quantity>() {
            prop_assert!(!(amount + amount - amount).to_string().is_empty());
        }
    }
}
