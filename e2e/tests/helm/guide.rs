//! Runs the commands of a guide, while standing in for the members' workload controllers.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use flotilla_e2e::{
    ApiServer, Result, World, flotilla,
    kinds::{DEPLOYMENT, JOB},
    output, within,
};
use parking_lot::Mutex;

pub(crate) struct Guide<'a> {
    world: &'a World,
    text: String,
    /// The working directory. It has the chart as `shop`.
    dir: PathBuf,
    /// The namespace whose workloads become ready.
    namespace: &'a str,
    /// Each Job that was run, as `member/name`.
    jobs: Mutex<Vec<String>>,
}

impl<'a> Guide<'a> {
    pub(crate) fn open(world: &'a World, page: &str, namespace: &'a str) -> Result<Self> {
        let (e2e, dir) = (Path::new(env!("CARGO_MANIFEST_DIR")), world.site().dir().join(page));
        fs::create_dir(&dir)?;
        std::os::unix::fs::symlink(e2e.join("tests/helm/shop"), dir.join("shop"))?;
        let text = fs::read_to_string(e2e.join("../docs").join(page))?;
        Ok(Self { world, text, dir, namespace, jobs: Mutex::default() })
    }

    /// Saves the files under `heading`, whose first lines name them, and runs its commands. Returns what those printed.
    pub(crate) fn follow(&self, heading: &str) -> Result<String> {
        let (_, rest) = self.text.split_once(&format!("# {heading}\n")).with_context(|| format!("no {heading:?}"))?;
        let mut script = String::new();
        for block in rest.split("\n##").next().unwrap_or_default().split("```").skip(1).step_by(2) {
            script += block.strip_prefix("sh\n").unwrap_or_default();
            if let Some((name, content)) = block.strip_prefix("yaml\n# ").and_then(|file| file.split_once('\n')) {
                let path = self.dir.join(name);
                fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
                fs::write(path, content)?;
            }
        }
        ensure!(!script.is_empty(), "{heading:?} has no commands");
        self.run(&script)
    }

    pub(crate) fn run(&self, script: &str) -> Result<String> {
        let programs = Path::new(flotilla()?.get_program()).parent().map(Path::to_owned);
        let path = env::join_paths(programs.into_iter().chain(env::split_paths(&env::var("PATH")?)))?;
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.dir).env("PATH", path).env("HOME", &self.dir);
        shell.env("KUBECONFIG", self.world.hub.kubeconfig("admin")?);
        thread::scope(|scope| {
            let commands = scope.spawn(|| output(&mut shell, ""));
            while !commands.is_finished() {
                // An object may go at any moment; the next round sees what is left.
                self.world.members.iter().for_each(|member| drop(within(0, || self.run_workloads(member))));
                thread::sleep(Duration::from_millis(200));
            }
            commands.join().map_err(|_| anyhow!("the thread that ran the commands panicked"))?
        })
    }

    /// The Jobs that were run since the last call, sorted.
    pub(crate) fn take_jobs(&self) -> Vec<String> {
        let mut jobs = std::mem::take(&mut *self.jobs.lock());
        jobs.sort();
        jobs
    }

    fn run_workloads(&self, member: &ApiServer) -> Result<()> {
        for deployment in member.list(DEPLOYMENT, self.namespace)? {
            if deployment["status"]["observedGeneration"] != deployment["metadata"]["generation"] {
                let name = deployment["metadata"]["name"].as_str().unwrap_or_default();
                member.report_ready(DEPLOYMENT, self.namespace, name)?;
            }
        }
        for job in member.list(JOB, self.namespace)?.iter().filter(|job| job["status"]["completionTime"].is_null()) {
            let name = job["metadata"]["name"].as_str().unwrap_or_default();
            member.complete_job(self.namespace, name)?;
            self.jobs.lock().push(format!("{}/{name}", member.name()));
        }
        Ok(())
    }
}
