//! Whole values on the wire.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ID_ORDER;
use crate::bits::{BitReader, BitWriter, Malformed, Parsed};
use crate::limits::{MAX_ENTITIES, MAX_INTERNED};
use crate::schema::Packed;
use crate::schema::lanes::{Lane, Plan, in_range};
use crate::{Entity, Type};

/// The order of the code for an interned string's number.
const TEXT_ORDER: u32 = 4;

/// How an interned string is written.
pub(crate) enum Spelling {
    Once,
    Define(u32),
    Known(u32),
}

/// What depends on who a value is for.
pub(crate) trait Recipient {
    /// Whether a reference to `entity` may be written; if not, it is written as absent.
    fn may_know(&mut self, entity: Entity) -> bool;
    fn spelling(&mut self, text: &Arc<str>) -> Spelling;
}

/// A recipient that is told everything and remembers no strings.
pub(crate) struct Plainly;

impl Recipient for Plainly {
    fn may_know(&mut self, _: Entity) -> bool {
        true
    }

    fn spelling(&mut self, _: &Arc<str>) -> Spelling {
        Spelling::Once
    }
}

pub(crate) fn write_entity(writer: &mut BitWriter, entity: Option<Entity>) {
    writer.bit(entity.is_some());
    if let Some(entity) = entity {
        writer.number(entity.index.into(), ID_ORDER);
        writer.number(entity.generation.into(), 1);
    }
}

pub(crate) fn read_generation(reader: &mut BitReader) -> Parsed<u32> {
    u32::try_from(reader.number(1)).map_err(|_| Malformed("a generation is too large"))
}

pub(crate) fn read_entity(reader: &mut BitReader) -> Parsed<Option<Entity>> {
    if !reader.bit() {
        return Ok(None);
    }
    let index = reader.below(ID_ORDER, MAX_ENTITIES, "an entity's index is past the limit")? as u32;
    Ok(Some(Entity { index, generation: read_generation(reader)? }))
}

/// Writes a plain value, without the lanes of its empty options.
pub(crate) fn write_lanes(writer: &mut BitWriter, plan: &[Lane], lanes: &[u32]) {
    let mut at = 0;
    while let Some(lane) = plan.get(at) {
        writer.bits(lanes[at].into(), lane.bits);
        at += 1 + lane.unused_after(lanes[at]);
    }
}

/// Reads a plain value. The lanes of its empty options stay as they are.
#[inline]
pub(crate) fn read_lanes(reader: &mut BitReader, plan: &[Lane], lanes: &mut [u32]) {
    let mut at = 0;
    while let Some(lane) = plan.get(at) {
        lanes[at] = reader.bits(lane.bits) as u32;
        at += 1 + lane.unused_after(lanes[at]);
    }
}

/// Like [`read_lanes`], for a sender that is not trusted.
#[inline]
pub(crate) fn read_checked_lanes(reader: &mut BitReader, plan: &[Lane], lanes: &mut [u32]) -> Parsed<()> {
    read_lanes(reader, plan, lanes);
    if in_range(plan, lanes) { Ok(()) } else { Err(Malformed("a number is outside its field's range")) }
}

pub(crate) fn write(writer: &mut BitWriter, ty: &Type, value: &Packed, to: &mut impl Recipient) {
    match (ty, value) {
        (Type::Option(inner), _) => {
            writer.bit(*value != Packed::None);
            if *value != Packed::None {
                write(writer, inner, value, to);
            }
        }
        (_, Packed::None) => write_entity(writer, None),
        (_, &Packed::Ref(entity)) => write_entity(writer, to.may_know(entity).then_some(entity)),
        (_, Packed::Lanes(row)) => write_lanes(writer, &Plan::of(ty).0, row),
        (Type::Interned(_), Packed::Text(text)) => {
            let (number, spelt) = match to.spelling(text) {
                Spelling::Once => (0, true),
                Spelling::Define(number) => (number + 1, true),
                Spelling::Known(number) => (number + 1, false),
            };
            writer.number(number.into(), TEXT_ORDER);
            writer.bit(spelt);
            if spelt {
                writer.blob(text.as_bytes());
            }
        }
        (_, Packed::Text(text)) => writer.blob(text.as_bytes()),
        (_, Packed::Bytes(bytes)) => writer.blob(bytes),
        (Type::Struct(members), Packed::Seq(items)) => {
            members.iter().zip(items).for_each(|(member, item)| write(writer, &member.ty, item, to));
        }
        (_, Packed::Seq(items)) => write_elements(writer, ty, items, to),
    }
}

