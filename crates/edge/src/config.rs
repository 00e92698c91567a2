//! OCM's MQTT config file.

mod file;
#[cfg(test)]
mod tests;
mod tls;
mod topic;

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::SignedDuration;

use self::file::{File, given};
pub(crate) use self::{
    tls::Tls,
    topic::{Topics, is_id},
};

/// How to reach a broker, and the topics to use there.
#[derive(Clone)]
pub struct Config {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) username: Option<String>,
    pub(crate) password: Option<String>,
    pub(crate) keep_alive_seconds: u16,
    pub(crate) dial_timeout: Duration,
    pub(crate) publish_qos: u8,
    pub(crate) subscribe_qos: u8,
    pub(crate) tls: Option<Tls>,
    pub(crate) topics: Topics,
    path: PathBuf,
}

/// What is wrong with a config file. It quotes no password, key or line of the file.
#[derive(Debug, thiserror::Error)]
#[error("MQTT config {}: {fault}", path.display())]
pub struct ConfigError {
    path: PathBuf,
    fault: String,
}

impl Config {
    /// Reads and checks the file, and the certificates that it names.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let text = read(path).and_then(|bytes| io::read_to_string(&*bytes));
        let text = text.map_err(|error| format!("cannot read it: {error}"));
        text.and_then(|text| Self::parse(path, &text)).map_err(|fault| ConfigError { path: path.into(), fault })
    }

    /// The source that `topics.agentEvents` names. Empty if it has a `+` there, which no link accepts.
    pub fn source_id(&self) -> &str {
        self.topics.agent_events.source().unwrap_or_default()
    }

    pub(crate) fn error(&self, fault: String) -> ConfigError {
        ConfigError { path: self.path.clone(), fault }
    }

    fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let file: File = serde_saphyr::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let place = error.location().map(|at| format!("line {}, column {}: ", at.line(), at.column()));
            let expected = "expected one YAML map, indented with plain spaces, with each key once and of its type";
            format!("{}{expected}", place.unwrap_or_default())
        })?;
        let (host, port) = address(&given(&file.broker_host).ok_or("brokerHost is required")?)?;
        Ok(Self {
            tls: Tls::of(&file, &host, port)?,
            host,
            port,
            username: given(&file.username),
            password: given(&file.password),
            keep_alive_seconds: file.keep_alive.unwrap_or(60),
            dial_timeout: given(&file.dial_timeout).map_or(Ok(Duration::from_secs(60)), |text| timeout(&text))?,
            publish_qos: qos("pubQoS", file.pub_qos)?,
            subscribe_qos: qos("subQoS", file.sub_qos)?,
            topics: file.topics.unwrap_or_default().parse()?,
            path: path.into(),
        })
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("path", &self.path).finish_non_exhaustive()
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::File::open(path).and_then(flotilla_api::documents::load)
}

fn address(text: &str) -> Result<(String, u16), String> {
    let parts = text.rsplit_once(':').and_then(|(host, port)| {
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let host = if is_name { host } else { ipv6.filter(|host| host.parse::<std::net::Ipv6Addr>().is_ok())? };
        Some((host.to_owned(), port.parse().ok().filter(|port| *port != 0)?))
    });
    parts.ok_or_else(|| "brokerHost must be host:port, with no scheme and no user".into())
}

fn timeout(text: &str) -> Result<Duration, String> {
    let duration = text.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
    duration.map(SignedDuration::unsigned_abs).ok_or_else(|| "dialTimeout must be a duration such as 60s".into())
}

fn qos(key: &str, value: Option<u8>) -> Result<u8, String> {
    Some(value.unwrap_or(1)).filter(|qos| *qos <= 2).ok_or_else(|| format!("{key} must be 0, 1 or 2"))
}
