//! The files of `web`, embedded as they are.

use axum::{
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../web/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "actions.js",
    "api.js",
    "app.js",
    "base.css",
    "cluster.js",
    "diffs.js",
    "dom.js",
    "events.js",
    "explain.js",
    "fleet.js",
    "icon.svg",
    "index.html",
    "logs.js",
    "matrix.css",
    "matrix.js",
    "pages.css",
    "parts.css",
    "parts.js",
    "rollout.js",
    "url.js",
    "workload.js",
];

pub(crate) async fn serve(uri: Uri) -> Response {
    let wanted = match uri.path() {
        "/" | "/workload" | "/rollout" | "/cluster" => "index.html",
        path => path.trim_start_matches('/'),
    };
    let Some((name, content)) = FILES.iter().find(|(name, _)| *name == wanted) else {
        return (StatusCode::NOT_FOUND, "the console has no such page").into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, content_type)], *content).into_response()
}
