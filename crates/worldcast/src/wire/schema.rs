//! The schema on the wire.

use std::time::Duration;

use crate::bits::{BitReader, BitWriter, Malformed, Parsed, unzigzag, zigzag};
use crate::limits::*;
use crate::{Attach, Audience, CallType, Caller, Field, InputType, Missing, OnDespawn, Scale, Schema, Strength, Type};

const STRENGTHS: [Strength; 3] =
    [Strength::Weak, Strength::Required(OnDespawn::Despawn), Strength::Required(OnDespawn::Detach)];
const CALLERS: [Caller; 3] = [Caller::Server, Caller::Client, Caller::AnyClient];
const MISSING: [Missing; 3] = [Missing::Skip, Missing::Repeat, Missing::Zero];

fn write_choice<T: PartialEq>(writer: &mut BitWriter, choices: &[T], choice: &T) {
    writer.count(choices.iter().take_while(|other| *other != choice).count());
}

fn read_choice<T: Copy>(reader: &mut BitReader, choices: &[T]) -> Parsed<T> {
    Ok(choices[reader.below(0, choices.len(), "the schema has an unknown setting")?])
}

fn write_type(writer: &mut BitWriter, ty: &Type) {
    let kind = match ty {
        Type::Bool => 0,
        Type::Int(..) => 1,
        Type::Float(_) => 2,
        Type::Vec2(_) => 3,
        Type::Vec3(_) => 4,
        Type::Angle(_) => 5,
        Type::Rotation(_) => 6,
        Type::Enum(_) | Type::EnumWithFallback(..) => 7,
        Type::Text(_) => 8,
        Type::Interned(_) => 9,
        Type::Bytes(_) => 10,
        Type::Ref(_) => 11,
        Type::Option(_) => 12,
        Type::Struct(_) => 13,
        Type::List(_) => 14,
        Type::Map(..) => 15,
    };
    writer.bits(kind, 5);
    match ty {
        Type::Bool => {}
        Type::Int(min, max) => [min, max].into_iter().for_each(|&end| writer.number(zigzag(end), 4)),
        Type::Float(_) | Type::Vec2(_) | Type::Vec3(_) => {
            let numbers = ty.scales().iter().flat_map(|scale| [scale.min, scale.max, scale.precision]);
            numbers.for_each(|number| writer.word(number.to_bits()));
        }
        Type::Angle(bits) | Type::Rotation(bits) => writer.bits((*bits).into(), 5),
        Type::Enum(variants) | Type::EnumWithFallback(variants, _) => {
            writer.count(variants.len());
            variants.iter().for_each(|name| writer.blob(name.as_bytes()));
        }
        Type::Text(most) | Type::Interned(most) | Type::Bytes(most) => writer.count(*most),
        Type::Ref(strength) => write_choice(writer, &STRENGTHS, strength),
        Type::Option(inner) | Type::List(inner) => write_type(writer, inner),
        Type::Struct(members) => write_fields(writer, members),
        Type::Map(keys, values) => [keys, values].into_iter().for_each(|ty| write_type(writer, ty)),
    }
}

fn read_type(reader: &mut BitReader, depth: usize) -> Parsed<Type> {
    if depth > MAX_NESTING {
        return Err(Malformed("the schema's types nest too deep"));
    }
    let scale = |reader: &mut BitReader| {
        let [min, max, precision] = [(); 3].map(|()| f64::from_bits(reader.word()));
        Scale { min, max, precision }
    };
    let inner = |reader: &mut BitReader| read_type(reader, depth + 1).map(Box::new);
    let most = |reader: &mut BitReader| reader.below(0, MAX_VALUE_BYTES + 1, "a length is past the limit");
    Ok(match reader.bits(5) {
        0 => Type::Bool,
        1 => Type::Int(unzigzag(reader.number(4)), unzigzag(reader.number(4))),
        2 => Type::Float(scale(reader)),
        3 => Type::Vec2([(); 2].map(|()| scale(reader))),
        4 => Type::Vec3([(); 3].map(|()| scale(reader))),
        5 => Type::Angle(reader.bits(5) as u8),
        6 => Type::Rotation(reader.bits(5) as u8),
        7 => Type::Enum(
            (0..reader.count(MAX_VARIANTS)?)
                .map(|_| reader.text(MAX_NAME_BYTES).map(Into::into))
                .collect::<Parsed<_>>()?,
        ),
        8 => Type::Text(most(reader)?),
        9 => Type::Interned(most(reader)?),
        10 => Type::Bytes(most(reader)?),
        11 => Type::Ref(read_choice(reader, &STRENGTHS)?),
        12 => Type::Option(inner(reader)?),
        13 => Type::Struct(read_fields(reader, depth)?),
        14 => Type::List(inner(reader)?),
        15 => Type::Map(inner(reader)?, inner(reader)?),
        _ => return Err(Malformed("the schema has an unknown type")),
    })
}

