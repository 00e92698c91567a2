//! Which templates a rollout covers, and whether they call for a new revision.

use std::sync::Arc;

use flotilla_api::rollout::{CoveredObject, RolloutStatus};
use flotilla_revisions::{Entry, Revision, is_forward_only};

/// A template that the rollout covers or should cover, as it is now.
#[derive(Clone, Default)]
pub(crate) struct Template {
    pub(crate) id: String,
    /// Its entry for `status.objects`.
    pub(crate) object: CoveredObject,
    /// What a revision would hold of it. `None` if it is deleted.
    pub(crate) entry: Option<Arc<Entry>>,
    /// Whether `status.objects` has it already.
    pub(crate) is_listed: bool,
    /// Whether the spec selects it, or a covered template refers to it as that template is now.
    pub(crate) is_wanted: bool,
    /// Whether a covered template refers to it in the stable revision.
    pub(crate) is_needed: bool,
    /// Whether it has a policy of its own, as opposed to only following other templates.
    pub(crate) has_placement: bool,
    /// Whether it has a Work.
    pub(crate) is_delivered: bool,
    /// Whether a rollout has rendered one of those.
    pub(crate) is_stamped: bool,
}

/// What the templates call for.
pub(crate) enum Edit {
    None,
    /// They are as in the stable revision again.
    Revert,
    New(Revision),
}

impl Template {
    fn differs_from(&self, revision: &Revision) -> bool {
        match (&self.entry, revision.hash_of(&self.id)) {
            (Some(entry), _) if entry.template.is_none() => false,
            (Some(entry), Some(stored)) => entry.hash != stored,
            // What an abandoned revision added may well stay on the hub.
            (Some(_), None) => self.is_wanted,
            (None, stored) => stored.is_some(),
        }
    }

    /// Whether it joins all revisions as it is: members have it already, or it goes at once. Nothing then takes it for
    /// an addition, which a rollback would remove.
    pub(crate) fn is_to_adopt(&self, stable: &Revision, target: &Revision) -> bool {
        let lacks_it = |revision: &Revision| revision.get(&self.id).is_none_or(|stored| stored.template.is_some());
        match &self.entry {
            Some(entry) if entry.template.is_none() => lacks_it(stable) || lacks_it(target),
            Some(_) => !self.is_listed && self.is_delivered && self.is_wanted,
            None => false,
        }
    }

    /// Whether the rollout goes on covering it. One that leaves does so only when it cannot take a held edit along.
    pub(crate) fn stays(&self, status: &RolloutStatus) -> bool {
        let is_in_use =
            self.is_listed && (status.holds_edits() || !status.pins.is_empty() || !status.behind.is_empty());
        is_in_use || (self.entry.is_some() && (self.is_wanted || self.is_needed))
    }
}

/// Compares the templates with the revisions, either of which may be missing.
pub(crate) fn edit(templates: &[Template], stable: Option<&Revision>, target: Option<&Revision>) -> Edit {
    let equal = |revision: &Revision| !templates.iter().any(|template| template.differs_from(revision));
    if target.is_some_and(equal) {
        return Edit::None;
    }
    if stable.is_some_and(equal) {
        return Edit::Revert;
    }
    let belongs = |it: &&Template| it.is_wanted || stable.map_or(it.is_listed, |stable| stable.get(&it.id).is_some());
    let entries = templates.iter().filter(belongs).filter_map(|it| Some((it.id.clone(), it.entry.clone()?)));
    Edit::New(Revision { templates: entries.collect() })
}

/// Whether the whole application has been deleted, so that a rollout which is being deleted too has nothing to protect.
/// Claims and dependencies are often left behind.
pub(crate) fn is_uninstalled(templates: &[Template], stable: Option<&Revision>) -> bool {
    let is_leftover = |it: &Template| {
        (!it.has_placement || is_forward_only(&it.object.gvk()))
            && stable.is_some_and(|stable| !it.differs_from(stable))
    };
    templates.iter().all(|template| template.entry.is_none() || is_leftover(template))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hash 0 stands for a Secret that goes at once.
    fn entry(hash: u64) -> Arc<Entry> {
        Arc::new(Entry {
            hash,
            template: serde_json::value::to_raw_value(&0).ok().filter(|_| hash > 0),
            ..Entry::default()
        })
    }

    fn revision(entries: &[(&str, u64)]) -> Revision {
        Revision { templates: entries.iter().map(|(id, hash)| ((*id).into(), entry(*hash))).collect() }
    }

    fn live(id: &str, hash: Option<u64>, is_wanted: bool) -> Template {
        Template { id: id.into(), entry: hash.map(entry), is_wanted, is_listed: true, ..Template::default() }
    }

    /// The target has changed `web`, and made it refer to `new` in place of `old`.
    fn decide(templates: &[Template]) -> String {
        let (stable, target) = (revision(&[("web", 1), ("old", 1)]), revision(&[("web", 2), ("old", 1), ("new", 1)]));
        match edit(templates, Some(&stable), Some(&target)) {
            Edit::None => "none".into(),
            Edit::Revert => "revert".into(),
            Edit::New(revision) => Vec::from_iter(revision.templates.into_keys()).join(" "),
        }
    }

    #[test]
    fn only_a_change_of_content_cuts_a_revision() {
        let (old, new) = (live("old", Some(1), false), live("new", Some(1), true));
        let (web, unwanted) = (|hash| live("web", Some(hash), true), live("new", Some(1), false));
        assert_eq!(decide(&[web(2), old.clone(), new.clone()]), "none");
        assert_eq!(decide(&[web(2), old.clone(), new.clone(), live("tls", Some(0), true)]), "none");
        assert_eq!(decide(&[web(1), old.clone(), unwanted.clone()]), "revert");
        assert_eq!(decide(&[web(3), old, unwanted]), "old web");
        assert_eq!(decide(&[web(2), live("old", None, false), new.clone()]), "new web");
        assert_eq!(decide(&[web(2), live("old", Some(2), false), new]), "new old web", "a dropped label hides no edit");
    }

    #[test]
    fn what_members_have_already_is_no_addition() {
        let (empty, found) = (&Revision::default(), Template { is_listed: false, ..live("web", Some(1), true) });
        assert!(!found.is_to_adopt(empty, empty));
        assert!(Template { is_delivered: true, ..found }.is_to_adopt(empty, empty));
        assert!(!Template { is_delivered: true, ..live("web", Some(1), true) }.is_to_adopt(empty, empty));
        let with_tls = &revision(&[("tls", 0)]);
        assert!(live("tls", Some(0), true).is_to_adopt(with_tls, empty));
        assert!(!live("tls", Some(0), true).is_to_adopt(with_tls, with_tls));
    }
}
