//! Shows flotilla at work on real API servers. With `--stay` it leaves them up to play with.

mod broken_release;
mod story;

use std::{
    env,
    process::{self, ExitCode},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use flotilla_e2e::{
    ApiServer, Console, World, flotilla,
    kinds::{DAEMON_SET, DEPLOYMENT, STATEFUL_SET},
    within,
};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

/// While this is set, a signal clears it, which ends the playground in good order.
static PLAYING: AtomicBool = AtomicBool::new(false);
/// What shells report for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The demo failed: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let stay = match env::args_os().skip(1).collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--stay" => true,
        _ => bail!("usage: flotilla-demo [--stay]"),
    };
    watch_signals()?;

    println!("Starting etcd, a hub, two members and flotilla as real processes on loopback...");
    let world = World::builder().members(2).start()?;
    story::tell(&world).and_then(|()| broken_release::tell(&world)).with_context(|| world.site().keep_logs())?;
    if stay {
        play(&world).with_context(|| world.site().keep_logs())?;
    }
    drop(world);
    println!("\nEverything is stopped and removed.");
    Ok(())
}

/// Exiting is safe at any moment: the site's guardian then kills the servers and removes their files.
fn watch_signals() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _entered = runtime.enter();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    thread::spawn(move || {
        loop {
            runtime.block_on(async {
                tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
            });
            if !PLAYING.swap(false, Ordering::SeqCst) {
                process::exit(INTERRUPTED);
            }
        }
    });
    Ok(())
}

fn play(world: &World) -> Result<()> {
    PLAYING.store(true, Ordering::SeqCst);
    world.hub.kubectl_apply(include_str!("../../../../charts/flotilla/files/tenant-roles.yaml"))?;
    println!("\nThe playground is up. Its kubeconfigs:");
    for server in world.servers() {
        println!("  {:<8} {}", server.name(), server.kubeconfig("admin")?.display());
    }
    println!("In another terminal, with kubectl on PATH (or in .tools/bin), try:");
    println!("  export KUBECONFIG={}", world.hub.kubeconfig("admin")?.display());
    println!("  kubectl scale deployment nginx --namespace {} --replicas 9", story::NAMESPACE);
    println!("  kubectl get clusters,resourcebindings,deployments --all-namespaces --output wide");
    println!("flotilla is {}", flotilla()?.get_program().display());
    println!("Its log is {}", world.manager.process()?.log_path().display());
    println!("Workloads on the members are reported ready. Press Ctrl-C to stop.");
    let (console, mut printed) = (Console::as_admin(world, &["--allow-actions"])?, String::new());

    while PLAYING.load(Ordering::SeqCst) {
        world.manager.process()?.ensure_running()?;
        let link = console.link()?;
        if link != printed {
            println!("The console, by a link that works once: {link}");
            printed = link;
        }
        for member in &world.members {
            // The user may delete a workload at any moment; the next round sees what is left.
            let _ = stand_in_for_controllers(member);
        }
        thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}

fn stand_in_for_controllers(member: &ApiServer) -> Result<()> {
    for kind in [DEPLOYMENT, STATEFUL_SET, DAEMON_SET] {
        for workload in member.list(kind, "")? {
            let text = |field: &str| workload["metadata"][field].as_str().unwrap_or_default();
            if workload["status"]["observedGeneration"] != workload["metadata"]["generation"] {
                // The broken release may have left its failed condition.
                member.patch_status(kind, text("namespace"), text("name"), json!({"conditions": null}))?;
                within(0, || member.report_ready(kind, text("namespace"), text("name")))?;
            }
        }
    }
    Ok(())
}
