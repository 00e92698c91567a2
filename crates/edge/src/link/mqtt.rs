//! One MQTT 5 session. No other module knows the client library.

use std::{convert::Infallible, sync::Arc};

use rumqttc::{
    AsyncClient, Broker, ConnectionError, Event, EventLoop, MqttOptions, Packet, Publish, PublishNoticeError,
    PublishOptions, PublishProperties, QoS, SubscribeReasonCode, TlsConfiguration, Transport,
};

use crate::{Config, PublishError, event::Message};

/// The broker holds back larger packets. It lies well above our own limit, so that what breaks that can be counted.
const MAX_PACKET_BYTES: u32 = 16 << 20;
/// More than a packet needs besides its topic, properties and payload.
const FRAMING_BYTES: usize = 128;

/// Sends on one session, and fails once that has ended.
#[derive(Clone)]
pub(super) struct Publisher {
    client: AsyncClient,
    qos: QoS,
    /// The broker's limit. Breaking it would end the session.
    max_packet_bytes: usize,
}

impl Publisher {
    pub(super) async fn publish(&self, topic: String, message: Message) -> Result<(), PublishError> {
        let Message { content_type, properties, payload } = message;
        let property_bytes: usize = properties.iter().map(|(name, value)| name.len() + value.len() + 5).sum();
        let size = FRAMING_BYTES + topic.len() + property_bytes + payload.len();
        if size > self.max_packet_bytes {
            return Err(PublishError::too_large(size, self.max_packet_bytes));
        }
        let properties = PublishProperties { content_type, user_properties: properties, ..Default::default() };
        let sent = self.client.publish_tracked(topic, payload, PublishOptions::new(self.qos).properties(properties));
        let notice = sent.await.map_err(|_| PublishError::Disconnected)?;
        notice.wait_completion_async().await.map_err(|error| match error {
            PublishNoticeError::V5PubAck(reason) => PublishError::Refused(format!("{reason:?}")),
            PublishNoticeError::V5PubRec(reason) => PublishError::Refused(format!("{reason:?}")),
            _ => PublishError::Disconnected,
        })
    }
}

/// Connects with a clean start, subscribes, and passes messages on until the connection fails.
pub(super) async fn session(
    config: &Config,
    client_id: &str,
    filters: &[String],
    mut on_subscribed: impl FnMut(Publisher),
    on_message: impl Fn(String, Message),
) -> Result<Infallible, String> {
    let (client, mut events) = client(config, client_id)?;
    let qos = |level| rumqttc::qos(level).map_err(|error| error.to_string());
    for filter in filters {
        client.try_subscribe(filter.as_str(), qos(config.subscribe_qos)?).map_err(|error| error.to_string())?;
    }
    let mut publisher = Publisher { client, qos: qos(config.publish_qos)?, max_packet_bytes: usize::MAX };
    let mut unconfirmed = filters.len();
    loop {
        match events.poll().await.map_err(describe)? {
            Event::Incoming(Packet::ConnAck(ack)) => {
                let limit = ack.properties.and_then(|properties| properties.max_packet_size);
                publisher.max_packet_bytes = limit.map_or(usize::MAX, |limit| limit as usize);
            }
            Event::Incoming(Packet::SubAck(ack)) => {
                let refusal = ack.return_codes.iter().find(|code| !matches!(code, SubscribeReasonCode::Success(_)));
                if let Some(code) = refusal {
                    return Err(format!("it refused a subscription to {}: {code:?}", filters.join(" or ")));
                }
                unconfirmed = unconfirmed.saturating_sub(1);
                if unconfirmed == 0 {
                    on_subscribed(publisher.clone());
                }
            }
            Event::Incoming(Packet::Publish(Publish { topic, payload, properties, .. })) => {
                let PublishProperties { content_type, user_properties, .. } = properties.unwrap_or_default();
                let message = Message { content_type, properties: user_properties, payload };
                on_message(String::from_utf8_lossy(&topic).into_owned(), message);
            }
            _ => {}
        }
    }
}

fn describe(error: ConnectionError) -> String {
    match error {
        ConnectionError::Tls(_) => {
            format!("{error} (a private CA needs caFile, and a broker without TLS plainText: true)")
        }
        _ => error.to_string(),
    }
}

fn client(config: &Config, client_id: &str) -> Result<(AsyncClient, EventLoop), String> {
    let mut options = MqttOptions::new(client_id, Broker::tcp(config.host.as_str(), config.port));
    let mut network = options.network_options();
    network.set_tcp_nodelay(true);
    options
        .set_network_options(network)
        .set_clean_start(true)
        .set_keep_alive(config.keep_alive_seconds)
        .set_connect_timeout(config.dial_timeout)
        .set_max_packet_size(Some(MAX_PACKET_BYTES))
        // A broker queues only so much beyond this window, and drops the rest of a burst without a word.
        .set_receive_maximum(Some(u16::MAX));
    match (config.username.clone(), config.password.clone()) {
        (Some(username), Some(password)) => options.set_credentials(username, password),
        (Some(username), None) => options.set_username(username),
        (None, Some(password)) => options.set_password(password),
        (None, None) => options.clear_auth(),
    };
    if let Some(tls) = &config.tls {
        options.set_transport(Transport::tls_with_config(TlsConfiguration::Rustls(Arc::new(tls.client_config()?))));
    }
    AsyncClient::builder(options).capacity(64).try_build().map_err(|error| error.to_string())
}
