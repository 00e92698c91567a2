//! The four topics.

use super::file::{TopicNames, given};

#[derive(Clone)]
pub(crate) struct Topics {
    pub source_events: Topic,
    pub agent_events: Topic,
    pub source_broadcast: Option<Topic>,
    pub agent_broadcast: Option<Topic>,
}

/// A topic whose source and cluster may be left open.
#[derive(Clone)]
pub(crate) struct Topic {
    /// `$share/<group>/` or nothing.
    share: String,
    levels: Vec<Level>,
}

#[derive(Clone)]
enum Level {
    Fixed(String),
    Source(Option<String>),
    Cluster(Option<String>),
}

impl TopicNames {
    pub(super) fn parse(self) -> Result<Topics, String> {
        let optional = |key: &str, text: &Option<String>, ids: &str| {
            let form = format!("{ids}/{}", key.to_lowercase());
            let fault = || format!("topics.{key} must have the form {form}, in lower case");
            given(text).map(|text| Topic::parse(&text, &form).ok_or_else(fault)).transpose()
        };
        let required = |key, text| {
            optional(key, text, "<word>/<source>/<word>/<cluster>")?.ok_or_else(|| format!("topics.{key} is required"))
        };
        Ok(Topics {
            source_events: required("sourceEvents", &self.source_events)?,
            agent_events: required("agentEvents", &self.agent_events)?,
            source_broadcast: optional("sourceBroadcast", &self.source_broadcast, "<word>/<source>")?,
            agent_broadcast: optional("agentBroadcast", &self.agent_broadcast, "<word>/<cluster>")?,
        })
    }
}

impl Topic {
    fn parse(text: &str, form: &str) -> Option<Self> {
        let rest = match text.strip_prefix("$share/") {
            Some(shared) => shared.split_once('/').filter(|(group, _)| is_id(group))?.1,
            None => text,
        };
        if rest.split('/').count() != form.split('/').count() {
            return None;
        }
        let levels = rest.split('/').zip(form.split('/')).map(|(level, expected)| {
            let id = || if level == "+" { Some(None) } else { is_id(level).then(|| Some(level.to_owned())) };
            let is_word = !level.is_empty() && level.bytes().all(|byte| byte.is_ascii_lowercase());
            match expected {
                "<source>" => id().map(Level::Source),
                "<cluster>" => id().map(Level::Cluster),
                _ => (is_word && (expected == "<word>" || expected == level)).then(|| Level::Fixed(level.into())),
            }
        });
        Some(Self { share: text.strip_suffix(rest)?.into(), levels: levels.collect::<Option<_>>()? })
    }

    /// The source that it names.
    pub(crate) fn source(&self) -> Option<&str> {
        self.levels.iter().find_map(|level| if let Level::Source(id) = level { id.as_deref() } else { None })
    }

    /// The topic to publish on. `None` if it names another source or cluster. `+` leaves a level as it is.
    pub(crate) fn name(&self, source: &str, cluster: &str) -> Option<String> {
        let levels = self.levels.iter().map(|level| match level {
            Level::Fixed(word) => Some(word.as_str()),
            Level::Source(named) => fill(named.as_deref(), source),
            Level::Cluster(named) => fill(named.as_deref(), cluster),
        });
        Some(levels.collect::<Option<Vec<_>>>()?.join("/"))
    }

    /// The filter to subscribe with, on the terms of [`Topic::name`].
    pub(crate) fn filter(&self, source: &str, cluster: &str) -> Option<String> {
        Some(format!("{}{}", self.share, self.name(source, cluster)?))
    }
}

fn fill<'a>(named: Option<&'a str>, wanted: &'a str) -> Option<&'a str> {
    named.map_or(Some(wanted), |named| (wanted == "+" || wanted == named).then_some(named))
}

/// Whether a source or cluster of that name can be part of a topic.
pub(crate) fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}
