//! What members say about one field, and whether it concerns the template as it is now.

use flotilla_api::binding::AggregatedStatusItem;
use serde_json::Value;

use super::path::integer;
use crate::json::{is_zero, status_of};

/// One member's value for the field being summed.
#[derive(Clone, Copy)]
pub(super) struct MemberValue<'a> {
    pub(super) cluster: &'a str,
    /// The member's whole reflected status; null if it has none.
    pub(super) status: &'a Value,
    /// Null if the member says nothing about this field.
    pub(super) value: &'a Value,
}

impl<'a> MemberValue<'a> {
    /// A member's report on its status as a whole.
    pub(super) fn of(item: &'a AggregatedStatusItem) -> Self {
        let status = status_of(item);
        Self { cluster: &item.cluster_name, status, value: status }
    }

    /// The same member's report on a field inside this one.
    pub(super) fn field(self, key: &str) -> Self {
        Self { value: &self.value[key], ..self }
    }

    /// The value, unless it is null or an empty text, list or map.
    pub(super) fn given(self) -> Option<&'a Value> {
        Some(self.value).filter(|value| value.is_boolean() || value.is_number() || !is_zero(value))
    }
}

/// The template's generation, with which members' generations are compared.
#[derive(Clone, Copy)]
pub(super) struct Generations {
    pub(super) generation: i64,
    /// The template's stored `status.observedGeneration`.
    pub(super) observed_before: i64,
    /// Whether the kind's reflected status carries `generation` and `resourceTemplateGeneration`.
    pub(super) reflected: bool,
}

impl Generations {
    /// Whether `observed`, a generation of the member's own, stands for the template's.
    ///
    /// A kind that reflects no generations can only show that its controller has reported. The caller
    /// tells from the Work whether that report is about this revision.
    pub(super) fn is_observed(self, status: &Value, observed: &Value) -> bool {
        if !self.reflected {
            return !observed.is_null();
        }
        let number = |value: &Value| integer(value).unwrap_or(0);
        !status.is_null()
            && number(observed) >= number(&status["generation"])
            && number(&status["resourceTemplateGeneration"]) >= self.generation
    }

    /// The template's `observedGeneration`: its generation once every member has observed it.
    pub(super) fn observed_by(self, reports: &[MemberValue<'_>]) -> i64 {
        if self.generation == 0 && !self.reflected {
            // A template from a file has no generation in which to restate the members'.
            return reports.iter().filter_map(|report| integer(report.value)).max().unwrap_or(0);
        }
        let by_all = reports.iter().all(|report| self.is_observed(report.status, report.value));
        if by_all { self.generation } else { self.observed_before }
    }
}
