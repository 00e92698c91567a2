//! The informer against a real API server.

mod connections;
mod long_lists;
mod watches;

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use flotilla_api::{Gvk, ObjectKey};
use flotilla_e2e::{
    AggregatedApi, ApiServer, Kind, Result, Shared,
    kinds::{CLUSTER_ROLE, CONFIG_MAP, CRD},
    objects::{self, With},
    until, until_eq,
};
use flotilla_informer::{
    Change, Client, DryRun, Error, Fence, ListOptions, Lookup, RateLimit, State, Store, Urgency, reconciling,
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::Runtime;

/// Later pages of a list come from etcd, as on servers before 1.34, so that compacting etcd has an effect on them.
static SERVER: Shared<ApiServer> =
    Shared::new(|| ApiServer::lone_with(Some("--feature-gates=ListFromCacheSnapshot=false")));
const CONFIG_MAPS: Gvk = Gvk::fixed("v1", "ConfigMap");

/// The informer's view of a server, as the user `manager`, with the threads that it runs on.
struct Informer {
    client: Client,
    runtime: Runtime,
}

impl Informer {
    fn new(api: &ApiServer, token: &str, fence: Fence) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).enable_all().build()?;
        let file = Kubeconfig::read_from(api.kubeconfig(token)?)?;
        let config = runtime.block_on(kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()))?;
        Ok(Self { client: Client::hub(&config.into(), RateLimit::NONE, fence)?, runtime })
    }

    fn of(api: &ApiServer) -> Result<Self> {
        Self::new(api, "manager", Fence::default())
    }

    fn watch(&self, gvk: &Gvk, namespace: &str) -> Store {
        let _inside = self.runtime.enter();
        self.client.watch(gvk, ListOptions::all().in_namespace(namespace))
    }

    fn synced(&self, gvk: &Gvk, namespace: &str) -> Result<Store> {
        let store = self.watch(gvk, namespace);
        until("the first list", || Ok(matches!(store.state(), State::Synced)))?;
        Ok(store)
    }

    /// Records each change as `name: old -> new`, showing the ConfigMaps' key `v`.
    fn record(&self, store: &Store) -> (Arc<Mutex<Vec<String>>>, impl Sized + use<>) {
        let (seen, _inside) = (Arc::new(Mutex::new(Vec::new())), self.runtime.enter());
        let log = seen.clone();
        let subscription = store.subscribe(move |change: &Change| {
            let [old, new] = [change.old(), change.new()]
                .map(|state| state.and_then(|object| object.to_value().ok()).unwrap_or_default()["data"]["v"].clone());
            log.lock().push(format!("{}: {old} -> {new}", change.key().name()));
        });
        (seen, subscription)
    }
}

fn names(store: &Store) -> Vec<String> {
    store.list().iter().map(|object| object.name().to_owned()).collect()
}

fn open_watches(api: &ApiServer, resource: &str) -> Result<u32> {
    let metrics = api.call("GET", "/metrics", None)?;
    let is_wanted = |line: &&str| {
        line.starts_with("apiserver_longrunning_requests{") && line.contains(&format!("resource=\"{resource}\""))
    };
    let lines = metrics.as_str().context("no metrics")?.lines().filter(is_wanted);
    Ok(lines.filter_map(|line| line.rsplit(' ').next()?.parse::<u32>().ok()).sum())
}

