//! Which topics one end uses, and what it accepts on them.

use crate::{
    Body, Dropped, Event,
    config::{Topics, is_id},
};

const ANY: &str = "+";

/// Which end of the protocol a link is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The source that the config file names.
    Source,
    /// The agent of this cluster.
    Agent(String),
}

pub(super) struct Routes {
    topics: Topics,
    role: Role,
    source: String,
    pub(super) filters: Vec<String>,
}

impl Routes {
    pub(super) fn new(topics: Topics, role: Role) -> Result<Self, String> {
        let source = topics.agent_events.source().ok_or("topics.agentEvents must name the source, not +")?.to_owned();
        let from_source = [Some(&topics.source_events), topics.source_broadcast.as_ref()];
        let from_agent = [Some(&topics.agent_events), topics.agent_broadcast.as_ref()];
        let (cluster, heard) = match &role {
            Role::Source => (ANY, from_agent),
            Role::Agent(cluster) if is_id(cluster) => (cluster.as_str(), from_source),
            Role::Agent(cluster) => return Err(format!("cluster {cluster:?} fits no topic: use a-z, 0-9 and -")),
        };
        if from_source.into_iter().chain(from_agent).flatten().any(|topic| topic.name(&source, cluster).is_none()) {
            return Err(format!("every topic must have + or {source} as its source, and + or this cluster's name"));
        }
        let filters = heard.into_iter().flatten().filter_map(|topic| topic.filter(&source, cluster)).collect();
        Ok(Self { topics, role, source, filters })
    }

    /// The `source` attribute of our events.
    pub(super) fn sender(&self) -> String {
        match &self.role {
            Role::Source => self.source.clone(),
            Role::Agent(cluster) => format!("{cluster}-work-agent"),
        }
    }

    pub(super) fn topic(&self, cluster: &str, body: &Body) -> Option<String> {
        let Topics { source_events, agent_events, source_broadcast, agent_broadcast } = &self.topics;
        let topic = match (&self.role, body) {
            (Role::Source, _) if cluster.is_empty() => source_broadcast.as_ref()?,
            (Role::Source, _) if is_id(cluster) => source_events,
            (Role::Agent(own), Body::SpecResync(_)) if own == cluster => {
                agent_broadcast.as_ref().unwrap_or(agent_events)
            }
            (Role::Agent(own), _) if own == cluster => agent_events,
            _ => return None,
        };
        topic.name(&self.source, cluster)
    }

    /// A broker's access rules bind a client to topics, so the topic alone proves which cluster is speaking.
    pub(super) fn admit(&self, topic: &str, event: Event) -> Result<Event, (Dropped, String)> {
        let is_from_agent = matches!(event.body, Body::Status { .. } | Body::SpecResync(_) | Body::Heartbeat { .. });
        if is_from_agent != (self.role == Role::Source) {
            return Err((Dropped::Unsupported, "it is meant for the other end".into()));
        }
        let is_request = matches!(event.body, Body::StatusResync(_) | Body::ReportRequest(_));
        let is_confirmed = match (&self.role, topic.split('/').collect::<Vec<_>>().as_slice()) {
            (Role::Source, [_, cluster, _] | [_, _, _, cluster, _]) => is_id(cluster) && *cluster == event.cluster,
            (Role::Agent(own), _) if is_request => event.cluster.is_empty() || *own == event.cluster,
            (Role::Agent(own), [_, _, _, cluster, _]) => own == cluster && *own == event.cluster,
            _ => false,
        };
        if is_confirmed { Ok(event) } else { Err((Dropped::WrongCluster, "it names another cluster".into())) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Action, Config, WorkRef};

    fn routes(role: Role, cluster_level: &str) -> Result<Routes, String> {
        let text = format!(
            "brokerHost: b:1\ntopics: {{sourceEvents: s/hub/c/{cluster_level}/sourceevents, \
             agentEvents: s/hub/c/+/agentevents, sourceBroadcast: s/+/sourcebroadcast}}"
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Routes::new(Config::load(file.path()).unwrap().topics, role)
    }

    #[test]
    fn an_agent_hears_its_own_source_and_cluster() {
        let agent = routes(Role::Agent("a".into()), "+").unwrap();
        assert_eq!(agent.filters, ["s/hub/c/a/sourceevents", "s/hub/sourcebroadcast"]);
        assert_eq!(agent.topic("a", &Body::SpecResync(Vec::new())).unwrap(), "s/hub/c/a/agentevents");
        assert!(routes(Role::Agent("a".into()), "b").is_err());
        assert!(routes(Role::Agent("#".into()), "+").is_err());
    }

    #[test]
    fn the_topic_must_confirm_the_cluster() {
        let (source, agent) = (routes(Role::Source, "+").unwrap(), routes(Role::Agent("a".into()), "+").unwrap());
        let delete = Body::Delete { action: Action::Delete, work: WorkRef::default(), since: Default::default() };
        let (specs, statuses) = (Body::SpecResync(Vec::new()), Body::StatusResync(Vec::new()));
        for (end, topic, cluster, body, expected) in [
            (&source, "s/hub/c/a/agentevents", "a", &specs, None),
            (&source, "s/hub/c/a/agentevents", "b", &specs, Some(Dropped::WrongCluster)),
            (&source, "c/a/agentbroadcast", "b", &specs, Some(Dropped::WrongCluster)),
            (&source, "s/hub/c/a/agentevents", "a", &delete, Some(Dropped::Unsupported)),
            (&agent, "s/hub/c/a/sourceevents", "a", &delete, None),
            (&agent, "s/hub/c/a/sourceevents", "b", &delete, Some(Dropped::WrongCluster)),
            (&agent, "s/hub/c/a/sourceevents", "", &delete, Some(Dropped::WrongCluster)),
            (&agent, "s/hub/sourcebroadcast", "a", &delete, Some(Dropped::WrongCluster)),
            (&agent, "s/hub/sourcebroadcast", "", &statuses, None),
        ] {
            let event = Event { source: "x".into(), cluster: cluster.into(), time: None, body: body.clone() };
            assert_eq!(end.admit(topic, event).err().map(|fault| fault.0), expected, "{topic} for {cluster:?}");
        }
    }
}
