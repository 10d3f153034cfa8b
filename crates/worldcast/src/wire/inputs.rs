//! The `Inputs` item, each way: a client's inputs, and the server's report on them.

use smallvec::SmallVec;

use super::value::{self, Plainly, ValueReader, read_entity, write_entity};
use super::{ID_ORDER, Tag};
use crate::bits::{BitReader, BitWriter, Malformed, Parsed, unzigzag, zigzag};
use crate::error::require;
use crate::ids::Micros;
use crate::limits::{MAX_INPUT_BYTES, MAX_PREDICTED, MAX_WAITING_INPUTS};
use crate::schema::lanes;
use crate::{Applied, Entity, Input, InputType, Moment, Result, Schema, Tick, Value};

const FRACTION_BITS: u32 = 8;
/// The unit of the time that an input waited.
const WAIT_STEP: Micros = 500;
/// A report says of this many inputs whether they spawned something.
pub(crate) const SPAWN_BITS: u32 = 16;

/// The inputs that may have been given but not applied: a second's worth.
pub(crate) fn window(tick_rate: f64) -> usize {
    (tick_rate.ceil() as usize).clamp(8, MAX_WAITING_INPUTS)
}

/// What a client showed when it gave an input, in the wire's steps of 1/256 of a tick.
#[derive(Debug, Clone, Copy)]
pub(crate) struct View(pub u64);

impl View {
    fn tick(self) -> Tick {
        self.0 >> FRACTION_BITS
    }

    pub fn fraction(self) -> u64 {
        self.0 % (1 << FRACTION_BITS)
    }

    pub fn moment(self) -> Moment {
        Moment::after(self.tick(), self.fraction() as f64 / f64::from(1 << FRACTION_BITS))
    }
}

impl From<Moment> for View {
    fn from(time: Moment) -> Self {
        Self(time.tick() << FRACTION_BITS | (time.fraction() * f64::from(1 << FRACTION_BITS)) as u64)
    }
}

/// An input's type and fields. Both sides keep these as the bits of the wire, and decode them when the game asks.
#[derive(Clone, Copy)]
pub(crate) struct Encoded<'a> {
    schema: &'a Schema,
    kind: u16,
    /// Absent in the stand-in whose fields are all zero.
    fields: Option<BitReader<'a>>,
}

impl<'a> Encoded<'a> {
    /// `bytes` must start with an input that this side has written or checked.
    #[inline]
    pub fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        let mut reader = BitReader::new(bytes);
        Self { schema, kind: reader.number(0) as u16, fields: Some(reader) }
    }

    pub fn zeroed(self) -> Self {
        Self { fields: None, ..self }
    }

    #[inline]
    pub fn declared(&self) -> &'a InputType {
        &self.schema.inputs()[usize::from(self.kind)]
    }

    /// Its fields, if it is a `T`. A reference that fails `holds` reads as absent.
    #[inline]
    pub fn get<T: Input>(self, holds: &impl Fn(Entity) -> bool) -> Option<T> {
        let ty = &Some(self.declared()).filter(|declared| declared.name() == T::NAME)?.ty;
        let plain = self.schema.plain_input(self.kind).and_then(|plain| {
            let Some(mut reader) = self.fields else { return T::read_numbers(ty, &plain.zero) };
            lanes::with_scratch(plain.plan.0.len(), |row| {
                value::read_lanes(&mut reader, &plain.plan.0, row);
                lanes::with_numbers(&plain.plan.0, row, |numbers| T::read_numbers(ty, numbers))
            })
        });
        plain.or_else(|| self.applied(None, holds).value.get())
    }

    /// Its fields as values. A reference that fails `holds` reads as absent.
    pub fn applied(self, tick: Option<u64>, holds: &impl Fn(Entity) -> bool) -> Applied {
        let InputType { name, ty, .. } = self.declared();
        let mut value = match self.fields {
            Some(mut reader) => {
                let mut values = ValueReader { texts: None, allowance: usize::MAX };
                values.read(&mut reader, ty).expect("the input is sound").unpack(ty)
            }
            None => Value::zero(ty),
        };
        value.mask(holds);
        Applied { name: name.clone(), value, tick }
    }

    /// Reads past an input, and fails if that is unsound. Returns its length in bits.
    #[inline]
    fn check(reader: &mut BitReader, schema: &Schema) -> Parsed<usize> {
        let start = reader.position();
        let kind = reader.below(0, schema.inputs().len(), "an input is not in the schema")?;
        match schema.plain_input(kind as u16) {
            Some(plain) => {
                lanes::with_scratch(plain.plan.0.len(), |row| value::read_checked_lanes(reader, &plain.plan.0, row))?;
            }
            // Each number counts for four bytes and takes at least a bit.
            None => {
                ValueReader { texts: None, allowance: 32 * MAX_INPUT_BYTES }.read(reader, &schema.inputs()[kind].ty)?;
            }
        }
        reader.check()?;
        let len = reader.position() - start;
        if len <= 8 * MAX_INPUT_BYTES { Ok(len) } else { Err(Malformed("an input is past the limit on size")) }
    }
}

