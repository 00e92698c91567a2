//! The APIs and namespaces that are never propagated.

use flotilla_api::Gvk;
use regex::Regex;

const CONTROL_PLANE_GROUPS: [&str; 8] =
    ["apps", "autoscaling", "cluster", "config", "networking", "policy", "remedy", "work"];

/// The value of `--skipped-propagating-apis`.
#[derive(Clone, Debug, Default)]
pub(super) struct SkippedApis {
    groups: Vec<String>,
    versions: Vec<String>,
    kinds: Vec<Gvk>,
}

impl SkippedApis {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut skipped = Self::default();
        for entry in text.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
            let mut version = None;
            for part in entry.split(',').map(str::trim) {
                let segments: Vec<_> = part.split('/').collect();
                let malformed = || format!("{entry:?} is not group, group/version, group/version/Kind or v1/Kind");
                match (segments.as_slice(), &version) {
                    _ if segments.contains(&"") => return Err(malformed()),
                    ([kind], Some(version)) => skipped.kinds.push(Gvk::new(version, *kind)),
                    ([group], None) => skipped.groups.push((*group).to_owned()),
                    (["v1", kind], _) => skipped.kinds.push(Gvk::new(&*version.insert("v1".to_owned()), *kind)),
                    ([_, _], None) => skipped.versions.push(part.to_owned()),
                    ([group, name, kind], _) => {
                        skipped.kinds.push(Gvk::new(&*version.insert(format!("{group}/{name}")), *kind));
                    }
                    _ => return Err(malformed()),
                }
            }
        }
        Ok(skipped)
    }

    pub(super) fn holds(&self, gvk: &Gvk) -> bool {
        gvk.group().strip_suffix(".karmada.io").is_some_and(|name| CONTROL_PLANE_GROUPS.contains(&name))
            || matches!(gvk.group(), "events.k8s.io" | "flotilla.io")
            || matches!((gvk.api_version(), gvk.kind()), ("v1", "Event") | ("coordination.k8s.io/v1", _))
            || self.groups.iter().any(|group| group == gvk.group())
            || self.versions.iter().any(|version| version == gvk.api_version())
            || self.kinds.contains(gvk)
    }
}

/// One pattern of `--skipped-propagating-namespaces`, which must match a whole name.
pub(super) fn pattern(text: &str) -> Result<Regex, regex::Error> {
    Regex::new(text)?;
    Regex::new(&format!("^(?:{text})$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_skips_just_what_it_names() {
        let skipped = SkippedApis::parse("batch; apps/v1beta1;v1/Secret,Pod;net.example/v1/Route,Gate").unwrap();
        for (api_version, kind, wanted) in [
            ("batch/v1", "Job", true),
            ("apps/v1beta1", "Deployment", true),
            ("apps/v1", "Deployment", false),
            ("v1", "Pod", true),
            ("v1", "ConfigMap", false),
            ("net.example/v1", "Gate", true),
            ("net.example/v2", "Gate", false),
            ("work.karmada.io/v1alpha1", "Work", true),
            ("v1", "Event", true),
        ] {
            assert_eq!(skipped.holds(&Gvk::new(api_version, kind)), wanted, "{api_version} {kind}");
        }
        assert!(SkippedApis::parse("a/b/c/d").is_err() && SkippedApis::parse("v1/").is_err());
    }
}
