//! Writes a module for the JavaScript client: a type for each declaration, and the `schema` to expect.

use super::model::{Declaration, Leaf, Member, Model, Role, Shape};
use super::names::Scope;
use crate::terminal::quoted;

const HEADER: &str = "// Written by `worldcast types`. Pass `schema` to `connect` as the option `expect`.

import type { Entity, Expected } from \"worldcast\";

export type { Entity };

";

fn key(name: &str) -> String {
    let bare = name.starts_with(char::is_alphabetic) && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    if bare { name.into() } else { quoted(name) }
}

fn joined<T>(items: impl IntoIterator<Item = T>, between: &str, write: impl Fn(T) -> String) -> String {
    items.into_iter().map(write).collect::<Vec<_>>().join(between)
}

fn property(member: &Member) -> String {
    format!("{}{}: {}", key(&member.name), if member.optional { "?" } else { "" }, type_of(&member.shape))
}

fn type_of(shape: &Shape) -> String {
    match shape {
        Shape::Leaf(Leaf::Bool) => "boolean".into(),
        Shape::Leaf(Leaf::Float | Leaf::Angle) | Shape::Int(..) => "number".into(),
        Shape::Leaf(Leaf::Vec2) => "readonly [number, number]".into(),
        Shape::Leaf(Leaf::Vec3) => "readonly [number, number, number]".into(),
        Shape::Leaf(Leaf::Rotation) => "readonly [number, number, number, number]".into(),
        Shape::Leaf(Leaf::Text) => "string".into(),
        Shape::Leaf(Leaf::Bytes) => "Uint8Array".into(),
        Shape::Leaf(Leaf::Reference) => "Entity | null".into(),
        Shape::Enum(variants, _) => joined(variants, " | ", |variant| quoted(variant)),
        Shape::Option(inner) => format!("{} | null", type_of(inner)),
        Shape::List(inner) => format!("ReadonlyArray<{}>", type_of(inner)),
        Shape::Map(key, inner) => format!("ReadonlyMap<{}, {}>", type_of(key), type_of(inner)),
        Shape::Struct(members) if members.is_empty() => "Record<string, never>".into(),
        Shape::Struct(members) => format!("{{ {} }}", joined(members, "; ", |it| format!("readonly {}", property(it)))),
    }
}

fn describe_member(member: &Member) -> String {
    format!("{{ name: {}, type: {} }}", quoted(&member.name), describe(&member.shape))
}

/// A shape as the client's `Type`.
fn describe(shape: &Shape) -> String {
    let (kind, rest) = match shape {
        Shape::Leaf(leaf) => return format!("{{ kind: \"{}\" }}", format!("{leaf:?}").to_lowercase()),
        Shape::Int(min, max) => ("int", format!("min: {min}, max: {max}")),
        Shape::Enum(variants, fallback) => {
            let fallback = joined(fallback, "", |name| format!(", fallback: {}", quoted(name)));
            ("enum", format!("variants: [{}]{fallback}", joined(variants, ", ", |variant| quoted(variant))))
        }
        Shape::Option(inner) => ("option", format!("inner: {}", describe(inner))),
        Shape::List(inner) => ("list", format!("inner: {}", describe(inner))),
        Shape::Map(key, inner) => ("map", format!("key: {}, inner: {}", describe(key), describe(inner))),
        Shape::Struct(members) => ("struct", format!("fields: [{}]", joined(members, ", ", describe_member))),
    };
    format!("{{ kind: \"{kind}\", {rest} }}")
}

/// A line for each member, or nothing at all.
fn lines(members: &[Member], indent: &str, write: impl Fn(&Member) -> String) -> String {
    let lines = joined(members, "", |member| format!("\n{indent}  {}", write(member)));
    if lines.is_empty() { lines } else { format!("{lines}\n{indent}") }
}

fn expectation(Declaration { role, name, members, reply, .. }: &Declaration) -> String {
    let caller = match role {
        Role::ClientCall => " caller: \"anyone\",",
        Role::ServerCall => " caller: \"server\",",
        _ => "",
    };
    let reply = joined(reply, "", |reply| format!(" reply: {},", describe(reply)));
    let fields = lines(members, "    ", |member| format!("{},", describe_member(member)));
    format!("    {{ name: {},{caller}{reply} fields: [{fields}] }},\n", quoted(name))
}

pub fn write(model: &Model) -> String {
    let mut scope = Scope::without("Entity Expected Types Record ReadonlyArray ReadonlyMap Uint8Array");
    let (mut source, mut types) = (HEADER.to_string(), String::new());
    for (role, group) in Role::ALL.into_iter().zip(["components", "clientCalls", "serverCalls", "inputs"]) {
        types += &format!("  {group}: {{\n");
        for Declaration { name, members, reply, .. } in model.declarations(role) {
            let identifier = scope.capitalised(name);
            let body = match lines(members, "", |member| format!("{};", property(member))) {
                body if body.is_empty() => "Record<string, never>".into(),
                body => format!("{{{body}}}"),
            };
            source += &format!("/** {}. */\nexport type {identifier} = {body};\n\n", role.noun());
            let entry = match role {
                Role::Component | Role::Input => identifier,
                _ => format!("{{ args: {identifier}; reply: {} }}", reply.as_ref().map_or("void".into(), type_of)),
            };
            types += &format!("    {}: {entry};\n", key(name));
        }
        types += "  };\n";
    }
    let expected = |role| joined(model.declarations(role), "", expectation);
    let [components, client_calls, server_calls, inputs] = Role::ALL.map(expected);
    format!(
        "{source}export type Types = {{\n{types}}};\n\nexport const schema: Expected<Types> = {{\n  components: [\n\
         {components}  ],\n  calls: [\n{client_calls}{server_calls}  ],\n  inputs: [\n{inputs}  ],\n}};\n"
    )
}