#[test]
fn subscribers_get_old_and_new_and_a_stuck_one_stalls_nobody() -> Result<()> {
    SERVER.test(|api, ns| {
        api.create(&objects::config_map(ns, "a", json!({"v": "1"})))?;
        let informer = Informer::of(api)?;
        let store = informer.synced(&CONFIG_MAPS, ns)?;
        let (_release, stuck) = mpsc::channel::<()>();
        let _stuck = informer.runtime.block_on(async {
            store.subscribe(move |_| tokio::task::block_in_place(|| stuck.recv().unwrap_or_default()))
        });
        let (seen, _subscription) = informer.record(&store);
        let last = || Ok(seen.lock().last().cloned().unwrap_or_default());

        until_eq("the replay", last, r#"a: null -> "1""#)?;
        ensure!(store.list().iter().all(|object| !object.json().contains("managedFields")));
        api.patch(CONFIG_MAP, ns, "a", json!({"data": {"v": "2"}}))?;
        until_eq("the edit", last, r#"a: "1" -> "2""#)?;
        api.delete(CONFIG_MAP, ns, "a")?;
        until_eq("the deletion", last, r#"a: "2" -> null"#)
    })
}

#[test]
fn a_kind_is_watched_once_from_when_it_appears_until_nobody_needs_it() -> Result<()> {
    SERVER.test(|api, ns| {
        let (kind, gvk) = (Kind::new("late.example.io/v1", "Comet"), Gvk::fixed("late.example.io/v1", "Comet"));
        let (informer, key) = (Informer::of(api)?, ObjectKey::new(ns, "halley"));
        let stores = [informer.watch(&gvk, ns), informer.watch(&gvk, ns)];
        until("not served", || Ok(matches!(stores[0].state(), State::NotServed)))?;
        ensure!(matches!(stores[0].get(&key), Lookup::Unknown));

        api.install(&objects::custom_kind(kind, false))?;
        api.create(&objects::object(kind, ns, "halley"))?;
        until_eq("the object", || Ok(names(&stores[1])), ["halley"])?;
        until_eq("one watch", || open_watches(api, "comets"), 1)?;

        api.delete(CRD, "", "comets.late.example.io")?;
        until("not served again", || Ok(matches!(stores[0].state(), State::NotServed)))?;
        api.install(&objects::custom_kind(kind, false))?;
        until("served again", || Ok(matches!(stores[0].get(&key), Lookup::Absent)))?;
        until_eq("one watch again", || open_watches(api, "comets"), 1)?;
        drop(stores);
        until_eq("no watch", || open_watches(api, "comets"), 0)
    })
}

#[test]
fn an_object_that_cannot_be_decoded_harms_no_other() -> Result<()> {
    SERVER.test(|api, ns| {
        let (kind, gvk) = (Kind::new("deep.example.io/v1", "Well"), Gvk::fixed("deep.example.io/v1", "Well"));
        api.install(&objects::custom_kind(kind, false))?;
        let bottomless = (0..200).fold(json!(0), |inner, _| json!([inner]));
        api.create(&objects::object(kind, ns, "deep").with_spec(json!({"depth": bottomless})))?;
        api.create(&objects::object(kind, ns, "shallow").with_spec(json!({"depth": 1})))?;
        let informer = Informer::of(api)?;
        let decoded: Vec<_> = informer.synced(&gvk, ns)?.list().iter().map(|well| well.to_value().is_ok()).collect();
        ensure!(decoded == [false, true], "{decoded:?}");
        Ok(())
    })
}

#[test]
fn a_relist_finds_what_happened_during_an_outage() -> Result<()> {
    SERVER.exclusive(|api, ns| {
        // More than one page.
        for number in 0..210 {
            api.create(&objects::config_map(ns, &format!("n{number}"), json!({"v": "1"})))?;
        }
        let everything = json!([{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}]);
        let informer = Informer::new(api, &api.account_token(ns, everything.clone())?, Fence::default())?;
        let store = informer.synced(&CONFIG_MAPS, ns)?;
        let (seen, _subscription) = informer.record(&store);
        until_eq("the replay", || Ok(seen.lock().len()), 210)?;

        // Without rights the informer stays out while the server forgets its history and the objects change.
        api.patch(CLUSTER_ROLE, "", ns, json!({"rules": []}))?;
        api.stop()?;
        until("the outage", || Ok(matches!(store.state(), State::Failing(_))))?;
        ensure!(matches!(store.get(&ObjectKey::new(ns, "other")), Lookup::Unknown) && store.list().len() == 210);
        api.resume()?;
        api.delete(CONFIG_MAP, ns, "n0")?;
        api.patch(CONFIG_MAP, ns, "n1", json!({"data": {"v": "2"}}))?;
        api.restart()?;
        let mark = api.mark();
        api.patch(CLUSTER_ROLE, "", ns, json!({"rules": everything}))?;

        let since = || Ok(seen.lock().iter().skip(210).cloned().collect::<Vec<_>>());
        until_eq("only the differences", since, [r#"n1: "1" -> "2""#, r#"n0: "1" -> null"#])?;
        ensure!(mark.requests()?.iter().any(|request| request.verb == "list"), "the watch was resumed, not relisted");
        Ok(())
    })
}

#[test]
fn a_write_is_cached_at_once_and_guarded() -> Result<()> {
    SERVER.test(|api, ns| {
        let fence = Fence::default();
        let informer = Informer::new(api, "manager", fence.clone())?;
        let (store, client) = (informer.synced(&CONFIG_MAPS, ns)?, &informer.client);
        let first = informer.runtime.block_on(async {
            let first = client.create(&objects::config_map(ns, "a", json!({"v": "0"}))).await?;
            for round in 1..50 {
                let cached = store.get(first.key()).found().context("the write is not in the cache")?;
                client.merge_patch(&cached, json!({"data": {"v": round.to_string()}})).await?;
            }
            ensure!(client.replace(&first.to_value()?).await.is_err_and(|error| error.is_conflict()));
            Ok(first)
        })?;
        api.delete(CONFIG_MAP, ns, "a")?;
        api.create(&objects::config_map(ns, "a", json!({})))?;
        informer.runtime.block_on(async {
            ensure!(client.delete(&first).await.is_err_and(|error| error.is_conflict()), "a namesake was deleted");
            let second = client.get(&CONFIG_MAPS, first.key()).await?.context("the namesake is gone")?;
            fence.close();
            ensure!(matches!(client.delete(&second).await, Err(Error::Fenced)));
            Ok(())
        })
    })
}

#[test]
fn status_follows_a_kind_that_gains_and_loses_the_subresource() -> Result<()> {
    SERVER.test(|api, ns| {
        let (kind, gvk) = (Kind::new("moody.example.io/v1", "Mood"), Gvk::fixed("moody.example.io/v1", "Mood"));
        api.install(&objects::custom_kind(kind, false))?;
        api.create(&objects::object(kind, ns, "a"))?;
        let informer = Informer::of(api)?;
        for (round, subresource) in [false, true, false].into_iter().enumerate() {
            api.patch(CRD, "", "moods.moody.example.io", objects::custom_kind(kind, subresource))?;
            let serves_status = |api: &flotilla_e2e::Client| {
                let listed = api.call("GET", "/apis/moody.example.io/v1", None)?.to_string().contains("moods/status");
                Ok((listed, api.call("GET", &format!("{}/status", api.path(kind, ns, "a")?), None).is_ok()))
            };
            until_eq("the change of the CRD", || serves_status(api), (subresource, subresource))?;
            until("the status", || {
                let current = informer.runtime.block_on(informer.client.get(&gvk, &ObjectKey::new(ns, "a")))?;
                let wanted = current.context("gone")?.to_value()?.with(json!({"status": {"round": round}}));
                informer.runtime.block_on(informer.client.replace_status(&wanted))?;
                Ok(api.field(kind, ns, "a", "/status/round")? == round)
            })?;
        }
        Ok(())
    })
}

#[test]
fn discovery_tells_a_broken_group_from_a_removed_one() -> Result<()> {
    SERVER.test(|api, _| {
        let informer = Informer::of(api)?;
        let seen = || {
            let discovery = informer.runtime.block_on(informer.client.discover(Duration::ZERO));
            let listed =
                discovery.group_versions().any(|(name, kinds)| name == "dials.example.io/v1" && !kinds.is_empty());
            Ok((listed, discovery.is_current("dials.example.io/v1")))
        };
        let aggregated = AggregatedApi::register(api, "dials.example.io")?;
        until_eq("the group", seen, (true, true))?;
        aggregated.set_broken(true)?;
        until_eq("the group, kept but stale", seen, (true, false))?;
        drop(aggregated);
        until_eq("the group to go", seen, (false, true))
    })
}

#[test]
fn a_server_that_is_starting_is_not_taken_to_lack_its_custom_kinds() -> Result<()> {
    SERVER.exclusive(|api, _| {
        let (kind, gvk) = (Kind::new("early.example.io/v1", "Bird"), Gvk::fixed("early.example.io/v1", "Bird"));
        api.install(&objects::custom_kind(kind, false))?;
        let informer = Informer::of(api)?;
        let ask = || informer.runtime.block_on(informer.client.discover(Duration::ZERO)).resource(&gvk);
        until("the kind", || Ok(ask().is_ok()))?;
        thread::scope(|scope| {
            let restart = scope.spawn(|| api.restart());
            while !restart.is_finished() {
                ask()?;
                thread::sleep(Duration::from_millis(5));
            }
            restart.join().ok().context("the restart panicked")?
        })
    })
}

#[test]
fn requests_pass_while_more_watches_are_open_than_one_connection_holds() -> Result<()> {
    SERVER.test(|api, ns| {
        let (kind, gvk) = (Kind::new("many.example.io/v1", "Ant"), Gvk::fixed("many.example.io/v1", "Ant"));
        api.install(&objects::custom_kind(kind, false))?;
        let informer = Informer::of(api)?;
        let _stores: Vec<_> = (0..120).map(|number| informer.watch(&gvk, &format!("hill{number}"))).collect();
        until_eq("all watches", || open_watches(api, "ants"), 120)?;
        informer.runtime.block_on(informer.client.create(&objects::object(kind, ns, "queen")))?;
        Ok(())
    })
}

#[test]
fn a_dry_run_shows_writes_to_caches_and_reads_but_sends_none() -> Result<()> {
    SERVER.test(|api, ns| {
        api.create(&objects::config_map(ns, "old", json!({})))?;
        let (dry_run, mark) = (DryRun::default(), api.mark());
        let informer = Informer::new(api, "manager", Fence::dry_run(&dry_run))?;
        let client = &informer.client;
        informer.runtime.block_on(client.create(&objects::config_map(ns, "before-the-list", json!({}))))?;
        let store = informer.synced(&CONFIG_MAPS, ns)?;
        informer.runtime.block_on(async {
            let old = store.get(&ObjectKey::new(ns, "old")).found().context("not listed")?;
            client.delete(&old).await?;
            ensure!(client.get(&CONFIG_MAPS, old.key()).await?.is_none());
            ensure!(client.list(&CONFIG_MAPS, &ListOptions::all().in_namespace(ns)).await?.len() == 1);
            Ok(())
        })?;
        ensure!(names(&store) == ["before-the-list"]);
        let differences = dry_run.take_differences();
        let exists: Vec<_> = differences.iter().map(|found| (found.before.is_some(), found.after.is_some())).collect();
        ensure!(exists == [(false, true), (true, false)] && dry_run.take_differences().is_empty());
        ensure!(mark.writes_in(ns)?.is_empty() && api.has(CONFIG_MAP, ns, "old")?);
        Ok(())
    })
}

#[test]
fn only_the_writes_of_a_bulk_reconcile_are_bulk_changes() -> Result<()> {
    SERVER.test(|api, ns| {
        let informer = Informer::of(api)?;
        let (store, (sender, changes)) = (informer.synced(&CONFIG_MAPS, ns)?, mpsc::channel());
        let _inside = informer.runtime.enter();
        let _subscription = store.subscribe(move |change: &Change| _ = sender.send(change.is_bulk()));
        let next_is_bulk = || changes.recv_timeout(Duration::from_secs(60));
        for (name, urgency) in [("many", Urgency::Bulk), ("one", Urgency::Urgent)] {
            let object = objects::config_map(ns, name, json!({}));
            informer.runtime.block_on(reconciling(1, urgency, informer.client.create(&object)))?;
            assert_eq!(next_is_bulk()?, urgency == Urgency::Bulk);
        }
        api.patch(CONFIG_MAP, ns, "many", json!({"data": {"v": "edited"}}))?;
        assert!(!next_is_bulk()?);
        Ok(())
    })
}
