//! Chooses the address at which the manager reaches a Push member.

/// A URL without a slash at its end, by where it comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Address<'a> {
    /// The user has named it.
    Given(&'a str),
    /// That of the member's Cluster. Whoever joins a member again may reach it in a way that the manager cannot.
    Kept(&'a str),
    /// That of the member's kubeconfig, whose proxy belongs to this address alone.
    Kubeconfig(&'a str),
}

impl<'a> Address<'a> {
    pub(crate) fn choose(given: Option<&'a str>, in_kubeconfig: &'a str, in_cluster: Option<&'a str>) -> Self {
        let kept = other_than(in_kubeconfig, in_cluster);
        given.map(Self::Given).or(kept.map(Self::Kept)).unwrap_or(Self::Kubeconfig(in_kubeconfig))
    }

    pub(crate) fn url(self) -> &'a str {
        let (Self::Given(url) | Self::Kept(url) | Self::Kubeconfig(url)) = self;
        url
    }

    /// What the manager trusts belongs to its address, and a kubeconfig that checks nothing does not take it away.
    pub(crate) fn keeps_trust(self, kubeconfig_skips_checks: bool) -> bool {
        match self {
            Self::Given(_) => false,
            Self::Kept(_) => true,
            Self::Kubeconfig(_) => kubeconfig_skips_checks,
        }
    }

    /// What the user should know of it.
    pub(crate) fn remark(self, member: &str, in_cluster: Option<&str>) -> Option<String> {
        match (self, other_than(self.url(), in_cluster)) {
            (Self::Kept(url), _) => {
                Some(format!("the address of {member} stays {url}; give --cluster-endpoint to change that"))
            }
            (_, Some(former)) => Some(format!("the address of {member} changes from {former} to {}", self.url())),
            (_, None) => None,
        }
    }
}

/// The address in the Cluster, if it has one that is not `url`.
fn other_than<'a>(url: &str, in_cluster: Option<&'a str>) -> Option<&'a str> {
    in_cluster.map(|stored| stored.trim_end_matches('/')).filter(|stored| !["", url].contains(stored))
}

#[cfg(test)]
mod tests {
    use super::{Address::*, *};

    #[test]
    fn only_the_user_changes_the_address_and_trust_of_a_joined_member() {
        for (given, in_cluster, wanted, keeps_trust) in [
            (None, None, Kubeconfig("https://own"), [false, true]),
            (None, Some(""), Kubeconfig("https://own"), [false, true]),
            (None, Some("https://own/"), Kubeconfig("https://own"), [false, true]),
            (None, Some("https://stored/"), Kept("https://stored"), [true, true]),
            (Some("https://given"), Some("https://stored"), Given("https://given"), [false, false]),
        ] {
            let address = Address::choose(given, "https://own", in_cluster);
            assert_eq!((address, [false, true].map(|skips| address.keeps_trust(skips))), (wanted, keeps_trust));
        }
    }

    #[test]
    fn a_changed_address_is_named() {
        let remarks =
            [None, Some("https://new/"), Some("https://old")].map(|was| Given("https://new").remark("a", was));
        assert_eq!(remarks, [None, None, Some("the address of a changes from https://old to https://new".into())]);
    }
}
