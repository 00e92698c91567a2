use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;

fn reprinted(text: &str) -> String {
    print(&read(text).unwrap())
}

#[test]
fn collections_are_sorted_and_in_block_style() {
    let text = "# note\nb: {x10: [], x9: {}, _: [[1, 2], {k: v, j: [a]}]}\na: ~\nB: 1\n";
    assert_eq!(
        reprinted(text),
        "B: 1\na: null\nb:\n  _:\n  - - 1\n    - 2\n  - j:\n    - a\n    k: v\n  x9: {}\n  x10: []\n"
    );
}

#[test]
fn scalars_follow_yaml_1_1() {
    let cases = [
        ("yes", "true"),
        ("'yes'", "\"yes\""),
        ("0644", "420"),
        ("0x_1F", "31"),
        ("089", "89"),
        ("1.0", "1"),
        ("1234567.5", "1.2345675e+06"),
        ("1e-5", "1e-05"),
        ("18446744073709551615", "18446744073709551615"),
        ("2024-02-29", "\"2024-02-29\""),
        ("2023-02-29", "2023-02-29"),
        ("12:30", "\"12:30\""),
        ("!!str 5", "\"5\""),
        ("'a: b'", "'a: b'"),
        ("\"it's *\"", "it's *"),
        ("\"*it's\"", "'*it''s'"),
        ("''", "\"\""),
        ("\"a\\tb\"", "\"a\\tb\""),
        ("\"a\\nb\"", "|-\n  a\n  b"),
        ("\" a\\n\\n\"", "|2+\n   a\n"),
    ];
    for (written, printed) in cases {
        assert_eq!(reprinted(&format!("k: {written}")), format!("k: {printed}\n"), "{written}");
    }
}

#[test]
fn long_text_is_folded() {
    let printed = print(&json!({"k": "word ".repeat(20).trim_end()}));
    assert_eq!(printed, format!("k:{}\n {}\n", " word".repeat(16), " word".repeat(4)));
}

#[test]
fn aliases_and_merges_are_expanded() {
    let text = "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {<<: [*a, *b], r: 3}";
    assert_eq!(read(text).unwrap()["c"], json!({"p": 1, "q": 1, "r": 3}));
}

#[test]
fn what_cannot_be_kept_is_refused() {
    let doubling: String = (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    assert_eq!(read(&format!("k0: &k0 x\n{doubling}")), Err(YamlError::TooLarge));
    assert_eq!(read(&"- ".repeat(200)), Err(YamlError::TooLarge));
    assert_eq!(read("a: 1\n---\nb: 2"), Err(YamlError::SeveralDocuments));
    assert_eq!(read("a: 1\nb: .inf"), Err(YamlError::NotJson(2)));
    assert!(matches!(read("a: [1"), Err(YamlError::Syntax(_))));
    assert_eq!(read("---\na: 1\n---\n"), Ok(json!({"a": 1})));
}

fn documents() -> impl Strategy<Value = Value> {
    let text = "[ a-c0-2:#'\"\\\\\n\t.é-]{0,12}|([a-z]{1,9} {1,2}){15,25}\n?";
    let leaf = prop_oneof![text.prop_map(Value::from), any::<i64>().prop_map(Value::from), Just(Value::Null)];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 0..4).prop_map(|fields| fields.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_printed_reads_back_the_same(value in documents()) {
        let document = json!({"k": value});
        prop_assert_eq!(read(&print(&document)), Ok(document));
    }
}
