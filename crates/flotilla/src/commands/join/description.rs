//! The labels and location by which policies and the limits of namespaces choose a member.

use flotilla_api::{is_label_key, is_label_value, keys};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub(super) struct DescriptionFlags {
    /// Labels for the Cluster, such as env=prod,tier=1; may be repeated. Those that it has already stay
    #[arg(long, alias = "labels", value_name = "KEY=VALUE", value_delimiter = ',', value_parser = label)]
    label: Vec<(String, String)>,
    /// The member's region
    #[arg(long, alias = "cluster-region", value_name = "NAME", value_parser = place)]
    region: Option<String>,
    /// The member's zones; may be repeated
    #[arg(long, alias = "cluster-zones", value_name = "NAME", value_delimiter = ',', value_parser = place)]
    zone: Vec<String>,
    /// The member's provider
    #[arg(long, alias = "cluster-provider", value_name = "NAME", value_parser = place)]
    provider: Option<String>,
}

impl DescriptionFlags {
    /// Adds what was given to the fields of a Cluster, so that it is never seen without them.
    pub(super) fn add_to(&self, mut cluster: Value) -> Value {
        for (key, value) in &self.label {
            cluster["metadata"]["labels"][key] = json!(value);
        }
        for (field, value) in [("region", &self.region), ("provider", &self.provider)] {
            value.iter().for_each(|value| cluster["spec"][field] = json!(value));
        }
        if !self.zone.is_empty() {
            // A Cluster may not have both fields.
            (cluster["spec"]["zones"], cluster["spec"]["zone"]) = (json!(self.zone), Value::Null);
        }
        cluster
    }
}

fn label(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((keys::EDGE, _)) => Err("use --edge to join an edge member".into()),
        Some((key, value)) if is_label_key(key) && is_label_value(value) => Ok((key.into(), value.into())),
        _ => Err("expected KEY=VALUE, with a valid label key and value".into()),
    }
}

fn place(text: &str) -> Result<String, String> {
    let is_valid = !text.is_empty() && is_label_value(text);
    is_valid.then(|| text.to_owned()).ok_or_else(|| "expected up to 63 letters, digits, '-', '_' or '.'".into())
}
