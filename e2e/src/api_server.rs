//! One kube-apiserver.

use std::{
    ops::Deref,
    path::PathBuf,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering},
    },
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    AGENT_USER, AuditMark, Client, EtcdSnapshot, Kind, Process, Signal, Site, Stored, audit,
    client::metadata,
    etcd::Etcd,
    flotilla, free_port,
    kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, NAMESPACE, SERVICE_ACCOUNT},
    objects::{With, base64, object},
    output, pages, until, until_eq, within,
};

/// Each may do anything, and has its name as its token.
const USERS: [&str; 4] = ["admin", "collector", "manager", "standby"];

/// Relative paths are within the site's directory.
const FIXED_FLAGS: [&str; 21] = [
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--profiling=false",
    "--tls-cert-file=tls.crt",
    "--tls-private-key-file=tls.key",
    "--client-ca-file=ca.crt",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--disable-admission-plugins=ServiceAccount",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-account-key-file=tls.pub",
    "--service-account-signing-key-file=tls.key",
    "--requestheader-client-ca-file=ca.crt",
    "--requestheader-username-headers=X-Remote-User",
    "--requestheader-group-headers=X-Remote-Group",
    "--requestheader-extra-headers-prefix=X-Remote-Extra-",
    "--proxy-client-cert-file=tls.crt",
    "--proxy-client-key-file=tls.key",
    "--audit-policy-file=audit-policy.json",
    "--audit-log-maxsize=0",
];

/// An API server without controllers or kubelets. It dereferences to the [`Client`] of the user `admin`.
///
/// The tokens `manager` and `standby` are for the programs under test, whose requests are audited.
pub struct ApiServer {
    name: String,
    url: String,
    admin: Client,
    /// Its own flags, but for the address of etcd.
    flags: Vec<String>,
    process: Mutex<Arc<Process>>,
    etcd: Mutex<Arc<Etcd>>,
    site: Arc<Site>,
}

impl ApiServer {
    /// A ready server with a site of its own.
    pub fn lone() -> Result<Self> {
        Self::lone_with(None)
    }

    /// Like [`lone`](Self::lone), with one more flag.
    pub fn lone_with(extra_flag: Option<&str>) -> Result<Self> {
        let server = Self::launch_with(&Site::start()?, "server", extra_flag)?;
        server.wait_ready().with_context(|| server.site.keep_logs())?;
        Ok(server)
    }

    /// Starts a server without waiting for it, so that several can start side by side.
    pub fn launch(site: &Arc<Site>, name: &str) -> Result<Self> {
        Self::launch_with(site, name, None)
    }

    pub(crate) fn launch_with(site: &Arc<Site>, name: &str, extra_flag: Option<&str>) -> Result<Self> {
        // Service addresses differ between servers, as they do between real clusters.
        static NETWORK: AtomicU8 = AtomicU8::new(96);
        let port = free_port()?;
        let users = USERS.map(|user| format!("{user},{user},{user},system:masters\n")).concat();
        site.write("tokens.csv", format!("{users}agent,{AGENT_USER},agent,system:karmada:agents\n"))?;
        site.write("audit-policy.json", audit::policy().to_string())?;
        let mut flags = vec![
            format!("--secure-port={port}"),
            format!("--etcd-prefix=/{name}"),
            format!("--service-cluster-ip-range=10.{}.0.0/16", NETWORK.fetch_add(1, Ordering::Relaxed)),
            format!("--audit-log-path={name}.audit"),
        ];
        flags.extend(extra_flag.map(str::to_owned));
        let url = format!("https://127.0.0.1:{port}");
        let admin = Client::new(&url, site.pki(), "admin")?;
        let etcd = site.etcd()?;
        let process = Mutex::new(spawn(site, name, &flags, &etcd)?);
        Ok(Self { name: name.to_owned(), url, admin, flags, process, etcd: Mutex::new(etcd), site: Arc::clone(site) })
    }

    fn process(&self) -> Arc<Process> {
        self.process.lock().clone()
    }

    /// Waits until it serves requests.
    pub fn wait_ready(&self) -> Result<()> {
        let ready_or_dead = || Ok(self.process().exit_status().is_some() || self.call("GET", "/readyz", None)? == "ok");
        within(240, || until(&format!("{} to be ready", self.name), ready_or_dead))?;
        self.process().ensure_running()
    }

