//! The config file as it is written.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct File {
    pub(super) broker_host: Option<String>,
    pub(super) username: Option<String>,
    pub(super) password: Option<String>,
    pub(super) keep_alive: Option<u16>,
    pub(super) dial_timeout: Option<String>,
    #[serde(rename = "pubQoS")]
    pub(super) pub_qos: Option<u8>,
    #[serde(rename = "subQoS")]
    pub(super) sub_qos: Option<u8>,
    pub(super) plain_text: Option<bool>,
    pub(super) ca_file: Option<String>,
    pub(super) ca_data: Option<String>,
    pub(super) client_cert_file: Option<String>,
    pub(super) client_cert_data: Option<String>,
    pub(super) client_key_file: Option<String>,
    pub(super) client_key_data: Option<String>,
    pub(super) topics: Option<TopicNames>,
}

/// The topics as the file spells them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TopicNames {
    pub(super) source_events: Option<String>,
    pub(super) agent_events: Option<String>,
    pub(super) source_broadcast: Option<String>,
    pub(super) agent_broadcast: Option<String>,
}

/// A value that is set and not empty.
pub(super) fn given(value: &Option<String>) -> Option<String> {
    value.clone().filter(|text| !text.is_empty())
}
