//! `execution` and `workStatus`: apply Works on members, repair drift and report their status.
//!
//! The manager runs them for Push members, and the agent of a Pull member for that member.
//!
//! ```text
//! Work --execution--> member object        the member's cache of managed objects wakes both queues
//!          |               |
//!      WorkRecord          |
//!          \--------> work status --one write--> Work.status
//! ```
//!
//! The two are separate queues, each with a lane per member and kind. Execution leaves a record in memory, and the
//! status queue joins it with what the member shows. All that a new process needs of a record is in the Work's status.

mod caches;
mod conditions;
mod diagnosis;
mod execution;
mod inputs;
mod metrics;
mod orphans;
mod record;
mod retry;
mod review;
mod waiting;
mod warm;
mod watches;
mod work_status;

use std::sync::Arc;

use clap::Args;
use flotilla_hub::{flags::ClusterFlags, rights};
use flotilla_runtime::{Context, Descriptor, Rights, StartError, WarmCache};
use flotilla_work::WorkFlags;

use crate::{inputs::Inputs, work_status::Reporter};

const EXECUTION_NAME: &str = "execution";
const WORK_STATUS_NAME: &str = "workStatus";
const WARM_CACHES: &[WarmCache] = &[flotilla_hub::warm::INTERPRETERS, flotilla_hub::warm::WORKS, warm::MEMBERS];

/// Writes to members, and keeps a Work's conditions and finalizer.
pub const EXECUTION: Descriptor = Descriptor {
    flags: ExecutionFlags::augment_args,
    rights: Rights::to(&[
        rights::WORKS.allow(&["patch"]),
        rights::UPDATE_WORK_STATUS,
        rights::CLUSTERS.allow(&["patch"]),
        rights::UPDATE_CLUSTER_STATUS,
    ])
    .on_templates(&["get"])
    .with_member_secrets(),
    warm_caches: WARM_CACHES,
    ..Descriptor::new(EXECUTION_NAME, "Applies Works on Push members, repairs drift and guards deletions", |cx| {
        Box::pin(run_execution(cx))
    })
};

/// The manager's part in the deletions on Pull members.
pub const DELETION_REVIEW: Descriptor = Descriptor {
    flags: WorkFlags::augment_args,
    rights: Rights::to(&[rights::WORKS.allow(&["create", "delete"])]),
    ..Descriptor::new(EXECUTION_NAME, "Reviews the deletions of Pull members' agents", |cx| Box::pin(review::run(cx)))
};

/// Keeps a Work's `manifestStatuses`.
pub const WORK_STATUS: Descriptor = Descriptor {
    flags: SharedFlags::augment_args,
    rights: Rights::to(&[rights::UPDATE_WORK_STATUS]).with_member_secrets(),
    warm_caches: WARM_CACHES,
    ..Descriptor::new(WORK_STATUS_NAME, "Reports the status of Push members' objects in their Works", |cx| {
        Box::pin(run_work_status(cx))
    })
};

#[derive(Args)]
struct ExecutionFlags {
    /// Whether fields that a member's controllers add to an object stay, or are drift
    #[arg(long, value_name = "MODE", default_value = "ownership", value_parser = ["ownership", "strict"])]
    drift_repair: String,
    #[command(flatten)]
    shared: SharedFlags,
}

#[derive(Args)]
struct SharedFlags {
    #[command(flatten)]
    works: WorkFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
}

/// Also runs the status queue, so that one write tells what both controllers have to say.
async fn run_execution(cx: Context) -> Result<(), StartError> {
    let ExecutionFlags { drift_repair, shared: SharedFlags { works, clusters } } = cx.settings.flags()?;
    let inputs = Inputs::new(&cx, works).await;
    let execution = execution::Execution::new(&inputs, works, drift_repair == "strict");
    let status =
        Arc::new(Reporter::new(&inputs, Some(execution.records.clone()), cx.runs(WORK_STATUS_NAME), &clusters));
    // Both subscribe to the members' caches before the first reconcile starts one.
    let (executor, reporter) = (execution::controller(&execution), work_status::controller(&status));
    tokio::join!(
        executor.run_early(execution::reconcile_early, execution::reconcile),
        reporter.run(work_status::reconcile),
        diagnosis::run(&inputs, cx.runs(WORK_STATUS_NAME)),
        execution.guard.run(),
        orphans::run(&inputs, clusters.concurrent_cluster_syncs),
    );
    Ok(())
}

async fn run_work_status(cx: Context) -> Result<(), StartError> {
    if cx.runs(EXECUTION_NAME) {
        return std::future::pending().await;
    }
    let SharedFlags { works, clusters } = cx.settings.flags()?;
    let inputs = Inputs::new(&cx, works).await;
    let status = Arc::new(Reporter::new(&inputs, None, true, &clusters));
    tokio::join!(work_status::controller(&status).run(work_status::reconcile), diagnosis::run(&inputs, true));
    Ok(())
}
