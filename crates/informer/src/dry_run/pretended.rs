//! The objects as a dry run's writes would have left them.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{Gvk, ObjectKey};

use crate::{ListOptions, Object};

/// A member (`None` for the hub) and a kind.
pub(crate) type Place = (Option<String>, Gvk);

#[derive(Default)]
pub(super) struct Pretended {
    pub(super) objects: BTreeMap<Place, BTreeMap<ObjectKey, Difference>>,
    pub(super) writes: u64,
    pub(super) reads_under_way: usize,
}

/// The net effect of all pretended writes on one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The member that holds the object; `None` for the hub.
    pub member: Option<String>,
    /// The object before; `None` if it would be created.
    pub before: Option<Arc<Object>>,
    /// The object afterwards; `None` if it would be deleted.
    pub after: Option<Arc<Object>>,
}

/// The objects of `pretended` that exist and match `options`.
pub(super) fn within<'a>(
    options: &ListOptions,
    pretended: &'a BTreeMap<ObjectKey, Difference>,
) -> impl Iterator<Item = &'a Arc<Object>> {
    pretended.values().filter_map(|difference| difference.after.as_ref()).filter(|object| options.surely_holds(object))
}
