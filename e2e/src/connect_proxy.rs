//! An HTTP proxy that tunnels to one server.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use anyhow::Result;

use crate::ApiServer;

/// Answers each `CONNECT` with a tunnel to the same API server, whatever host it names, until the test program ends.
pub struct ConnectProxy {
    port: u16,
    downloaded: Arc<AtomicUsize>,
}

impl ConnectProxy {
    /// Listens on a loopback port.
    pub fn start(server: &ApiServer) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), downloaded: Arc::default() };
        let (address, downloaded) = (server.url().replace("https://", ""), proxy.downloaded.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (address, downloaded) = (address.clone(), downloaded.clone());
                thread::spawn(move || tunnel(client, &address, &downloaded));
            }
        });
        Ok(proxy)
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// How many bytes the server has sent through it.
    pub fn downloaded(&self) -> usize {
        self.downloaded.load(Ordering::SeqCst)
    }
}

fn tunnel(mut client: TcpStream, address: &str, downloaded: &AtomicUsize) -> io::Result<()> {
    let mut requests = BufReader::new(client.try_clone()?);
    (&mut requests).lines().map_while(Result::ok).find(String::is_empty);
    let mut server = TcpStream::connect(address)?;
    let mut answers = BufReader::new(server.try_clone()?);
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::spawn(move || io::copy(&mut requests, &mut server).and(server.shutdown(Shutdown::Both)));
    loop {
        let bytes = answers.fill_buf()?;
        let count = bytes.len();
        if count == 0 {
            return client.shutdown(Shutdown::Both);
        }
        downloaded.fetch_add(count, Ordering::SeqCst);
        client.write_all(bytes)?;
        answers.consume(count);
    }
}
