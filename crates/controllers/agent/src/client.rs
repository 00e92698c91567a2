//! The one way in which the agent's parts change a work.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{Condition, Time, conditions};
use flotilla_edge::{
    Action, Body, Link, PublishError, SequenceId, WorkRef,
    status::{DELETED, Status},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{oversized, work::ManifestWork};

/// The patch type of RFC 6902.
pub const JSON_PATCH: &str = "application/json-patch+json";
/// The patch type of RFC 7386.
pub const MERGE_PATCH: &str = "application/merge-patch+json";

/// Where statuses go.
pub trait Publisher: Send + Sync {
    /// Sends one event, as [`Link::publish`] does.
    fn publish(&self, cluster: &str, body: &Body) -> impl Future<Output = Result<(), PublishError>> + Send;
}

impl Publisher for Link {
    async fn publish(&self, cluster: &str, body: &Body) -> Result<(), PublishError> {
        Link::publish(self, cluster, body).await
    }
}

/// Why a call changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// Only the source creates, updates and deletes works.
    #[error("method not supported: {0}")]
    MethodNotSupported(&'static str),
    /// It is neither [`JSON_PATCH`] nor [`MERGE_PATCH`].
    #[error("patch type {0:?} is not supported")]
    UnsupportedPatchType(String),
    /// It is not `status`.
    #[error("subresource {0:?} is not supported")]
    UnsupportedSubresource(String),
    /// The agent holds no work with this id.
    #[error("work {0:?} not found")]
    NotFound(String),
    /// The patch cannot be read or applied, or leaves a value of the wrong type.
    #[error("the patch is not valid: {0}")]
    InvalidPatch(&'static str),
    /// The patch changes more than the field that is named.
    #[error("this patch may change only {0}")]
    ForbiddenField(&'static str),
    /// The broker did not take the status.
    #[error("cannot publish the status: {0}")]
    Publish(#[from] PublishError),
}

/// The works of one cluster, by id. Specs are the source's; statuses and finalizers are the agent's.
pub struct WorkClient<P> {
    cluster: String,
    publisher: P,
    works: Mutex<BTreeMap<String, Slot>>,
}

struct Slot {
    work: Arc<ManifestWork>,
    /// Held from reading a work to storing its change, so that statuses go out in order and no patch undoes another.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl<P: Publisher> WorkClient<P> {
    /// A client that holds no works yet.
    pub fn new(cluster: &str, publisher: P) -> Self {
        Self { cluster: cluster.into(), publisher, works: Mutex::default() }
    }

    /// Takes in what the source has sent. A work that is held already keeps its status and finalizers.
    pub fn receive(&self, mut work: ManifestWork) {
        let mut works = self.works.lock();
        let held = works.remove(work.id());
        if let Some(Slot { work: held, .. }) = &held {
            work.metadata.finalizers.clone_from(&held.metadata.finalizers);
            // A spec that ends a deletion begins a new life.
            if work.metadata.is_deleting() || !held.metadata.is_deleting() {
                work.status = held.status.clone();
            }
        }
        let turn = held.map(|slot| slot.turn).unwrap_or_default();
        works.insert(work.id().into(), Slot { work: work.into(), turn });
    }

    /// The work with this id.
    pub fn get(&self, id: &str) -> Result<Arc<ManifestWork>, ClientError> {
        self.read(id, |slot| slot.work.clone())
    }

    /// All works, by id.
    pub fn list(&self) -> Vec<Arc<ManifestWork>> {
        self.works.lock().values().map(|slot| slot.work.clone()).collect()
    }

    /// Patches `{metadata, spec, status}`, and returns the work as it then is. After an error nothing has changed.
    ///
    /// With the subresource `status` it may change the status, which is published and then stored. With none it may
    /// change the finalizers, which stays local, unless it takes the last one off a deleting work: that publishes
    /// `Deleted` and forgets the work. A `metadata.resourceVersion` in the patch is not checked.
    pub async fn patch(
        &self,
        id: &str,
        patch_type: &str,
        patch: &[u8],
        subresource: Option<&str>,
    ) -> Result<Arc<ManifestWork>, ClientError> {
        if let Some(other) = subresource.filter(|name| *name != "status") {
            return Err(ClientError::UnsupportedSubresource(other.into()));
        }
        let _turn = self.read(id, |slot| slot.turn.clone())?.lock_owned().await;
        let held = self.get(id)?;
        let (before, after) = (held.document(), patched(held.document(), patch_type, patch)?);
        if subresource.is_some() {
            let status: Status = only_change(before, after, ("", "status"))?;
            self.publish(&held, Action::Update, &status).await?;
            return self.change(id, |work| work.status = status);
        }
        let finalizers: Vec<String> = only_change(before, after, ("/metadata", "finalizers"))?;
        if finalizers.is_empty() && held.metadata.is_deleting() {
            return self.finish(&held).await;
        }
        self.change(id, |work| work.metadata.finalizers = finalizers)
    }

    /// Not supported.
    pub fn create(&self, _work: &ManifestWork) -> Result<Arc<ManifestWork>, ClientError> {
        Err(ClientError::MethodNotSupported("create"))
    }

    /// Not supported.
    pub fn update(&self, _work: &ManifestWork) -> Result<Arc<ManifestWork>, ClientError> {
        Err(ClientError::MethodNotSupported("update"))
    }

    /// Not supported: use [`WorkClient::patch`].
    pub fn update_status(&self, _work: &ManifestWork) -> Result<Arc<ManifestWork>, ClientError> {
        Err(ClientError::MethodNotSupported("update status"))
    }

    /// Not supported.
    pub fn delete(&self, _id: &str) -> Result<(), ClientError> {
        Err(ClientError::MethodNotSupported("delete"))
    }

    /// Not supported.
    pub fn delete_collection(&self) -> Result<(), ClientError> {
        Err(ClientError::MethodNotSupported("delete collection"))
    }

    /// Publishes the stored status again.
    pub(crate) async fn resend(&self, id: &str, action: Action) -> Result<(), ClientError> {
        let _turn = self.read(id, |slot| slot.turn.clone())?.lock_owned().await;
        let work = self.get(id)?;
        Ok(self.publish(&work, action, &work.status).await?)
    }

    async fn finish(&self, held: &ManifestWork) -> Result<Arc<ManifestWork>, ClientError> {
        let mut last = held.clone();
        last.metadata.finalizers.clear();
        let deleted = Condition::new(DELETED, true, "ManifestsDeleted", "the work is off the cluster");
        conditions::set(&mut last.status.conditions, deleted, Time::now());
        self.publish(&last, Action::Delete, &last.status).await?;
        let mut works = self.works.lock();
        // The source may have made the work anew meanwhile.
        if works.get(held.id()).is_some_and(|slot| slot.work.metadata.is_deleting()) {
            works.remove(held.id());
        }
        Ok(last.into())
    }

    async fn publish(&self, work: &ManifestWork, action: Action, status: &Status) -> Result<(), PublishError> {
        let send = async |reference, status| {
            let (original_source, sequence) = (work.source.clone(), SequenceId::next());
            let body = Body::Status { action, work: reference, original_source, sequence, status };
            self.publisher.publish(&self.cluster, &body).await
        };
        match send(work.reference(), status.clone()).await {
            Err(error) if oversized::may_be_the_size(&error) => {
                send(WorkRef { metadata: None, ..work.reference() }, oversized::shortened_status(status, &error))
                    .await?;
                tracing::warn!(work = ?work.metadata.name, %error, "the status was sent without its long values");
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn read<T>(&self, id: &str, view: impl FnOnce(&mut Slot) -> T) -> Result<T, ClientError> {
        self.works.lock().get_mut(id).map(view).ok_or_else(|| ClientError::NotFound(id.into()))
    }

    /// Changes the work as it is now, since a new spec may have come during a publish.
    fn change(&self, id: &str, edit: impl FnOnce(&mut ManifestWork)) -> Result<Arc<ManifestWork>, ClientError> {
        self.read(id, |slot| {
            edit(Arc::make_mut(&mut slot.work));
            slot.work.clone()
        })
    }
}

fn patched(mut document: Value, patch_type: &str, patch: &[u8]) -> Result<Value, ClientError> {
    let unreadable = |_| ClientError::InvalidPatch("it is not JSON of its type");
    match patch_type {
        MERGE_PATCH => {
            json_patch::merge(&mut document, &Value::Object(serde_json::from_slice(patch).map_err(unreadable)?))
        }
        JSON_PATCH => {
            let steps: json_patch::Patch = serde_json::from_slice(patch).map_err(unreadable)?;
            json_patch::patch(&mut document, &steps).map_err(|_| ClientError::InvalidPatch("an operation fails"))?;
        }
        other => return Err(ClientError::UnsupportedPatchType(other.into())),
    }
    Ok(document)
}

/// The new value of `field` in `parent`, if nothing else differs.
fn only_change<T: DeserializeOwned + Default>(
    mut before: Value,
    mut after: Value,
    (parent, field): (&str, &'static str),
) -> Result<T, ClientError> {
    let take = |document: &mut Value, parent, field| document.pointer_mut(parent)?.as_object_mut()?.remove(field);
    take(&mut before, parent, field);
    take(&mut before, "/metadata", "resourceVersion");
    take(&mut after, "/metadata", "resourceVersion");
    let changed = take(&mut after, parent, field).unwrap_or_default();
    if before != after {
        return Err(ClientError::ForbiddenField(field));
    }
    let typed = serde_json::from_value::<Option<T>>(changed);
    typed.map(Option::unwrap_or_default).map_err(|_| ClientError::InvalidPatch("it leaves a value of the wrong type"))
}
