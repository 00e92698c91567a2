//! Container image references, taken apart without normalising them.

use std::{fmt, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

const MAX_NAME_LENGTH: usize = 255;

/// `[registry/]repository[:tag][@digest]`; an absent part is empty.
#[derive(Debug)]
pub(super) struct Image {
    pub(super) registry: String,
    pub(super) repository: String,
    pub(super) tag: String,
    pub(super) digest: String,
}

impl Image {
    pub(super) fn parse(reference: &str) -> Option<Self> {
        let (rest, digest) = split(reference, reference.split_once('@'), is_supported_digest)?;
        let (name, tag) = split(rest, rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')), is_tag)?;
        let (registry, repository) = match name.split_once('/') {
            Some((first, rest)) if first.contains(['.', ':']) || first == "localhost" => (first, rest),
            _ => ("", name),
        };
        (is_name(name) && repository.len() <= MAX_NAME_LENGTH).then(|| Self {
            registry: registry.to_owned(),
            repository: repository.to_owned(),
            tag: tag.to_owned(),
            digest: digest.to_owned(),
        })
    }

    /// The tag, or else the digest.
    pub(super) fn version(&self) -> &str {
        if self.tag.is_empty() { &self.digest } else { &self.tag }
    }

    /// Sets a tag or a digest and clears the other: a digest left in place would overrule a new tag. Text that is
    /// neither changes nothing.
    pub(super) fn set_version(&mut self, version: String) {
        if is_tag(&version) {
            (self.tag, self.digest) = (version, String::new());
        } else if is_digest(&version) {
            (self.tag, self.digest) = (String::new(), version);
        }
    }

    /// Clears the tag, or else the digest.
    pub(super) fn remove_version(&mut self) {
        if self.tag.is_empty() { self.digest.clear() } else { self.tag.clear() }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { registry, repository, tag, digest } = self;
        let separator = |part: &str, separator| if part.is_empty() { "" } else { separator };
        let (slash, colon, at) = (separator(registry, "/"), separator(tag, ":"), separator(digest, "@"));
        write!(f, "{registry}{slash}{repository}{colon}{tag}{at}{digest}")
    }
}

/// `whole` without its optional suffix, and the suffix; `None` if there is one and it is not valid.
fn split<'a>(whole: &'a str, parts: Option<(&'a str, &'a str)>, valid: fn(&str) -> bool) -> Option<(&'a str, &'a str)> {
    parts.map_or(Some((whole, "")), |parts| valid(parts.1).then_some(parts))
}

fn is_name(name: &str) -> bool {
    static NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
        let component = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
        let pattern = format!(r"^(({label}(\.{label})*|\[[a-fA-F0-9:]+\])(:[0-9]+)?/)?{component}(/{component})*$");
        RegexBuilder::new(&pattern).unicode(false).build().ok()
    });
    NAME.as_ref().is_some_and(|pattern| pattern.is_match(name.as_bytes()))
}

fn is_tag(tag: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=128).contains(&tag.len()) && !tag.starts_with(['.', '-']) && tag.bytes().all(is_allowed)
}

fn is_digest(digest: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic()) && word.bytes().all(|b| b.is_ascii_alphanumeric())
    };
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        algorithm.split(['-', '_', '+', '.']).all(is_word)
            && hex.len() >= 32
            && hex.bytes().all(|b| b.is_ascii_hexdigit())
    })
}

fn is_supported_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_come_apart_and_together_unchanged() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let cases = [
            ("nginx".to_owned(), ["", "nginx", "", ""]),
            ("library/nginx:1.2".to_owned(), ["", "library/nginx", "1.2", ""]),
            ("localhost/app".to_owned(), ["localhost", "app", "", ""]),
            ("host:5000/a/b".to_owned(), ["host:5000", "a/b", "", ""]),
            ("[::1]:5000/a:v1".to_owned(), ["[::1]:5000", "a", "v1", ""]),
            (format!("r.example/a:v1@{digest}"), ["r.example", "a", "v1", &digest]),
        ];
        for (reference, parts) in cases {
            let image = Image::parse(&reference).unwrap();
            assert_eq!([&image.registry, &image.repository, &image.tag, &image.digest], parts);
            assert_eq!(image.to_string(), reference);
        }
    }

    #[test]
    fn invalid_references_are_refused() {
        for reference in ["", "Nginx", "a:", "a:-1", "a b", "a//b", "a@sha256:abc", "a@", "${IMAGE}"] {
            assert!(Image::parse(reference).is_none(), "{reference}");
        }
    }
}
