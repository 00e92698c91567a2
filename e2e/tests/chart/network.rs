//! Stands in for the network of the hub's pods. Each pod gets ports of its own on loopback, and Services lead to those.

use std::{
    collections::BTreeMap,
    io,
    net::{Shutdown, TcpListener, TcpStream},
    thread,
};

use anyhow::ensure;
use flotilla_e2e::{
    ApiServer, Result, free_port,
    kinds::{SECRET, SERVICE, STATEFUL_SET},
    objects::With,
};
use parking_lot::Mutex;
use serde_json::json;

use crate::pod::{decoded, items, port_named, selects, text};

pub(crate) const HUB: &str = "flotilla-hub";
const MOST_PODS: usize = 3;

/// The port on loopback that stands for `port` of the hub's pod number `pod`.
pub(crate) fn port_of(ns: &str, pod: usize, port: u64) -> Result<u16> {
    static PORTS: Mutex<BTreeMap<(String, usize, u64), u16>> = Mutex::new(BTreeMap::new());
    let (mut ports, key) = (PORTS.lock(), (ns.to_owned(), pod, port));
    let local = ports.get(&key).copied().map_or_else(free_port, Ok)?;
    ports.insert(key, local);
    Ok(local)
}

/// `args` of a container in the hub's pod number `pod`, with the addresses that stand for those in them.
pub(crate) fn routed(host: &ApiServer, ns: &str, pod: usize, args: &[String]) -> Result<Vec<String>> {
    let template = host.field(STATEFUL_SET, ns, HUB, "/spec/template")?;
    let mut routes = BTreeMap::new();
    let ports = items(&template["spec"]["containers"]).flat_map(|container| items(&container["ports"]));
    // An older chart did not declare etcd's ports.
    for port in ports.filter_map(|port| port["containerPort"].as_u64()).chain([2379, 2380]) {
        let local = port_of(ns, pod, port)?;
        routes.extend(["0.0.0.0", "127.0.0.1"].map(|ip| (format!("{ip}:{port}"), format!("127.0.0.1:{local}"))));
        routes.insert(port.to_string(), local.to_string());
    }
    let certified = decoded(&host.field(SECRET, ns, HUB, "/data/etcd-hosts")?).unwrap_or_default();
    for service in host.list(SERVICE, ns)? {
        let name = format!("{}.{ns}.svc", text(&service["metadata"]["name"])?);
        let labels = |pod| json!({"statefulset.kubernetes.io/pod-name": format!("{HUB}-{pod}")});
        let is_chosen =
            |pod: &usize| selects(&service["spec"]["selector"], &template.clone().with_labels(labels(*pod)));
        let Some(chosen) = (0..MOST_PODS).find(is_chosen).filter(|_| certified.contains(&name)) else { continue };
        for port in items(&service["spec"]["ports"]) {
            let target = port_named(&template, &port["targetPort"]).unwrap_or_else(|_| port["targetPort"].clone());
            let local = port_of(ns, chosen, target.as_u64().unwrap_or_default())?;
            routes.insert(format!("{name}:{}", port["port"]), format!("127.0.0.1:{local}"));
        }
    }
    let route = |part: &str| {
        let address = part.trim_end_matches([',', '=', '/']);
        routes.get(address).map_or_else(|| part.to_owned(), |local| part.replace(address, local))
    };
    let args =
        Vec::from_iter(args.iter().map(|arg| String::from_iter(arg.split_inclusive([',', '=', '/']).map(route))));
    let is_unrouted = |arg: &String| arg.contains(".svc:") || arg.contains("0.0.0.0");
    ensure!(!args.iter().any(is_unrouted), "no Service with a certified name serves some of {args:?}");
    Ok(args)
}

/// Stands in for the hub's Service, until the tests end. Each connection to `port` goes to the next pod that listens.
pub(crate) fn serve(ns: &str, port: u16) -> Result<()> {
    let pods = (0..MOST_PODS).map(|pod| port_of(ns, pod, port.into())).collect::<Result<Vec<_>>>()?;
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    thread::spawn(move || {
        for (turn, client) in listener.incoming().flatten().enumerate() {
            let mut in_turn = pods.iter().cycle().skip(turn % MOST_PODS).take(MOST_PODS);
            if let Some(server) = in_turn.find_map(|port| TcpStream::connect(("127.0.0.1", *port)).ok()) {
                // A failure closes the connection, which is all that the client needs to know.
                let _ = forward(&client, &server).and_then(|()| forward(&server, &client));
            }
        }
    });
    Ok(())
}

fn forward(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
    to.set_nodelay(true)?;
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