/// One input, as its client keeps it.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct Entry {
    pub view: View,
    /// In bits. Zeros follow them.
    len: usize,
    bytes: [u8; MAX_INPUT_BYTES],
}

impl Entry {
    /// Encodes an input of a Rust type, with `scratch` as room to work in.
    pub fn typed<T: Input>(schema: &Schema, input: &T, view: Moment, scratch: &mut BitWriter) -> Result<Self> {
        let (kind, declared) = schema.input_named(T::NAME)?;
        scratch.clear();
        scratch.count(kind.into());
        let written = schema.plain_input(kind).map(|plain| &plain.plan.0).is_some_and(|plan| {
            lanes::with_scratch(plan.len(), |numbers| {
                lanes::with_scratch(plan.len(), |row| {
                    let suits =
                        input.write_numbers(&declared.ty, numbers) && lanes::quantise(plan, numbers, row).is_ok();
                    suits.then(|| value::write_lanes(scratch, plan, row)).is_some()
                })
            })
        });
        match written {
            true => Self::written(T::NAME, view, scratch),
            false => Self::dynamic(schema, T::NAME, input.to_value(), view, scratch),
        }
    }

    /// Encodes a [`Value::Struct`] as the input called `name`, without the members that the input lacks.
    pub fn dynamic(
        schema: &Schema,
        name: &str,
        mut value: Value,
        view: Moment,
        scratch: &mut BitWriter,
    ) -> Result<Self> {
        let (kind, declared) = schema.input_named(name)?;
        if let Value::Struct(members) = &mut value {
            members.retain(|member| declared.fields().iter().any(|field| field.name == member.0));
        }
        let packed = declared.pack(&value)?;
        scratch.clear();
        scratch.count(kind.into());
        value::write(scratch, &declared.ty, &packed, &mut Plainly);
        Self::written(name, view, scratch)
    }

    fn written(name: &str, view: Moment, writer: &mut BitWriter) -> Result<Self> {
        let mut entry = Self { view: view.into(), len: writer.len(), bytes: [0; MAX_INPUT_BYTES] };
        let bytes = writer.align();
        require(bytes <= MAX_INPUT_BYTES, || {
            format!("`{name}` takes {bytes} bytes, but an input's limit is {MAX_INPUT_BYTES}: send the rest as a call")
        })?;
        entry.bytes[..bytes].copy_from_slice(&writer.from(0)[..bytes]);
        Ok(entry)
    }

    pub fn encoded<'a>(&'a self, schema: &'a Schema) -> Encoded<'a> {
        Encoded::new(schema, &self.bytes)
    }

    fn write(&self, writer: &mut BitWriter, before: Option<&Self>) {
        writer.bit(true);
        match before {
            None => writer.number(self.view.tick(), ID_ORDER),
            Some(before) => writer.number(zigzag(self.view.tick() as i64 - before.view.tick() as i64), 2),
        }
        writer.bits(self.view.fraction(), FRACTION_BITS);
        let used = self.len.div_ceil(8);
        let same = before.map(|before| before.len == self.len && before.bytes[..used] == self.bytes[..used]);
        if let Some(same) = same {
            writer.bit(same);
        }
        if same != Some(true) {
            writer.append(&self.bytes, self.len);
        }
    }
}

