//! Applies the overriders of one rule, in their fixed order.

use flotilla_api::policy::Overriders;
use serde_json::Value;

use super::{containers, fault::Fault, fields};
use crate::{
    Dialect,
    metadata::{ANNOTATIONS, LABELS},
};

pub(super) fn apply_rule(manifest: &mut Value, rule: &Overriders, dialect: Dialect) -> Result<(), Fault> {
    each("imageOverrider", &rule.image_overrider, |edit| containers::images(manifest, edit, dialect))?;
    each("commandOverrider", &rule.command_overrider, |edit| containers::words(manifest, "command", edit, dialect))?;
    each("argsOverrider", &rule.args_overrider, |edit| containers::words(manifest, "args", edit, dialect))?;
    rule.labels_overrider.iter().for_each(|edit| fields::metadata_map(manifest, LABELS, edit));
    rule.annotations_overrider.iter().for_each(|edit| fields::metadata_map(manifest, ANNOTATIONS, edit));
    each("fieldOverrider", &rule.field_overrider, |edit| fields::embedded_document(manifest, edit))?;
    each("plaintext", &rule.plaintext, |edit| fields::plaintext(manifest, edit))?;
    fields::check_metadata(manifest).map_err(|fault| Fault { overrider: "plaintext".into(), ..fault })
}

fn each<T>(name: &str, overriders: &[T], mut apply: impl FnMut(&T) -> Result<(), Fault>) -> Result<(), Fault> {
    overriders.iter().enumerate().try_for_each(|(index, overrider)| {
        apply(overrider).map_err(|fault| Fault { overrider: format!("{name}[{index}]"), ..fault })
    })
}
