//! The world's types, and random values of them. Every value survives quantising unchanged, so that the model
//! needs no codec.

use std::time::Duration;

use worldcast::sim::Rng;
use worldcast::{Attach, Audience, CallType, Caller, Data, Entity, Field, OnDespawn, Schema, Strength, Type, Value};

pub const SIDE: f64 = 60.0;
pub const ATTACHMENTS: [Attach; 4] = [Attach::Pre, Attach::Post, Attach::None, Attach::Fast];

/// One type of call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kind {
    pub from_client: bool,
    pub attach: Attach,
    pub reliable: bool,
    pub ordered: bool,
    pub request: bool,
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        let modes = [(true, true, false), (true, false, false), (false, true, false), (true, true, true)];
        let attached = ATTACHMENTS.map(|attach| (false, attach)).into_iter().chain([(true, Attach::Post)]);
        attached.flat_map(move |(from_client, attach)| {
            modes.map(|(reliable, ordered, request)| Self { from_client, attach, reliable, ordered, request })
        })
    }

    pub fn name(self) -> String {
        let flags = [self.from_client, self.reliable, self.ordered, self.request].map(u8::from);
        format!("{:?}{flags:?}", self.attach)
    }

    /// Whether any holder may make it, but only twice a second.
    pub fn is_limited(self) -> bool {
        self.from_client && !self.ordered
    }

    fn declare(self) -> CallType {
        let fields = [
            Field::of::<u32>("id"),
            Field::of::<Entity>("named"),
            Field::of::<Entity>("hint").weak(),
            Field::of::<String>("padding"),
        ];
        let mut call = CallType::new(&self.name(), fields).attach(self.attach).timeout(Duration::from_secs(2));
        call = if self.from_client { call.from(Caller::Client) } else { call };
        call = if self.is_limited() { call.from(Caller::AnyClient).rate(2.0) } else { call };
        call = if self.reliable { call } else { call.unreliable() };
        call = if self.ordered { call } else { call.unordered() };
        if self.request { call.reply(u32::data_type()) } else { call }
    }
}

pub fn schema() -> Schema {
    let team = || Audience::Group("team".into());
    let place = [
        Field::of::<[f64; 2]>("at").range(-SIDE, SIDE).precision(0.25).position(),
        Field::new("mode", Type::Enum(vec!["walk".into(), "run".into(), "fly".into()])),
    ];
    let stats = [
        Field::of::<u16>("health"),
        Field::of::<Option<i64>>("score"),
        Field::of::<f32>("speed"),
        Field::of::<u8>("ammo").audience(Audience::Owner),
        Field::of::<bool>("disguise").audience(Audience::Others),
        Field::of::<Vec<u8>>("plan").audience(team()),
        Field::of::<u8>("seed").audience(Audience::Server),
    ];
    let links = [
        Field::of::<Option<Entity>>("weak"),
        Field::of::<Option<Entity>>("vital").required(OnDespawn::Despawn),
        Field::of::<Vec<Entity>>("loose").required(OnDespawn::Detach),
        Field::of::<Option<Entity>>("key").required(OnDespawn::Detach).audience(team()),
    ];
    let bag = [Field::of::<Vec<u16>>("items"), Field::of::<std::collections::BTreeMap<u8, Entity>>("slots")];
    let art = [
        Field::of::<worldcast::Bytes>("image").bulk(),
        Field::of::<Vec<Entity>>("seen").bulk().audience(Audience::Owner),
    ];
    let builder = Schema::builder()
        .dynamic_component("Place", place)
        .dynamic_component("Stats", stats)
        .dynamic_component("Label", [Field::of::<String>("text"), Field::of::<String>("model").interned()])
        .dynamic_component("Links", links)
        .dynamic_component("Bag", bag)
        .dynamic_component("Art", art)
        .dynamic_component("Tag", []);
    Kind::all().fold(builder, |builder, kind| builder.dynamic_call(kind.declare())).build().unwrap()
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> Option<T> {
    choices.get(rng.below(choices.len() as u64) as usize).cloned()
}

/// Now and then larger than a packet.
pub fn length(rng: &mut Rng) -> usize {
    let most = if rng.chance(0.06) { 2500 } else { 12 };
    rng.below(most) as usize
}

/// A value of `ty`. A collection is usually a small edit of `old`.
pub fn random(rng: &mut Rng, ty: &Type, old: Option<&Value>, alive: &[Entity]) -> Value {
    match (ty, old) {
        (Type::Bool, _) => Value::Bool(rng.chance(0.5)),
        (&Type::Int(min, max), _) if rng.chance(0.3) => Value::Int(min + rng.below((max - min) as u64 + 1) as i64),
        (Type::Int(..), _) => Value::Int(rng.below(3) as i64),
        (Type::Float(_), _) => Value::Float((rng.below(64) as f64 - 32.0) / 8.0),
        (Type::Vec2(_), _) => Value::Vec2([(); 2].map(|()| rng.below(2 * SIDE as u64) as f64 - SIDE)),
        (Type::Enum(variants), _) => Value::Text(pick(rng, variants).unwrap()),
        (Type::Text(_), _) => char::from(b'a' + rng.below(3) as u8).to_string().repeat(length(rng)).into(),
        (Type::Interned(_), _) => format!("models/{}.glb", rng.below(4)).into(),
        (Type::Bytes(_), _) => Value::Bytes(vec![rng.next() as u8; 4 * length(rng)].into()),
        (Type::Ref(strength), _) if rng.chance(if *strength == Strength::Weak { 0.2 } else { 0.6 }) => Value::None,
        (Type::Ref(_), _) => pick(rng, alive).map_or(Value::None, Value::Entity),
        (Type::Option(_), _) if rng.chance(0.3) => Value::None,
        (Type::Option(inner), _) => random(rng, inner, None, alive),
        (Type::List(inner), Some(Value::List(old))) if rng.chance(0.9) => {
            let (mut items, at) = (old.clone(), rng.below(old.len() as u64 + 1) as usize);
            let end = items.len().min(at + rng.below(2) as usize);
            let inserted: Vec<_> = (0..rng.below(2)).map(|_| random(rng, inner, None, alive)).collect();
            items.splice(at..end, inserted);
            Value::List(items)
        }
        (Type::List(inner), _) => {
            let len = rng.below(if matches!(**inner, Type::Ref(_)) { 3 } else { 20 });
            Value::List((0..len).map(|_| random(rng, inner, None, alive)).collect())
        }
        (Type::Map(_, values), old) => {
            let mut entries = if let Some(Value::Map(old)) = old { old.clone() } else { Vec::new() };
            let key = Value::Int(rng.below(8) as i64);
            entries.retain(|entry| entry.0 != key);
            if rng.chance(0.8) {
                entries.push((key, random(rng, values, None, alive)));
            }
            entries.sort_by_key(|entry| entry.0.get::<i64>());
            Value::Map(entries)
        }
        _ => unreachable!("the schema has no {ty:?}"),
    }
}
