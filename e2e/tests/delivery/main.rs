//! Works on real members: applying, drift, removal, the deletion brake and failing members.
//!
//! Most tests write their Works by hand, for `member1`. The program `pull` runs the modules that are
//! about one member's objects again.

mod applying;
mod brake;
mod failures;
mod nesting;
mod ownership;
mod removal;
mod restarts;
mod unjoining;
mod works;

use flotilla_e2e::{Result, Shared, World, objects, until, until_eq, until_some};
use serde_json::{Value, json};

use crate::works::*;

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());
