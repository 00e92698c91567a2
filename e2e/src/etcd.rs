//! One etcd, and copies of its data.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{Process, Signal, Site, free_port, objects::base64, output};

/// Dropping it kills it. Its data goes with the site.
pub(crate) struct Etcd {
    address: String,
    data: PathBuf,
    process: Process,
}

/// An etcd's data at one moment, revisions included. See [`crate::ApiServer::snapshot`].
pub struct EtcdSnapshot(PathBuf);

/// One write to etcd. See [`crate::ApiServer::history`].
pub struct Stored {
    /// Such as `/hub/secrets/shop/login`.
    pub key: String,
    /// JSON for a custom resource, protobuf for other kinds, and empty for a deletion.
    pub value: Vec<u8>,
}

impl Etcd {
    /// Starts an empty etcd, or one with the data of `snapshot`, without waiting for it.
    pub(crate) fn start(site: &Site, snapshot: Option<&EtcdSnapshot>) -> Result<Self> {
        let data = new_directory(site)?;
        if let Some(EtcdSnapshot(source)) = snapshot {
            output(Command::new("cp").arg("-R").arg(source.join("member")).arg(&data), "")?;
        }
        let (address, peers) = (format!("127.0.0.1:{}", free_port()?), format!("http://127.0.0.1:{}", free_port()?));
        let mut command = Command::new("etcd");
        command.arg("--data-dir").arg(&data).args([
            "--unsafe-no-fsync".to_owned(),
            "--quota-backend-bytes=8000000000".to_owned(),
            format!("--listen-client-urls=http://{address}"),
            format!("--advertise-client-urls=http://{address}"),
            format!("--listen-peer-urls={peers}"),
            format!("--initial-advertise-peer-urls={peers}"),
            format!("--initial-cluster=default={peers}"),
        ]);
        Ok(Self { address, data, process: site.spawn("etcd", command)? })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Copies the data while etcd is paused, as a snapshot of its disk would.
    pub(crate) fn snapshot(&self, site: &Site) -> Result<EtcdSnapshot> {
        let copy = new_directory(site)?;
        // Asking for a hash makes etcd commit the writes that it still holds in memory.
        self.post("maintenance/hash", "{}")?;
        self.process.signal(Signal::STOP)?;
        let copied = output(Command::new("cp").arg("-R").arg(self.data.join("member")).arg(&copy), "");
        self.process.signal(Signal::CONT)?;
        copied.map(|_| EtcdSnapshot(copy))
    }

    pub(crate) fn compact(&self, revision: u64) -> Result<()> {
        self.post("kv/compaction", &json!({"revision": revision, "physical": true}).to_string())
    }

    pub(crate) fn put(&self, key: &str, value: &str) -> Result<()> {
        self.post("kv/put", &json!({"key": base64(key), "value": base64(value)}).to_string())
    }

    /// The writes below `/<server>/` from revision `first` to `last`, which must be one of them.
    pub(crate) fn history(&self, server: &str, first: u64, last: u64) -> Result<Vec<Stored>> {
        // `0` is the character after `/`.
        let (key, end) = (base64(format!("/{server}/")), base64(format!("/{server}0")));
        let watch = json!({"create_request": {"key": key, "range_end": end, "start_revision": first}});
        let mut history = Vec::new();
        for line in BufReader::new(self.send("watch", &watch.to_string())?).lines() {
            // The HTTP headers come first.
            let Ok(batch) = serde_json::from_str::<Value>(&line?) else { continue };
            ensure!(
                batch["result"].is_object() && batch["result"]["canceled"] != true,
                "etcd refused a watch: {batch}"
            );
            for event in batch["result"]["events"].as_array().into_iter().flatten() {
                let bytes = |field: &str| BASE64_STANDARD.decode(event["kv"][field].as_str().unwrap_or_default());
                history.push(Stored { key: String::from_utf8(bytes("key")?)?, value: bytes("value")? });
                if event["kv"]["mod_revision"].as_str().context("no revision")?.parse::<u64>()? >= last {
                    return Ok(history);
                }
            }
        }
        bail!("etcd ended a watch before revision {last}")
    }

    fn send(&self, path: &str, body: &str) -> Result<TcpStream> {
        let mut socket = TcpStream::connect(&self.address)?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        write!(socket, "POST /v3/{path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
        Ok(socket)
    }

    fn post(&self, path: &str, body: &str) -> Result<()> {
        let mut answer = String::new();
        self.send(path, body)?.read_to_string(&mut answer)?;
        ensure!(answer.starts_with("HTTP/1.0 200"), "etcd refused {path}: {answer}");
        Ok(())
    }
}

/// Below `etcd`, which the site removes even when it keeps the logs.
fn new_directory(site: &Site) -> Result<PathBuf> {
    let parent = site.dir().join("etcd");
    std::fs::create_dir_all(&parent)?;
    Ok(tempfile::tempdir_in(parent)?.keep())
}
