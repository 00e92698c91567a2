//! The agent on a real broker and API server, with the test as its source.

mod connection;
mod lifecycle;
mod rig;
mod strategies;

use flotilla_e2e::{ApiServer, Shared};

static MEMBER: Shared<ApiServer> = Shared::new(ApiServer::lone);
