//! A small HTTPS server for playing webhooks and aggregated APIs.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use anyhow::Result;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use crate::Pki;

type Handler = dyn Fn(&str, Value) -> (u16, Value) + Send + Sync;

/// Answers JSON with JSON on a loopback port until it is dropped.
pub struct HttpsServer {
    port: u16,
    closed: Arc<AtomicBool>,
}

impl HttpsServer {
    /// `handler` gets each request's path and body (null if it has none) on a thread of its own,
    /// and returns the status and body to answer with.
    pub fn start(pki: &Pki, handler: impl Fn(&str, Value) -> (u16, Value) + Send + Sync + 'static) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Self { port: listener.local_addr()?.port(), closed: Arc::default() };
        let (tls, closed, handler) = (pki.server_config()?, Arc::clone(&server.closed), Arc::new(handler));
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !closed.load(Ordering::SeqCst)) {
                let (tls, handler) = (Arc::clone(&tls), Arc::clone(&handler));
                thread::spawn(move || answer(socket, tls, &*handler));
            }
        });
        Ok(server)
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for HttpsServer {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // Wakes the accepting thread; if this fails, it has ended already.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

fn answer(socket: TcpStream, tls: Arc<ServerConfig>, handler: &Handler) -> Result<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls)?, socket));
    let head: Vec<String> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let body = serde_json::from_reader(stream.by_ref().take(length.unwrap_or(0))).unwrap_or_default();

    let (code, body) = handler(path, body);
    let body = body.to_string();
    let headers = format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", body.len());
    let mut stream = stream.into_inner();
    stream.write_all(format!("HTTP/1.1 {code} \r\n{headers}\r\n\r\n{body}").as_bytes())?;
    stream.conn.send_close_notify();
    Ok(stream.flush()?)
}
