//! The one member that an agent serves: the cluster that it runs in.

use flotilla_api::identity::Identity;
use parking_lot::Mutex;

use crate::{Client, ConnectError};

pub(super) struct OwnMember {
    pub(super) client: Client,
    pub(super) identity: Mutex<Option<Identity>>,
}

impl OwnMember {
    /// The client, once the member has told which cluster it is.
    pub(super) async fn connect(&self, name: &str, asks_again: bool) -> Result<Client, ConnectError> {
        if name != self.client.name() {
            return Err(ConnectError::NoCluster(name.to_owned()));
        }
        if asks_again || self.identity.lock().is_none() {
            let uid = self.client.cluster_uid().await.map_err(ConnectError::Unidentified)?;
            *self.identity.lock() = Some(Identity { uid, address: None });
        }
        Ok(self.client.clone())
    }
}
