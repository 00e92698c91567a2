use super::*;

fn parse(kind: &'static str, json: &str) -> Result<Object, DecodeError> {
    Object::parse(&Arc::new(Gvk::fixed("v1", kind)), json)
}

#[test]
fn keeps_everything_but_managed_fields_and_adds_the_kind() {
    let object = parse(
        "Thing",
        r#"{"extra":{"k\"":[1]},"metadata":{"managedFields":[{"manager":"x"}],"name":"a","namespace":"n","uid":"u",
            "resourceVersion":"7","generation":3,"labels":{"x/y":"é\u003c"},"finalizers":["f"]},"spec":{"n":1}}"#,
    )
    .unwrap();
    assert_eq!(
        object.to_value().unwrap(),
        json!({"apiVersion": "v1", "kind": "Thing", "extra": {"k\"": [1]}, "spec": {"n": 1}, "metadata": {
            "name": "a", "namespace": "n", "uid": "u", "resourceVersion": "7", "generation": 3,
            "labels": {"x/y": "é<"}, "finalizers": ["f"]}})
    );
    assert_eq!((object.uid(), object.resource_version(), object.generation()), ("u", "7", 3));
    assert_eq!((object.label("x/y").as_deref(), object.label("x")), (Some("é<"), None));
    assert_eq!(object.annotation("x/y"), None);
    assert!(object.has_finalizer("f") && !object.is_deleting());
    assert_eq!(object.metadata::<Value>().unwrap()["uid"], "u");
    assert_eq!((object.spec::<Value>().unwrap(), object.status::<Value>().unwrap()), (json!({"n": 1}), json!({})));
    assert!(object.is_older_than("10") && !object.is_older_than("7") && !object.is_older_than("opaque"));
}

#[test]
fn a_status_is_replaced_wherever_it_stood() {
    for json in [r#"{"status":{"a":1},"metadata":{"name":"a"},"z":2}"#, r#"{"z":2,"metadata":{"name":"a"}}"#] {
        let replaced: Value = serde_json::from_str(&parse("Thing", json).unwrap().json_with_status("[]")).unwrap();
        assert_eq!(
            replaced,
            json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}, "z": 2, "status": []})
        );
    }
}

#[test]
fn refuses_what_is_no_object() {
    for json in ["", "[]", "{}", r#"{"metadata":3}"#, r#"{"metadata":{}}"#, r#"{"metadata":{"name":1}}"#] {
        assert!(parse("Thing", json).is_err(), "{json}");
    }
}

#[test]
fn a_secret_that_does_not_decode_is_not_quoted() {
    let secret = parse("Secret", r#"{"metadata":{"name":"s"},"spec":"hunter2"}"#).unwrap();
    let text = secret.spec::<u32>().unwrap_err().to_string();
    assert!(text.contains("Secret s") && !text.contains("hunter2"), "{text}");
}

#[test]
fn the_order_of_fields_is_no_content() {
    let with = |spec: &str| parse("Thing", &format!(r#"{{"metadata":{{"name":"a"}},"spec":{spec}}}"#)).unwrap();
    assert!(with(r#"{"b":1,"a":2}"#).same_content(&with(r#"{"a":2,"b":1}"#)));
    assert!(with(r#""\u003c""#).same_content(&with(r#""<""#)));
    assert!(!with(r#"{"b":1,"a":2}"#).same_content(&with(r#"{"a":1,"b":2}"#)));
}

#[test]
fn nesting_hides_no_other_field_and_is_never_written_back_cut_short() {
    for levels in [126, 127, 5000] {
        let deep = format!(r#"{}"é]\""{}"#, r#"{"a":"#.repeat(levels), "}".repeat(levels));
        let json =
            format!(r#"{{"metadata":{{"name":"a"}},"spec":{{"x":{deep},"y":{deep},"z":1}},"status":{{"n":2}}}}"#);
        let object = parse("Thing", &json).unwrap();
        let (whole, spec): (Value, Value) = (object.decode().unwrap(), object.spec().unwrap());
        assert_eq!([&whole["spec"]["z"], &spec["z"], &whole["status"]["n"]], [1, 1, 2]);
        assert_eq!(nesting::check(&spec["y"]), Err(TooDeep));
        assert!(object.to_value().unwrap_err().to_string().contains("the limit is 100 levels"));
    }
}
