//! What is made from the binary. `make generate` runs these tests so that they write instead of compare.

use std::{env, fmt::Write, fs};

use anyhow::{Context, ensure};
use flotilla_e2e::{Result, flotilla, output};
use serde_json::Value;

use crate::in_repository;

const RIGHTS_HEADER: &str = "\
# Written by `make generate` from the controllers' descriptors. What each does on the hub, beyond `all`:
#   rules          go into the ClusterRole as they are
#   templates      are the verbs that it needs on rbac.templates
#   memberSecrets  is true if it connects to members
";

fn ensure_holds(file: &str, wanted: &str) -> Result<()> {
    if env::var_os("FLOTILLA_GENERATE").is_some() {
        fs::write(in_repository(file), wanted)?;
    }
    ensure!(fs::read_to_string(in_repository(file))? == wanted, "{file} is out of date; run `make generate`");
    Ok(())
}

#[test]
fn the_chart_has_the_binarys_crds() -> Result<()> {
    ensure_holds("charts/flotilla/files/crds.yaml", &output(flotilla()?.arg("crds"), "")?)
}

fn described() -> Result<(Value, Vec<Value>)> {
    let all: Value = serde_json::from_str(&output(flotilla()?.arg("controllers"), "")?)?;
    Ok((all["rules"].clone(), all["controllers"].as_array().context("no controllers")?.clone()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[test]
fn the_chart_has_the_controllers_rights() -> Result<()> {
    let (common, controllers) = described()?;
    let rules =
        |rules: &Value| String::from_iter(rules.as_array().into_iter().flatten().map(|it| format!("    - {it}\n")));
    let mut file = format!("{RIGHTS_HEADER}all:\n  rules:\n{}", rules(&common));
    for controller in &controllers {
        let is_on = controller["onByDefault"] == true && controller["requiredFlag"].is_null();
        writeln!(file, "{}:\n  onByDefault: {is_on}", text(&controller["name"]))?;
        writeln!(file, "  templates: {}\n  memberSecrets: {}", controller["templates"], controller["memberSecrets"])?;
        write!(file, "  rules:\n{}", rules(&controller["rules"]))?;
    }
    ensure_holds("charts/flotilla/files/rights.yaml", &file)
}

#[test]
fn the_charts_schema_has_the_controllers() -> Result<()> {
    let (file, start) = ("charts/flotilla/values.schema.json", "\"properties\": {\n");
    let schema = fs::read_to_string(in_repository(file))?;
    let at = schema.find("\"controllers\": {").and_then(|at| Some(at + schema[at..].find(start)? + start.len()));
    let (before, rest) = schema.split_at(at.context("no controllers")?);
    let after = &rest[rest.find("\n      }").context("no end to the controllers")?..];
    let lines = described()?.1.into_iter().map(|it| format!("        {}: {{\"type\": \"boolean\"}}", it["name"]));
    ensure_holds(file, &[before, &Vec::from_iter(lines).join(",\n"), after].concat())
}

fn controller_table() -> Result<String> {
    let mut table = "| Name | In `*` | What it does |\n|---|---|---|\n".to_owned();
    for controller in described()?.1 {
        let in_star = match (controller["requiredFlag"].as_str(), controller["gate"].as_str()) {
            _ if controller["onByDefault"] == false => "no".to_owned(),
            (Some(flag), _) => format!("with `--{flag}`"),
            (_, Some(gate)) => format!("with the gate `{gate}`"),
            _ => "yes".to_owned(),
        };
        writeln!(table, "| `{}` | {in_star} | {} |", text(&controller["name"]), text(&controller["about"]))?;
    }
    Ok(table)
}

#[test]
fn the_chart_has_the_binarys_version() -> Result<()> {
    let version = output(flotilla()?.arg("--version"), "")?.replace("flotilla ", "appVersion: ");
    ensure!(fs::read_to_string(in_repository("charts/flotilla/Chart.yaml"))?.contains(&version), "wanted {version}");
    Ok(())
}

#[test]
fn the_reference_has_the_binarys_flags() -> Result<()> {
    let mut page = fs::read_to_string(in_repository("docs/reference.md"))?;
    for command in ["manager", "agent"] {
        page = with_block(&page, command, &flag_table(command)?)?;
    }
    page = with_block(&page, "controllers", &controller_table()?)?;
    ensure_holds("docs/reference.md", &with_block(&page, "ignored", &ignored_flags()?)?)
}

fn with_block(page: &str, name: &str, block: &str) -> Result<String> {
    let (start, end) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->\n");
    let (before, rest) = page.split_once(&start).with_context(|| format!("no {start}"))?;
    let (_, after) = rest.split_once(end).with_context(|| format!("no end to {start}"))?;
    Ok([before, &start, block, end, after].concat())
}

/// In long help a flag's line is indented less than the lines that describe it.
fn flag_table(command: &str) -> Result<String> {
    let help = output(flotilla()?.args([command, "--help"]), "")?;
    let (_, options) = help.split_once("Options:\n").context("no options")?;
    let mut flags: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in options.lines().filter(|line| !line.trim().is_empty()) {
        match flags.last_mut() {
            Some((_, about)) if line.starts_with("          ") => about.push(line.trim()),
            _ => flags.push((line.trim(), Vec::new())),
        }
    }
    let mut table = "| Flag | Default | Meaning |\n|---|---|---|\n".to_owned();
    for (flag, about) in flags.iter().filter(|(flag, _)| !flag.contains("--help")) {
        let default = about.iter().find_map(|line| line.strip_prefix("[default: ")?.strip_suffix(']'));
        let default = default.map(|value| format!("`{value}`")).unwrap_or_default();
        let meaning: Vec<_> = about.iter().copied().filter(|line| !line.starts_with("[default: ")).collect();
        writeln!(table, "| `{flag}` | {default} | {} |", meaning.join(" ").replace('*', "\\*").replace('|', "\\|"))?;
    }
    Ok(table)
}

/// These are hidden from the help, so their names come from the source, and the binary must take each.
fn ignored_flags() -> Result<String> {
    let source = fs::read_to_string(in_repository("crates/flotilla/src/manager/ignored.rs"))?;
    let names = source.lines().filter_map(|line| line.trim().strip_prefix('"')?.strip_suffix("\","));
    let mut flags: Vec<_> = names.map(|name| format!("--{name}")).collect();
    flags.sort();
    output(flotilla()?.arg("manager").args(flags.iter().map(|flag| format!("{flag}=1"))).arg("--help"), "")?;
    Ok(flags.iter().map(|flag| format!("- `{flag}`\n")).collect())
}
