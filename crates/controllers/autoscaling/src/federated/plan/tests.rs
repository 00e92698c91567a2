//! What several members add to Kubernetes' algorithm, and its timing. An e2e test compares the rest with Kubernetes.

use flotilla_api::conditions;
use serde_json::{Value, from_value, json};

use super::{pods::Usage, *};

const OPTIONS: Options = Options {
    downscale_stabilization: Duration::ZERO,
    tolerance: 0.1,
    cpu_initialization: Duration::from_secs(300),
    initial_readiness_delay: Duration::from_secs(30),
};

fn time(seconds: i64) -> Time {
    Time::from_unix(1_000_000 + seconds)
}

fn pod(name: &str, started: i64, ready: bool, changed: i64) -> Pod {
    let ready =
        json!({"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": time(changed)});
    let status = json!({"phase": "Running", "startTime": time(started), "conditions": [ready]});
    let spec = json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": "100m"}}}]});
    from_value(json!({"metadata": {"name": name}, "spec": spec, "status": status})).unwrap()
}

/// A member whose pods, named as a StatefulSet's, use so many millicores. A negative amount stands for no sample.
fn member(name: &str, used: &[i64]) -> Member {
    let names = || (0..used.len()).map(|index| format!("web-{index}"));
    let samples = names().zip(used).filter(|(_, value)| **value >= 0);
    let samples = samples.map(|(name, &value)| (name, Sample { value, since: time(-30) })).collect();
    let (pods, count) = (names().map(|name| pod(&name, -900, true, -890)).collect(), used.len() as i32);
    let workload = Workload { spec_replicas: count, status_replicas: count, pods, samples: vec![Ok(samples)] };
    Member { name: name.into(), workload: Ok(workload) }
}

fn down(name: &str) -> Member {
    Member { name: name.into(), workload: Err("the cluster is not Ready".into()) }
}

/// The shares of the clusters `a` and `b`.
fn shares(scheduling: &str, [a, b]: [i32; 2], is_delivered: bool) -> Shares {
    let spec = json!({
        "replicas": if scheduling == "Divided" { a + b } else { a },
        "clusters": [{"name": "a", "replicas": a}, {"name": "b", "replicas": b}],
        "placement": {"replicaScheduling": {"replicaSchedulingType": scheduling}},
    });
    let status =
        json!({"conditions": [{"type": "FullyApplied", "status": if is_delivered { "True" } else { "False" }}]});
    Shares::of(&from_value(json!({"spec": spec, "status": status})).unwrap())
}

/// An autoscaler that keeps its pods at 50 millicores.
struct Autoscaler {
    spec: FederatedHpaSpec,
    history: History,
    start: Instant,
}

impl Autoscaler {
    fn new(behavior: Value) -> Self {
        let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}});
        let spec =
            json!({"maxReplicas": 100, "metrics": [{"type": "Resource", "resource": cpu}], "behavior": behavior});
        let spec = from_value::<FederatedHpaSpec>(spec).unwrap().defaulted();
        Self { spec, history: History::default(), start: Instant::now() }
    }

    fn decide(&mut self, second: u64, current: i32, shares: &Shares, members: &[Member]) -> Result<Decision, Failure> {
        let (metrics, at) = (Metric::all(&self.spec.metrics)?, self.start + Duration::from_secs(second));
        let seen = Observation { spec: &self.spec, metrics: &metrics, current, shares, members, now: time(0) };
        let decision = by_metrics(&seen, &OPTIONS, &mut self.history, at).1?;
        self.history.rescaled(current, decision.desired, at);
        Ok(decision)
    }

    /// The count after one decision on a single member, whose pods each use `each`.
    fn step(&mut self, second: u64, current: i32, each: i64) -> i32 {
        let members = [member("a", &vec![each; current as usize])];
        self.decide(second, current, &shares("Divided", [current, 0], true), &members).unwrap().desired
    }
}

fn desired(current: i32, shares: &Shares, members: &[Member]) -> i32 {
    Autoscaler::new(Value::Null).decide(0, current, shares, members).unwrap().desired
}

#[test]
fn pods_are_converted_into_the_templates_replicas() {
    let both = || [member("a", &[100, 100]), member("b", &[50, 50])];
    for is_delivered in [true, false] {
        assert_eq!(desired(4, &shares("Divided", [2, 2], is_delivered), &both()), 6);
        assert_eq!(desired(2, &shares("Duplicated", [2, 2], is_delivered), &both()), 3);
        let one = [member("a", &[75, 75]), down("b")];
        assert_eq!(desired(4, &shares("Divided", [2, 2], is_delivered), &one), 6, "a's load stands for b's");
        assert_eq!(desired(2, &shares("Duplicated", [2, 2], is_delivered), &one), 3);
    }
    let overridden = [member("a", &[75; 4]), member("b", &[75])];
    assert_eq!(desired(4, &shares("Duplicated", [4, 4], true), &overridden), 6);
}

