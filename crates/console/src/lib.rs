//! The server of `flotilla ui`. It runs on the user's machine, and reads with the user's rights.
//!
//! ```text
//! browser --POST /api/<page>--> access::guard --> live::follow --> pages::* --> flotilla-inspect
//!         <--a line of JSON for each new state--
//! ```
//!
//! The pages are the plain files of `web`, and `web/reports.d.ts` has the types of their data.

mod access;
mod actions;
mod feed;
mod files;
mod live;
mod matrix;
mod pages;
mod request;

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::State,
    middleware,
    routing::{get, post},
};
use flotilla_inspect::{HubReader, members::MemberReader};
use flotilla_runtime::Settings;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use self::{
    access::Access,
    feed::Feed,
    live::follow,
    pages::{cluster::Cluster, fleet::Fleet, logs::Logs, rollout::Rollout, workload::Workload},
    request::{Json, Refusal},
};

/// What the console shows and allows.
pub struct Options {
    /// The port on 127.0.0.1, or 0 for a free one.
    pub port: u16,
    /// The only namespace whose workloads are listed.
    pub namespace: Option<String>,
    /// Whether pages may approve, pause and release.
    pub allow_actions: bool,
    /// How the manager runs.
    pub settings: Settings,
}

/// What all requests share.
struct Backend {
    members: MemberReader,
    options: Options,
    access: Arc<Access>,
    feed: Feed,
}

impl Backend {
    fn hub(&self) -> &HubReader {
        &self.members.hub
    }
}

/// Serves until it is dropped. `announce` gets a link that works once, and a new one whenever that has been used.
pub async fn serve(
    members: MemberReader,
    options: Options,
    mut announce: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on 127.0.0.1:{}", options.port))?;
    let access = Arc::new(Access::new(listener.local_addr()?.port()));
    let backend = Arc::new(Backend { members, options, access: access.clone(), feed: Feed::default() });
    let router = Router::new()
        .route(access::SIGN_IN, post(sign_in))
        .route("/api/session", post(session))
        .route("/api/fleet", post(follow::<Fleet>))
        .route("/api/workload", post(follow::<Workload>))
        .route("/api/logs", post(follow::<Logs>))
        .route("/api/rollout", post(follow::<Rollout>))
        .route("/api/cluster", post(follow::<Cluster>))
        .route("/api/action", post(actions::run))
        .fallback(get(files::serve))
        .layer(middleware::from_fn_with_state(access.clone(), access::guard))
        .with_state(backend.clone());
    let links = async {
        let mut keys = access.keys();
        loop {
            announce(&access.link(&keys.borrow_and_update()))?;
            keys.changed().await?;
        }
    };
    tokio::select! {
        served = axum::serve(listener, router).into_future() => Ok(served?),
        never = backend.feed.run(backend.hub(), backend.options.namespace.as_deref()) => match never {},
        failed = links => failed,
    }
}

#[derive(Deserialize)]
struct SignIn {
    key: String,
}

async fn sign_in(State(backend): State<Arc<Backend>>, Json(given): Json<SignIn>) -> Result<Json<String>, Refusal> {
    let token = backend.access.redeem(&given.key).ok_or_else(|| Refusal::forbidden("the key is used or wrong"))?;
    Ok(Json(token.to_owned()))
}

async fn session(State(backend): State<Arc<Backend>>) -> Json<Value> {
    let Options { namespace, allow_actions, .. } = &backend.options;
    Json(json!({"hub": backend.members.hub_name(), "namespace": namespace, "allowActions": allow_actions}))
}
