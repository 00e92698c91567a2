//! Puts one manifest on the member, by its update strategy.

use std::sync::Arc;

use flotilla_api::keys;
use flotilla_apply::{Action, Cause, FieldManager, History, Known, Request, Run, Target, Trust, listed};
use flotilla_edge::bundle::{Bundle, ResourceId, ServerSideApply};
use flotilla_informer::{Lookup, Object, Resource};
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Agent, Work,
    claims::{Claim, Marks},
    terms::{self, Strategy, Terms},
};
use flotilla_api::json_path::{self, JsonPath};

/// While it matches, an object with ignored fields is not applied again.
const SPEC_HASH: &str = "open-cluster-management.io/config-spec-hash";
/// Fields of `metadata` that are left over from another server.
const FOREIGN_METADATA: [&str; 5] = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];

/// The most that a receipt adds to a record, in bytes.
const RECEIPT_ROOM: usize = 32 * 1024;

/// One manifest, ready to be applied.
pub(crate) struct Placement<'a> {
    pub target: Target,
    pub terms: Terms<'a>,
    /// Not recorded under `ReadOnly`.
    pub claim: Claim,
    /// The list of the fields that stay for other writers.
    pub kept: String,
    manifest: Value,
    adopts: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Member(#[from] flotilla_apply::Error),
    #[error("{0}")]
    Declined(String),
    #[error("{0} is gone from the member, and may have finished")]
    Gone(Target),
}

/// The object as it stands, and whether that took a write.
type Placed = (Option<Arc<Object>>, bool);

