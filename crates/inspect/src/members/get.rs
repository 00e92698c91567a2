//! The objects of one type on several members, with the columns that their servers print.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use flotilla_api::Gvk;
use flotilla_informer::{Client, Resource, Selected, Table};
use futures::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Chosen, MemberReader, Unseen, resolve};
use crate::{content, is_forbidden};

/// Which objects are asked for.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// A resource type as kubectl takes it, such as `deploy`. [`list`] also takes a category, such as `all`.
    pub typed: String,
    /// Empty for all namespaces.
    pub namespace: String,
    /// Empty for all objects.
    pub names: Vec<String>,
    /// A label selector as kubectl takes it.
    pub labels: String,
}

/// The objects of one type.
#[derive(Default, Serialize)]
pub struct Listing {
    /// The type as it was asked for, or one of a category, such as `deployment.apps`.
    #[serde(rename = "type")]
    pub typed: String,
    /// The members' columns, apart from the name. Members of different versions may differ in them.
    pub columns: Vec<Heading>,
    /// The objects, by cluster.
    pub items: Vec<Item>,
    /// The members that answered, with or without objects.
    pub answered: Vec<String>,
    /// The members that did not, or only in part.
    pub unseen: Vec<Unseen>,
}

/// A column of a [`Listing`].
#[derive(Serialize)]
pub struct Heading {
    /// As the server spells it.
    pub name: String,
    /// Whether only a wide table shows it.
    pub wide: bool,
}

/// One object on one member.
#[derive(Serialize)]
pub struct Item {
    /// The member's name.
    pub cluster: String,
    /// Empty if the kind has no namespaces.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// One for each of the listing's columns.
    pub cells: Vec<String>,
    /// The object without `managedFields`. A Secret's values are hidden.
    pub object: Value,
}

/// What one member has of the types that a query stands for.
#[derive(Default)]
struct Answer {
    /// By type.
    tables: Vec<(String, Table)>,
    /// Why the tables may lack objects.
    gaps: BTreeSet<String>,
}

/// Asks each of the `chosen` members. A member that forbids a list of all namespaces is asked for `home`.
///
/// A category, such as `all`, gives a listing for each type that has objects. The last listing is the one of the type
/// as it was asked for, and tells what was not seen; a category has it only if there is that to tell, or no object.
pub async fn list(members: &MemberReader, chosen: &Chosen, query: &Query, home: &str) -> Vec<Listing> {
    let (answers, mut unseen) = members.each(chosen, |member| ask(member, query, home)).await;
    let (mut by_type, mut answered) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (cluster, Answer { tables, gaps }) in answers {
        for (typed, table) in tables {
            by_type.entry(typed).or_default().push((cluster.clone(), table));
        }
        unseen.extend(gaps.into_iter().map(|reason| Unseen { cluster: cluster.clone(), reason }));
        answered.push(cluster);
    }
    let own = joined(by_type.remove(&query.typed).unwrap_or_default());
    let mut listings = Vec::from_iter(by_type.into_iter().map(|(typed, tables)| Listing { typed, ..joined(tables) }));
    listings.retain(|listing| !listing.items.is_empty());
    if listings.is_empty() || !unseen.is_empty() || !own.items.is_empty() {
        listings.push(Listing { typed: query.typed.clone(), answered, unseen, ..own });
    }
    listings
}

/// Fails unless at least one type was listed.
async fn ask(member: Client, query: &Query, home: &str) -> Result<Answer> {
    let resources = member.discovery().preferred_resources().into_iter();
    let in_category = resources.filter(|it| it.categories.iter().any(|name| name.eq_ignore_ascii_case(&query.typed)));
    let name = |gvk: &Gvk| format!("{}.{}", gvk.kind().to_lowercase(), gvk.group()).trim_end_matches('.').to_owned();
    let mut types = Vec::from_iter(in_category.map(|resource| (name(&resource.gvk), resource)));
    if types.is_empty() {
        types.push((query.typed.clone(), resolve(&member, &query.typed).await?));
    }
    let lists = join_all(types.iter().map(|(_, resource)| permitted_table(&member, resource, query, home))).await;
    let (mut answer, mut failures) = (Answer::default(), Vec::new());
    for ((typed, _), listed) in types.into_iter().zip(lists) {
        match listed {
            Ok((table, gap)) => {
                answer.tables.push((typed, table));
                answer.gaps.extend(gap);
            }
            Err(error) => failures.push(error),
        }
    }
    if answer.tables.is_empty() && !failures.is_empty() {
        return Err(failures.remove(0));
    }
    answer.gaps.extend(failures.iter().map(|error| format!("{error:#}")));
    Ok(answer)
}

