//! What Kubernetes accepts as a name or a label.

pub(crate) const MAX_NAME_BYTES: usize = 253;
pub(crate) const MAX_LABEL_BYTES: usize = 63;

/// Whether `name` is an RFC 1123 subdomain, as the name of a custom resource must be.
pub(crate) fn is_subdomain(name: &str) -> bool {
    let is_part = |part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), b"-");
    name.len() <= MAX_NAME_BYTES && name.split('.').all(is_part)
}

/// Whether `key` can be the key of a label: a name with an optional `prefix/`.
pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Whether `value` can be the value of a label.
pub fn is_label_value(value: &str) -> bool {
    value.is_empty() || (value.len() <= MAX_LABEL_BYTES && is_word(value, u8::is_ascii_alphanumeric, b"-_."))
}

/// Whether `text` begins and ends with a letter and holds nothing but letters and `punctuation`.
fn is_word(text: &str, is_letter: fn(&u8) -> bool, punctuation: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_letter)
        && bytes.last().is_some_and(is_letter)
        && bytes.iter().all(|byte| is_letter(byte) || punctuation.contains(byte))
}