impl<'a> Placement<'a> {
    /// Marks `manifest`, whose object is `target`, and carries over what an `earlier` claim on it knows.
    pub(crate) fn new(
        (work, bundle): (&Work, &'a Bundle),
        (target, mut manifest): (Target, Value),
        resource: &Resource,
        identity: &str,
        earlier: Option<&Claim>,
    ) -> Self {
        let (group, namespace, name) =
            (target.gvk.group().into(), target.key.namespace().into(), target.key.name().into());
        let object = ResourceId { group, resource: resource.plural.clone(), namespace, name };
        let terms = terms::of(bundle, &object);
        let marks = mark(&mut manifest, work, &terms.strategy, identity, resource.namespaced);
        let writer = match &terms.strategy {
            Strategy::Update => Some(String::new()),
            Strategy::ServerSide(options) => Some(field_manager(options).name.to_owned()),
            Strategy::CreateOnly | Strategy::ReadOnly => None,
        };
        let digest = crate::digest(&manifest.to_string());
        let same_run = earlier.filter(|earlier| earlier.marks.template_uid == marks.template_uid);
        let earlier = earlier.filter(|earlier| earlier.writer == writer);
        let unchanged = earlier.filter(|earlier| earlier.digest == digest);
        let claim = Claim {
            orphan: terms::orphans(bundle, &object),
            api_version: target.gvk.api_version().into(),
            kind: target.gvk.kind().into(),
            since: unchanged.map_or_else(|| Timestamp::now().as_millisecond(), |claim| claim.since),
            applied: unchanged.is_some_and(|claim| claim.applied),
            receipt: earlier.and_then(|claim| claim.receipt.clone()),
            finished: same_run.and_then(|claim| claim.finished.clone()),
            run: same_run.map(|claim| claim.run.clone()).unwrap_or_default(),
            object,
            marks,
            writer,
            digest,
        };
        let resolution = ANNOTATIONS.get(&manifest, keys::CONFLICT_RESOLUTION);
        let overwrites = resolution.or(work.metadata.annotation(keys::CONFLICT_RESOLUTION)) == Some("overwrite");
        Self { adopts: !work.is_flotillas() || overwrites, target, terms, claim, manifest, kept: String::new() }
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.terms.strategy != Strategy::ReadOnly
    }

    /// Makes the member hold the manifest. `cached` is what the watch of marked objects knows.
    pub(crate) async fn carry_out(&mut self, agent: &Agent, cached: Lookup) -> Result<Placed, Failure> {
        let is_going = match &cached {
            Lookup::Found(object) => object.is_deleting(),
            Lookup::Absent => true,
            Lookup::Unknown => false,
        };
        let result = match self.claim.finished.is_some() && is_going && self.is_claimed() {
            true => Err(Failure::Gone(self.target.clone())),
            false => self.follow_strategy(agent, cached).await,
        };
        let placed = match result {
            Ok(placed) => {
                self.claim.set_run(placed.0.as_ref().map(Run::of).unwrap_or_default());
                placed
            }
            Err(Failure::Gone(_)) if self.claim.finished.is_some() => (self.claim.last_state(&self.manifest), false),
            Err(failure) => return Err(failure),
        };
        self.claim.applied = true;
        Ok(placed)
    }

    async fn follow_strategy(&mut self, agent: &Agent, cached: Lookup) -> Result<Placed, Failure> {
        Ok(match (self.terms.strategy.clone(), cached) {
            (Strategy::Update, Lookup::Found(live)) => self.put(agent, Known::Present(live)).await?,
            (Strategy::Update, Lookup::Absent) if self.claim.receipt.is_none() => {
                self.put(agent, Known::Absent).await?
            }
            (Strategy::Update, _) => self.put(agent, Known::Nothing).await?,
            (Strategy::ReadOnly, cached) => (self.live(agent, cached).await?, false),
            (Strategy::CreateOnly, cached) => match self.live(agent, cached).await? {
                Some(live) => self.take_as_it_is(agent, live).await?,
                None => self.create(agent).await?,
            },
            (Strategy::ServerSide(options), cached) => {
                let live = self.live(agent, cached).await?;
                self.apply(agent, &options, live).await?
            }
        })
    }

    pub(crate) async fn live(
        &self,
        agent: &Agent,
        cached: Lookup,
    ) -> Result<Option<Arc<Object>>, flotilla_apply::Error> {
        match cached {
            Lookup::Found(object) => Ok(Some(object)),
            _ => flotilla_apply::read(&agent.member, &self.target).await,
        }
    }

    async fn put(&mut self, agent: &Agent, known: Known) -> Result<Placed, Failure> {
        let work = self.claim.marks.work();
        let trust = if self.claim.applied { Trust::Likely } else { Trust::None };
        let request = Request {
            manifest: &self.manifest,
            target: &self.target,
            owner: self.claim.marks.owner(&work),
            adopts: self.adopts,
            may_write: true,
            may_create: self.claim.may_create(),
            history: &History { receipt: self.receipt(), trust },
            is_strict: agent.options.is_strict,
        };
        let applied = match flotilla_apply::put(&agent.member, &agent.interpreter, request, known).await {
            Err(error) if matches!(error.cause(), Cause::Gone) => return Err(Failure::Gone(self.target.clone())),
            result => result?,
        };
        self.claim.receipt = Some(applied.receipt.text(RECEIPT_ROOM));
        self.kept = listed(&applied.kept);
        match applied.incomplete {
            Some(error) => Err(error.into()),
            None => Ok((Some(applied.object), applied.action != Action::Kept)),
        }
    }

    async fn create(&self, agent: &Agent) -> Result<Placed, Failure> {
        self.check_may_create()?;
        Ok((Some(flotilla_apply::create(&agent.member, &self.target, &self.manifest).await?), true))
    }

    /// Gives the object our marks, if it lacks them, and changes nothing else.
    async fn take_as_it_is(&self, agent: &Agent, live: Arc<Object>) -> Result<Placed, Failure> {
        if self.claim.marks.are_on(&live) {
            return Ok((Some(live), false));
        }
        self.check_may_take(&live)?;
        let annotation = |key| ANNOTATIONS.get(&self.manifest, key);
        let annotations = [keys::WORK_NAMESPACE, keys::WORK_NAME, keys::TEMPLATE_UID];
        let annotations = Value::from_iter(annotations.map(|key| (key, annotation(key))));
        let marks =
            json!({"labels": {keys::MANAGED: "true", keys::WORK_ID: self.claim.marks.id}, "annotations": annotations});
        Ok((Some(flotilla_apply::mark(&agent.member, &live, &marks).await?), true))
    }

    async fn apply(
        &mut self,
        agent: &Agent,
        options: &ServerSideApply,
        live: Option<Arc<Object>>,
    ) -> Result<Placed, Failure> {
        let mut manifest = self.manifest.clone();
        match &live {
            Some(live) => self.check_may_take(live)?,
            None => self.check_may_create()?,
        }
        if !options.ignore_fields.is_empty() {
            let reduced = without_ignored(&manifest, options);
            let hash = crate::digest(&reduced.to_string());
            match &live {
                Some(live) if live.annotation(SPEC_HASH).as_ref() == Some(&hash) => {
                    return self.take_as_it_is(agent, live.clone()).await;
                }
                Some(_) => manifest = reduced,
                None => {}
            }
            ANNOTATIONS.set(&mut manifest, SPEC_HASH, hash);
        }
        let (last, manager) = (live.as_ref().zip(self.receipt()), field_manager(options));
        let applied = flotilla_apply::put_server_side(&agent.member, (&self.target, &manifest), manager, last).await?;
        self.claim.receipt = Some(applied.receipt.text(RECEIPT_ROOM));
        Ok((Some(applied.object), applied.action == Action::Updated))
    }

    fn check_may_create(&self) -> Result<(), Failure> {
        if self.claim.may_create() { Ok(()) } else { Err(Failure::Gone(self.target.clone())) }
    }

    fn check_may_take(&self, live: &Object) -> Result<(), Failure> {
        let obstacle = if live.is_deleting() {
            "is being deleted on the member, and will be created again once it is gone"
        } else if !self.adopts && !self.claim.marks.are_on(live) {
            "already exists on the member and is not this Work's"
        } else {
            return Ok(());
        };
        Err(Failure::Declined(format!("{} {obstacle}", self.target)))
    }

    fn receipt(&self) -> Option<flotilla_apply::Receipt> {
        self.claim.receipt.as_ref()?.parse().ok()
    }
}

/// Gives the manifest the labels by which its object is watched and known.
///
/// Works that are not flotilla's all use the agent's identity, so that they can share an object.
fn mark(manifest: &mut Value, work: &Work, strategy: &Strategy, identity: &str, is_namespaced: bool) -> Marks {
    if let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata
            .retain(|field, _| !FOREIGN_METADATA.contains(&field.as_str()) && (is_namespaced || field != "namespace"));
    }
    let given = LABELS.get(manifest, keys::WORK_ID).filter(|_| work.is_flotillas());
    let id = given.unwrap_or(identity).to_owned();
    LABELS.set(manifest, keys::MANAGED, "true");
    LABELS.set(manifest, keys::WORK_ID, id.as_str());
    // A server-side apply needs no list of our marks, and two managers would clash over it.
    if !matches!(strategy, Strategy::ServerSide(_)) {
        flotilla_manifest::stamp(manifest, &id);
    }
    let annotation = |key| ANNOTATIONS.get(manifest, key).filter(|value| !value.is_empty()).map(str::to_owned);
    Marks {
        id,
        work_namespace: annotation(keys::WORK_NAMESPACE).unwrap_or_default(),
        work_name: annotation(keys::WORK_NAME).unwrap_or_default(),
        template_uid: annotation(keys::TEMPLATE_UID),
    }
}

