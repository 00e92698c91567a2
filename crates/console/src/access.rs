//! Who may use the console: a browser on this machine that has opened the link.
//!
//! The link's key works once, and buys a token that the page sends in a header. A cookie would also go to every other
//! port of this machine.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tokio::sync::watch;
use uuid::Uuid;

use crate::request::Refusal;

/// Where a key is exchanged for the token.
pub(crate) const SIGN_IN: &str = "/sign-in";
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub(crate) struct Access {
    port: u16,
    /// The one key that has not been used.
    key: watch::Sender<String>,
    token: String,
}

impl Access {
    pub(crate) fn new(port: u16) -> Self {
        Self { port, key: watch::Sender::new(new_secret()), token: new_secret() }
    }

    pub(crate) fn keys(&self) -> watch::Receiver<String> {
        self.key.subscribe()
    }

    /// The key is in the fragment, which a browser sends to no server.
    pub(crate) fn link(&self, key: &str) -> String {
        format!("http://127.0.0.1:{}/#key={key}", self.port)
    }

    /// The token, if `key` is the unused key. A new key then takes its place.
    pub(crate) fn redeem(&self, key: &str) -> Option<&str> {
        let replace = |unused: &mut String| is_same(unused, key).then(|| *unused = new_secret()).is_some();
        self.key.send_if_modified(replace).then_some(&self.token)
    }

    /// `GET` yields only the embedded files. All data and all actions are behind `POST`, which carries an `Origin`.
    fn check(&self, method: &Method, path: &str, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let host = text(header::HOST).unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        // Another site can point a name of its own at 127.0.0.1.
        if !matches!(name, "127.0.0.1" | "localhost") || port != self.port.to_string() {
            return Err(Refusal::forbidden(format!("the console answers only as 127.0.0.1:{}", self.port)));
        }
        let is_for_file = matches!(*method, Method::GET | Method::HEAD);
        if !text(header::ORIGIN).map_or(is_for_file, |origin| origin.strip_prefix("http://") == Some(host)) {
            return Err(Refusal::forbidden("the console answers only its own pages"));
        }
        let token = text(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        match is_for_file || path == SIGN_IN || token.is_some_and(|token| is_same(&self.token, token)) {
            true => Ok(()),
            false => Err(Refusal(StatusCode::UNAUTHORIZED, "open the link that `flotilla ui` printed last".into())),
        }
    }
}

/// Checks every request, and confines every answer.
pub(crate) async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let checked = access.check(request.method(), request.uri().path(), request.headers());
    let mut response = match checked {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// 122 bits from the operating system's generator.
fn new_secret() -> String {
    Uuid::new_v4().simple().to_string()
}

fn is_same(secret: &str, given: &str) -> bool {
    verify_slices_are_equal(secret.as_bytes(), given.as_bytes()).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_works_once() {
        let access = Access::new(7000);
        let first = access.keys().borrow().clone();
        assert_eq!([access.redeem(""), access.redeem(&access.token)], [None, None]);
        assert_eq!([access.redeem(&first), access.redeem(&first)], [Some(access.token.as_str()), None]);
        let second = access.keys().borrow().clone();
        assert!(access.redeem(&second).is_some());
    }

    #[test]
    fn data_needs_the_host_the_origin_and_the_token() {
        let access = Access::new(7000);
        let (host, origin, token) = ("127.0.0.1:7000", "http://127.0.0.1:7000", &*format!("Bearer {}", access.token));
        for (method, path, given, expected) in [
            (Method::GET, "/", [host, "", ""], None),
            (Method::GET, "/", ["localhost:7000", "", ""], None),
            (Method::GET, "/", ["", "", ""], Some(403)),
            (Method::GET, "/", ["127.0.0.1", "", ""], Some(403)),
            (Method::GET, "/", ["localhost.example:7000", "", ""], Some(403)),
            (Method::GET, "/app.js", [host, "http://other.example", ""], Some(403)),
            (Method::POST, SIGN_IN, [host, origin, ""], None),
            (Method::POST, SIGN_IN, [host, "null", ""], Some(403)),
            (Method::POST, "/api/fleet", [host, origin, token], None),
            (Method::POST, "/api/fleet", [host, "", token], Some(403)),
            (Method::POST, "/api/fleet", [host, "http://127.0.0.1:7001", token], Some(403)),
            (Method::POST, "/api/fleet", [host, origin, ""], Some(401)),
            (Method::POST, "/api/fleet", [host, origin, "Bearer "], Some(401)),
        ] {
            let headers = [header::HOST, header::ORIGIN, header::AUTHORIZATION].into_iter().zip(given);
            let headers = headers.filter(|(_, value)| !value.is_empty()).map(|(name, it)| (name, it.parse().unwrap()));
            let refused = access.check(&method, path, &headers.collect()).err().map(|refusal| refusal.0.as_u16());
            assert_eq!(refused, expected, "{method} {path} {given:?}");
        }
    }
}
