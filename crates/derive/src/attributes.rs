//! Turns attributes into calls of the schema's builder methods, which do the checking.

use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, DeriveInput, Error, Expr, ExprArray, ExprRange, LitStr, RangeLimits, Result};

/// A field of a Rust struct.
pub struct Member {
    /// How Rust names it.
    pub key: syn::Member,
    /// How the schema names it.
    pub name: String,
    /// An expression that builds its `Field`.
    pub field: Tokens,
}

/// Reads the attributes called `attribute`: a new name, and whatever `setting` makes of the rest.
fn settings(
    attributes: &[Attribute],
    attribute: &str,
    mut name: String,
    mut setting: impl FnMut(&ParseNestedMeta) -> Result<Tokens>,
) -> Result<(String, Vec<Tokens>)> {
    let mut settings = Vec::new();
    for found in attributes.iter().filter(|found| found.path().is_ident(attribute)) {
        found.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                name = meta.value()?.parse::<LitStr>()?.value();
            } else {
                settings.push(setting(&meta)?);
            }
            Ok(())
        })?;
    }
    Ok((name, settings))
}

pub fn type_name(
    input: &DeriveInput,
    attribute: &str,
    setting: impl FnMut(&ParseNestedMeta) -> Result<Tokens>,
) -> Result<(String, Vec<Tokens>)> {
    settings(&input.attrs, attribute, input.ident.unraw().to_string(), setting)
}

/// A variant's name, and whether it is the fallback.
pub fn variant(variant: &syn::Variant) -> Result<(String, bool)> {
    let fallback = |meta: &ParseNestedMeta| match word(meta).as_str() {
        "fallback" => Ok(quote!()),
        _ => Err(meta.error("expected `fallback` or `name = \"…\"`")),
    };
    let (name, found) = settings(&variant.attrs, "field", variant.ident.unraw().to_string(), fallback)?;
    Ok((name, !found.is_empty()))
}

