//! `flotilla own-hub`: what the Jobs of the chart's hub run. The images of etcd and Kubernetes have no shell for it.

mod encrypted;
mod keys;
mod members;
mod prepare;
mod snapshots;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make the keys that the hub's Secrets lack, and check a change in the number of etcd members
    Prepare(Box<prepare::Flags>),
    /// Name a finished snapshot by the time, and remove the oldest ones
    KeepSnapshot(snapshots::KeepFlags),
    /// Make a restored directory etcd's data, once etcd has stopped
    UseRestored(snapshots::UseFlags),
    /// Fail, so that Helm does not roll back to a revision that would restore a snapshot again
    RefuseRollback,
}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Prepare(flags) => prepare::run(*flags).await,
            Self::KeepSnapshot(flags) => snapshots::keep(&flags),
            Self::UseRestored(flags) => snapshots::use_restored(&flags).await,
            Self::RefuseRollback => {
                anyhow::bail!(
                    "that revision would restore its snapshot again; roll back to another, or use helm upgrade"
                )
            }
        }
    }
}
