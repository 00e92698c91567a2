//! When a watch is resumed and when the kind is listed again, against a server whose every answer the test writes.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use flotilla_api::Gvk;
use flotilla_e2e::Result;
use flotilla_informer::{Client, Fence, Handler, ListOptions, RateLimit, State, Watcher};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    time::{self, Instant, timeout},
};

const THINGS: Gvk = Gvk::fixed("example.io/v1", "Thing");
const DEADLINE: Duration = Duration::from_secs(20);

/// Reports objects and failures as text.
struct Recorder(mpsc::UnboundedSender<String>);

impl Handler for Recorder {
    fn list_started(&self) {}
    fn applied(&self, json: &str) {
        let _ = self.0.send(format!("+{json}"));
    }
    fn list_finished(&self) {}
    fn deleted(&self, json: &str) {
        let _ = self.0.send(format!("-{json}"));
    }
    fn state_changed(&self, state: State) {
        if let State::Failing(error) = state {
            let _ = self.0.send(error.to_string());
        }
    }
}

/// One request, whose answer is still to be written.
struct Request {
    path: String,
    socket: TcpStream,
}

impl Request {
    fn parameter(&self, name: &str) -> Option<&str> {
        self.path.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    fn seconds(&self) -> Result<u64> {
        Ok(self.parameter("timeoutSeconds").context("no timeout")?.parse()?)
    }

    async fn start(&mut self, code: u16) -> Result<()> {
        self.write(format!("HTTP/1.1 {code} X\r\nconnection: close\r\n\r\n").as_bytes()).await
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.socket.write_all(bytes).await?)
    }

    async fn answer(mut self, code: u16, body: Value) -> Result<()> {
        self.start(code).await?;
        self.write(body.to_string().as_bytes()).await
    }
}

/// A server, and one watcher of it.
struct Script {
    listener: TcpListener,
    calls: mpsc::UnboundedReceiver<String>,
    _watcher: Watcher,
}

impl Script {
    async fn start() -> Result<Self> {
        let (listener, (sender, calls)) = (TcpListener::bind("127.0.0.1:0").await?, mpsc::unbounded_channel());
        let config = kube::Config::new(format!("http://{}", listener.local_addr()?).parse()?);
        let client = Client::hub(&config.into(), RateLimit::NONE, Fence::default())?;
        let _watcher = client.watch_with(&THINGS, ListOptions::all(), Arc::new(Recorder(sender)));
        Ok(Self { listener, calls, _watcher })
    }

    /// The next request for the kind. Any other is answered with the discovery document.
    async fn request(&self) -> Result<Request> {
        loop {
            let (mut socket, mut head) = (timeout(DEADLINE, self.listener.accept()).await??.0, Vec::new());
            socket.set_nodelay(true)?;
            while !head.ends_with(b"\r\n\r\n") {
                head.push(socket.read_u8().await?);
            }
            let path = String::from_utf8(head)?.split(' ').nth(1).context("no path")?.to_owned();
            let request = Request { path, socket };
            if request.path.contains("/things?") {
                return Ok(request);
            }
            let things = json!({"resource": "things", "responseKind": {"kind": "Thing"}, "scope": "Cluster"});
            let versions = json!([{"version": "v1", "resources": [things]}]);
            request.answer(200, json!({"items": [{"metadata": {"name": "example.io"}, "versions": versions}]})).await?;
        }
    }

    /// Expects a list of `limit` objects, and answers that there are none at `version`.
    async fn list(&self, limit: &str, version: &str) -> Result<()> {
        let request = self.request().await?;
        ensure!(request.parameter("limit") == Some(limit), "{}", request.path);
        request.answer(200, json!({"metadata": {"resourceVersion": version}})).await
    }

    /// Expects a watch from `version`.
    async fn watch(&self, version: &str) -> Result<Request> {
        let request = self.request().await?;
        ensure!(request.parameter("resourceVersion") == Some(version), "{}", request.path);
        Ok(request)
    }

    /// Expects a whole list and then a watch, which gets as far as version 7.
    async fn list_and_watch(&mut self) -> Result<Request> {
        self.list("200", "5").await?;
        let mut watch = self.watch("5").await?;
        watch.start(200).await?;
        self.add(&mut watch, 7).await?;
        Ok(watch)
    }

    async fn add(&mut self, watch: &mut Request, version: u32) -> Result<()> {
        watch.write(format!("{{\"type\":\"ADDED\",\"object\":{}}}\n", thing(version)).as_bytes()).await?;
        self.expect(&format!("+{}", thing(version))).await
    }

    /// Expects that the handler's next call starts with `wanted`.
    async fn expect(&mut self, wanted: &str) -> Result<()> {
        let call = timeout(DEADLINE, self.calls.recv()).await?.unwrap_or_default();
        ensure!(call.starts_with(wanted), "{call} instead of {wanted}");
        Ok(())
    }
}

fn thing(version: u32) -> Value {
    json!({"metadata": {"name": "é", "resourceVersion": version.to_string()}})
}

async fn skip(seconds: u64) {
    time::pause();
    time::advance(Duration::from_secs(seconds)).await;
    time::resume();
}

