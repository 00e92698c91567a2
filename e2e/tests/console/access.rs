//! Who gets an answer, and what never reaches the browser.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use flotilla_e2e::{flotilla, kinds::SECRET, objects::base64, output, until};

use crate::*;

/// The status line, headers and body of the answer to one request.
fn exchange(console: &Console, request: &str, headers: &[String], body: Value) -> Result<String> {
    let mut socket = TcpStream::connect(console.origin()?.trim_start_matches("http://"))?;
    let (headers, body) = (headers.join("\r\n"), body.to_string());
    socket.write_all(
        format!("{request} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
    )?;
    let mut answer = String::new();
    socket.read_to_string(&mut answer)?;
    Ok(answer)
}

#[test]
fn a_link_works_once_and_only_the_consoles_own_pages_get_data() -> Result<()> {
    browse(|world, ns, browser| {
        let console = Console::as_admin(world, &[])?;
        let (link, origin) = (console.link()?, console.origin()?);
        browser.open(&origin)?;
        browser.wait_text("main", &["Open the link from your terminal"])?;
        browser.open(&link)?;
        browser.wait_text("#session", &["Live"])?;
        assert_eq!(browser.eval("location.hash + document.cookie")?, "");
        let token = browser.eval("localStorage.token")?;

        let own = [
            format!("Host: {}", origin.trim_start_matches("http://")),
            format!("Origin: {origin}"),
            format!("Authorization: Bearer {}", token.as_str().unwrap_or_default()),
        ];
        let pause = json!({"action": "pause", "namespace": ns, "name": "web", "paused": true});
        for (request, changed, body, expected) in [
            ("POST /api/session", None, json!({}), "200 OK"),
            ("POST /api/session", Some((0, "Host: other.example")), json!({}), "403 Forbidden"),
            ("POST /api/session", Some((1, "Origin: http://other.example")), json!({}), "403 Forbidden"),
            ("POST /api/fleet", Some((2, "Authorization: Bearer wrong")), json!({}), "401 Unauthorized"),
            ("GET /api/fleet", Some((2, "Accept: */*")), json!({}), "405 Method Not Allowed"),
            ("POST /api/rollout", None, json!([]), "the request is malformed"),
            ("POST /api/action", None, pause, "the console is read-only"),
            ("GET /../Cargo.toml", None, json!({}), "404 Not Found"),
        ] {
            let mut headers = own.clone();
            changed.into_iter().for_each(|(index, header): (usize, &str)| headers[index] = header.to_owned());
            let answer = exchange(&console, request, &headers, body)?;
            ensure!(answer.contains(expected), "{request} {changed:?}: {answer}");
            ensure!(answer.contains("content-security-policy: default-src 'none'"), "{answer}");
        }

        browser.eval("localStorage.clear()")?;
        browser.open("about:blank")?;
        browser.open(&link)?;
        browser.wait_text("main", &["Each link works once"])?;
        until("a new link", || Ok(console.link()? != link))?;
        browser.open(&console.link()?)?;
        browser.wait_text("#session", &["Live"])
    })
}

#[test]
fn a_diff_names_a_secrets_keys_and_no_value() -> Result<()> {
    browse(|world, ns, browser| {
        let data = |value: &str| json!({"data": {"password": base64(value)}});
        world.hub.create(&objects::policy(ns, "db", &[SECRET.all()], &["member1"]))?;
        world.hub.create(&objects::object(SECRET, ns, "db").with(data("first-value")))?;
        until_eq("delivery", || world.holders(SECRET, ns, "db"), ["member1"])?;
        world.manager.kill()?;
        world.members[0].patch(SECRET, ns, "db", data("second-value"))?;

        let console = sign_in_anyhow(world, browser)?;
        browser.open(&format!("{}/workload?kind=Secret&namespace={ns}&name=db&tab=diff", console.origin()?))?;
        browser.wait_text(".diff", &["member1", "data.password", "(hidden)"])?;
        let received = ["explain", "diff", "events"].map(|tab| {
            let request = json!({"apiVersion": "v1", "kind": "Secret", "namespace": ns, "name": "db", "tab": tab});
            browser.eval(&format!(
                "fetch('/api/workload', {{method: 'POST', body: JSON.stringify({request}),
                    headers: {{authorization: 'Bearer ' + localStorage.token}}}}).then(async answer => {{
                        const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
                        let text = '';
                        while (!/\"data\":.*\\n/.test(text)) text += (await reader.read()).value;
                        return reader.cancel().then(() => text);
                    }})"
            ))
        });
        for text in received {
            let text = text?.to_string();
            let values = ["first-value", "second-value"].into_iter().flat_map(|it| [it.to_owned(), base64(it)]);
            values.into_iter().for_each(|value| assert!(!text.contains(&value), "{text}"));
        }
        Ok(())
    })
}

/// Without a manager the page may never be live.
fn sign_in_anyhow(world: &World, browser: &Browser) -> Result<Console> {
    let console = Console::as_admin(world, &[])?;
    browser.open(&console.link()?)?;
    browser.wait_text("#session", &["Read-only"]).map(|()| console)
}

#[test]
fn no_error_quotes_what_a_credential_plugin_printed() -> Result<()> {
    WORLD.test(|world, ns| {
        let mut config: Value = serde_json::from_slice(&std::fs::read(world.hub.kubeconfig("admin")?)?)?;
        for script in ["echo the-credential; exit 1", "echo '{status: [the-credential'"] {
            let exec =
                json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]});
            config["users"][0]["user"] = json!({"exec": exec});
            let file = world.site().write(&format!("{ns}.kubeconfig"), config.to_string())?;
            let error = output(flotilla()?.arg("ui").arg("--kubeconfig").arg(file), "").err();
            let error = error.map(|error| error.to_string()).unwrap_or_default();
            ensure!(error.contains("the credential plugin") && !error.contains("the-credential"), "{error}");
        }
        Ok(())
    })
}
