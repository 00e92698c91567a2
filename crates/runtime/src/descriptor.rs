//! All that the manager, the chart and the docs need to know about a controller.

use clap::{Args, Command, FromArgMatches};
use flotilla_api::crds::CustomResource;
use futures::future::BoxFuture;
use serde::Serialize;

use crate::{Context, Gate, Settings, StartError};

/// A controller as `--controllers` knows it. Descriptors that share a name are switched together.
#[derive(Clone, Copy)]
pub struct Descriptor {
    /// Its name in `--controllers` and in the chart's values.
    pub name: &'static str,
    /// What it does, in one line for the reference.
    pub about: &'static str,
    /// Whether `*` switches it on.
    pub on_by_default: bool,
    /// The feature gate without which it does not start.
    pub gate: Option<Gate>,
    /// Adds its flags, as `Flags::augment_args` does. It reads them with [`Settings::flags`].
    pub flags: fn(Command) -> Command,
    /// One of its flags, such as `mqtt-config`, without which `*` leaves it out and naming it is an error.
    pub required_flag: Option<&'static str>,
    /// Checks its flags before the manager connects.
    pub check: fn(&Settings) -> Result<(), StartError>,
    /// The kinds that only this controller serves. `flotilla crds` prints them.
    pub kinds: &'static [CustomResource],
    /// What it does on the hub, beyond reading the control plane's kinds and recording Events.
    pub rights: Rights,
    /// The caches that take long to fill, which a standby keeps for it.
    pub warm_caches: &'static [WarmCache],
    /// Runs it until the future is dropped. An error ends the manager.
    pub start: Start,
}

type Start = fn(Context) -> BoxFuture<'static, Result<(), StartError>>;

/// Some caches that a standby keeps filled.
#[derive(Clone, Copy)]
pub struct WarmCache {
    /// Several controllers may name the same caches.
    pub name: &'static str,
    /// Holds them until the future is dropped. It writes nothing.
    pub hold: fn(Context) -> BoxFuture<'static, ()>,
}

impl Descriptor {
    /// One that is on by default and has no gate, flags, kinds or rights.
    pub const fn new(name: &'static str, about: &'static str, start: Start) -> Self {
        Self {
            name,
            about,
            on_by_default: true,
            gate: None,
            flags: |command| command,
            required_flag: None,
            check: |_| Ok(()),
            kinds: &[],
            rights: Rights::to(&[]),
            warm_caches: &[],
            start,
        }
    }
}

impl Settings {
    /// Adds the flags of `controllers` to `command`. Several may have the same flag.
    pub fn add_flags_of(controllers: &[Descriptor], mut command: Command) -> Command {
        for controller in controllers {
            for flag in (controller.flags)(Command::new(controller.name)).get_arguments() {
                if command.get_arguments().all(|known| known.get_id() != flag.get_id()) {
                    command = command.arg(flag.clone().display_order(None));
                }
            }
        }
        command
    }

    /// Settings for `controllers` from flags alone, such as `["--feature-gates=Failover=true"]`.
    pub fn from_flags<'a>(
        controllers: &[Descriptor],
        flags: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, clap::Error> {
        let command = Self::add_flags_of(controllers, Self::augment_args(Command::new("manager").no_binary_name(true)));
        Self::from_arg_matches(&command.try_get_matches_from(flags)?)
    }
}

/// What the chart grants a controller.
#[derive(Clone, Copy)]
pub struct Rights {
    /// Rules of the manager's ClusterRole.
    pub rules: &'static [Rule],
    /// The verbs that it needs on every kind of template.
    pub templates: &'static [&'static str],
    /// Whether it connects to members, and so reads their Secrets.
    pub member_secrets: bool,
}

impl Rights {
    /// Only these rules.
    pub const fn to(rules: &'static [Rule]) -> Self {
        Self { rules, templates: &[], member_secrets: false }
    }

    /// Also these verbs on templates.
    pub const fn on_templates(self, templates: &'static [&'static str]) -> Self {
        Self { templates, ..self }
    }

    /// Also the members' Secrets.
    pub const fn with_member_secrets(self) -> Self {
        Self { member_secrets: true, ..self }
    }
}

/// An API group and some of its resources.
#[derive(Clone, Copy)]
pub struct Resources(pub &'static str, pub &'static [&'static str]);

impl Resources {
    /// The rule that allows `verbs` on them.
    pub const fn allow(self, verbs: &'static [&'static str]) -> Rule {
        Rule { api_groups: [self.0], resources: self.1, resource_names: &[], verbs }
    }
}

/// One rule of a ClusterRole.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    api_groups: [&'static str; 1],
    resources: &'static [&'static str],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    resource_names: &'static [&'static str],
    verbs: &'static [&'static str],
}

impl Rule {
    /// The same rule for the objects of these names alone.
    pub const fn named(self, resource_names: &'static [&'static str]) -> Self {
        Self { resource_names, ..self }
    }
}
