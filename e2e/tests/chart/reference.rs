//! The reference of metrics.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, ensure};
use flotilla_e2e::Result;

use crate::in_repository;

/// The type and the labels of a metric.
type Shape = (String, BTreeSet<String>);

fn documented() -> Result<BTreeMap<String, Shape>> {
    let page = fs::read_to_string(in_repository("docs/reference.md"))?;
    let (_, tables) = page.split_once("\n## Metrics\n").context("no metrics")?;
    let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<BTreeSet<_>>();
    let mut metrics = BTreeMap::new();
    for row in tables.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let [_, names, kind, labels, ..] = cells[..] else { anyhow::bail!("a short row: {row}") };
        metrics.extend(quoted(names).into_iter().map(|name| (name, (kind.to_owned(), quoted(labels)))));
    }
    Ok(metrics)
}

/// Fails unless the reference gives the name, type and labels of each metric in `exported`, a text from `/metrics`.
pub(crate) fn ensure_documented(exported: &str) -> Result<()> {
    let documented = documented()?;
    for family in exported.split("# TYPE ").skip(1) {
        let mut lines = family.lines();
        let (name, kind) = lines.next().and_then(|line| line.split_once(' ')).context("no type")?;
        let pairs = lines.next().and_then(|sample| sample.split_once('{')).map_or("", |(_, pairs)| pairs);
        let labels = pairs.split("\",").filter_map(|pair| pair.split_once('=')).map(|(label, _)| label.to_owned());
        let shape = (kind.to_owned(), labels.filter(|label| label != "le").collect());
        ensure!(documented.get(name) == Some(&shape), "docs/reference.md should give {name} as {shape:?}");
    }
    Ok(())
}

/// Some series show only after a rare event, so a running manager cannot prove the list whole.
#[test]
fn the_reference_and_the_sources_name_the_same_metrics() -> Result<()> {
    let (documented, mut literals) = (documented()?, BTreeSet::new());
    collect_literals(&in_repository("crates"), &mut literals)?;
    let gone: Vec<_> =
        documented.keys().filter(|name| !name.starts_with("process_") && !literals.contains(*name)).collect();
    ensure!(gone.is_empty(), "docs/reference.md has metrics that no crate registers: {gone:?}");
    let new: Vec<_> =
        literals.iter().filter(|it| it.starts_with("flotilla_") && !documented.contains_key(*it)).collect();
    ensure!(new.is_empty(), "docs/reference.md lacks {new:?}");
    Ok(())
}

/// The string literals that could be a metric's name, from the files that make metrics.
fn collect_literals(dir: &Path, literals: &mut BTreeSet<String>) -> Result<()> {
    let is_name = |text: &&str| text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            collect_literals(&path, literals)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(path)?;
            if ["counter(", "gauge(", "histogram("].iter().any(|constructor| source.contains(constructor)) {
                literals.extend(source.split('"').filter(is_name).map(String::from));
            }
        }
    }
    Ok(())
}
