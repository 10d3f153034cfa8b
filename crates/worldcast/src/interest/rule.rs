//! The rule that says which clients an entity is relevant to.

#![allow(missing_docs, reason = "`Rule` and `Exit` are public only to the systems, which store them")]

use std::sync::Arc;
use std::time::Duration;

use crate::ClientId;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Rule {
    /// Stands for one of the next three, by what the entity has.
    #[default]
    Default,
    Parent,
    /// Within this range, or else within the viewpoint's radius.
    Near(Option<f32>),
    Always,
    Owner,
    Group(Arc<str>),
    /// Ascending.
    Clients(Vec<ClientId>),
    /// For the clients that a system has said can see it.
    InSight,
    Any(Vec<Rule>),
    All(Vec<Rule>),
}

impl Rule {
    /// Evaluates the rule, given the truth of each rule that combines no others.
    #[inline(always)]
    pub fn holds(&self, leaf: &impl Fn(&Self) -> bool) -> bool {
        if matches!(self, Self::Any(_) | Self::All(_)) { self.combination_holds(leaf) } else { leaf(self) }
    }

    #[inline(never)]
    fn combination_holds(&self, leaf: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Any(rules) => rules.iter().any(|rule| rule.holds(leaf)),
            Self::All(rules) => rules.iter().all(|rule| rule.holds(leaf)),
            _ => leaf(self),
        }
    }

    pub fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::Any(rules) | Self::All(rules) => rules.iter().for_each(|rule| rule.each_leaf(visit)),
            _ => visit(self),
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::Any(rules) | Self::All(rules) => 1 + rules.iter().map(Self::depth).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// How an entity goes from a client that it stops being relevant to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Exit {
    /// Revoked when the client leaves its audience, and lingering otherwise.
    #[default]
    ByCause,
    Linger,
    Revoke,
}

/// Which clients an entity is relevant to, and how it leaves them.
///
/// The default follows the entity's parent if it has one, else goes by distance if it has a position, and else
/// is always relevant. [`owner`](Self::owner), [`group`](Self::group) and [`clients`](Self::clients) limit who
/// *may* see it: a client that stops qualifying has it revoked at once. Out of range or hidden, it lingers.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Relevancy {
    pub(crate) rule: Rule,
    pub(crate) exit: Exit,
    pub(crate) linger: Option<Duration>,
    pub(crate) keep: bool,
}

impl Relevancy {
    fn new(rule: Rule) -> Self {
        Self { rule, ..Self::default() }
    }

    /// To every client.
    pub fn always() -> Self {
        Self::new(Rule::Always)
    }

    /// To clients with a viewpoint that has it within its radius.
    pub fn near() -> Self {
        Self::new(Rule::Near(None))
    }

    /// To clients with a viewpoint within `range`, whatever that viewpoint's radius.
    pub fn within(range: f32) -> Self {
        Self::new(Rule::Near(Some(range)))
    }

    /// To its owner.
    pub fn owner() -> Self {
        Self::new(Rule::Owner)
    }

    /// To the members of a group.
    pub fn group(name: &str) -> Self {
        Self::new(Rule::Group(name.into()))
    }

    /// To these clients.
    pub fn clients(clients: impl IntoIterator<Item = ClientId>) -> Self {
        let mut clients: Vec<_> = clients.into_iter().collect();
        clients.sort_unstable();
        Self::new(Rule::Clients(clients))
    }

    /// To its owner, and to clients in range of which [`Server::set_in_sight`](crate::Server::set_in_sight) says so.
    #[doc(hidden)]
    pub fn in_sight() -> Self {
        Self::owner().or(Self::new(Rule::InSight).and(Self::near()))
    }

    /// Whether any part of it is [`in_sight`](Self::in_sight).
    #[doc(hidden)]
    pub fn needs_sight(&self) -> bool {
        let mut needs = false;
        self.rule.each_leaf(&mut |leaf| needs |= matches!(leaf, Rule::InSight));
        needs
    }

    /// To the clients that its parent is relevant to.
    pub fn parent() -> Self {
        Self::new(Rule::Parent)
    }

    fn join(self, other: Self, combine: impl FnOnce(Rule, Rule) -> Rule) -> Self {
        Self {
            rule: combine(self.rule, other.rule),
            exit: if other.exit == Exit::ByCause || self.exit == Exit::Revoke { self.exit } else { other.exit },
            linger: other.linger.or(self.linger),
            keep: self.keep || other.keep,
        }
    }

    /// While either rule holds.
    pub fn or(self, other: Self) -> Self {
        self.join(other, |first, second| match first {
            Rule::Any(mut rules) => {
                rules.push(second);
                Rule::Any(rules)
            }
            first => Rule::Any(vec![first, second]),
        })
    }

    /// While both rules hold.
    pub fn and(self, other: Self) -> Self {
        self.join(other, |first, second| match first {
            Rule::All(mut rules) => {
                rules.push(second);
                Rule::All(rules)
            }
            first => Rule::All(vec![first, second]),
        })
    }

    /// Lingers for this long, instead of the server's [default](crate::ServerConfig::linger).
    pub fn linger(self, time: Duration) -> Self {
        Self { linger: Some(time), ..self }
    }

    /// Stays on the client out of range, marked as stale, so that only differences are sent on return.
    pub fn keep(self) -> Self {
        Self { keep: true, ..self }
    }

    /// Is revoked however it stops being relevant, and no reference or call brings it in from out of range.
    pub fn secret(self) -> Self {
        Self { exit: Exit::Revoke, ..self }
    }

    /// Lingers also for a client that stops being its owner, in its group, or chosen: it is no secret.
    pub fn open(self) -> Self {
        Self { exit: Exit::Linger, ..self }
    }
}
