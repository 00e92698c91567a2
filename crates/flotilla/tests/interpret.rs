//! `flotilla interpret`, run as a user runs it.
#![cfg(test)]

use std::{fs, process::Command};

use serde_json::{Value, json};

const RULES: &str = "\
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata: {name: widgets}
spec:
  target: {apiVersion: example.io/v1, kind: Widget}
  customizations:
    healthInterpretation:
      luaScript: |
        function InterpretHealth(widget)
          return widget.status.done == widget.spec.size
        end
";
const WIDGET: &str = "\
apiVersion: example.io/v1
kind: Widget
metadata: {name: done, namespace: shop}
spec: {size: 2}
status: {done: 2}
";
const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, generation: 1, labels: {resourcetemplate.karmada.io/retain-replicas: 'true'}}
spec: {replicas: 2, template: {spec: {serviceAccountName: web}}}
";

struct Outcome {
    success: bool,
    stdout: String,
    stderr: String,
}

/// Runs the command in a directory where the files are named `a`, `b` and so on.
fn interpret(arguments: &str, files: &[&str]) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    for (content, name) in files.iter().zip('a'..) {
        fs::write(directory.path().join(name.to_string()), content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_flotilla"));
    let output = command.arg("interpret").args(arguments.split(' ')).current_dir(&directory).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { success: output.status.success(), stdout, stderr }
}

fn result(arguments: &str, files: &[&str]) -> Value {
    let outcome = interpret(&format!("{arguments} -o json"), files);
    assert!(outcome.success, "{}", outcome.stderr);
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn built_in_kinds_need_no_customization() {
    assert_eq!(result("replicas -f a", &[DEPLOYMENT])["replicas"], 2);
    assert_eq!(result("InterpretDependency -f a", &[DEPLOYMENT])[0]["kind"], "ServiceAccount");
    assert_eq!(result("revise --replicas 7 -f a", &[DEPLOYMENT])["spec"]["replicas"], 7);
    let scaled = DEPLOYMENT.replace("replicas: 2", "replicas: 5").replace("name: web,", "name: web, namespace: shop,");
    assert_eq!(result("retain -f a --observed b", &[DEPLOYMENT, &scaled])["spec"]["replicas"], 5);
    assert_eq!(result("status -f a", &[WIDGET]), json!({"done": 2}));
}

#[test]
fn members_report_through_a_binding_or_a_list() {
    let items =
        json!([{"clusterName": "a", "status": {"replicas": 1}}, {"clusterName": "b", "status": {"replicas": 2}}]);
    for status in [json!({"kind": "ResourceBinding", "status": {"aggregatedStatus": items}}), items] {
        assert_eq!(result("aggregate -f a --status b", &[DEPLOYMENT, &status.to_string()]), json!({"replicas": 3}));
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let windows = format!("\u{feff}---\n{RULES}---\n# nothing\n---\n{WIDGET}").replace('\n', "\r\n");
    let indented = |text: &str| format!("- {}\n", text.trim_end().replace('\n', "\n  "));
    let list = format!("apiVersion: v1\nkind: List\nitems:\n{}{}", indented(WIDGET), indented(RULES));
    for file in [windows, list] {
        assert_eq!(
            interpret("health -f a", &[&file]).stdout,
            "--- # Widget shop/done, by customization widgets\ntrue\n"
        );
    }
}

#[test]
fn a_failing_object_names_the_line_and_hides_no_other() {
    let new = WIDGET.replace("name: done", "name: new").replace("status: {done: 2}", "");
    let outcome = interpret("health -f a -f b -f c -o json", &[RULES, &new, WIDGET]);
    assert_eq!((outcome.success, outcome.stdout.as_str()), (false, "true\n"));
    assert!(
        outcome.stderr.starts_with("error: Widget shop/new: customization widgets, line 2: "),
        "{}",
        outcome.stderr
    );
}

#[test]
fn mistakes_are_named() {
    assert!(interpret("check -f a", &[RULES]).success);
    for (arguments, file, expected) in [
        ("check -f a", RULES.replace("==", "="), "customization widgets, line 2"),
        ("check -f a", RULES.replace("healthInterpretation", "health"), "unknown field \"health\""),
        ("check -f a", RULES.replace("luaScript", "lua"), "has no luaScript"),
        ("check -f a", RULES.replace("v1alpha1", "v1"), "must be config.karmada.io/v1alpha1"),
        ("check -f a", RULES.replace("{name: widgets}", "{}"), "metadata.name is missing"),
        ("aggregate -f a --status -", DEPLOYMENT.into(), "- is empty"),
        ("check -f a", WIDGET.into(), "no ResourceInterpreterCustomization"),
        ("health -f a", RULES.into(), "no object to interpret"),
        ("components -f a", WIDGET.into(), "nothing answers InterpretComponent for example.io/v1 Widget"),
        ("health -f a", "name: x".into(), "a, object 1: apiVersion or kind is missing"),
        ("health -f a", "a: [".into(), "line 1"),
        ("health -f absent", String::new(), "cannot read absent"),
        ("health -f - -f -", String::new(), "only once"),
        ("revise -f a", DEPLOYMENT.into(), "revise needs --replicas"),
        ("health -f a --replicas 1", DEPLOYMENT.into(), "--replicas only goes with revise"),
        ("aggregate -f a --status a", DEPLOYMENT.into(), "neither a binding nor an item"),
    ] {
        let outcome = interpret(arguments, &[&file]);
        assert!(!outcome.success && outcome.stderr.contains(expected), "{arguments}: {}", outcome.stderr);
    }
}