#[tokio::test]
async fn a_watch_that_ran_its_time_is_resumed_unless_the_server_is_behind() -> Result<()> {
    let mut script = Script::start().await?;
    let mut watch = script.list_and_watch().await?;
    skip(watch.seconds()?).await;
    let bookmark = json!({"apiVersion": "example.io/v1", "kind": "Thing", "metadata": {"resourceVersion": "9"}});
    watch
        .write(format!("{}\n{{\"type\":\"ADDED\",", json!({"type": "BOOKMARK", "object": bookmark})).as_bytes())
        .await?;
    drop(watch);
    script.list("1", "9").await?;

    let mut watch = script.watch("9").await?;
    watch.start(200).await?;
    script.add(&mut watch, 12).await?;
    skip(watch.seconds()?).await;
    drop(watch);
    script.list("1", "11").await?;
    script.expect("unreadable answer: the resourceVersion went back from 12 to 11").await?;
    script.list("200", "11").await
}

#[tokio::test]
async fn an_object_just_before_the_end_may_have_an_old_schema_and_is_listed_again() -> Result<()> {
    let mut script = Script::start().await?;
    let mut watch = script.list_and_watch().await?;
    skip(watch.seconds()?).await;
    script.add(&mut watch, 8).await?;
    drop(watch);
    script.list_and_watch().await.map(drop)
}

#[tokio::test]
async fn a_watch_that_is_overdue_or_cut_causes_a_list_and_two_cuts_shorten_the_next() -> Result<()> {
    let mut script = Script::start().await?;
    let silent = script.list_and_watch().await?;
    skip(silent.seconds()? + 10).await;
    script.expect("no answer within").await?;
    for _ in 0..2 {
        let watch = script.list_and_watch().await?;
        ensure!(watch.seconds()? >= 200);
        skip(60).await;
        drop(watch);
        script.expect("the server ended the watch early").await?;
    }
    ensure!(script.list_and_watch().await?.seconds()? < 60);
    Ok(())
}

#[tokio::test]
async fn a_refused_watch_is_asked_for_again_and_the_list_waits_until_it_is_accepted() -> Result<()> {
    let mut script = Script::start().await?;
    script.list("200", "5").await?;
    for code in [403, 403, 200] {
        script.watch("5").await?.answer(code, json!({"message": "forbidden"})).await?;
    }
    script.list("200", "6").await?;
    script.watch("6").await?.answer(410, json!({"message": "too old"})).await?;
    script.expect("forbidden").await?;
    script.expect("too old").await?;
    script.list("200", "7").await
}

#[tokio::test]
async fn a_status_is_its_error_and_any_other_line_a_lost_event() -> Result<()> {
    for (line, error) in [
        (r#"{"type":"ERROR","object":{"code":410}}"#, "HTTP status 410"),
        (r#"{"kind":"Status","code":500}"#, "HTTP status 500"),
        (r#"{"type":"ADDED","object":{"a":}}"#, "unreadable answer"),
        (r#"{"type":"ADDED","object":{}}"#, "unreadable answer"),
        (r#"{"type":"NEW","object":{}}"#, "unreadable answer"),
        ("{}", "unreadable answer"),
        ("<html>", "unreadable answer"),
    ] {
        let mut script = Script::start().await?;
        let mut watch = script.list_and_watch().await?;
        watch.write(format!("{line}\n").as_bytes()).await?;
        script.expect(error).await.context(line)?;
        script.list("200", "5").await?;
    }
    Ok(())
}

#[tokio::test]
async fn events_may_be_cut_anywhere_and_have_their_fields_in_any_order() -> Result<()> {
    let mut script = Script::start().await?;
    let mut watch = script.list_and_watch().await?;
    let ([a, b, c], unsorted) = ([8, 9, 10].map(thing), r#"{"z": 1.0,"metadata":{"resourceVersion":"11"}}"#);
    let lines = [
        format!(r#"{{"object": {a}, "type": "MODIFIED"}}"#),
        String::new(),
        format!(r#"{{"type":"MODIFIED","object":{b},"extra":{{}}}}"#),
        format!(r#"{{"type":"DELETED","object":{c}}}"#),
        format!(r#"{{"type":"ADDED","object":{unsorted}}}"#),
    ];
    for byte in lines.join("\n").bytes() {
        watch.write(&[byte]).await?;
        tokio::task::yield_now().await;
    }
    drop(watch);
    for call in [format!("+{a}"), format!("+{b}"), format!("-{c}"), format!("+{unsorted}")] {
        script.expect(&call).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_item_fails_no_page() -> Result<()> {
    let mut script = Script::start().await?;
    let items = [json!(1), json!({"metadata": {"resourceVersion": []}}), thing(2)];
    script.request().await?.answer(200, json!({"metadata": {"resourceVersion": "5"}, "items": items})).await?;
    for item in items {
        script.expect(&format!("+{item}")).await?;
    }
    script.watch("5").await.map(drop)
}

#[tokio::test]
async fn failing_lists_back_off_and_a_slow_page_makes_the_next_smaller() -> Result<()> {
    let (script, began) = (Script::start().await?, Instant::now());
    for _ in 0..4 {
        script.request().await?.answer(500, json!({})).await?;
    }
    let slow = script.request().await?;
    ensure!(began.elapsed() > Duration::from_millis(1300), "the delays did not double from 100 ms");
    skip(31).await;
    drop(slow);
    script.list("50", "5").await
}
