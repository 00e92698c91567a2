//! Repeats what a member said, as far as that is safe.

use flotilla_informer::Error;

/// How many characters of a long message are kept at each end. Validation errors name the field,
/// print its whole value, and only then say what is wrong.
const KEPT_AT_EACH_END: usize = 400;

/// Words of the API server that tell the cause and can hold no value.
const SAFE_PHRASES: [&str; 9] = [
    "field is immutable",
    "exceeded quota",
    "is being terminated",
    "illegal base64 data",
    "cannot unmarshal",
    "failed calling webhook",
    "cannot get resource",
    "cannot create resource",
    "cannot update resource",
];

/// What precedes the name of whoever denied a request.
const DENIERS: [(&str, &str); 2] =
    [("admission webhook \"", "admission webhook"), ("ValidatingAdmissionPolicy '", "ValidatingAdmissionPolicy")];

/// Servers and webhooks quote values in any encoding, so masking known ones is not enough: for a
/// Secret, only parts of the answer that cannot hold a value are repeated.
pub(super) fn describe(error: &Error, is_secret: bool) -> String {
    let Error::Api { code, message, causes, .. } = error else {
        return one_line(&error.to_string());
    };
    if !is_secret {
        return one_line(message);
    }
    let fields = causes.iter().filter_map(|(field, fault)| faulty_field(field, fault));
    let phrases = SAFE_PHRASES.into_iter().filter(|phrase| message.contains(phrase)).map(str::to_owned);
    let facts: Vec<_> = [status(*code)].into_iter().chain(denier(message)).chain(fields).chain(phrases).collect();
    one_line(&format!("{} (the member's own words are withheld, as they may quote the Secret)", facts.join(", ")))
}

fn status(code: u16) -> String {
    match code {
        400 => "bad request".into(),
        401 => "unauthorized".into(),
        403 => "forbidden".into(),
        413 => "too large".into(),
        422 => "invalid".into(),
        _ => format!("HTTP status {code}"),
    }
}

fn denier(message: &str) -> Option<String> {
    DENIERS.into_iter().find_map(|(opening, noun)| {
        let (name, _) = message.split_once(opening)?.1.split_once(['"', '\''])?;
        Some(format!("denied by {noun} {name}"))
    })
}

fn faulty_field(field: &str, fault: &str) -> Option<String> {
    let fault = match fault {
        "FieldValueRequired" => "is required",
        "FieldValueInvalid" | "FieldValueTypeInvalid" => "has an invalid value",
        "FieldValueNotSupported" => "has an unsupported value",
        "FieldValueForbidden" => "is forbidden",
        "FieldValueTooLong" => "is too long",
        _ => return None,
    };
    (!field.is_empty()).then(|| format!("{field} {fault}"))
}

fn one_line(text: &str) -> String {
    let characters: Vec<char> = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    match (characters.first_chunk::<KEPT_AT_EACH_END>(), characters.last_chunk::<KEPT_AT_EACH_END>()) {
        (Some(head), Some(tail)) if characters.len() > 2 * KEPT_AT_EACH_END => {
            format!("{} ... {}", String::from_iter(head), String::from_iter(tail))
        }
        _ => String::from_iter(characters),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: u16, message: &str, causes: &[(&str, &str)]) -> Error {
        let causes = causes.iter().map(|(field, fault)| (field.to_string(), fault.to_string())).collect();
        Error::Api {
            code,
            reason: message.into(),
            message: message.into(),
            subject: "db".into(),
            causes,
            continue_token: None,
        }
    }

    #[test]
    fn names_the_cause_for_a_secret_without_its_value() {
        let cases = [
            (
                refusal(422, r#"type: Invalid value: "hunter2": field is immutable"#, &[("type", "FieldValueInvalid")]),
                "invalid, type has an invalid value, field is immutable",
            ),
            (
                refusal(400, r#"admission webhook "guard.example.io" denied it: hunter2 is weak"#, &[("hunter2", "")]),
                "bad request, denied by admission webhook guard.example.io",
            ),
            (refusal(500, "hunter2", &[]), "HTTP status 500"),
        ];
        for (error, cause) in cases {
            let words = describe(&error, true);
            assert!(words.starts_with(cause) && !words.contains("hunter2"), "{words}");
        }
    }

    #[test]
    fn keeps_both_ends_of_a_long_message_on_one_line() {
        let message = format!("spec.template: Invalid value: {}:\nfield is immutable", "é".repeat(5000));
        let words = describe(&refusal(422, &message, &[]), false);
        assert!(words.starts_with("spec.template") && words.ends_with(": field is immutable"), "{words}");
        assert!(words.chars().count() < 3 * KEPT_AT_EACH_END);
    }
}
