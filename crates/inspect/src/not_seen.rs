//! What a report lacks because its user may not read it.

use anyhow::Result;
use flotilla_api::Gvk;
use flotilla_informer::Error;
use serde::Serialize;

/// Kinds of object, and what a report lacks without them.
pub(crate) type Subject = (&'static str, &'static str);

pub(crate) const CLUSTERS: Subject = ("Clusters", "their state and labels, and why a cluster is not used");
pub(crate) const WORKS: Subject = ("Works", "applied overrides, held deletions and refused Namespaces");
pub(crate) const LEASES: Subject = ("Leases in karmada-system", "whether a manager keeps this status up to date");
pub(crate) const NAMESPACES: Subject = ("Namespaces", "the clusters to which they are limited");
pub(crate) const BINDINGS: Subject = ("ClusterResourceBindings", "where cluster-scoped objects are");

/// Objects that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unread {
    /// Their kind, in the plural.
    pub objects: String,
    /// What the report cannot tell without them.
    pub hides: String,
}

/// All that could not be read for one report.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct NotSeen(pub Vec<Unread>);

impl NotSeen {
    /// Whether everything was read.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the Clusters could not be read.
    pub fn lacks_clusters(&self) -> bool {
        self.0.iter().any(|it| it.objects == CLUSTERS.0)
    }

    /// Notes that all namespaces were asked for, and only `namespace` was read.
    pub fn note_confinement(&mut self, namespace: &str) {
        let hides = format!("all workloads outside the namespace {namespace}; name another with -n");
        self.0.insert(0, Unread { objects: "ResourceBindings of all namespaces".into(), hides });
    }

    pub(crate) fn note(&mut self, (objects, hides): (&str, &str)) {
        if self.0.iter().all(|known| known.objects != objects) {
            self.0.push(Unread { objects: objects.into(), hides: hides.into() });
        }
    }

    /// `None` if the read was forbidden. Any other failure stays one.
    pub(crate) fn unless_forbidden<T>(&mut self, read: Result<T>, subject: (&str, &str)) -> Result<Option<T>> {
        match read {
            Err(error) if !is_forbidden(&error) => Err(error),
            read => Ok(self.unless_failed(read, subject)),
        }
    }

    /// `None` if the read failed, for what no state in the report depends on.
    pub(crate) fn unless_failed<T>(&mut self, read: Result<T>, subject: (&str, &str)) -> Option<T> {
        read.inspect_err(|_| self.note(subject)).ok()
    }
}

/// Whether a server answered with 403.
pub fn is_forbidden(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().is_some_and(Error::is_forbidden)
}

/// A kind in the plural, with its capitals.
pub(crate) fn plural(gvk: &Gvk) -> String {
    match gvk.kind() {
        kind if let Some(stem) = kind.strip_suffix("cy") => format!("{stem}cies"),
        kind if kind.ends_with("ss") => format!("{kind}es"),
        kind => format!("{}s", kind.trim_end_matches('s')),
    }
}
