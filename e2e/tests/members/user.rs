//! Somebody who runs commands, with a kubeconfig context for the hub and for each member.

use std::{env, ffi::OsString, path::Path, process::Command};

use anyhow::ensure;
use flotilla_e2e::{ApiServer, Client, Result, World, flotilla, kinds::NAMESPACE, objects::object, output, until};
use serde_json::json;

pub(crate) struct User<'a> {
    kubeconfigs: OsString,
    ns: &'a str,
}

impl<'a> User<'a> {
    /// May do anything anywhere, and is audited as `standby`.
    pub(crate) fn admin(world: &World, ns: &'a str) -> Result<Self> {
        let files = world.servers().map(|server| server.kubeconfig("standby")).collect::<Result<Vec<_>>>()?;
        Ok(Self { kubeconfigs: env::join_paths(files)?, ns })
    }

    /// May do anything in `ns` on the hub, may read it on the members `readable`, and has no other right.
    pub(crate) fn tenant(world: &World, ns: &'a str, readable: &[&str]) -> Result<Self> {
        let mut files = Vec::new();
        for server in world.servers() {
            let token = server.account_token(ns, json!([]))?;
            match server.name() {
                "hub" => grant(server, ns, &token, &["*"])?,
                name if readable.contains(&name) => grant(server, ns, &token, &["get", "list"])?,
                _ => {}
            }
            files.push(server.kubeconfig(&token)?);
        }
        Ok(Self { kubeconfigs: env::join_paths(files)?, ns })
    }

    pub(crate) fn command(&self, arguments: &str) -> Result<Command> {
        let mut command = flotilla()?;
        command.args(arguments.split(' ')).args(["-n", self.ns]).env("KUBECONFIG", &self.kubeconfigs);
        if !arguments.contains("--member-timeout") {
            command.arg("--member-timeout=60s");
        }
        Ok(command)
    }

    /// Runs the command once, checks its exit code and that it prints each of `parts`, and returns all that it printed.
    pub(crate) fn says(&self, arguments: &str, code: i32, parts: &[&str]) -> Result<String> {
        let ended = flotilla_e2e::outcome(&mut self.command(arguments)?, "")?;
        let text = String::from_utf8([ended.stdout, ended.stderr].concat())?;
        println!("$ flotilla {arguments}\n{text}");
        ensure!(ended.status.code() == Some(code), "`{arguments}` ended with {}:\n{text}", ended.status);
        for part in parts {
            ensure!(text.contains(part), "`{arguments}` does not say {part:?}:\n{text}");
        }
        Ok(text)
    }

    /// Runs a line of a guide in a shell, in `folder`, and returns what it printed.
    pub(crate) fn shell(&self, line: &str, folder: &Path) -> Result<String> {
        let mut shell = Command::new("sh");
        let programs = r#"flotilla() { "$FLOTILLA" "$@" --member-timeout=60s; }"#;
        shell
            .arg("-c")
            .arg(format!("{programs}; {line}"))
            .current_dir(folder)
            .env("FLOTILLA", flotilla()?.get_program());
        output(shell.env("KUBECONFIG", &self.kubeconfigs).env("KUBECACHEDIR", folder.join("kubectl-cache")), "")
    }

    pub(crate) fn until_it_says(&self, arguments: &str, code: i32, parts: &[&str]) -> Result<()> {
        until(&format!("`{arguments}` to say {parts:?}"), || self.says(arguments, code, parts).map(|_| true))
    }
}

/// Waits until the manager has created `ns` on every member.
pub(crate) fn wait_for_namespace(world: &World, ns: &str) -> Result<()> {
    until("the namespace on members", || Ok(world.holders(NAMESPACE, "", ns)?.len() == world.members.len()))
}

fn grant(server: &ApiServer, ns: &str, token: &str, verbs: &[&str]) -> Result<()> {
    let kind = |name| flotilla_e2e::Kind::new("rbac.authorization.k8s.io/v1", name);
    let mut role = object(kind("Role"), ns, "tenant");
    role["rules"] = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]);
    let mut binding = object(kind("RoleBinding"), ns, "tenant");
    binding["roleRef"] = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "tenant"});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": "default", "name": ns}]);
    server.create(&role)?;
    server.create(&binding)?;
    let tenant = Client::new(server.url(), server.site().pki(), token)?;
    until("the role to count", || Ok(tenant.call("GET", &format!("/api/v1/namespaces/{ns}/pods"), None).is_ok()))
}
