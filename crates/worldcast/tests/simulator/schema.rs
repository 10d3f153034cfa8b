//! The world's types, and random values of them.

use std::f64::consts::TAU;
use std::sync::LazyLock;
use std::time::Duration;

use worldcast::sim::Rng;
use worldcast::{
    Attach, Audience, CallType, Caller, Data, Entity, Field, FieldId, InputType, OnDespawn, Schema, Strength, Type,
    Value,
};

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(schema);
pub static AT: LazyLock<FieldId> = LazyLock::new(|| SCHEMA.field("Place", "at").unwrap());
pub static HEALTH: LazyLock<FieldId> = LazyLock::new(|| SCHEMA.field("Stats", "health").unwrap());
pub static TURN: LazyLock<FieldId> = LazyLock::new(|| SCHEMA.field("Pose", "turn").unwrap());
pub static YAW: LazyLock<FieldId> = LazyLock::new(|| SCHEMA.field("Pose", "yaw").unwrap());
/// A field of the only component that has required references.
pub static VITAL: LazyLock<FieldId> = LazyLock::new(|| SCHEMA.field("Links", "vital").unwrap());

pub const INPUT: &str = "Push";
pub const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Positions reach this far from the origin along each axis, with this precision.
pub const SIDE: f64 = 60.0;
pub const STEP: f64 = 0.25;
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
        let mut call = CallType::new(&self.name(), fields).attach(self.attach).timeout(CALL_TIMEOUT);
        call = if self.from_client { call.from(Caller::Client) } else { call };
        call = if self.is_limited() { call.from(Caller::AnyClient).rate(2.0) } else { call };
        call = if self.reliable { call } else { call.unreliable() };
        call = if self.ordered { call } else { call.unordered() };
        if self.request { call.reply(u32::data_type()) } else { call }
    }
}

fn schema() -> Schema {
    let team = || Audience::Group("team".into());
    let place = [
        Field::of::<[f64; 2]>("at").range(-SIDE, SIDE).precision(STEP).position(),
        Field::new("mode", Type::Enum(vec!["walk".into(), "run".into(), "fly".into()])),
    ];
    let pose = [
        Field::new("turn", Type::Rotation(9)),
        Field::new("yaw", Type::Angle(8)),
        Field::of::<f64>("lean").range(-4.0, 4.0).precision(0.03),
        Field::of::<[f64; 3]>("drift").range(-4.0, 4.0).precision(0.1),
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
        .dynamic_component("Pose", pose)
        .dynamic_component("Stats", stats)
        .dynamic_component("Label", [Field::of::<String>("text"), Field::of::<String>("model").interned()])
        .dynamic_component("Links", links)
        .dynamic_component("Bag", bag)
        .dynamic_component("Art", art)
        .dynamic_component("Tag", [])
        .dynamic_input(InputType::new(INPUT, [Field::of::<i8>("force")]));
    Kind::all().fold(builder, |builder, kind| builder.dynamic_call(kind.declare())).build().unwrap()
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> Option<T> {
    choices.get(rng.below(choices.len() as u64) as usize).cloned()
}

pub fn one_of<T: Clone, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    pick(rng, &choices).unwrap()
}

/// A turn by `angle` about `axis`.
pub fn rotation(axis: [f64; 3], angle: f64) -> Value {
    let (sine, cosine) = (angle / 2.0).sin_cos();
    let [x, y, z] = axis.map(|part| part * sine / axis.iter().map(|part| part * part).sum::<f64>().sqrt());
    Value::Rotation([x, y, z, cosine])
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
        (Type::Float(_), _) => Value::Float(7.8 * rng.unit() - 3.9),
        (Type::Vec3(_), _) => Value::Vec3([(); 3].map(|()| 7.8 * rng.unit() - 3.9)),
        (Type::Angle(_), _) => Value::Float((4.0 * rng.unit() - 2.0) * TAU),
        // At a right angle, two parts of a rotation tie for the largest.
        (Type::Rotation(_), _) if rng.chance(0.2) => rotation([0.0, 1.0, 0.0], rng.below(8) as f64 * TAU / 4.0),
        (Type::Rotation(_), _) => rotation([(); 3].map(|()| rng.unit() - 0.5), 2.0 * TAU * rng.unit()),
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