    /// Its name, which is also the name of its Cluster in a world.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it runs.
    pub fn site(&self) -> &Arc<Site> {
        &self.site
    }

    /// Kills it. Its objects stay in etcd.
    pub fn stop(&self) -> Result<()> {
        self.process().kill()
    }

    /// Makes it accept connections and never answer, as if a route were dropped.
    pub fn freeze(&self) -> Result<()> {
        self.process().signal(Signal::STOP)
    }

    /// Undoes [`stop`](Self::stop) or [`freeze`](Self::freeze), and waits until it is ready.
    pub fn resume(&self) -> Result<()> {
        match self.process().exit_status() {
            Some(_) => self.process().restart()?,
            None => self.process().signal(Signal::CONT)?,
        }
        self.wait_ready()
    }

    /// Kills it, starts it on the same port, and waits until it is ready.
    pub fn restart(&self) -> Result<()> {
        self.stop()?;
        self.resume()
    }

    /// A snapshot of its etcd. It keeps running.
    pub fn snapshot(&self) -> Result<EtcdSnapshot> {
        self.etcd.lock().snapshot(&self.site)
    }

    /// Kills it, starts it on an etcd with the data of `snapshot`, and waits until it is ready. Objects and resource
    /// versions go back to that moment. No other server is affected. For a hub, see [`crate::World::restore_hub`].
    pub fn restore_snapshot(&self, snapshot: &EtcdSnapshot) -> Result<()> {
        self.move_to(Etcd::start(&self.site, Some(snapshot))?)
    }

    /// Like [`restore_snapshot`](Self::restore_snapshot), with an empty etcd. Its address and tokens stay.
    pub fn rebuild(&self) -> Result<()> {
        self.move_to(Etcd::start(&self.site, None)?)
    }

    fn move_to(&self, etcd: Etcd) -> Result<()> {
        self.stop()?;
        *self.process.lock() = spawn(&self.site, &self.name, &self.flags, &etcd)?;
        *self.etcd.lock() = Arc::new(etcd);
        self.wait_ready()
    }

    /// Writes `object` straight into etcd, so that it keeps its UID, generation, status and field managers.
    pub fn store(&self, object: &Value) -> Result<()> {
        let kind = Kind::of(object)?;
        let collection = self.path(kind, "", "")?;
        let plural = collection.rsplit('/').next().unwrap_or_default();
        let resource = match kind.api_version.split_once('/') {
            Some((group, _)) if group.contains('.') && !group.ends_with(".k8s.io") => format!("{group}/{plural}"),
            _ if plural == "services" => "services/specs".to_owned(),
            _ => plural.to_owned(),
        };
        let key = format!("/{}/{resource}/{}/{}", self.name, metadata(object, "namespace"), metadata(object, "name"));
        self.etcd.lock().put(&key.replace("//", "/"), &object.to_string())?;
        let uid = || self.field(kind, metadata(object, "namespace"), metadata(object, "name"), "/metadata/uid");
        until_eq(&format!("{key} to be served"), uid, metadata(object, "uid"))
    }

    /// Makes its etcd forget all earlier revisions.
    pub fn compact_etcd(&self) -> Result<()> {
        let revision = self.advance_to(0)?;
        self.etcd.lock().compact(revision)
    }

    /// Every write since the `resourceVersion` `first`, in order. Unlike an audit log or a watch, etcd misses none when
    /// a client or the server is killed. It keeps them for at least five minutes.
    pub fn history(&self, first: u64) -> Result<Vec<Stored>> {
        let last = self.advance_to(0)?;
        self.etcd.lock().history(&self.name, first, last)
    }

    /// Writes once, and then until its `resourceVersion` is at least `least`. Returns that version.
    pub fn advance_to(&self, least: u64) -> Result<u64> {
        loop {
            let touch = json!({"metadata": {"annotations": {"touched": fastrand::u64(..).to_string()}}});
            let version = metadata(&self.patch(NAMESPACE, "", "default", touch)?, "resourceVersion").parse()?;
            if version >= least {
                return Ok(version);
            }
        }
    }