pub fn members(input: &DeriveInput) -> Result<Vec<Member>> {
    let syn::Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "expected a struct: an enum can derive `Data` and be its field"));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a type in a schema has one name, so it cannot be generic"));
    }
    let member = |(field, key): (&syn::Field, syn::Member)| {
        let name = match &key {
            syn::Member::Named(ident) => ident.unraw().to_string(),
            syn::Member::Unnamed(_) if data.fields.len() == 1 => "value".into(),
            syn::Member::Unnamed(index) => index.index.to_string(),
        };
        let mut late = Late::default();
        let (name, early) = settings(&field.attrs, "field", name, |meta| field_setting(meta, &mut late))?;
        let bounds = match (late.min, late.max) {
            (Some(min), Some(max)) => quote!(.bounds(#min, #max)),
            (None, None) => quote!(),
            _ => return Err(Error::new_spanned(field, "`min` and `max` go together")),
        };
        let (ty, bits) = (&field.ty, late.bits);
        Ok(Member { key, field: quote!(::worldcast::Field::of::<#ty>(#name) #(#early)* #bounds #bits), name })
    };
    data.fields.iter().zip(data.fields.members()).map(member).collect()
}

/// Settings that are applied after the others, in whatever order they were written.
#[derive(Default)]
struct Late {
    min: Option<Tokens>,
    max: Option<Tokens>,
    bits: Option<Tokens>,
    has_audience: bool,
}

fn word(meta: &ParseNestedMeta) -> String {
    meta.path.get_ident().map(ToString::to_string).unwrap_or_default()
}

fn expression(meta: &ParseNestedMeta) -> Result<Expr> {
    meta.value()?.parse()
}

fn field_setting(meta: &ParseNestedMeta, late: &mut Late) -> Result<Tokens> {
    let mut audience = |audience: Tokens| match std::mem::replace(&mut late.has_audience, true) {
        true => Err(meta.error("a field has one audience")),
        false => Ok(quote!(.audience(::worldcast::Audience::#audience))),
    };
    let method = &meta.path;
    match word(meta).as_str() {
        "angle" | "position" | "interned" | "weak" | "bulk" => Ok(quote!(.#method())),
        "owner" => audience(quote!(Owner)),
        "others" => audience(quote!(Others)),
        "server" => audience(quote!(Server)),
        "group" => expression(meta).and_then(|name| audience(quote!(Group((#name).into())))),
        "precision" => expression(meta).map(|step| quote!(.precision((#step) as f64))),
        "max_len" => expression(meta).map(|bytes| quote!(.max_len(#bytes))),
        "range" => match expression(meta)? {
            Expr::Range(ExprRange { start: Some(min), end: Some(max), limits: RangeLimits::Closed(_), .. }) => {
                Ok(quote!(.range((#min) as f64, (#max) as f64)))
            }
            other => Err(Error::new_spanned(other, "expected a range with both ends included, as in `-5..=5`")),
        },
        end @ ("min" | "max") => {
            let parts = meta.value()?.parse::<ExprArray>()?.elems.into_iter();
            *if end == "min" { &mut late.min } else { &mut late.max } = Some(quote!([#((#parts) as f64),*]));
            Ok(quote!())
        }
        "bits" => {
            late.bits = Some(expression(meta).map(|count| quote!(.bits(#count)))?);
            Ok(quote!())
        }
        "required" => {
            let mut policy = quote!(Despawn);
            if meta.input.peek(syn::token::Paren) {
                meta.parse_nested_meta(|inner| {
                    policy = match word(&inner).as_str() {
                        "despawn" => quote!(Despawn),
                        "detach" => quote!(Detach),
                        _ => return Err(inner.error("expected `despawn` or `detach`")),
                    };
                    Ok(())
                })?;
            }
            Ok(quote!(.required(::worldcast::OnDespawn::#policy)))
        }
        _ => Err(meta.error(
            "expected one of range, min, max, precision, angle, bits, position, max_len, interned, required, weak, \
             owner, others, group, server, bulk, name",
        )),
    }
}

pub fn call_setting(meta: &ParseNestedMeta) -> Result<Tokens> {
    let method = &meta.path;
    match word(meta).as_str() {
        "from_client" => Ok(quote!(.from(::worldcast::Caller::Client))),
        "from_any_client" => Ok(quote!(.from(::worldcast::Caller::AnyClient))),
        "pre" => Ok(quote!(.attach(::worldcast::Attach::Pre))),
        "post" => Ok(quote!(.attach(::worldcast::Attach::Post))),
        "no_attach" => Ok(quote!(.attach(::worldcast::Attach::None))),
        "fast" => Ok(quote!(.attach(::worldcast::Attach::Fast))),
        "unreliable" | "unordered" => Ok(quote!(.#method())),
        "reply" => meta.value()?.parse::<syn::Type>().map(|ty| quote!(.reply(<#ty as ::worldcast::Data>::data_type()))),
        "rate" => expression(meta).map(|rate| quote!(.rate((#rate) as f64))),
        "timeout" => expression(meta).map(
            |seconds| quote!(.timeout(::std::time::Duration::try_from_secs_f64((#seconds) as f64).unwrap_or_default())),
        ),
        _ => Err(meta.error(
            "expected one of from_client, from_any_client, pre, post, no_attach, fast, unreliable, unordered, reply, \
             rate, timeout, name",
        )),
    }
}

pub fn input_setting(meta: &ParseNestedMeta) -> Result<Tokens> {
    if word(meta) != "missing" {
        return Err(meta.error("expected `missing` or `name`"));
    }
    let policy: syn::Ident = meta.value()?.parse()?;
    match policy.to_string().as_str() {
        "skip" => Ok(quote!(.missing(::worldcast::Missing::Skip))),
        "repeat" => Ok(quote!(.missing(::worldcast::Missing::Repeat))),
        "zero" => Ok(quote!(.missing(::worldcast::Missing::Zero))),
        _ => Err(Error::new_spanned(policy, "expected `skip`, `repeat` or `zero`")),
    }
}
