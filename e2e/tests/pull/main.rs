//! `flotilla agent` on the Pull member `member1`, with no more rights than `karmadactl register` grants.
//!
//! A part of the tests of `delivery` runs here a second time.

#[path = "../delivery/applying.rs"]
mod applying;
#[path = "../delivery/brake.rs"]
mod brake;
mod deletions;
mod joining;
mod registration;
#[path = "../delivery/removal.rs"]
mod removal;
#[path = "../delivery/restarts.rs"]
mod restarts;
#[path = "../delivery/works.rs"]
mod works;

use flotilla_e2e::{AuditMark, Request, Result, Shared, World, flotilla, objects, output, until, until_eq, until_some};
use serde_json::{Value, json};

use crate::works::*;

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).pull(true).start());

/// The Secret on the member with the agent's kubeconfig, and its key.
const KUBECONFIG: &str = "karmada-kubeconfig";

fn run(world: &World, args: &[&str]) -> Result<String> {
    output(flotilla()?.args(args).arg("--kubeconfig").arg(world.hub.kubeconfig("admin")?), "")
}

fn requests_of(user: &str, mark: &AuditMark) -> Result<Vec<Request>> {
    Ok(mark.requests()?.into_iter().filter(|request| request.user == user).collect())
}

/// Waits until `user` presents another credential than in its first request since `mark`.
fn wait_for_new_credential(user: &str, mark: &AuditMark) -> Result<()> {
    until("a new credential in use", || {
        // Another connection only tries the credential out, and asks for no resource.
        let requests = Vec::from_iter(requests_of(user, mark)?.into_iter().filter(|it| !it.resource.is_empty()));
        Ok(requests.iter().any(|request| request.credential != requests[0].credential))
    })
}

/// The kubeconfig in the Secret on `member`.
fn stored_kubeconfig(member: &flotilla_e2e::ApiServer, namespace: &str) -> Result<String> {
    let template = format!("--template={{{{index .data \"{KUBECONFIG}\" | base64decode}}}}");
    member.kubectl(&["get", "secret", KUBECONFIG, "-n", namespace, &template])
}
