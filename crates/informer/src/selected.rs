//! Reads as kubectl does for a person: objects by any label selector, the server's own columns, and containers' logs.

use std::time::Duration;

use bytes::Bytes;
use flotilla_api::{Gvk, ObjectKey};
use futures::{StreamExt, stream::BoxStream};
use http::{HeaderValue, header};
use http_body_util::BodyExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use crate::{Client, Error, Resource, connection::Call, page::PAGE_SIZE};

const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json";

/// Some objects of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selected<'a> {
    /// Empty for all namespaces.
    pub namespace: &'a str,
    /// Empty for any name. The right to get the named object is enough.
    pub name: &'a str,
    /// A label selector as kubectl takes it. The server checks it.
    pub labels: &'a str,
}

/// Objects with the cells that the server prints for them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Table {
    /// None if the server prints no tables.
    #[serde(rename = "columnDefinitions", deserialize_with = "nullable")]
    pub columns: Vec<Column>,
    /// One for each object.
    #[serde(deserialize_with = "nullable")]
    pub rows: Vec<TableRow>,
}

/// A column of a [`Table`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// Above 0 if only a wide table shows it.
    pub priority: i32,
}

/// A row of a [`Table`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TableRow {
    /// One for each column.
    #[serde(deserialize_with = "nullable")]
    pub cells: Vec<Value>,
    /// The whole object.
    pub object: Value,
}

/// Which part of a container's log is read. Each line starts with its time.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Whether the stream stays open for new lines.
    pub follow: bool,
    /// Whether the log is that of the container's previous run.
    pub previous: bool,
    /// Only this many of the last lines.
    pub tail: Option<u32>,
    /// Only lines younger than this.
    pub since: Option<Duration>,
    /// Only lines from this time on, in RFC 3339. It goes before `since`.
    pub since_time: Option<String>,
}

impl Client {
    /// The `selected` objects of `resource`, page by page. A named object that does not exist gives no row.
    pub async fn table(&self, resource: &Resource, selected: Selected<'_>) -> Result<Table, Error> {
        let key = ObjectKey::new(selected.namespace, selected.name);
        let mut first = match selected.name {
            "" => format!("{}?limit={PAGE_SIZE}&", resource.collection_path(selected.namespace)?),
            _ => format!("{}?", resource.object_path(&key)?),
        };
        first += "includeObject=Object";
        if !selected.labels.is_empty() {
            first += &parameter("labelSelector", selected.labels);
        }
        let (mut table, mut path) = (Table::default(), first.clone());
        loop {
            let mut call = Call::get(path, self.lane(resource));
            call.headers.insert(header::ACCEPT, HeaderValue::from_static(TABLE));
            let reply = match self.connection().send(&call).await {
                Err(error) if error.says_absent(selected.name) => return Ok(table),
                reply => reply?,
            };
            let page: Value = serde_json::from_slice(reply.body()).map_err(|error| Error::bad_reply(&error))?;
            let token = page["metadata"]["continue"].as_str().filter(|token| !token.is_empty());
            let next = token.map(|token| first.clone() + &parameter("continue", token));
            let page = read_page(page, selected.name.is_empty())?;
            table.rows.extend(page.rows);
            if table.columns.is_empty() {
                table.columns = page.columns;
            }
            let Some(next) = next else { return Ok(table) };
            path = next;
        }
    }

    /// The log of one container, in pieces that end anywhere. Only the start has a deadline.
    pub async fn log(
        &self,
        pod: &ObjectKey,
        container: &str,
        options: &LogOptions,
    ) -> Result<BoxStream<'static, Result<Bytes, Error>>, Error> {
        let LogOptions { follow, previous, tail, since, since_time } = options;
        let pod = self.resource(&Gvk::POD).await?.object_path(pod)?;
        let mut path = format!("{pod}/log?timestamps=true&follow={follow}&previous={previous}");
        path += &parameter("container", container);
        path.extend(tail.map(|lines| format!("&tailLines={lines}")));
        let since = since.map(|since| format!("&sinceSeconds={}", since.as_secs().max(1)));
        path.extend(since_time.as_ref().map(|time| parameter("sinceTime", time)).or(since));
        let pieces = self.connection().watch(path, None).await?.into_data_stream();
        Ok(pieces.map(|piece| piece.map_err(|error| Error::unreachable(&error))).boxed())
    }
}

/// An aggregated API may answer with a plain list or object where a table was asked for.
fn read_page(mut page: Value, is_list: bool) -> Result<Table, Error> {
    if page["kind"] == "Table" {
        return serde_json::from_value(page).map_err(|error| Error::bad_reply(&error));
    }
    let objects = match page.get_mut("items").map(Value::take) {
        _ if !is_list => vec![page],
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    };
    let rows = objects.into_iter().map(|object| TableRow { cells: Vec::new(), object }).collect();
    Ok(Table { columns: Vec::new(), rows })
}

fn parameter(name: &str, value: &str) -> String {
    format!("&{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

fn nullable<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}
