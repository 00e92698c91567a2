//! Keeps a page current: the answer to its request never ends, and has one line of JSON for each new state.

use std::{convert::Infallible, mem, pin::pin, sync::Arc, time::Duration};

use anyhow::Result;
use axum::{
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures::stream;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::timeout};

use crate::{Backend, request::Json};

/// A page is read again after this long, although nothing is known to have changed.
const PERIOD: Duration = Duration::from_secs(10);
/// After this long, a read goes on, but the page says that it may be out of date.
const PATIENCE: Duration = Duration::from_secs(10);

/// What one open page shows.
pub(crate) trait Page: Send + 'static {
    type Request: DeserializeOwned + Send;

    fn open(backend: &Backend, request: Self::Request) -> Self;

    fn read(&mut self, backend: &Backend) -> impl Future<Output = Result<Value>> + Send;

    /// Waits until reading again is worth it.
    fn changed(&mut self) -> impl Future<Output = ()> + Send;
}

/// The page is no longer read once the browser has left.
pub(crate) async fn follow<P: Page>(State(backend): State<Arc<Backend>>, Json(request): Json<P::Request>) -> Response {
    let page = P::open(&backend, request);
    let (browser, mut lines) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            _ = write(&backend, page, &browser) => {}
            () = browser.closed() => {}
        }
    });
    let chunks = stream::poll_fn(move |cx| lines.poll_recv(cx).map(|it| Some(Ok::<_, Infallible>(it? + "\n"))));
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(chunks)).into_response()
}

async fn write(backend: &Backend, mut page: impl Page, browser: &mpsc::Sender<String>) -> Result<()> {
    let mut sent = String::new();
    let mut send = |update: Value| {
        let before = mem::replace(&mut sent, update.to_string());
        // An empty line shows that the server is still there.
        browser.send(if sent == before { String::new() } else { sent.clone() })
    };
    loop {
        let update = {
            let mut reading = pin!(page.read(backend));
            loop {
                match timeout(PATIENCE, &mut reading).await {
                    Ok(Ok(data)) => break json!({"data": data, "doubt": backend.feed.doubt()}),
                    Ok(Err(error)) => break json!({"error": format!("{error:#}")}),
                    Err(_) => send(json!({"doubt": "a server is slow to answer"})).await?,
                }
            }
        };
        send(update).await?;
        let _ = timeout(PERIOD, page.changed()).await;
    }
}
