//! What is left to do with files after etcd's own programs have saved or restored a snapshot.

use std::{
    fs::{self, File, TryLockError},
    io::ErrorKind,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use jiff::{Timestamp, civil::DateTime};

use crate::commands::output::say;

const SNAPSHOT_NAME: &str = "%Y-%m-%dT%H-%M-%SZ.db";
/// No Job runs this long, so an unfinished file of this age has no writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
const SECONDS_TO_STOP: u32 = 600;

#[derive(clap::Args)]
pub(crate) struct KeepFlags {
    /// The finished snapshot, whose name begins with `unfinished-`. The others are beside it
    #[arg(long)]
    file: PathBuf,
    /// How many snapshots stay
    #[arg(long)]
    keep: NonZeroUsize,
}

#[derive(clap::Args)]
pub(crate) struct UseFlags {
    /// The restored directory, whose name begins with `restored-`
    #[arg(long)]
    restored: PathBuf,
    /// etcd's directory, which is beside it. What it holds moves to `replaced`
    #[arg(long)]
    data_dir: PathBuf,
}

pub(super) fn keep(flags: &KeepFlags) -> Result<()> {
    let name = Timestamp::now().strftime(SNAPSHOT_NAME).to_string();
    let new = flags.file.with_file_name(&name);
    rename(&flags.file, &new)?;
    let older = siblings(&new, |other| other != name && DateTime::strptime(SNAPSHOT_NAME, other).is_ok())?;
    let is_abandoned = |path: &PathBuf| {
        let written = path.metadata().and_then(|file| file.modified());
        written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
    };
    let abandoned = siblings(&new, |other| other.starts_with("unfinished-"))?.into_iter().filter(is_abandoned);
    for path in older.into_iter().rev().skip(flags.keep.get() - 1).chain(abandoned) {
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    let kept = siblings(&new, |other| other.ends_with(".db"))?;
    say(format!("Saved {name}. The volume holds:"))?;
    kept.iter().filter_map(|path| path.file_name()?.to_str()).try_for_each(say)
}

pub(super) async fn use_restored(flags: &UseFlags) -> Result<()> {
    let (data, remove) = (&flags.data_dir, |dir: &Path| {
        fs::remove_dir_all(dir).with_context(|| format!("cannot remove {}", dir.display()))
    });
    fs::metadata(&flags.restored).with_context(|| format!("cannot read {}", flags.restored.display()))?;
    let _lock = lock_database(data).await?;
    if data.exists() {
        siblings(data, |name| name == "replaced")?.iter().try_for_each(|dir| remove(dir))?;
        rename(data, &data.with_file_name("replaced"))?;
    }
    rename(&flags.restored, data)?;
    // Those of attempts that failed.
    siblings(data, |name| name.starts_with("restored-"))?.iter().try_for_each(|dir| remove(dir))?;
    say("Restored this member.")
}

/// etcd holds this lock while it runs, and its pod may still be stopping.
async fn lock_database(data: &Path) -> Result<Option<File>> {
    let path = data.join("member/snap/db");
    let file = match File::options().read(true).write(true).open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.with_context(|| format!("cannot open {}", path.display()))?,
    };
    for second in 0..SECONDS_TO_STOP {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if second == 0 => say("Waiting for etcd to stop.")?,
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    bail!("etcd still runs on {}, so nothing was replaced", data.display())
}

/// The entries of the directory that `path` is in, in the order of their names.
fn siblings(path: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let dir = path.with_file_name(".");
    let entries = fs::read_dir(&dir).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot list {}", dir.display()))?;
    let wanted = entries.iter().filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted));
    let mut paths: Vec<_> = wanted.map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

/// Returns once the new name is on the disk.
fn rename(from: &Path, to: &Path) -> Result<()> {
    let renamed = fs::rename(from, to).and_then(|()| File::open(to.with_file_name("."))?.sync_all());
    renamed.with_context(|| format!("cannot rename {} to {}", from.display(), to.display()))
}
