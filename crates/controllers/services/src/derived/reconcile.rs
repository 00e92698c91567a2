//! Writes the derived Service of one ServiceImport.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, ObjectMeta,
    services::{DERIVED_FROM, SERVICE, ServiceImport},
};
use flotilla_hub::{Cached, Store};
use flotilla_informer::{KindWatch, Kinds, Object};
use flotilla_runtime::{Context, Error, Outcome, PerKey, Result, ResultExt};

use super::plan;
use crate::works;

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) imports: Store<ServiceImport>,
    pub(super) services: Kinds,
    /// The hub's Services are watched while any key is here.
    pub(super) active: PerKey<ObjectKey, KindWatch>,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let import = state.imports.get(&key).known()?.filter(|import| !import.is_deleting());
    let Some(import) = import else { return Ok(Outcome::Gone) };
    let watch = state.services.hold(&SERVICE);
    let (services, derived) = (watch.store.clone(), works::derived(&key));
    state.active.lock().insert(key, watch);
    let written = match services.lookup(&derived).await.known()? {
        Some(service) if service.is_deleting() => Ok(false),
        Some(service) => state.update(&import, &service).await,
        None => state.create(&import).await,
    };
    let written =
        written.context(format!("Service {}", derived.name())).warn_on(&import, "SyncDerivedServiceFailed")?;
    if let Some(events) = state.cx.events.routine().filter(|_| written) {
        events.normal(&import, "SyncDerivedServiceSucceed", format!("the Service {} is up to date", derived.name()));
    }
    Ok(Outcome::Done)
}

impl State {
    /// Asks the hub first, because the cache may still hold an import whose Service has just been collected.
    async fn create(&self, import: &Cached<ServiceImport>) -> Result<bool> {
        let live = self.cx.hub.get(&ServiceImport::GVK, import.key()).await?;
        let is_alive = live.is_some_and(|live| live.uid() == import.uid() && !live.is_deleting());
        if is_alive {
            self.cx.hub.create(&plan::new_service(&import.read()?)).await?;
        }
        Ok(is_alive)
    }

    /// Returns whether that took a write.
    async fn update(&self, import: &Cached<ServiceImport>, service: &Object) -> Result<bool> {
        let (hub, import, metadata) = (&self.cx.hub, import.read()?, service.metadata::<ObjectMeta>()?);
        if !plan::is_derived_from(&metadata, &import) {
            let live = hub.get_in_full(&SERVICE, service.key()).await?;
            if !live.is_some_and(|live| plan::is_karmadas(&live.managed_fields())) {
                return Err(Error::new(format!(
                    "it exists and is not derived from this import; delete it, or annotate it with {DERIVED_FROM}={}",
                    import.metadata.name
                )));
            }
        }
        let stored = service.to_value()?;
        match plan::updated(stored.clone(), &metadata, &import) {
            Some(wanted) if wanted == stored => return Ok(false),
            Some(wanted) => drop(hub.patch_to(service, &wanted).await?),
            None => hub.delete(service).await?,
        }
        Ok(true)
    }
}