    /// Writes a kubeconfig that presents `token`, such as `admin` or `manager`, and returns its path.
    pub fn kubeconfig(&self, token: &str) -> Result<PathBuf> {
        let name = &self.name;
        let cluster = json!({"server": self.url, "certificate-authority-data": base64(&self.site.pki().ca)});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
        });
        let user = if USERS.contains(&token) { token.to_owned() } else { format!("{:08x}", fastrand::u32(..)) };
        self.site.write(&format!("{name}-{user}.kubeconfig"), config.to_string())
    }

    /// A kubectl command aimed at this server, for the caller to complete and run.
    pub fn kubectl_command(&self) -> Result<Command> {
        let mut command = Command::new("kubectl");
        command.arg("--kubeconfig").arg(self.kubeconfig("admin")?);
        command.arg("--cache-dir").arg(self.site.dir().join("kubectl-cache"));
        Ok(command)
    }

    /// Runs kubectl and returns what it printed. A failure holds its error output.
    pub fn kubectl(&self, args: &[&str]) -> Result<String> {
        output(self.kubectl_command()?.args(args), "")
    }

    /// Runs `kubectl apply` on `manifests`.
    pub fn kubectl_apply(&self, manifests: &str) -> Result<String> {
        output(self.kubectl_command()?.args(["apply", "-f", "-"]), manifests)
    }

    /// Creates all that `flotilla crds` prints and waits until the new kinds are served.
    pub fn install_flotilla_crds(&self) -> Result<()> {
        let objects = pages::documents(&output(flotilla()?.arg("crds"), "")?)?;
        for object in &objects {
            self.create(object)?;
        }
        let mut crds = objects.iter().filter(|object| object["kind"] == CRD.name);
        crds.try_for_each(|crd| self.wait_served(metadata(crd, "name")))
    }

    /// Starts the garbage collector and the controllers of namespaces, aggregated roles and finished Jobs. The first
    /// learns of new kinds only every 30 s, so install the CRDs first.
    pub fn start_collector(&self) -> Result<Process> {
        let mut command = Command::new("kube-controller-manager");
        command.arg("--kubeconfig").arg(self.kubeconfig("collector")?);
        command.args(["--leader-elect=false", "--secure-port=0"]);
        command.arg("--controllers=garbagecollector,namespace,clusterrole-aggregation,ttl-after-finished");
        command.args(["--kube-api-qps=500", "--kube-api-burst=1000"]);
        self.site().spawn("collector", command)
    }

    /// Makes the ServiceAccount `default/<name>` with a ClusterRole of `rules`, and returns a token for it once the role
    /// is in force.
    pub fn account_token(&self, name: &str, rules: Value) -> Result<String> {
        self.create(&object(SERVICE_ACCOUNT, "default", name))?;
        self.create(&object(CLUSTER_ROLE, "", name).with(json!({"rules": rules})))?;
        self.create(&object(CLUSTER_ROLE_BINDING, "", name).with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": CLUSTER_ROLE.name, "name": name},
            "subjects": [{"kind": SERVICE_ACCOUNT.name, "namespace": "default", "name": name}],
        })))?;
        if let Some(rule) = rules.get(0) {
            let right =
                json!({"group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0]});
            let spec = json!({"user": format!("system:serviceaccount:default:{name}"), "resourceAttributes": right});
            let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
            until(&format!("the rights of {name}"), || {
                let answer = self.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", Some(&review))?;
                Ok(answer["status"]["allowed"] == true)
            })?;
        }
        let path = format!("{}/token", self.path(SERVICE_ACCOUNT, "default", name)?);
        let granted = self.call("POST", &path, Some(&json!({"spec": {}})))?;
        Ok(granted["status"]["token"].as_str().context("no token was granted")?.to_owned())
    }

    /// The present moment in its audit log.
    pub fn mark(&self) -> AuditMark {
        AuditMark::now([self.audit_log()])
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.site.dir().join(format!("{}.audit", self.name))
    }
}

fn spawn(site: &Site, name: &str, flags: &[String], etcd: &Etcd) -> Result<Arc<Process>> {
    let mut command = Command::new("kube-apiserver");
    // Collecting garbage less often trades memory for a quicker start.
    command.current_dir(site.dir()).env("GOGC", "300").args(FIXED_FLAGS).args(flags);
    command.arg(format!("--etcd-servers={}", etcd.url()));
    site.spawn(name, command).map(Arc::new)
}

impl Deref for ApiServer {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}