/// Also says what is left out, if the table has only `home` in place of all namespaces.
async fn permitted_table(
    member: &Client,
    resource: &Resource,
    query: &Query,
    home: &str,
) -> Result<(Table, Option<String>)> {
    match table(member, resource, query).await {
        Err(error) if is_forbidden(&error) && resource.namespaced && query.namespace.is_empty() => {
            let table = table(member, resource, &Query { namespace: home.to_owned(), ..query.clone() }).await?;
            Ok((table, Some(format!("you may not list in all namespaces, so only {home} is shown"))))
        }
        listed => Ok((listed?, None)),
    }
}

/// The objects as the member has them, Secrets' values and `managedFields` included.
pub(crate) async fn table(member: &Client, resource: &Resource, query: &Query) -> Result<Table> {
    let mut all = Table::default();
    for name in query.names.iter().map(String::as_str).chain(query.names.is_empty().then_some("")) {
        let table =
            member.table(resource, Selected { namespace: &query.namespace, name, labels: &query.labels }).await?;
        all.rows.extend(table.rows);
        if all.columns.is_empty() {
            all.columns = table.columns;
        }
    }
    // The items of a list may lack their kind, and whether values are hidden depends on it.
    let kind = json!({"apiVersion": resource.gvk.api_version(), "kind": resource.gvk.kind()});
    all.rows.iter_mut().for_each(|row| json_patch::merge(&mut row.object, &kind));
    Ok(all)
}

fn joined(tables: Vec<(String, Table)>) -> Listing {
    let mut listing = Listing::default();
    for column in tables.iter().flat_map(|(_, table)| &table.columns).filter(|column| column.name != "Name") {
        if listing.columns.iter().all(|known| known.name != column.name) {
            listing.columns.push(Heading { name: column.name.clone(), wide: column.priority > 0 });
        }
    }
    for (cluster, Table { columns, rows }) in tables {
        for mut row in rows {
            let cell = |heading: &Heading| match columns
                .iter()
                .position(|it| it.name == heading.name)
                .and_then(|at| row.cells.get(at))
            {
                None | Some(Value::Null) => "<none>".to_owned(),
                Some(Value::String(text)) => text.clone(),
                Some(other) => other.to_string(),
            };
            let cells = listing.columns.iter().map(cell).collect();
            json_patch::merge(&mut row.object, &json!({"metadata": {"managedFields": null}}));
            content::hide_values(&mut row.object);
            let key = flotilla_manifest::metadata::key(&row.object);
            let (namespace, name) = (key.namespace().to_owned(), key.name().to_owned());
            listing.items.push(Item { cluster: cluster.clone(), namespace, name, cells, object: row.object });
        }
        listing.answered.push(cluster);
    }
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_with_different_columns_share_one_table() {
        let table = |columns: &[&str], cells: Value| -> Table {
            let columns = Vec::from_iter(columns.iter().map(|name| json!({"name": name})));
            serde_json::from_value(json!({"columnDefinitions": columns, "rows": [{"cells": cells}]})).unwrap()
        };
        let (old, new) = (table(&["Name", "Age"], json!(["x", "1d"])), table(&["Name", "Up", "Age"], json!(["x", 2])));
        let listing = joined(vec![("a".into(), old), ("b".into(), new)]);
        assert_eq!(Vec::from_iter(listing.columns.iter().map(|it| &it.name)), ["Age", "Up"]);
        assert_eq!(Vec::from_iter(listing.items.iter().map(|it| it.cells.join(" "))), ["1d <none>", "<none> 2"]);
    }
}