#[test]
fn a_load_is_not_answered_twice_while_members_lag_behind_the_template() {
    let lagging = [member("a", &[100]), member("b", &[100])];
    assert_eq!(desired(4, &shares("Divided", [1, 1], true), &lagging), 4);
    assert_eq!(desired(4, &shares("Divided", [2, 2], false), &lagging), 4);
}

#[test]
fn an_object_metric_is_summed_and_divided_among_the_clusters_once() {
    let mut autoscaler = Autoscaler::new(Value::Null);
    let object = json!({"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": "10m"}});
    autoscaler.spec.metrics = from_value(json!([{"type": "Object", "object": object}])).unwrap();
    for (each, wanted) in [(40, 4), (60, 6), (20, 2)] {
        let members = ["a", "b"].map(|name| member(name, &[each, -1, -1, -1]));
        assert_eq!(autoscaler.decide(0, 4, &shares("Duplicated", [4, 4], true), &members).unwrap().desired, wanted);
    }
    autoscaler.spec.metrics[0].object.as_mut().unwrap().custom.target.type_ = "Value".into();
    assert_eq!(Metric::all(&autoscaler.spec.metrics).err().unwrap().reason, "InvalidMetricSourceType");
}

#[test]
fn a_member_without_metrics_never_causes_a_scale_down() {
    let mut held = 0;
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let counts = [random.i32(1..8), random.i32(1..8)];
        let used =
            Vec::from_iter((0..counts[0]).map(|_| if random.u8(..20) == 0 { i64::MAX } else { random.i64(0..120) }));
        let mut silent = member("b", &vec![-1; counts[1] as usize]);
        match (random.u8(..4), &mut silent.workload) {
            (0, Ok(workload)) => workload.samples = vec![Err("503".into())],
            (1, Ok(workload)) => workload.pods.clear(),
            (2, _) => silent = down("b"),
            _ => {}
        }
        let (scheduling, current) = [("Divided", counts[0] + counts[1]), ("Duplicated", counts[0])][random.usize(..2)];
        let mut autoscaler = Autoscaler::new(if random.bool() { json!({}) } else { Value::Null });
        let shares = shares(scheduling, counts, random.bool());
        let decision = autoscaler.decide(0, current, &shares, &[member("a", &used), silent]).unwrap();
        assert!(decision.desired >= current && decision.missing.as_ref().unwrap().contains("b: "), "seed {seed}");
        held += usize::from(
            conditions::find(&decision.conditions, SCALING_LIMITED).unwrap().reason == MEMBER_METRICS_MISSING,
        );
    }
    assert!(held > 200, "only {held} cases called for fewer replicas");
}

#[test]
fn without_any_metrics_each_members_cause_is_named() {
    let members = [member("a", &[-1]), down("b")];
    let failure = Autoscaler::new(Value::Null).decide(0, 2, &shares("Divided", [1, 1], true), &members).unwrap_err();
    let message = "cpu is unknown: a: no ready pod has a sample; b: the cluster is not Ready";
    assert_eq!(failure, Failure::inactive("FailedGetResourceMetric", message));
}

#[test]
fn a_change_waits_for_its_window_also_after_a_start_and_after_a_gap_in_the_metrics() {
    let windows =
        json!({"scaleUp": {"stabilizationWindowSeconds": 30}, "scaleDown": {"stabilizationWindowSeconds": 60}});
    let mut autoscaler = Autoscaler::new(windows);
    assert_eq!([0, 29, 30].map(|second| autoscaler.step(second, 2, 100)), [2, 2, 4]);
    assert_eq!([45, 89, 90].map(|second| autoscaler.step(second, 4, 25)), [4, 4, 2]);
    let gap = [member("a", &[0]), down("b")];
    assert_eq!(autoscaler.decide(200, 2, &shares("Divided", [1, 1], true), &gap).unwrap().desired, 2);
    assert_eq!([259, 260].map(|second| autoscaler.step(second, 2, 0)), [2, 1]);
}

