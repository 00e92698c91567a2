use serde_json::json;

use super::*;

fn object() -> Value {
    json!({"notes": {"a.io/b": "x"}, "items": [{"type": "A", "n": 1}, {"type": "B", "n": 2, "on": true}, {"n": 3}]})
}

#[test]
fn paths_find_what_kubectl_finds() {
    let object = object();
    for (path, expected) in [
        (r".notes.a\.io/b", json!(["x"])),
        ("$.notes['a.io/b']", json!(["x"])),
        (".notes.*", json!(["x"])),
        (".missing.deeper", json!([])),
        (".items[*].n", json!([1, 2, 3])),
        (".items[-1].n", json!([3])),
        (".items[7]", json!([])),
        (".items[1:].n", json!([2, 3])),
        (".items[0:3:2].n", json!([1, 3])),
        (".items[2,0].n", json!([3, 1])),
        ("..type", json!(["A", "B"])),
        (r#".items[?(@.type=="B")].n"#, json!([2])),
        (".items[?(@.type != 'B')].n", json!([1])),
        (".items[?(@.n>=2)].n", json!([2, 3])),
        (".items[?(@.on)].n", json!([2])),
        (".", json!([object])),
    ] {
        let found = JsonPath::parse(path).unwrap().find(&object).unwrap();
        assert_eq!(json!(found), expected, "{path}");
    }
}

#[test]
fn what_is_not_understood_is_no_path() {
    for path in
        ["", "status", "{.a}", ".a[", ".a[::0]", ".a[?(@.b=1)]", ".a[?(@.b=='x' && @.c=='y')]", ".a b", "...", ".a\\"]
    {
        assert!(JsonPath::parse(path).is_none(), "{path}");
    }
}

#[test]
fn a_match_can_be_removed_by_its_pointer() {
    let mut object = object();
    let pointer = JsonPath::parse(".notes.*").unwrap().pointers(&object).unwrap().remove(0);
    remove(&mut object, &pointer);
    remove(&mut object, "/items/9");
    assert_eq!(object, json!({"notes": {}, "items": self::object()["items"]}));
}

#[test]
fn a_template_picks_single_values_and_names_what_it_cannot() {
    let status = json!({"job": {"id": "a1", "done": true}, "points": [{"at": 7}]});
    for (template, text) in [("{.job.id}", "a1"), ("{ $.points[0].at }", "7"), ("x-{.job.id}-{.job.done}", "x-a1-true")]
    {
        assert_eq!(expand(template, &status).as_deref(), Ok(text));
    }
    for template in ["{.missing}", "{.points[1].at}", "{.job}"] {
        assert_eq!(expand(template, &status), Err(TemplateError::NotFound(template.into())));
    }
    for template in ["{.job.id", "{..id}", "{.points[*].at}", "{range .points}", "{}"] {
        assert_eq!(expand(template, &status), Err(TemplateError::Unsupported(template.into())));
    }
}
