//! Applies one manifest on the member, by its update strategy.

use std::sync::Arc;

use flotilla_api::{
    json_path::{self, JsonPath},
    keys,
};
use flotilla_apply::{Action, Applied, Cause, Error, History, Known, Receipt, Request, Trust, Verb, listed};
use flotilla_edge::bundle::ServerSideApply;
use flotilla_informer::{Lookup, Object};
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use serde_json::{Value, json};

use crate::{
    config::Strategy,
    digest::digest,
    plan::{Prepared, field_manager},
    state::Agent,
};

/// While it matches, an object with ignored fields is not applied again.
const SPEC_HASH: &str = "open-cluster-management.io/config-spec-hash";
/// The most that a receipt adds to a record, in bytes.
const RECEIPT_ROOM: usize = 32 * 1024;

/// What the member holds after a manifest was applied.
#[derive(Default)]
pub(crate) struct Stored {
    /// `None` if an object that is only read does not exist.
    pub object: Option<Arc<Object>>,
    pub was_written: bool,
    /// The new receipt, if the strategy makes one.
    pub receipt: Option<String>,
    /// The list of the fields that stay for other writers.
    pub kept: String,
    /// Set if the member could not store some fields.
    pub incomplete: Option<Error>,
}

impl Stored {
    fn new(object: Option<Arc<Object>>, was_written: bool) -> Self {
        Self { object, was_written, ..Self::default() }
    }

    fn of(was_written: bool, Applied { object, receipt, kept, incomplete, .. }: Applied) -> Self {
        let (receipt, kept) = (Some(receipt.text(RECEIPT_ROOM)), listed(&kept));
        Self { object: Some(object), was_written, receipt, kept, incomplete }
    }
}

impl Prepared<'_> {
    /// Makes the member hold the manifest. `cached` is what the watch of managed objects knows.
    pub(crate) async fn follow_strategy(&self, agent: &Agent, cached: Lookup) -> Result<Stored, Error> {
        let is_going = cached.clone().known().is_ok_and(|object| object.is_none_or(|object| object.is_deleting()));
        if self.claim.finished.is_some() && is_going && self.is_claimed() {
            return Err(self.error(Cause::Gone));
        }
        match (&self.config.strategy, cached) {
            (Strategy::Update, Lookup::Found(live)) => self.put(agent, Known::Present(live)).await,
            (Strategy::Update, Lookup::Absent) if self.claim.receipt.is_none() => self.put(agent, Known::Absent).await,
            (Strategy::Update, _) => self.put(agent, Known::Nothing).await,
            (Strategy::ReadOnly, cached) => Ok(Stored::new(self.live(agent, cached).await?, false)),
            (Strategy::CreateOnly, cached) => match self.live(agent, cached).await? {
                Some(live) => self.take_as_it_is(agent, live).await,
                None => self.create(agent).await,
            },
            (Strategy::ServerSide(options), cached) => self.apply(agent, options, cached).await,
        }
    }

    pub(crate) async fn live(&self, agent: &Agent, cached: Lookup) -> Result<Option<Arc<Object>>, Error> {
        match cached {
            Lookup::Found(object) => Ok(Some(object)),
            _ => flotilla_apply::read(&agent.member, &self.target).await,
        }
    }

    async fn put(&self, agent: &Agent, known: Known) -> Result<Stored, Error> {
        let work = self.claim.ownership.work();
        let trust = if self.claim.applied { Trust::Likely } else { Trust::None };
        let request = Request {
            manifest: &self.manifest,
            target: &self.target,
            owner: self.claim.ownership.owner(&work),
            adopts: self.adopts,
            may_write: true,
            may_create: self.claim.may_create(),
            history: &History { receipt: self.receipt(), trust },
            is_strict: agent.options.is_strict,
        };
        let applied = flotilla_apply::put(&agent.member, &agent.interpreter, request, known).await?;
        Ok(Stored::of(applied.action != Action::Kept, applied))
    }

    async fn create(&self, agent: &Agent) -> Result<Stored, Error> {
        self.check_may_create()?;
        Ok(Stored::new(Some(flotilla_apply::create(&agent.member, &self.target, &self.manifest).await?), true))
    }

    /// Gives the object our labels and annotations, if it lacks them, and changes nothing else.
    async fn take_as_it_is(&self, agent: &Agent, live: Arc<Object>) -> Result<Stored, Error> {
        if self.claim.ownership.is_on(&live) {
            return Ok(Stored::new(Some(live), false));
        }
        self.check_may_take(&live)?;
        let annotation = |key| ANNOTATIONS.get(&self.manifest, key);
        let annotations = [keys::WORK_NAMESPACE, keys::WORK_NAME, keys::TEMPLATE_UID];
        let annotations = Value::from_iter(annotations.map(|key| (key, annotation(key))));
        let metadata = json!({"labels": {keys::MANAGED: "true", keys::WORK_ID: self.claim.ownership.id}, "annotations": annotations});
        Ok(Stored::new(Some(flotilla_apply::patch_metadata(&agent.member, &live, &metadata).await?), true))
    }

    async fn apply(&self, agent: &Agent, options: &ServerSideApply, cached: Lookup) -> Result<Stored, Error> {
        let live = self.live(agent, cached).await?;
        let mut manifest = self.manifest.clone();
        match &live {
            Some(live) => self.check_may_take(live)?,
            None => self.check_may_create()?,
        }
        if !options.ignore_fields.is_empty() {
            let reduced = without_ignored(&manifest, options);
            let hash = digest(&reduced.to_string());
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
        Ok(Stored::of(applied.action == Action::Updated, applied))
    }

    fn check_may_create(&self) -> Result<(), Error> {
        if self.claim.may_create() { Ok(()) } else { Err(self.error(Cause::Gone)) }
    }

    fn check_may_take(&self, live: &Object) -> Result<(), Error> {
        if live.is_deleting() {
            Err(self.error(Cause::Terminating))
        } else if !self.adopts && !self.claim.ownership.is_on(live) {
            Err(self.error(Cause::Foreign("is not this Work's".into())))
        } else {
            Ok(())
        }
    }

    pub(crate) fn error(&self, cause: Cause) -> Error {
        Error::new(Verb::Apply, &self.target, cause)
    }

    fn receipt(&self) -> Option<Receipt> {
        Receipt::parse(self.claim.receipt.as_ref()?)
    }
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
    let identity = json!({"apiVersion": at("/apiVersion"), "kind": at("/kind"), "metadata": metadata});
    json_patch::merge(&mut reduced, &identity);
    reduced
}
