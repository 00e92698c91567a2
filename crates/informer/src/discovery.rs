//! What a server is known to serve. Knowledge is lost only when the server says that an API is gone.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{Gvk, ObjectKey};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

/// Everything but the characters that are plain text anywhere in a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// One served kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// The kind.
    pub gvk: Arc<Gvk>,
    /// Its name in URLs, such as `deployments`.
    pub plural: String,
    /// Names that kubectl accepts for it, such as `deploy`.
    pub short_names: Vec<String>,
    /// Names that stand for it together with other kinds, such as `all`.
    pub categories: Vec<String>,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// Whether status is written through `/status`. If not, it is an ordinary field.
    pub serves_status: bool,
    /// Whether it has a `/proxy` subresource, which no CRD can have.
    pub serves_proxy: bool,
    /// Whether it offers list, watch and delete, as a template's kind must.
    pub propagatable: bool,
}

impl Resource {
    /// The path of the kind's objects in `namespace`, or in all if that is empty.
    pub(crate) fn collection_path(&self, namespace: &str) -> Result<String, Error> {
        let root = if self.gvk.group().is_empty() { "api" } else { "apis" };
        let within = match namespace {
            "" => String::new(),
            _ if !self.namespaced => String::new(),
            _ => format!("/namespaces/{}", segment(namespace)?),
        };
        Ok(format!("/{root}/{}{within}/{}", self.gvk.api_version(), segment(&self.plural)?))
    }

    pub(crate) fn object_path(&self, key: &ObjectKey) -> Result<String, Error> {
        Ok(format!("{}/{}", self.home_of(key)?, segment(key.name())?))
    }

    /// The collection that the object of `key` is created in.
    pub(crate) fn home_of(&self, key: &ObjectKey) -> Result<String, Error> {
        if self.namespaced && key.namespace().is_empty() {
            return Err(Error::BadRequest(format!("{} {:?} needs a namespace", self.gvk.kind(), key.name())));
        }
        self.collection_path(key.namespace())
    }
}

/// Servers decode a path before they route it, so no escape makes these names safe.
pub(crate) fn segment(name: &str) -> Result<String, Error> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
        return Err(Error::BadRequest(format!("{name:?} is no valid name")));
    }
    Ok(utf8_percent_encode(name, ESCAPED).to_string())
}

/// One group version as discovery gave it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) resources: Vec<Arc<Resource>>,
    pub(crate) preferred: bool,
    /// It is listed, but its resources could not be read.
    pub(crate) stale: bool,
}

pub(crate) type Versions = BTreeMap<String, Version>;

/// What is known under `/api` or under `/apis`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Root {
    versions: Versions,
    failure: Option<String>,
}

impl Default for Root {
    fn default() -> Self {
        Self { versions: Versions::new(), failure: Some("discovery has not been read yet".into()) }
    }
}

impl Root {
    pub(crate) fn is_current(&self) -> bool {
        self.failure.is_none()
    }

    /// Adds what a reading that cannot be trusted to be complete has listed.
    pub(crate) fn widened(&self, doubtful: Self, doubt: String) -> Self {
        let mut versions = doubtful.versions;
        versions.extend(self.versions.clone().into_iter().filter(|(_, known)| !known.resources.is_empty()));
        Self { versions, failure: Some(doubt) }
    }

    /// Merges a new reading into what was known.
    pub(crate) fn updated(&self, reading: Result<Versions, String>) -> Self {
        let failed = |failure| Self { versions: self.versions.clone(), failure: Some(failure) };
        let mut versions = match reading {
            Ok(versions) if !versions.is_empty() => versions,
            Ok(_) => return failed("discovery came back empty".into()),
            Err(failure) => return failed(failure),
        };
        for (name, version) in versions.iter_mut().filter(|(_, version)| version.stale) {
            let known = self.versions.get(name).into_iter().flat_map(|known| &known.resources);
            let kept: Vec<_> =
                known.filter(|old| version.resources.iter().all(|new| new.plural != old.plural)).cloned().collect();
            version.resources.extend(kept);
        }
        versions.values_mut().for_each(|version| version.resources.sort_by(|a, b| a.plural.cmp(&b.plural)));
        Self { versions, failure: None }
    }
}

/// A snapshot of a server's discovery, with the last known resources of whatever could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    pub(crate) core: Root,
    pub(crate) groups: Root,
}

impl Discovery {
    /// The resource of `gvk`; else [`Error::NotServed`] if that is certain, and [`Error::Undiscovered`] if it is not.
    pub fn resource(&self, gvk: &Gvk) -> Result<Arc<Resource>, Error> {
        let root = self.root_of(gvk.api_version());
        let listed = root.versions.get(gvk.api_version()).into_iter().flat_map(|version| &version.resources);
        if let Some(found) = listed.filter(|found| *found.gvk == *gvk).min_by_key(|found| !found.propagatable) {
            return Ok(found.clone());
        }
        if self.is_current(gvk.api_version()) {
            return Err(Error::NotServed(gvk.clone()));
        }
        let cause = root.failure.clone().unwrap_or_else(|| format!("discovery of {} failed", gvk.api_version()));
        Err(Error::Undiscovered { gvk: gvk.clone(), cause })
    }

    /// Every known group version with its resources, sorted by name and without subresources.
    pub fn group_versions(&self) -> impl Iterator<Item = (&str, &[Arc<Resource>])> {
        self.versions().map(|(name, version)| (name.as_str(), version.resources.as_slice()))
    }

    /// Each kind once, in its group's preferred version if that has it.
    pub fn preferred_resources(&self) -> Vec<Arc<Resource>> {
        let (preferred, others): (Vec<_>, Vec<_>) = self.versions().partition(|(_, version)| version.preferred);
        let mut chosen = BTreeMap::new();
        for resource in preferred.into_iter().chain(others).flat_map(|(_, version)| &version.resources) {
            chosen.entry((resource.gvk.group(), &resource.plural)).or_insert_with(|| resource.clone());
        }
        chosen.into_values().collect()
    }

    /// Whether the last reading tells the truth about `group_version`, be it that it is not served.
    pub fn is_current(&self, group_version: &str) -> bool {
        let root = self.root_of(group_version);
        root.is_current() && !root.versions.get(group_version).is_some_and(|version| version.stale)
    }

    /// Why the list of group versions itself failed or came back empty, if it did.
    pub fn failure(&self) -> Option<&str> {
        self.groups.failure.as_deref().or(self.core.failure.as_deref())
    }

    fn versions(&self) -> impl Iterator<Item = (&String, &Version)> {
        let mut all: Vec<_> = self.core.versions.iter().chain(&self.groups.versions).collect();
        all.sort_by_key(|(name, _)| *name);
        all.into_iter()
    }

    fn root_of(&self, group_version: &str) -> &Root {
        if group_version.contains('/') { &self.groups } else { &self.core }
    }
}
