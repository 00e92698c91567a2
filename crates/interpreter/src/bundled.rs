//! Rules for third-party kinds.

use flotilla_api::Gvk;

use crate::rules::Rules;

pub(crate) fn rules_for(_: &Gvk) -> Option<&'static dyn Rules> {
    None
}