fn field_manager(options: &ServerSideApply) -> FieldManager<'_> {
    let name = if options.field_manager.is_empty() { "work-agent" } else { &options.field_manager };
    FieldManager { name, force: options.force }
}

/// The manifest without the fields that are the member's once the object exists. Its identity always stays.
fn without_ignored(manifest: &Value, options: &ServerSideApply) -> Value {
    let mut reduced = manifest.clone();
    for ignored in options.ignore_fields.iter().filter(|ignored| ignored.condition != "OnSpokeChange") {
        for parsed in ignored.json_paths.iter().filter_map(|text| JsonPath::parse(text)) {
            let pointers = parsed.pointers(&reduced).unwrap_or_default();
            pointers.iter().rev().for_each(|pointer| json_path::remove(&mut reduced, pointer));
        }
        ignored.json_pointers.iter().for_each(|pointer| json_path::remove(&mut reduced, pointer));
    }
    let at = |pointer| manifest.pointer(pointer);
    let labels = Value::from_iter([keys::MANAGED, keys::WORK_ID].map(|key| (key, LABELS.get(manifest, key))));
    let metadata = json!({"name": at("/metadata/name"), "namespace": at("/metadata/namespace"), "labels": labels});
    json_patch::merge(
        &mut reduced,
        &json!({"apiVersion": at("/apiVersion"), "kind": at("/kind"), "metadata": metadata}),
    );
    reduced
}
