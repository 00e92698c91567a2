//! Rewrites arguments that are typed as for Kubernetes' own programs into the form that the parser takes.

use std::ffi::OsString;

/// Flags with a value that kubectl's users put before the command, as in an alias.
const LEADING: [&str; 4] = ["--kubeconfig", "--context", "--namespace", "-n"];

/// The program's name, then the command, then the rest.
pub(super) fn normalized(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.map(with_dashes).collect();
    let mut command = 1;
    while let Some(argument) = arguments.get(command).and_then(|argument| argument.to_str()) {
        let (name, words) = argument.split_once('=').map_or((argument, 2), |(name, _)| (name, 1));
        if !LEADING.contains(&name) {
            break;
        }
        command += words;
    }
    if let Some(up_to_command) = arguments.get_mut(1..=command) {
        up_to_command.rotate_right(1);
    }
    arguments
}

/// Kubernetes' programs take `--log_dir` for `--log-dir`.
fn with_dashes(argument: OsString) -> OsString {
    match argument.to_str().filter(|text| text.starts_with("--")) {
        Some(text) => {
            let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
            (name.replace('_', "-") + value).into()
        }
        None => argument,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_comes_first_and_names_get_dashes() {
        for (typed, wanted) in [
            ("f --context hub -n=web status -A", "f status --context hub -n=web -A"),
            ("f manager --log_dir=a_b", "f manager --log-dir=a_b"),
            ("f --context hub", "f --context hub"),
            ("f --version", "f --version"),
            ("f", "f"),
        ] {
            assert_eq!(normalized(typed.split(' ').map(OsString::from)), wanted.split(' ').collect::<Vec<_>>());
        }
    }
}