/// Some elements of the list or map `ty`, after their count.
pub(crate) fn write_elements(writer: &mut BitWriter, ty: &Type, items: &[Packed], to: &mut impl Recipient) {
    writer.count(items.len());
    for item in items {
        match ty {
            Type::Map(keys, values) => {
                write(writer, keys, item.key(), to);
                write(writer, values, &item.items()[1], to);
            }
            Type::List(inner) => write(writer, inner, item, to),
            _ => unreachable!("only lists and maps have elements"),
        }
    }
}

/// The interned strings that a client has been told.
pub(crate) type Texts = FxHashMap<u32, Arc<str>>;

/// Reads values that are valid for their types, up to a total [size](Packed::size).
pub(crate) struct ValueReader<'a> {
    /// Absent where no strings are remembered.
    pub texts: Option<&'a mut Texts>,
    pub allowance: usize,
}

impl ValueReader<'_> {
    fn spend(&mut self, size: usize) -> Parsed<()> {
        self.allowance = self.allowance.checked_sub(size).ok_or(Malformed("a value is past the limit on size"))?;
        Ok(())
    }

    pub fn read(&mut self, reader: &mut BitReader, ty: &Type) -> Parsed<Packed> {
        let value = match ty {
            Type::Option(inner) if reader.bit() => return self.read(reader, inner),
            Type::Struct(members) => {
                return members
                    .iter()
                    .map(|member| self.part(reader, &member.ty))
                    .collect::<Parsed<_>>()
                    .map(Packed::Seq);
            }
            Type::List(_) => return self.elements(reader, ty).map(Packed::Seq),
            Type::Map(..) => {
                let entries = self.elements(reader, ty)?;
                let ascending = entries.is_sorted_by(|a, b| a.key() < b.key());
                return if ascending { Ok(Packed::Seq(entries)) } else { Err(Malformed("a map's keys do not ascend")) };
            }
            Type::Option(_) => Packed::None,
            Type::Ref(_) => read_entity(reader)?.map_or(Packed::None, Packed::Ref),
            Type::Text(most) => Packed::Text(reader.text(*most)?.into()),
            Type::Bytes(most) => Packed::Bytes(reader.blob(*most)?.into()),
            Type::Interned(most) => Packed::Text(self.interned(reader, *most)?),
            _ => {
                let plan = Plan::of(ty).0;
                let mut row = SmallVec::from_elem(0, plan.len());
                read_checked_lanes(reader, &plan, &mut row)?;
                Packed::Lanes(row)
            }
        };
        reader.check()?;
        self.spend(value.size()).map(|()| value)
    }

    /// A member or an element, which counts for at least 4.
    fn part(&mut self, reader: &mut BitReader, ty: &Type) -> Parsed<Packed> {
        let before = self.allowance;
        let value = self.read(reader, ty)?;
        self.spend(4usize.saturating_sub(before - self.allowance)).map(|()| value)
    }

    pub fn elements(&mut self, reader: &mut BitReader, ty: &Type) -> Parsed<Vec<Packed>> {
        (0..reader.count(self.allowance / 4)?)
            .map(|_| match ty {
                Type::Map(keys, values) => Ok(Packed::Seq(vec![self.part(reader, keys)?, self.part(reader, values)?])),
                Type::List(inner) => self.part(reader, inner),
                _ => Err(Malformed("only lists and maps have edits")),
            })
            .collect()
    }

    fn interned(&mut self, reader: &mut BitReader, most: usize) -> Parsed<Arc<str>> {
        let number =
            reader.below(TEXT_ORDER, MAX_INTERNED + 1, "an interned string's number is past the limit")? as u32;
        if !reader.bit() {
            let known = self.texts.as_ref().and_then(|texts| texts.get(&number));
            let text = known.cloned().ok_or(Malformed("an interned string was never defined"))?;
            return if text.len() <= most { Ok(text) } else { Err(Malformed("a string is past its limit")) };
        }
        let text: Arc<str> = reader.text(most)?.into();
        if let Some(texts) = self.texts.as_mut().filter(|_| number != 0) {
            texts.insert(number, text.clone());
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remembered_string_must_suit_the_field_that_it_is_used_in() {
        let (mut writer, mut texts) = (BitWriter::default(), Texts::from_iter([(1, "oak".into())]));
        writer.number(1, TEXT_ORDER);
        writer.bit(false);
        let (bytes, mut values) = (writer.finish(), ValueReader { texts: Some(&mut texts), allowance: 100 });
        let accepted = [3, 2].map(|most| values.read(&mut BitReader::new(&bytes), &Type::Interned(most)).is_ok());
        assert_eq!(accepted, [true, false]);
    }
}
