use std::io;

use flotilla_api::{
    documents::{MAX_BYTES, MAX_NODES, ReadError, load, read},
    nesting::{MAX_DEPTH, TooDeep},
};
use serde_json::json;

#[test]
fn every_way_of_saving_gives_the_same_objects() {
    let yaml = "# two\n---\nkind: A\nnote: |\n  é\n  b\n---\n---\nkind: B\n...\n";
    let json = r#"{"kind": "A", "note": "é\nb\n"}"#;
    let texts = [
        yaml.to_owned(),
        yaml.replace('\n', "\r\n"),
        format!("{json}\n\t{{\"kind\": \"B\"}}"),
        format!("{json}\n---\n{{kind: B}}"),
        format!("[{json}, {{\"kind\": \"B\"}}]"),
        format!("kind: List\nitems:\n- {json}\n- {{kind: List, items: [{{kind: B}}]}}\n- {{kind: List, items: null}}"),
    ];
    for text in texts {
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(read(bytes), Ok(vec![json!({"kind": "A", "note": "é\nb\n"}), json!({"kind": "B"})]), "{text}");
        }
    }
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    let objects =
        read(b"mode: 0644\nready: yes\nquoted: \"yes\"\nday: 2026-03-01\n8080: port\nnone: ~\nsize: 1Gi").unwrap();
    let expected = json!({
        "mode": 420, "ready": true, "quoted": "yes", "day": "2026-03-01", "8080": "port", "none": null, "size": "1Gi",
    });
    assert_eq!(objects, [expected]);
}

#[test]
fn a_typed_list_lends_its_type_and_a_named_one_is_an_object() {
    let pods = read(b"{apiVersion: v1, kind: PodList, items: [{}]}").unwrap();
    assert_eq!(pods, [json!({"apiVersion": "v1", "kind": "Pod"})]);
    let wishes = read(b"{kind: WishList, metadata: {name: mine}, items: [pony]}").unwrap();
    assert_eq!(wishes[0]["items"], json!(["pony"]));
}

#[test]
fn errors_give_the_place_and_quote_no_values() {
    assert_eq!(read(b"a: b\nc: \xff"), Err(ReadError::Encoding { line: 2 }));
    assert_eq!(read(b"a\0:\0 \0b\0"), Err(ReadError::Encoding { line: 1 }));
    assert_eq!(read(b"a: b\n---\nhunter2"), Err(ReadError::NotAnObject { document: 2 }));
    for text in ["a: b\n---\npassword: hunter2: c\n", "{\n\"a\": 1,\n\"password\": \"hunter2\"]\n}"] {
        let message = read(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains("line 3") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn large_exports_are_read_and_alias_bombs_are_not() {
    assert_eq!(read("kind: A\n---\n".repeat(2000).as_bytes()).unwrap().len(), 2000);
    assert_eq!(read(b""), Ok(Vec::new()));
    let levels: String = (1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}]\n", level - 1)).collect();
    assert_eq!(read(format!("l0: &l0 x\n{levels}").as_bytes()), Err(ReadError::TooManyNodes));
    assert!(read("[".repeat(100_000).as_bytes()).is_err());
}

#[test]
fn an_endless_source_is_refused_at_the_limit() {
    assert_eq!(load(&*vec![b' '; MAX_BYTES]).unwrap().len(), MAX_BYTES);
    assert!(load(io::repeat(b' ')).unwrap_err().to_string().contains("8 MiB"));
}

#[test]
fn a_small_file_that_would_fill_the_memory_is_refused() {
    assert_eq!(read(format!("[{}{{}}]", r#"{"":0},"#.repeat(MAX_NODES / 2)).as_bytes()), Err(ReadError::TooManyNodes));
    let aliased = |count| format!("text: &text {}\ncopies:\n{}", "x".repeat(100_000), "- *text\n".repeat(count));
    assert_eq!(read(aliased(150).as_bytes()).unwrap()[0]["copies"].as_array().unwrap().len(), 150);
    assert_eq!(read(aliased(20_000).as_bytes()), Err(ReadError::TooLarge));
}

#[test]
fn json_and_yaml_have_the_same_limit_on_nesting() {
    // Commands read on the main thread, whose stack is larger than a test's. Unoptimised, the YAML parser needs that.
    let read = |bytes: &[u8]| {
        let (bytes, main_thread) = (bytes.to_vec(), std::thread::Builder::new().stack_size(8 << 20));
        main_thread.spawn(move || read(&bytes)).unwrap().join().unwrap()
    };
    for key in ["{\"a\": #}", "a: #"] {
        let nested = |levels: usize| key.replace('#', &("[".repeat(levels - 1) + &"]".repeat(levels - 1)));
        assert!(read(nested(MAX_DEPTH).as_bytes()).is_ok());
        for levels in [MAX_DEPTH + 1, 200] {
            assert_eq!(read(nested(levels).as_bytes()), Err(TooDeep.into()), "{key} {levels}");
        }
    }
}
