//! Whole Helm releases and whole namespaces, as the guides to Helm and GitOps send them.

mod gitops;
mod guide;
mod namespaces;
mod releases;

use flotilla_e2e::{Shared, World};

const BOTH: [&str; 2] = ["member1", "member2"];
const NOWHERE: [&str; 0] = [];

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());
