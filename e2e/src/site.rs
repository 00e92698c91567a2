//! A temporary directory and a process group that cannot outlive this process.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener, UdpSocket},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::{Pki, Process, etcd::Etcd};

/// Waits for its input to close, which the kernel sees to however its parent ends. It then kills process
/// group `$1` and removes directory `$2`, or only etcd's data if the logs are to be kept.
const GUARDIAN: &str = r#"
trap '' HUP INT TERM
read -r _
kill -s KILL -- "-$1"
doomed=$2
[ -e "$2/keep" ] && doomed=$2/etcd
rm -rf -- "$doomed" || { sleep 1; rm -rf -- "$doomed"; }
"#;

/// Where servers run: their files, certificates, etcd and the process group that holds them.
///
/// All of it goes when the site is dropped, and also when this process ends without dropping it.
pub struct Site {
    dir: PathBuf,
    pki: Pki,
    etcd: OnceLock<Arc<Etcd>>,
    /// Leads the process group, so that the group exists before the first server and after the last.
    anchor: Child,
    guardian: Child,
}

impl Site {
    /// An empty site, with etcd running.
    pub fn start() -> Result<Arc<Self>> {
        let pki = Pki::generate()?;
        let dir = tempfile::Builder::new().prefix("flotilla-e2e-").tempdir()?;
        let anchor = detach(&mut Command::new("cat"))?;
        let group = anchor.id().to_string();
        let guardian = detach(Command::new("sh").args(["-c", GUARDIAN, "guardian", &group]).arg(dir.path()))?;
        let site = Self { dir: dir.keep(), pki, etcd: OnceLock::new(), anchor, guardian };
        site.write("ca.crt", &site.pki.ca)?;
        site.write("tls.crt", &site.pki.certificate)?;
        site.write("tls.key", &site.pki.key)?;
        site.write("tls.pub", &site.pki.public_key)?;
        let etcd = Arc::new(Etcd::start(&site, None)?);
        site.etcd.get_or_init(|| etcd);
        Ok(Arc::new(site))
    }

    /// The directory. It holds the logs, and the certificates as `ca.crt`, `tls.crt` and `tls.key`.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The certificates of all servers here.
    pub fn pki(&self) -> &Pki {
        &self.pki
    }

    /// Where etcd listens for clients.
    pub fn etcd_url(&self) -> String {
        self.etcd.get().map(|etcd| etcd.url()).unwrap_or_default()
    }

    /// The etcd that servers share until they are restored or rebuilt.
    pub(crate) fn etcd(&self) -> Result<Arc<Etcd>> {
        self.etcd.get().cloned().context("the site has no etcd")
    }

    /// Writes a file into the directory, whole or not at all, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        let draft = tempfile::NamedTempFile::new_in(&self.dir)?;
        fs::write(&draft, content).with_context(|| format!("cannot write {}", path.display()))?;
        draft.persist(&path)?;
        Ok(path)
    }

    /// Starts `command` under the site's guard, with its output appended to `<name>.log`.
    pub fn spawn(&self, name: &str, mut command: Command) -> Result<Process> {
        command.process_group(i32::try_from(self.anchor.id())?);
        Process::spawn(command, self.dir.join(format!("{name}.log")))
    }

    /// Spares the logs from removal, and returns a sentence that says where they are.
    pub fn keep_logs(&self) -> String {
        match self.write("keep", "") {
            Ok(_) => format!("logs are kept in {}", self.dir.display()),
            Err(error) => format!("logs could not be kept: {error}"),
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.keep_logs());
        }
        self.etcd.take();
        // Waiting closes a child's input first. A failure leaves nothing that could still be done.
        let _ = self.guardian.wait();
        let _ = self.anchor.wait();
    }
}

/// Starts `command` out of the terminal's reach, with a pipe from this process as its only tie.
fn detach(command: &mut Command) -> Result<Child> {
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))
}

/// A free loopback port, never returned twice. It lies below the range that outgoing connections draw from,
/// so it stays free while its server restarts.
///
/// The UDP port of the same number stays bound, as a claim that other test programs see before the server listens.
pub fn free_port() -> Result<u16> {
    static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    let claim = |port: u16| {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        CLAIMS.lock().push(socket);
        Some(port)
    };
    (0..1000).find_map(|_| claim(fastrand::u16(12_000..32_000))).context("no free port on loopback")
}
