//! Which of a member's messages may reach a binding. Others can quote a program's output or the value of a Secret.

/// Reasons of Events and of waiting containers whose messages Kubernetes makes from names and numbers.
const SAFE_REASONS: [&str; 13] = [
    "BackOff",
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "ErrImageNeverPull",
    "Evicted",
    "FailedAttachVolume",
    "FailedBinding",
    "FailedCreate",
    "FailedCreatePodSandBox",
    "FailedScheduling",
    "InspectFailed",
    "InvalidImageName",
    "NodeNotReady",
];
/// How the safe ones begin among the kubelet's messages about a container that it cannot set up.
const SAFE_SETUP_ERRORS: [&str; 8] = [
    "Failed to pull image ",
    "ErrImagePull",
    "ImagePullBackOff",
    "secret \"",
    "configmap \"",
    "couldn't find key ",
    "container has runAsNonRoot ",
    "Unable to attach or mount volumes",
];
const NETWORK_ERRORS: [&str; 3] = ["HTTP probe failed", "Get \"http", "dial tcp"];

/// `reason`, and as much of `message` as is known to be safe.
pub(super) fn describe(reason: &str, message: Option<&str>) -> String {
    let safe = message.and_then(|message| safe_part(reason, message));
    safe.map_or_else(|| reason.to_owned(), |message| format!("{reason}: {message}"))
}

fn safe_part<'a>(reason: &str, message: &'a str) -> Option<&'a str> {
    let begins = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let if_safe = |cause: &str| begins(cause, &SAFE_SETUP_ERRORS).then_some(message);
    match reason {
        "Failed" | "CreateContainerConfigError" => if_safe(message.strip_prefix("Error: ").unwrap_or(message)),
        "FailedMount" => if_safe(message.split_once(" : ").map_or(message, |(_, cause)| cause)),
        "Unhealthy" | "ProbeWarning" => {
            message.split_once(": ").map(|(what, rest)| if begins(rest, &NETWORK_ERRORS) { message } else { what })
        }
        _ => SAFE_REASONS.contains(&reason).then_some(message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_messages_that_are_known_to_be_safe_are_kept() {
        for reason in ["PostStartHookError", "RunContainerError", "CreateContainerConfigError", "Failed", "Other"] {
            assert_eq!(describe(reason, Some("Error: exec: hunter2")), reason);
        }
        assert_eq!(safe_part("Unhealthy", "Readiness probe failed: password: hunter2"), Some("Readiness probe failed"));
        for (reason, message) in [
            ("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"),
            ("Failed", "Error: secret \"key\" not found"),
            ("FailedMount", "MountVolume.SetUp failed for volume \"v\" : configmap \"conf\" not found"),
            ("FailedScheduling", "0/3 nodes are available"),
        ] {
            assert_eq!(safe_part(reason, message), Some(message));
        }
    }
}
