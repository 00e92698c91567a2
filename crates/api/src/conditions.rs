//! Status conditions.

use crate::{
    Time,
    wire::{wire_enums, wire_structs},
};

/// Keeps a status small, and well inside the 32,768 characters that API servers accept.
const MAX_MESSAGE_BYTES: usize = 4096;
const ELLIPSIS: &str = "...";
pub(crate) const REASON_PATTERN: &str = "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$";
const TYPE_PATTERN: &str = "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";

wire_enums! {
    /// Whether a condition holds.
    #[derive(Default)]
    pub enum ConditionStatus {
        /// It holds.
        True,
        /// It does not hold.
        False,
        /// Nobody can tell.
        #[default]
        Unknown,
    }
}

wire_structs! {
    /// One aspect of an object's state.
    pub struct Condition {
        /// Which aspect.
        #[serde(rename = "type")]
        #[schemars(length(max = 316), extend("pattern" = TYPE_PATTERN))]
        required type_: String,
        /// Whether it holds.
        required status: ConditionStatus,
        /// The generation that the condition describes.
        #[schemars(range(min = 0))]
        optional observed_generation: i64,
        /// When the status last changed.
        required last_transition_time: Time,
        /// The cause in one word, for programs.
        #[schemars(length(min = 1, max = 1024), extend("pattern" = REASON_PATTERN))]
        required reason: String,
        /// The cause, for people.
        #[schemars(length(max = 32768))]
        required message: String,
    }
}

impl From<bool> for ConditionStatus {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

impl ConditionStatus {
    /// The status as it is written.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::True => "True",
            Self::False => "False",
            Self::Unknown => "Unknown",
        }
    }
}

impl Condition {
    /// A condition to hand to [`set`], which gives it its time. A long message is cut short.
    pub fn new(type_: &str, status: impl Into<ConditionStatus>, reason: &str, message: impl Into<String>) -> Self {
        let message = bounded(message.into());
        Self { type_: type_.into(), status: status.into(), reason: reason.into(), message, ..Self::default() }
    }

    /// The same condition, describing `generation`.
    #[must_use]
    pub fn observing(self, generation: i64) -> Self {
        Self { observed_generation: generation, ..self }
    }

    /// Whether the status is `True`.
    pub fn is_true(&self) -> bool {
        self.status == ConditionStatus::True
    }
}

/// The condition of that type.
pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// Whether the condition of that type is there and `True`.
pub fn is_true(conditions: &[Condition], type_: &str) -> bool {
    find(conditions, type_).is_some_and(Condition::is_true)
}

/// Adds or replaces a condition and tells whether anything changed. Its time moves only when its status does.
pub fn set(conditions: &mut Vec<Condition>, mut wanted: Condition, now: Time) -> bool {
    wanted.last_transition_time = now;
    let Some(stored) = conditions.iter_mut().find(|stored| stored.type_ == wanted.type_) else {
        conditions.push(wanted);
        return true;
    };
    if stored.status == wanted.status {
        wanted.last_transition_time = stored.last_transition_time;
    }
    let changed = *stored != wanted;
    *stored = wanted;
    changed
}

/// Removes the condition of that type and tells whether there was one.
pub fn remove(conditions: &mut Vec<Condition>, type_: &str) -> bool {
    let before = conditions.len();
    conditions.retain(|condition| condition.type_ != type_);
    conditions.len() != before
}

/// `message`, cut at a character to the size that a status should carry.
pub fn bounded(mut message: String) -> String {
    if message.len() > MAX_MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES - ELLIPSIS.len()));
        message.push_str(ELLIPSIS);
    }
    message
}
