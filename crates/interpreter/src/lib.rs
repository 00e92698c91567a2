//! What a kind means: replicas, dependencies, retention, status and health.
//!
//! For each kind and [`Operation`], the first of four sources that has a hook answers, and its error is final:
//!
//! 1. a Lua script in a ResourceInterpreterCustomization,
//! 2. a webhook in a ResourceInterpreterWebhookConfiguration,
//! 3. the rules bundled for third-party kinds,
//! 4. the rules for Kubernetes' own kinds.
//!
//! The last two are plain Rust and answer on the caller's task. Scripts run on blocking threads.

mod answer;
mod breaker;
mod builtin;
mod bundled;
mod completion;
mod error;
#[cfg(test)]
mod fixtures;
mod hooks;
mod interpreter;
mod json;
mod lua;
mod operation;
mod pod;
mod replica_counters;
mod rules;
mod webhook;

pub use answer::Replicas;
pub use builtin::fail_deployment;
pub use completion::{can_finish, has_finished, job_failure, without_time_to_live};
pub use error::{Error, Source};
pub use hooks::{Changed, Changes, Options};
pub use interpreter::Interpreter;
pub use operation::Operation;
pub use replica_counters::with_replica_counters;
pub use webhook::ServiceLookup;
