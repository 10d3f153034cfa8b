//! From rows to a schema.

use worldcast::{
    Attach, Audience, CallType, Caller, Field, InputType, Missing, OnDespawn, Predicted, SchemaBuilder, Teleports, Type,
};

use super::*;
use crate::error::{Refusal, Result, WCAST_ERROR_SCHEMA, flags, refuse, unknown};
use crate::library::{Maybe, given, time_setting};
use crate::outline;
use crate::value::*;

type Node = outline::Node<WcastRow>;

const FIELD_FLAGS: u32 = WCAST_ROW_POSITION
    | WCAST_ROW_BULK
    | WCAST_ROW_INTERNED
    | WCAST_ROW_PER_AXIS
    | WCAST_ROW_REQUIRED
    | WCAST_ROW_REQUIRED_DETACH
    | WCAST_ROW_WEAK;
const STRENGTHS: u32 = WCAST_ROW_REQUIRED | WCAST_ROW_REQUIRED_DETACH | WCAST_ROW_WEAK;

fn fault(problem: impl std::fmt::Display) -> Refusal {
    refuse(WCAST_ERROR_SCHEMA, problem)
}

/// Names the row in a refusal.
fn about<T>(node: &Node, read: impl FnOnce(&WcastRow) -> Result<T>) -> Result<T> {
    read(&node.row).map_err(|refusal| match node.row.name.optional("name") {
        Ok(Some(name)) => refusal.at(format_args!("rows[{}] (`{name}`)", node.at)),
        _ => refusal.at(format_args!("rows[{}]", node.at)),
    })
}

/// Refuses whatever is set in vain, since that would be a limit or an audience that does not hold.
fn check(row: &WcastRow, is_component_field: bool) -> Result {
    let (kind, has) = (row.kind, |flags: u32| row.flags & flags != 0);
    let scaled = matches!(kind, WCAST_KIND_FLOAT | WCAST_KIND_VEC2 | WCAST_KIND_VEC3);
    let per_axis = has(WCAST_ROW_PER_AXIS);
    let members = [
        ("min and max", row.min != 0.0 || row.max != 0.0, scaled || kind == WCAST_KIND_INT),
        ("WCAST_ROW_PER_AXIS", per_axis, matches!(kind, WCAST_KIND_VEC2 | WCAST_KIND_VEC3)),
        ("min_y and max_y", row.min_y != 0.0 || row.max_y != 0.0, per_axis),
        ("min_z and max_z", row.min_z != 0.0 || row.max_z != 0.0, per_axis && kind == WCAST_KIND_VEC3),
        ("precision", row.precision != 0.0, scaled),
        ("bits", row.bits != 0, matches!(kind, WCAST_KIND_ANGLE | WCAST_KIND_ROTATION)),
        ("max_length", row.max_length != 0, matches!(kind, WCAST_KIND_TEXT | WCAST_KIND_BYTES)),
        ("WCAST_ROW_INTERNED", has(WCAST_ROW_INTERNED), kind == WCAST_KIND_TEXT),
        ("a reference's strength", has(STRENGTHS), kind == WCAST_KIND_ENTITY),
        ("a second strength", (row.flags & STRENGTHS).count_ones() > 1, false),
        ("audience", row.audience != 0, is_component_field),
        ("WCAST_ROW_POSITION or WCAST_ROW_BULK", has(WCAST_ROW_POSITION | WCAST_ROW_BULK), is_component_field),
        ("group, without WCAST_AUDIENCE_GROUP,", !row.group.is_null(), row.audience == WCAST_AUDIENCE_GROUP),
        ("caller or attach", row.caller != 0 || row.attach != 0, kind == WCAST_KIND_CALL),
        ("rate or timeout", row.rate != 0.0 || row.timeout != 0.0, kind == WCAST_KIND_CALL),
        ("missing", row.missing != 0, kind == WCAST_KIND_INPUT),
        ("reserved", row.reserved != 0, false),
    ];
    match members.into_iter().find(|&(_, set, suits)| set && !suits) {
        Some((member, ..)) => Err(fault(format!("{member} cannot be set on this row"))),
        None if !(row.precision >= 0.0 && row.precision.is_finite()) => Err(fault("precision must be above 0")),
        None => Ok(()),
    }
}

fn children<const N: usize>(node: &Node) -> Result<&[Node; N]> {
    const TAKES: [&str; 3] = ["none", "one: the type that it holds", "two: the types of its keys and of its values"];
    let count = node.children.len();
    about(node, |_| {
        node.children[..].try_into().map_err(|_| fault(format!("it has {count} rows under it, but takes {}", TAKES[N])))
    })
}