fn write_fields(writer: &mut BitWriter, fields: &[Field]) {
    writer.count(fields.len());
    for field in fields {
        writer.blob(field.name.as_bytes());
        write_type(writer, &field.ty);
        write_choice(
            writer,
            &[Audience::Everyone, Audience::Owner, Audience::Others, Audience::Server],
            &field.audience,
        );
        if let Audience::Group(name) = &field.audience {
            writer.blob(name.as_bytes());
        }
        writer.count(usize::from(field.position) | usize::from(field.bulk) << 1);
    }
}

fn read_fields(reader: &mut BitReader, depth: usize) -> Parsed<Vec<Field>> {
    (0..reader.count(MAX_FIELDS)?)
        .map(|_| {
            let field = Field::new(&reader.text(MAX_NAME_BYTES)?, read_type(reader, depth + 1)?);
            let audience = match reader.below(0, 5, "the schema has an unknown audience")? {
                0 => Audience::Everyone,
                1 => Audience::Owner,
                2 => Audience::Others,
                3 => Audience::Server,
                _ => Audience::Group(reader.text(MAX_NAME_BYTES)?.into()),
            };
            let flags = reader.number(0);
            Ok(Field { audience, position: flags & 1 != 0, bulk: flags & 2 != 0, ..field })
        })
        .collect()
}

pub(super) fn write(writer: &mut BitWriter, schema: &Schema) {
    let declared = &schema.components()[1..];
    writer.count(declared.len());
    for component in declared {
        writer.blob(component.name.as_bytes());
        write_fields(writer, &component.fields);
    }
    writer.count(schema.calls().len());
    for call in schema.calls() {
        writer.blob(call.name.as_bytes());
        write_fields(writer, call.fields());
        write_choice(writer, &Attach::ALL, &call.attach);
        write_choice(writer, &CALLERS, &call.caller);
        writer.count(
            usize::from(call.reliable) | usize::from(call.ordered) << 1 | usize::from(call.reply.is_some()) << 2,
        );
        if let Some(reply) = &call.reply {
            write_type(writer, reply);
        }
        writer.word(call.rate.to_bits());
        writer.count(call.timeout.as_millis() as usize);
    }
    writer.count(schema.inputs().len());
    for input in schema.inputs() {
        writer.blob(input.name.as_bytes());
        write_fields(writer, input.fields());
        write_choice(writer, &MISSING, &input.missing);
    }
}

pub(super) fn read(reader: &mut BitReader) -> Parsed<Schema> {
    let mut builder = Schema::builder();
    for _ in 0..reader.count(MAX_TYPES)? {
        builder = builder.dynamic_component(&reader.text(MAX_NAME_BYTES)?, read_fields(reader, 0)?);
    }
    for _ in 0..reader.count(MAX_TYPES)? {
        let call = CallType::new(&reader.text(MAX_NAME_BYTES)?, read_fields(reader, 0)?);
        let call = call.attach(read_choice(reader, &Attach::ALL)?).from(read_choice(reader, &CALLERS)?);
        let flags = reader.number(0);
        let reply = (flags & 4 != 0).then(|| read_type(reader, 0)).transpose()?;
        let call = CallType { reliable: flags & 1 != 0, ordered: flags & 2 != 0, reply, ..call };
        builder = builder
            .dynamic_call(call.rate(f64::from_bits(reader.word())).timeout(Duration::from_millis(reader.number(0))));
    }
    for _ in 0..reader.count(MAX_TYPES)? {
        let input = InputType::new(&reader.text(MAX_NAME_BYTES)?, read_fields(reader, 0)?);
        builder = builder.dynamic_input(input.missing(read_choice(reader, &MISSING)?));
    }
    reader.check()?;
    builder.build().map_err(|_| Malformed("the schema is not sound"))
}