#[test]
fn a_policy_counts_the_changes_of_its_period() {
    let mut autoscaler =
        Autoscaler::new(json!({"scaleDown": {"policies": [{"type": "Percent", "value": 30, "periodSeconds": 60}]}}));
    assert_eq!([(0, 2), (14, 6), (15, 6)].map(|(second, count)| autoscaler.step(second, count, 500)), [6, 6, 12]);
    assert_eq!([(100, 12), (159, 8), (160, 8)].map(|(second, count)| autoscaler.step(second, count, 0)), [8, 8, 5]);
}

#[test]
fn each_direction_has_its_own_tolerance() {
    let behavior = || json!({"scaleUp": {"tolerance": "0.01"}, "scaleDown": {"tolerance": "500m"}});
    assert_eq!([51, 26, 24].map(|each| Autoscaler::new(behavior()).step(0, 10, each)), [11, 10, 5]);
}

#[test]
fn cpu_counts_only_once_a_pod_has_started() {
    let samples = Samples::from([("web".into(), Sample { value: 7, since: time(-30) })]);
    for (started, ready, changed, usage) in [
        (-100, true, -30, Usage::Sampled(7)),
        (-100, true, -29, Usage::Unready),
        (-100, false, -40, Usage::Unready),
        (-900, false, -871, Usage::Unready),
        (-900, false, -870, Usage::Sampled(7)),
        (-900, true, -1, Usage::Sampled(7)),
    ] {
        let pod = pod("web", started, ready, changed);
        assert_eq!(pod.usage(&samples, true, &OPTIONS, time(0)), usage, "{started} {ready} {changed}");
        assert_eq!(pod.usage(&samples, false, &OPTIONS, time(0)), Usage::Sampled(7));
    }
}

#[test]
fn the_bounds_need_no_metrics_and_zero_switches_scaling_off() {
    let spec = FederatedHpaSpec { min_replicas: Some(2), max_replicas: 5, ..FederatedHpaSpec::default() };
    let outcome = |current| by_bounds(&spec, current).map(|it| it.map(|it| it.desired)).map_err(|it| it.reason);
    assert_eq!([0, 1, 2, 5, 6].map(outcome), [Err("ScalingDisabled"), Ok(Some(2)), Ok(None), Ok(None), Ok(Some(5))]);
}

#[test]
fn no_replica_goes_while_leaving_pods_carry_load() {
    let mut shares = shares("Divided", [0, 4], true);
    let decide = |shares: &Shares| Autoscaler::new(Value::Null).decide(0, 4, shares, &[member("b", &[10; 4])]);
    assert_eq!(decide(&shares).ok().map(|it| it.desired), Some(1));
    let draining = json!({"replicas": 4, "clusters": [{"name": "b", "replicas": 4}], "gracefulEvictionTasks": [{}]});
    shares = Shares::of(&from_value(json!({"spec": draining})).unwrap());
    assert_eq!(decide(&shares).ok().map(|it| it.desired), Some(4));
}

#[test]
fn a_whole_window_follows_an_outage_of_all_metrics() {
    let mut autoscaler = Autoscaler::new(json!({"scaleDown": {"stabilizationWindowSeconds": 60}}));
    let mut desired = |second, member| autoscaler.decide(second, 4, &shares("Divided", [4, 0], true), &[member]).ok();
    assert_eq!(desired(0, member("a", &[50; 4])).map(|it| it.desired), Some(4));
    assert!(desired(600, down("a")).is_none());
    assert_eq!(
        [615, 660].map(|second| desired(second, member("a", &[10; 4])).map(|it| it.desired)),
        [Some(4), Some(1)]
    );
}

#[test]
fn a_total_is_missing_from_a_member_without_a_ready_pod() {
    let object = json!({"describedObject": {"kind": "Ingress", "name": "front"}, "metric": {"name": "queue"},
        "target": {"type": "Value", "value": "100m"}});
    let mut autoscaler = Autoscaler::new(Value::Null);
    autoscaler.spec.metrics = from_value(json!([{"type": "Object", "object": object}])).unwrap();
    let mut unready = member("b", &[30, 35]);
    unready.workload.as_mut().unwrap().pods = vec![pod("web-0", -900, false, -5), pod("web-1", -900, false, -5)];
    let decision = autoscaler.decide(0, 4, &shares("Divided", [2, 2], true), &[member("a", &[30, 35]), unready]);
    assert_eq!(decision.ok().map(|it| it.desired), Some(4));

    autoscaler.spec.metrics = vec![autoscaler.spec.metrics[0].clone(); 21];
    assert_eq!(Metric::all(&autoscaler.spec.metrics).err().map(|it| it.reason), Some("TooManyMetrics"));
}
