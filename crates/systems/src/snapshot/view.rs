//! Who is sent an entity, and how often, as it is stored.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldcast::systems::{EntitySettings, Exit, Rule};
use worldcast::{Entity, Result, Server};

use super::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct View {
    #[serde(skip_serializing_if = "is_default")]
    rule: StoredRule,
    /// Whether it leaves a view at once, if that does not go by the cause.
    #[serde(skip_serializing_if = "is_default")]
    secret: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    linger: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    keep: bool,
    #[serde(skip_serializing_if = "is_default")]
    hidden: bool,
    #[serde(skip_serializing_if = "is_default")]
    audiences: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    priority: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    send_rate: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredRule {
    #[default]
    Default,
    Parent,
    Near(Option<f32>),
    Always,
    Owner,
    Group(String),
    /// A list of clients, which means nothing in another zone.
    Nobody,
    InSight,
    Any(Vec<Self>),
    All(Vec<Self>),
}

impl From<&Rule> for StoredRule {
    fn from(rule: &Rule) -> Self {
        match rule {
            Rule::Default => Self::Default,
            Rule::Parent => Self::Parent,
            Rule::Near(range) => Self::Near(*range),
            Rule::Always => Self::Always,
            Rule::Owner => Self::Owner,
            Rule::Group(name) => Self::Group(name.to_string()),
            Rule::Clients(_) => Self::Nobody,
            Rule::InSight => Self::InSight,
            Rule::Any(rules) => Self::Any(rules.iter().map(Into::into).collect()),
            Rule::All(rules) => Self::All(rules.iter().map(Into::into).collect()),
        }
    }
}

impl From<&StoredRule> for Rule {
    fn from(rule: &StoredRule) -> Self {
        match rule {
            StoredRule::Default => Self::Default,
            StoredRule::Parent => Self::Parent,
            StoredRule::Near(range) => Self::Near(*range),
            StoredRule::Always => Self::Always,
            StoredRule::Owner => Self::Owner,
            StoredRule::Group(name) => Self::Group(name.as_str().into()),
            StoredRule::Nobody => Self::Clients(Vec::new()),
            StoredRule::InSight => Self::InSight,
            StoredRule::Any(rules) => Self::Any(rules.iter().map(Into::into).collect()),
            StoredRule::All(rules) => Self::All(rules.iter().map(Into::into).collect()),
        }
    }
}

impl From<EntitySettings> for View {
    fn from(settings: EntitySettings) -> Self {
        Self {
            rule: (&settings.rule).into(),
            secret: (settings.exit != Exit::ByCause).then_some(settings.exit == Exit::Revoke),
            linger: settings.linger.map(|time| time.as_secs_f64()),
            keep: settings.keep,
            hidden: settings.is_hidden,
            audiences: settings.audiences.into_iter().collect(),
            priority: settings.priority,
            send_rate: settings.send_rate,
        }
    }
}

impl View {
    pub fn apply(&self, server: &mut Server, entity: Entity) -> Result<()> {
        if is_default(self) {
            return Ok(());
        }
        let settings = EntitySettings {
            rule: (&self.rule).into(),
            exit: self.secret.map_or(Exit::ByCause, |secret| if secret { Exit::Revoke } else { Exit::Linger }),
            linger: self.linger.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            keep: self.keep,
            ..EntitySettings::default()
        };
        server.set_relevancy(entity, settings.relevancy())?;
        self.hidden.then(|| server.hide(entity)).transpose()?;
        self.priority.map(|priority| server.set_priority(entity, priority)).transpose()?;
        self.send_rate.map(|hertz| server.set_send_rate(entity, hertz)).transpose()?;
        // An audience that no field has any more keeps nothing from anybody.
        self.audiences.iter().for_each(|(audience, group)| _ = server.bind_audience(entity, audience, group));
        Ok(())
    }
}