/// Writes an item with a run of inputs, from the input tick `first` on, and the entities that their client predicts.
/// It ends within `room` bits of the writer's start, which must leave space for one input. Returns how many it took.
pub(crate) fn write_run<'a>(
    writer: &mut BitWriter,
    room: usize,
    (first, entries): (u64, impl Iterator<Item = &'a Entry>),
    predicted: impl Iterator<Item = Entity>,
) -> usize {
    // Leaves a bit to end each list.
    let fits = |writer: &mut BitWriter, write: &dyn Fn(&mut BitWriter)| {
        let mark = writer.mark();
        write(writer);
        let fits = writer.len() + 2 <= room;
        if !fits {
            writer.rewind(mark);
        }
        fits
    };
    Tag::Inputs.write(writer);
    writer.number(first, ID_ORDER);
    let mut before = None;
    let written = entries.take_while(|&entry| {
        let before = before.replace(entry);
        fits(writer, &|writer| entry.write(writer, before))
    });
    let count = written.count();
    writer.bit(false);
    predicted.for_each(|entity| _ = fits(writer, &|writer| write_entity(writer, Some(entity))));
    write_entity(writer, None);
    count
}

/// Reads what [`write_run`] wrote after the tag. `take` gets each sound input: its input tick, its view, a reader
/// at its start and its length in bits.
#[inline]
pub(crate) fn read_run(
    reader: &mut BitReader,
    schema: &Schema,
    mut take: impl FnMut(u64, View, BitReader, usize),
    predicted: &mut SmallVec<[Entity; 2]>,
) -> Parsed<()> {
    let (mut input_tick, mut before) = (reader.number(ID_ORDER), None::<(Tick, BitReader, usize)>);
    while reader.bit() {
        let tick = match before {
            None => Some(reader.number(ID_ORDER)),
            Some((tick, ..)) => tick.checked_add_signed(unzigzag(reader.number(2))),
        };
        let tick = tick.filter(|tick| tick >> 53 == 0).ok_or(Malformed("an input's time is out of range"))?;
        let view = View(tick << FRACTION_BITS | reader.bits(FRACTION_BITS));
        let (start, len) = match before.filter(|_| reader.bit()) {
            Some((_, start, len)) => (start, len),
            None => (*reader, Encoded::check(reader, schema)?),
        };
        take(input_tick, view, start, len);
        (input_tick, before) = (input_tick + 1, Some((tick, start, len)));
    }
    predicted.clear();
    while let Some(entity) = read_entity(reader)? {
        if predicted.len() == MAX_PREDICTED {
            return Err(Malformed("it predicts too many entities"));
        }
        predicted.push(entity);
    }
    reader.check()
}

/// Where a client's inputs stand at the end of one tick.
#[derive(Debug, Clone, Default)]
pub(crate) struct Report {
    /// The input tick of the last one applied, and how many more have arrived.
    pub applied: u64,
    pub waiting: u64,
    /// How long the last one had waited, if it was applied in this tick.
    pub waited: Option<Micros>,
    /// Bit `n` says that input `applied - n` spawned something.
    pub spawns: u16,
    /// Predicted entities that did not change in this tick, each with the ticks since it did.
    pub resting: SmallVec<[(Entity, Tick); 2]>,
}

impl Report {
    pub fn write(&self, writer: &mut BitWriter) {
        Tag::Inputs.write(writer);
        writer.number(self.applied, ID_ORDER);
        writer.number(self.waiting, 1);
        writer.bit(self.waited.is_some());
        if let Some(waited) = self.waited {
            writer.number(waited / WAIT_STEP, 6);
        }
        writer.bit(self.spawns != 0);
        if self.spawns != 0 {
            writer.bits(self.spawns.into(), SPAWN_BITS);
        }
        for &(entity, age) in &self.resting {
            write_entity(writer, Some(entity));
            writer.number(age - 1, 4);
        }
        write_entity(writer, None);
    }

    pub fn read(reader: &mut BitReader) -> Parsed<Self> {
        let (applied, waiting) = (reader.number(ID_ORDER), reader.number(1));
        let waited = reader.bit().then(|| reader.number(6).min(u32::MAX.into()) * WAIT_STEP);
        let spawns = if reader.bit() { reader.bits(SPAWN_BITS) as u16 } else { 0 };
        let mut resting = SmallVec::new();
        while let Some(entity) = read_entity(reader)? {
            resting.push((entity, reader.number(4) + 1));
        }
        reader.check().map(|()| Self { applied, waiting, waited, spawns, resting })
    }
}
