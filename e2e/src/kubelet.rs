//! A node that serves containers' logs to its API server, as a kubelet does.

use std::{
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::{
    ApiServer,
    kinds::{NODE, POD},
    objects::{With, object},
};

#[derive(Default)]
struct Log {
    lines: Vec<String>,
    hang_ups: usize,
}

/// Every container on this node has the same log.
pub struct Kubelet<'a> {
    member: &'a ApiServer,
    ns: &'a str,
    log: Arc<(Mutex<Log>, Condvar)>,
}

impl<'a> Kubelet<'a> {
    /// Registers a node that is named like `ns`.
    pub fn start(member: &'a ApiServer, ns: &'a str) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let status = json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.local_addr()?.port()}}});
        member.create(&object(NODE, "", ns).with(json!({"status": status})))?;
        let kubelet = Self { member, ns, log: Arc::default() };
        let (tls, log) = (member.site().pki().server_config()?, kubelet.log.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, log) = (tls.clone(), log.clone());
                thread::spawn(move || serve(socket, tls, &log));
            }
        });
        Ok(kubelet)
    }

    /// Reports the namespace's pods as running, and returns their names.
    pub fn run_pods(&self) -> Result<Vec<String>> {
        let container = json!({"name": "app", "image": "nginx", "imageID": "", "ready": true, "restartCount": 0,
            "state": {"running": {}}});
        let run = |pod: Value| {
            let name = pod["metadata"]["name"].as_str().unwrap_or_default().to_owned();
            self.member.patch_status(
                POD,
                self.ns,
                &name,
                json!({"phase": "Running", "containerStatuses": [container]}),
            )?;
            Ok(name)
        };
        self.member.list(POD, self.ns)?.into_iter().map(run).collect()
    }

    /// All lines fall into one second, so a log that is resumed repeats them all.
    pub fn write(&self, text: &str) {
        let mut log = self.log.0.lock();
        let line = format!("2026-01-01T00:00:00.{:09}Z {text}\n", log.lines.len());
        log.lines.push(line);
        self.log.1.notify_all();
    }

    /// Ends the streams that are open.
    pub fn hang_up(&self) {
        self.log.0.lock().hang_ups += 1;
        self.log.1.notify_all();
    }
}

fn serve(socket: TcpStream, tls: Arc<ServerConfig>, (log, changed): &(Mutex<Log>, Condvar)) -> Result<()> {
    let mut stream = StreamOwned::new(ServerConnection::new(tls)?, socket);
    let head = BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let request = head.collect::<Vec<_>>().into_iter().next().unwrap_or_default();
    let tail = request.split(['?', '&', ' ']).find_map(|part| part.strip_prefix("tailLines=")?.parse().ok());
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n")?;
    let mut log = log.lock();
    let (mut sent, hang_ups) = (tail.map_or(0, |tail| log.lines.len().saturating_sub(tail)), log.hang_ups);
    while log.hang_ups == hang_ups {
        stream.write_all(log.lines[sent..].concat().as_bytes())?;
        stream.flush()?;
        sent = log.lines.len();
        if !request.contains("follow=true") {
            break;
        }
        changed.wait(&mut log);
    }
    stream.conn.send_close_notify();
    Ok(stream.flush()?)
}
