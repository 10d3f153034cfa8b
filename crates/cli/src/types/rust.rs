//! Writes a module for the Rust client: a struct for each declaration, and the `schema` to expect.

use super::model::{Declaration, Leaf, Member, Model, Role, Shape};
use super::names::Scope;

const HEADER: &str =
    "// Written by `worldcast types`. Give `schema()` to a client: scales and lengths are the server's.\n\n";

const TYPES: &str = "Self Option Some None Result Ok Err String Vec Radians";
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait \
    true try type typeof unsafe unsized use virtual where while yield";

/// A reply has no field to be marked as an angle, so it needs a type that is one.
const RADIANS: &str = "/// An angle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Radians(pub f64);

impl worldcast::Data for Radians {
    fn data_type() -> worldcast::Type {
        worldcast::Type::ANGLE
    }

    fn to_value(&self) -> worldcast::Value {
        self.0.into()
    }

    fn from_value(value: &worldcast::Value) -> Option<Self> {
        value.get().map(Self)
    }
}

";

const INTEGERS: [(&str, i64, i64); 6] = [
    ("u8", 0, u8::MAX as i64),
    ("i8", i8::MIN as i64, i8::MAX as i64),
    ("u16", 0, u16::MAX as i64),
    ("i16", i16::MIN as i64, i16::MAX as i64),
    ("u32", 0, u32::MAX as i64),
    ("i32", i32::MIN as i64, i32::MAX as i64),
];

struct Module {
    source: String,
    scope: Scope,
}

/// An attribute with these settings, and with `name` unless the identifier spells it.
fn attribute(indent: &str, kind: &str, (name, identifier): (&str, &str), mut settings: Vec<String>) -> String {
    settings.extend((name != identifier).then(|| format!("name = {name:?}")));
    if settings.is_empty() { String::new() } else { format!("{indent}#[{kind}({})]\n", settings.join(", ")) }
}

fn holds_angles(shape: &Shape) -> bool {
    match shape {
        Shape::Option(inner) | Shape::List(inner) | Shape::Map(_, inner) => holds_angles(inner),
        other => matches!(other, Shape::Leaf(Leaf::Angle)),
    }
}

impl Module {
    /// The Rust type, after writing any struct or enum in it under a name like `hint`. `angle` is an angle's type.
    fn type_of(&mut self, shape: &Shape, hint: &str, angle: &str) -> String {
        let simple = match shape {
            Shape::Leaf(Leaf::Bool) => "bool",
            Shape::Leaf(Leaf::Float) => "f64",
            Shape::Leaf(Leaf::Angle) => angle,
            Shape::Leaf(Leaf::Vec2) => "worldcast::glam::DVec2",
            Shape::Leaf(Leaf::Vec3) => "worldcast::glam::DVec3",
            Shape::Leaf(Leaf::Rotation) => "worldcast::glam::DQuat",
            Shape::Leaf(Leaf::Text) => "String",
            Shape::Leaf(Leaf::Bytes) => "worldcast::Bytes",
            Shape::Leaf(Leaf::Reference) => "Option<worldcast::Entity>",
            Shape::Int(min, max) => INTEGERS.iter().find(|it| it.1 <= *min && *max <= it.2).map_or("i64", |it| it.0),
            Shape::Option(inner) => return format!("Option<{}>", self.type_of(inner, hint, angle)),
            Shape::List(inner) => return format!("Vec<{}>", self.type_of(inner, hint, angle)),
            Shape::Map(key, inner) => {
                let (key, inner) = (self.type_of(key, &format!("{hint} key"), angle), self.type_of(inner, hint, angle));
                return format!("std::collections::BTreeMap<{key}, {inner}>");
            }
            Shape::Enum(variants, fallback) => return self.write_enum(hint, variants, fallback.as_ref()),
            Shape::Struct(members) => {
                let identifier = self.scope.capitalised(hint);
                self.write_struct(&identifier, "#[derive(worldcast::Data, Debug, Clone, PartialEq)]\n", members);
                return identifier;
            }
        };
        simple.into()
    }

    fn write_enum(&mut self, hint: &str, variants: &[String], fallback: Option<&String>) -> String {
        let (identifier, mut scope) = (self.scope.capitalised(hint), Scope::without("Self"));
        self.source += "#[derive(worldcast::Data, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]\n";
        self.source += &format!("pub enum {identifier} {{\n");
        for name in variants {
            let variant = scope.capitalised(name);
            let settings = Vec::from_iter((fallback == Some(name)).then(|| "fallback".into()));
            self.source += &format!("{}    {variant},\n", attribute("    ", "field", (name, &variant), settings));
        }
        self.source += "}\n\n";
        identifier
    }

    fn write_struct(&mut self, identifier: &str, attributes: &str, members: &[Member]) {
        let (mut scope, mut body) = (Scope::without(KEYWORDS), String::new());
        for Member { name, shape, .. } in members {
            let (field, ty) = (scope.lower_case(name), self.type_of(shape, &format!("{identifier} {name}"), "f64"));
            let settings = Vec::from_iter(holds_angles(shape).then(|| "angle".into()));
            body += &format!("{}    pub {field}: {ty},\n", attribute("    ", "field", (name, &field), settings));
        }
        let body = if body.is_empty() { ";".into() } else { format!(" {{\n{body}}}") };
        self.source += &format!("{attributes}pub struct {identifier}{body}\n\n");
    }

    /// Returns the builder's method that declares it.
    fn declare(&mut self, identifier: &str, Declaration { role, name, members, reply, .. }: &Declaration) -> String {
        let derived = match role {
            Role::Component => "Component",
            Role::ClientCall | Role::ServerCall => "Call",
            Role::Input => "Input",
        };
        let mut settings = Vec::from_iter((*role == Role::ClientCall).then(|| "from_client".to_string()));
        let reply = reply.iter().map(|reply| self.type_of(reply, &format!("{identifier} reply"), "Radians"));
        settings.extend(reply.map(|reply| format!("reply = {reply}")));
        let kind = derived.to_lowercase();
        let attributes = format!(
            "/// {}.\n#[derive(worldcast::{derived}, Debug, Clone, PartialEq)]\n{}",
            role.noun(),
            attribute("", &kind, (name, identifier), settings)
        );
        self.write_struct(identifier, &attributes, members);
        format!("        .{kind}::<{identifier}>()\n")
    }
}

pub fn write(model: &Model) -> String {
    let mut module = Module { source: HEADER.into(), scope: Scope::without(TYPES) };
    // Every schema starts with `Parent`, which a client reads with `parent` and `children`.
    let declarations = Role::ALL.into_iter().flat_map(|role| model.declarations(role)).skip(1);
    // Declarations get their names before the types inside them do.
    let named: Vec<_> = declarations.map(|it| (module.scope.capitalised(&it.name), it)).collect();
    if named.iter().any(|(_, it)| it.reply.as_ref().is_some_and(holds_angles)) {
        module.source += RADIANS;
    }
    let methods: String =
        named.iter().map(|(identifier, declaration)| module.declare(identifier, declaration)).collect();
    format!(
        "{}/// The types to expect of the server.\npub fn schema() -> worldcast::Result<worldcast::Schema> {{\n    \
         worldcast::Schema::builder()\n{methods}        .build()\n}}\n",
        module.source
    )
}
