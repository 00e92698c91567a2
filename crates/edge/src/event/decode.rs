//! Reads an event in binary or structured content mode. No fault quotes the data, which may hold Secrets.

use std::{collections::BTreeMap, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    Action, Body, CLUSTERS, Event, Hashes, MAX_PAYLOAD_BYTES, Message, Versions, WORKS, WorkRef,
    encode::fits_a_property,
};
use crate::{
    Dropped,
    bundle::{Bundle, InvalidBundle},
};

/// Why a message is no event of ours: for the counter, and for the log.
pub(crate) type Fault = (Dropped, String);

struct Envelope {
    attributes: BTreeMap<String, String>,
    data: Bytes,
}

impl Message {
    pub(crate) fn decode(self) -> Result<Event, Fault> {
        if self.payload.len() > MAX_PAYLOAD_BYTES {
            return Err((Dropped::TooLarge, format!("it has {} bytes", self.payload.len())));
        }
        let is_structured = self.content_type.is_some_and(|name| name.starts_with("application/cloudevents"));
        let envelope = if is_structured {
            Envelope::structured(&self.payload)?
        } else {
            let attribute = |(name, value): (String, String)| Some((name.strip_prefix("ce-")?.to_lowercase(), value));
            Envelope { attributes: self.properties.into_iter().filter_map(attribute).collect(), data: self.payload }
        };
        if envelope.required::<String>("specversion")? != "1.0" {
            return Err(malformed("its specversion is not 1.0"));
        }
        envelope.required::<String>("id")?;
        Ok(Event {
            source: envelope.echoed("source")?,
            cluster: envelope.optional("clustername")?.unwrap_or_default(),
            time: envelope.optional("time")?,
            body: envelope.body()?,
        })
    }
}

impl Envelope {
    fn structured(payload: &[u8]) -> Result<Self, Fault> {
        let mut fields: Map<String, Value> = parse("the event", payload)?;
        let data = match (fields.remove("data"), fields.remove("data_base64")) {
            (Some(data), _) => data.to_string().into_bytes(),
            (None, Some(Value::String(text))) => {
                BASE64_STANDARD.decode(text).map_err(|_| malformed("its data_base64 is not base64"))?
            }
            _ => Vec::new(),
        };
        let attributes = fields.into_iter().filter_map(|(name, value)| match value {
            Value::Null => None,
            Value::String(text) => Some((name, text)),
            other => Some((name, other.to_string())),
        });
        Ok(Self { attributes: attributes.collect(), data: data.into() })
    }

    fn body(&self) -> Result<Body, Fault> {
        let event_type: String = self.required("type")?;
        let mut parts = event_type.rsplitn(3, '.');
        let (action, subresource, data_type) = (parts.next().unwrap_or_default(), parts.next(), parts.next());
        Ok(match (data_type, subresource, action) {
            (Some(WORKS), Some("spec"), "resync_request") => {
                Body::SpecResync(self.data::<Versions>()?.resource_versions)
            }
            (Some(WORKS), Some("status"), "resync_request") => Body::StatusResync(self.data::<Hashes>()?.status_hashes),
            (Some(WORKS), Some("spec"), _) => self.spec(Action::named(action))?,
            (Some(WORKS), Some("status"), _) => Body::Status {
                action: Action::named(action),
                work: self.work()?,
                original_source: self.optional("originalsource")?.unwrap_or_default(),
                sequence: self.required("sequenceid")?,
                status: self.data()?,
            },
            (Some(CLUSTERS), Some("spec"), "report_request") => Body::ReportRequest(self.data()?),
            (Some(CLUSTERS), Some("status"), _) => {
                Body::Heartbeat { sequence: self.required("sequenceid")?, heartbeat: self.data()? }
            }
            _ => return Err((Dropped::Unsupported, "its type is not known".into())),
        })
    }

    fn spec(&self, action: Action) -> Result<Body, Fault> {
        let work = self.work()?;
        if let Some(since) = self.optional("deletiontimestamp")? {
            return Ok(Body::Delete { action, work, since });
        }
        let bundle: Bundle = self.data()?;
        match bundle.validate() {
            Ok(()) => Ok(Body::Spec { action, work, bundle }),
            Err(fault @ InvalidBundle::TooLarge(_)) => Err((Dropped::TooLarge, fault.to_string())),
            Err(fault) => Err(malformed(fault.to_string())),
        }
    }

    fn work(&self) -> Result<WorkRef, Fault> {
        let metadata = self.optional::<String>("metadata")?;
        let metadata = metadata.map(|text| parse("its metadata", text.as_bytes())).transpose()?;
        let version = self.required("resourceversion")?;
        if version < 0 {
            return Err(malformed("its resourceversion is negative"));
        }
        Ok(WorkRef { id: self.echoed("resourceid")?, version, metadata })
    }

    /// An attribute that answers repeat. A work with one that cannot be sent would be applied and never reported.
    fn echoed(&self, name: &str) -> Result<String, Fault> {
        let text: String = self.required(name)?;
        if fits_a_property(&text) { Ok(text) } else { Err(malformed(format!("its {name} fits no MQTT property"))) }
    }

    fn data<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        parse("its data", &self.data)
    }

    fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>, Fault> {
        let text = self.attributes.get(name).filter(|text| !text.is_empty());
        text.map(|text| text.parse().map_err(|_| malformed(format!("its {name} is not valid")))).transpose()
    }

    fn required<T: FromStr>(&self, name: &str) -> Result<T, Fault> {
        self.optional(name)?.ok_or_else(|| malformed(format!("it has no {name}")))
    }
}

fn parse<T: DeserializeOwned>(what: &str, json: &[u8]) -> Result<T, Fault> {
    // serde would read a list as the fields of a struct.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(malformed(format!("{what} is not a JSON object")));
    }
    serde_json::from_slice(json)
        .map_err(|error| malformed(format!("{what} is not valid at line {}, column {}", error.line(), error.column())))
}

fn malformed(detail: impl Into<String>) -> Fault {
    (Dropped::Malformed, detail.into())
}
