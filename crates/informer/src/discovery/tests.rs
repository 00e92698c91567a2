use super::*;

const GAUGE: Gvk = Gvk::fixed("metrics.example/v1", "Gauge");
const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");

fn resource(gvk: &Gvk) -> Resource {
    let (gvk, plural) = (Arc::new(gvk.clone()), format!("{}s", gvk.kind().to_lowercase()));
    Resource {
        gvk,
        plural,
        short_names: vec![],
        categories: vec![],
        namespaced: true,
        serves_status: true,
        serves_proxy: false,
        propagatable: true,
    }
}

fn served(gvk: &Gvk) -> (String, Version) {
    (gvk.api_version().into(), Version { resources: vec![Arc::new(resource(gvk))], ..Version::default() })
}

fn stale(gvk: &Gvk) -> (String, Version) {
    (gvk.api_version().into(), Version { stale: true, ..Version::default() })
}

fn after<const N: usize>(readings: [Result<Versions, String>; N]) -> Discovery {
    let groups = readings.into_iter().fold(Root::default(), |known, reading| known.updated(reading));
    Discovery { core: Root::default().updated(Ok([served(&Gvk::fixed("v1", "Pod"))].into())), groups }
}

#[test]
fn a_stale_group_keeps_its_resources_while_new_ones_are_added() {
    let discovery = after([Ok([served(&GAUGE)].into()), Ok([stale(&GAUGE), served(&DEPLOYMENT)].into())]);
    assert!(discovery.resource(&GAUGE).is_ok() && discovery.resource(&DEPLOYMENT).is_ok());
    assert!(!discovery.is_current(GAUGE.api_version()) && discovery.is_current(DEPLOYMENT.api_version()));
}

#[test]
fn a_failed_or_empty_reading_loses_nothing_and_proves_nothing() {
    for bad in [Err("refused".to_owned()), Ok(Versions::new())] {
        let discovery = after([Ok([served(&GAUGE)].into()), bad]);
        assert!(discovery.resource(&GAUGE).is_ok() && discovery.failure().is_some());
        assert!(matches!(discovery.resource(&DEPLOYMENT), Err(Error::Undiscovered { .. })));
    }
}

#[test]
fn only_a_current_reading_shows_that_a_kind_is_gone() {
    let removed = after([Ok([served(&GAUGE)].into()), Ok([served(&DEPLOYMENT)].into())]);
    assert!(matches!(removed.resource(&GAUGE), Err(Error::NotServed(_))));
    assert!(matches!(after([Ok([stale(&GAUGE)].into())]).resource(&GAUGE), Err(Error::Undiscovered { .. })));
}

#[test]
fn names_stay_text_in_paths() {
    let path = |namespace, name| resource(&DEPLOYMENT).object_path(&ObjectKey::new(namespace, name));
    assert_eq!(path("n", "a:b?c#d").unwrap(), "/apis/apps/v1/namespaces/n/deployments/a%3Ab%3Fc%23d");
    for (namespace, name) in [("n", ""), ("n", ".."), ("n", "a/status"), ("..", "a"), ("", "a")] {
        assert!(path(namespace, name).is_err(), "{namespace} {name}");
    }
}

#[test]
fn a_starting_server_adds_kinds_but_proves_no_absence() {
    let (known, starting) = (after([Ok([served(&GAUGE)].into())]), after([Ok([served(&DEPLOYMENT)].into())]));
    let discovery = Discovery { groups: known.groups.widened(starting.groups, "starting".into()), core: known.core };
    assert!(discovery.resource(&GAUGE).is_ok() && discovery.resource(&DEPLOYMENT).is_ok());
    assert!(matches!(discovery.resource(&Gvk::fixed("other.example/v1", "Other")), Err(Error::Undiscovered { .. })));
}