fn variant(node: &Node) -> Result<std::sync::Arc<str>> {
    children::<0>(node)?;
    about(node, |row| match row.kind {
        WCAST_KIND_VARIANT => {
            check(row, false).and(flags(row.flags, WCAST_ROW_FALLBACK)).and(row.name.text("name")).map(Into::into)
        }
        _ => Err(fault("a row under an enum must be of WCAST_KIND_VARIANT")),
    })
}

fn enumeration(node: &Node) -> Result<Type> {
    let variants = node.children.iter().map(variant).collect::<Result<_>>()?;
    let mut fallbacks = node.children.iter().filter(|child| child.row.flags & WCAST_ROW_FALLBACK != 0);
    match (fallbacks.next(), fallbacks.next()) {
        (None, _) => Ok(Type::Enum(variants)),
        (Some(fallback), None) => Ok(Type::EnumWithFallback(variants, variant(fallback)?)),
        (_, Some(second)) => about(second, |_| Err(fault("an enum has one fallback"))),
    }
}

/// The type of a row, with its range, precision and the like. `extra` are the flags that its place allows.
fn ty(node: &Node, is_component_field: bool, extra: u32) -> Result<Type> {
    let has = about(node, |row| check(row, is_component_field).and(flags(row.flags, FIELD_FLAGS | extra)))?;
    let (row, inner) = (&node.row, |node| nameless(node, 0).map(Box::new));
    let leaf = match row.kind {
        WCAST_KIND_BOOL => Type::Bool,
        WCAST_KIND_INT => Type::INT,
        WCAST_KIND_FLOAT => Type::FLOAT,
        WCAST_KIND_VEC2 => Type::VEC2,
        WCAST_KIND_VEC3 => Type::VEC3,
        WCAST_KIND_ANGLE => Type::ANGLE,
        WCAST_KIND_ROTATION => Type::ROTATION,
        WCAST_KIND_TEXT => Type::TEXT,
        WCAST_KIND_BYTES => Type::BYTES,
        WCAST_KIND_ENTITY => Type::REF,
        WCAST_KIND_ENUM => return enumeration(node),
        WCAST_KIND_STRUCT => return Ok(Type::Struct(fields(&node.children, false)?)),
        WCAST_KIND_OPTION => return Ok(Type::Option(inner(&children::<1>(node)?[0])?)),
        WCAST_KIND_LIST => return Ok(Type::List(inner(&children::<1>(node)?[0])?)),
        WCAST_KIND_MAP => {
            let [key, value] = children(node)?;
            return Ok(Type::Map(inner(key)?, inner(value)?));
        }
        _ => return about(node, |row| Err(unknown("WCAST_KIND_", row.kind))),
    };
    children::<0>(node)?;
    if row.kind == WCAST_KIND_INT && (row.min.fract() != 0.0 || row.max.fract() != 0.0) {
        return about(node, |_| Err(fault("the range of an integer must be whole numbers")));
    }
    let field = Field::new("", leaf)
        .when(row.min != 0.0 || row.max != 0.0, |field| field.range(row.min, row.max))
        .when(has(WCAST_ROW_PER_AXIS), |field| match row.kind {
            WCAST_KIND_VEC2 => field.bounds([row.min, row.min_y], [row.max, row.max_y]),
            _ => field.bounds([row.min, row.min_y, row.min_z], [row.max, row.max_y, row.max_z]),
        })
        .maybe(given(row.precision), Field::precision)
        .maybe(given(row.bits), |field, bits| field.bits(bits.try_into().unwrap_or(u8::MAX)))
        .when(has(WCAST_ROW_INTERNED), Field::interned)
        .maybe(given(row.max_length as usize), Field::max_len)
        .when(has(WCAST_ROW_REQUIRED), |field| field.required(OnDespawn::Despawn))
        .when(has(WCAST_ROW_REQUIRED_DETACH), |field| field.required(OnDespawn::Detach))
        .when(has(WCAST_ROW_WEAK), Field::weak);
    Ok(field.ty().clone())
}

fn nameless(node: &Node, extra: u32) -> Result<Type> {
    match node.row.name.is_null() {
        true => ty(node, false, extra),
        false => about(node, |_| Err(fault("a reply has no name, nor has the row under a list, a map or an option"))),
    }
}

