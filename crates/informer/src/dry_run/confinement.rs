//! A dry run for somebody with rights in a few namespaces. The rest of the hub, and what is forbidden, looks empty.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::Gvk;
use parking_lot::Mutex;

use crate::{Client, DryRun, Error, Handler, ListOptions, Resource, State};

pub(crate) struct Confinement {
    namespaces: BTreeSet<String>,
    forbidden: Mutex<BTreeSet<Gvk>>,
}

impl DryRun {
    /// A dry run that lists only these `namespaces` of the hub, and takes what it may not read for absent.
    pub fn confined_to(namespaces: BTreeSet<String>) -> Self {
        Self { confinement: Some(Arc::new(Confinement { namespaces, forbidden: Mutex::default() })), ..Self::default() }
    }

    /// The kinds that a confined dry run has taken for absent.
    pub fn forbidden_kinds(&self) -> BTreeSet<Gvk> {
        self.confinement.as_ref().map(|confinement| confinement.forbidden.lock().clone()).unwrap_or_default()
    }
}

impl Client {
    pub(crate) fn confinement(&self) -> Option<&Confinement> {
        self.connection().dry_run()?.confinement.as_deref().filter(|_| self.member_name().is_none())
    }

    /// The namespaces in which `options` are listed. The empty one stands for all.
    pub(crate) fn namespaces_of<'a>(&'a self, resource: &Resource, options: &'a ListOptions) -> Vec<&'a str> {
        match (options.namespace(), self.confinement()) {
            (None, Some(confined)) if resource.namespaced => confined.namespaces.iter().map(String::as_str).collect(),
            (namespace, _) => vec![namespace.unwrap_or_default()],
        }
    }

    /// Whether `namespace` looks empty. A read that found what lists leave out would have a controller retry for ever.
    pub(crate) fn hides(&self, namespace: &str) -> bool {
        !namespace.is_empty() && self.confinement().is_some_and(|confined| !confined.namespaces.contains(namespace))
    }

    /// Whether `error` is a refusal that a confined dry run takes for absence. If so, the kind is noted.
    pub(crate) fn overlooks(&self, gvk: &Gvk, error: &Error) -> bool {
        let confinement = self.confinement().filter(|_| error.is_forbidden());
        confinement.map(|confinement| confinement.forbidden.lock().insert(gvk.clone())).is_some()
    }

    /// Stands in for a watch, which could cover only one of the namespaces.
    pub(crate) async fn list_into(self, gvk: Gvk, options: ListOptions, handler: Arc<dyn Handler>) {
        let state = match self.list(&gvk, &options).await {
            Ok(objects) => {
                handler.list_started();
                objects.iter().for_each(|object| handler.applied(object.json()));
                handler.list_finished();
                State::Synced
            }
            Err(Error::NotServed(_)) => State::NotServed,
            Err(error) => State::Failing(error),
        };
        handler.state_changed(state);
        // The dry run knows a handler only for as long as somebody holds it.
        std::future::pending().await
    }
}
