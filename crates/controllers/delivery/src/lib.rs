//! Applies Works on Push members, repairs drift and reports their status.
//!
//! ```text
//! Work --execution--> member object        the member's cache of managed objects wakes both queues
//!          |               |
//!        Record            |
//!          \---------> reporting --one write--> Work.status
//! ```
//!
//! Execution and reporting are separate queues, each with a lane per member and kind. Execution
//! leaves a record in memory; reporting joins it with what the member shows. All that a new
//! process needs of a record is in the status that reporting wrote.

mod contest;
mod deliver;
mod execute;
mod finished;
mod latency;
mod metrics;
mod observe;
mod orphans;
mod receipts;
mod record;
mod report;
mod retry;
mod state;
mod status;
mod take_off;
mod waiting;
mod wake;
mod watches;
mod withdraw;

use std::sync::Arc;

use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Context, StartError};

use crate::state::Delivery;

/// Which of the two controllers run.
#[derive(Clone, Copy, Debug)]
pub struct Halves {
    /// `execution`: writes to members, and keeps a Work's conditions and finalizer.
    pub execution: bool,
    /// `workStatus`: keeps a Work's `manifestStatuses`.
    pub work_status: bool,
}

/// Runs the chosen halves until it is dropped. With neither, it opens no watch.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>, halves: Halves) -> Result<(), StartError> {
    if !halves.execution && !halves.work_status {
        return std::future::pending().await;
    }
    metrics::export();
    let interpreter_changes = interpreter.changes();
    let flags = cx.settings.flags()?;
    let delivery = Delivery::new(cx, interpreter, halves, flags);
    let _subscriptions = wake::subscribe(&delivery);
    tokio::join!(
        delivery.executions.run_with_priority(|key, priority| execute::reconcile(delivery.clone(), key, priority)),
        delivery.reports.run(|key| report::reconcile(delivery.clone(), key)),
        delivery.orphans.queue.run(|cluster| orphans::reconcile(delivery.clone(), cluster)),
        async {
            if halves.execution {
                delivery.guard.run().await;
            }
        },
        wake::follow_interpreter(&delivery, interpreter_changes),
    );
    Ok(())
}

use flotilla_hub::rights;
/// Applies Works on Push members, repairs drift and guards deletions.
pub const EXECUTION: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    flags: <flotilla_work::WorkFlags as clap::Args>::augment_args,
    rights: flotilla_runtime::Rights::to(&[
        rights::WORKS.allow(&["patch"]),
        rights::UPDATE_WORK_STATUS,
        rights::CLUSTERS.allow(&["patch"]),
        rights::UPDATE_CLUSTER_STATUS,
    ])
    .on_templates(&["get"])
    .with_member_secrets(),
    ..flotilla_runtime::Descriptor::new(
        "execution",
        "Applies Works on Push members, repairs drift and guards deletions",
        |cx| {
            Box::pin(async move {
                let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
                run(cx.clone(), interpreter, Halves { execution: true, work_status: cx.runs("workStatus") }).await
            })
        },
    )
};

/// Reports the status of Push members' objects in their Works.
pub const WORK_STATUS: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    flags: <flotilla_work::WorkFlags as clap::Args>::augment_args,
    rights: flotilla_runtime::Rights::to(&[rights::UPDATE_WORK_STATUS]).with_member_secrets(),
    ..flotilla_runtime::Descriptor::new(
        "workStatus",
        "Reports the status of Push members' objects in their Works",
        |cx| {
            Box::pin(async move {
                let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
                run(cx.clone(), interpreter, Halves { execution: false, work_status: !cx.runs("execution") }).await
            })
        },
    )
};