fn fields<'a>(nodes: impl IntoIterator<Item = &'a Node>, of_component: bool) -> Result<Vec<Field>> {
    let field = |node| {
        let ty = ty(node, of_component, 0)?;
        about(node, |row| {
            let audience = match row.audience {
                WCAST_AUDIENCE_EVERYONE => Audience::Everyone,
                WCAST_AUDIENCE_OWNER => Audience::Owner,
                WCAST_AUDIENCE_OTHERS => Audience::Others,
                WCAST_AUDIENCE_GROUP => Audience::Group(row.group.text("group")?.into()),
                WCAST_AUDIENCE_SERVER => Audience::Server,
                other => return Err(unknown("WCAST_AUDIENCE_", other)),
            };
            Ok(Field::new(row.name.text("name")?, ty)
                .audience(audience)
                .when(row.flags & WCAST_ROW_POSITION != 0, Field::position)
                .when(row.flags & WCAST_ROW_BULK != 0, Field::bulk))
        })
    };
    nodes.into_iter().map(field).collect()
}

fn call(node: &Node, name: &str) -> Result<CallType> {
    let (replies, arguments): (Vec<_>, _) =
        node.children.iter().partition(|node| node.row.flags & WCAST_ROW_REPLY != 0);
    let reply = replies.first().map(|node| nameless(node, WCAST_ROW_REPLY)).transpose()?;
    let call = CallType::new(name, fields(arguments, false)?).maybe(reply, CallType::reply);
    about(node, |row| {
        if replies.len() > 1 {
            return Err(fault("a call has one reply at most: make it a struct"));
        }
        let caller = match row.caller {
            WCAST_CALLER_SERVER => Caller::Server,
            WCAST_CALLER_CLIENT => Caller::Client,
            WCAST_CALLER_ANY_CLIENT => Caller::AnyClient,
            other => return Err(unknown("WCAST_CALLER_", other)),
        };
        let attach = match row.attach {
            WCAST_ATTACH_POST => Attach::Post,
            WCAST_ATTACH_PRE => Attach::Pre,
            WCAST_ATTACH_NONE => Attach::None,
            WCAST_ATTACH_FAST => Attach::Fast,
            other => return Err(unknown("WCAST_ATTACH_", other)),
        };
        Ok(call
            .from(caller)
            .attach(attach)
            .when(row.flags & WCAST_ROW_UNRELIABLE != 0, CallType::unreliable)
            .when(row.flags & WCAST_ROW_UNORDERED != 0, CallType::unordered)
            .maybe(given(row.rate), CallType::rate)
            .maybe(time_setting(row.timeout, "timeout")?, CallType::timeout))
    })
}

fn declare(builder: SchemaBuilder, node: &Node) -> Result<SchemaBuilder> {
    let row = &node.row;
    let known = if row.kind == WCAST_KIND_CALL { WCAST_ROW_UNRELIABLE | WCAST_ROW_UNORDERED } else { 0 };
    let name = about(node, |_| check(row, false).and(flags(row.flags, known)).and(row.name.text("name")))?;
    match row.kind {
        WCAST_KIND_COMPONENT => Ok(builder.dynamic_component(name, fields(&node.children, true)?)),
        WCAST_KIND_CALL => Ok(builder.dynamic_call(call(node, name)?)),
        WCAST_KIND_INPUT => {
            let missing = about(node, |row| match row.missing {
                WCAST_MISSING_SKIP => Ok(Missing::Skip),
                WCAST_MISSING_REPEAT => Ok(Missing::Repeat),
                WCAST_MISSING_ZERO => Ok(Missing::Zero),
                other => Err(unknown("WCAST_MISSING_", other)),
            })?;
            Ok(builder.dynamic_input(InputType::new(name, fields(&node.children, false)?).missing(missing)))
        }
        WCAST_KIND_BUILT_IN => children::<0>(node).and(about(node, |_| match name {
            "Teleports" => Ok(builder.component::<Teleports>()),
            "Predicted" => Ok(builder.component::<Predicted>()),
            _ => Err(fault("the built-in components are `Teleports` and `Predicted`")),
        })),
        _ => about(node, |_| {
            Err(fault("a row of depth 0 must be a component, a call or an input: give a field depth 1"))
        }),
    }
}

pub(super) fn schema(rows: Vec<WcastRow>) -> Result<Schema> {
    Ok(outline::parse(rows, |row| row.depth, "rows")?.iter().try_fold(Schema::builder(), declare)?.build()?)
}
