//! Child processes.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::until_some;

/// Longer than any timeout that a test or a guide gives to a command.
const COMMAND_LIMIT: Duration = Duration::from_secs(600);

/// A long-running child, which can be killed and started again. Dropping it kills it.
pub struct Process {
    running: Mutex<(Command, Child)>,
    log: PathBuf,
}

impl Process {
    pub(crate) fn spawn(mut command: Command, log: PathBuf) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let child = command.spawn().with_context(|| cannot_start(&command))?;
        Ok(Self { running: Mutex::new((command, child)), log })
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.running.lock().1.id()
    }

    /// How it ended, if it has.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.running.lock().1.try_wait().ok().flatten()
    }

    /// Waits for it to end.
    pub fn wait(&self) -> Result<ExitStatus> {
        until_some("the process to end", || Ok(self.exit_status()))
    }

    /// Sends `signal`, unless the process has ended.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let child = &mut self.running.lock().1;
        if child.try_wait()?.is_none() {
            kill_process(Pid::from_child(child), signal)?;
        }
        Ok(())
    }

    /// Kills it without warning and waits until it is gone.
    pub fn kill(&self) -> Result<()> {
        let child = &mut self.running.lock().1;
        child.kill()?;
        child.wait()?;
        Ok(())
    }

    /// Kills it if it runs, and starts it again with the same arguments.
    pub fn restart(&self) -> Result<()> {
        self.kill()?;
        let (command, child) = &mut *self.running.lock();
        *child = command.spawn().with_context(|| cannot_start(command))?;
        Ok(())
    }

    /// All that it has printed, earlier runs included.
    pub fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into_owned())
    }

    /// The file that it prints to.
    pub fn log_path(&self) -> &Path {
        &self.log
    }

    /// Fails with the end of the log if the process has ended.
    pub fn ensure_running(&self) -> Result<()> {
        let Some(status) = self.exit_status() else { return Ok(()) };
        let log = self.log()?;
        let mut tail: Vec<&str> = log.lines().rev().take(10).collect();
        tail.reverse();
        anyhow::bail!("the process behind {} ended with {status}:\n{}", self.log.display(), tail.join("\n"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Should this fail, the site's guardian still kills the whole group.
        let _ = self.kill();
    }
}

/// Runs a short command with `input` and returns what it printed. A failure holds its error output.
pub fn output(command: &mut Command, input: &str) -> Result<String> {
    let done = outcome(command, input)?;
    ensure!(done.status.success(), "{command:?} ended with {}: {}", done.status, String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?)
}

/// Runs a short command with `input`, whatever its exit status. A command that hangs is killed, and is an error.
pub fn outcome(command: &mut Command, input: &str) -> Result<Output> {
    outcome_within(COMMAND_LIMIT, command, input)
}

/// The streams are files, because a pipe stays open for as long as any descendant of the command lives.
fn outcome_within(limit: Duration, command: &mut Command, input: &str) -> Result<Output> {
    let [stdin, stdout, stderr] = [NamedTempFile::new()?, NamedTempFile::new()?, NamedTempFile::new()?];
    fs::write(&stdin, input)?;
    command.stdin(stdin.reopen()?).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
    let mut child = command.spawn().with_context(|| cannot_start(command))?;
    let started = Instant::now();
    while started.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Output { status, stdout: fs::read(&stdout)?, stderr: fs::read(&stderr)? });
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait()?;
    let printed = [fs::read(&stdout)?, fs::read(&stderr)?].concat();
    anyhow::bail!("{command:?} did not end within {limit:?}: {}", String::from_utf8_lossy(&printed))
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}; is it on PATH? `make test` installs what is missing", command.get_program().display())
}

#[test]
fn a_command_that_hangs_is_an_error() {
    let hung = outcome_within(Duration::from_millis(100), Command::new("sleep").arg("3600"), "");
    assert!(hung.is_err_and(|error| error.to_string().contains("did not end")));
}
