//! Derive macros that build Worldcast's schema values from Rust types. Use them through the `worldcast` crate.

mod attributes;

use attributes::{Member, members, type_name};
use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::{DataEnum, DeriveInput, Error, Result, parse_macro_input};

/// Makes a struct a component. `#[component(name = "…")]` renames it.
///
/// Each field takes `#[field(…)]` with any of:
///
/// | setting | for | meaning |
/// |---|---|---|
/// | `range = -5..=5` | integers, floats, vectors | the values allowed |
/// | `min = [0, 0, 0], max = [9, 9, 1]` | vectors | the same, for each axis |
/// | `precision = 0.01` | floats, vectors | the step; without it a full `f32` is sent |
/// | `angle` | floats | radians, which wrap around |
/// | `bits = 10` | angles, rotations | the precision |
/// | `position` | vectors | the entity's place, for views and queries |
/// | `max_len = 32` | strings, bytes | the most bytes |
/// | `interned` | strings | sent once to each client |
/// | `required`, `required(detach)`, `weak` | entities | whether the target comes along, and what its despawn does |
/// | `owner`, `others`, `group = "team"`, `server` | any | who is sent the field |
/// | `bulk` | strings, bytes, collections | may arrive after the rest of the entity |
/// | `name = "…"` | any | its name in the schema |
#[proc_macro_derive(Component, attributes(component, field))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    component(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a struct, or an enum whose variants have no fields, be a field. Members take `#[field(…)]`, and
/// variants `#[field(name = "…")]`. One variant may be the `#[field(fallback)]`, which a client reads for any that
/// only the server has.
#[proc_macro_derive(Data, attributes(field))]
pub fn derive_data(input: TokenStream) -> TokenStream {
    let input: DeriveInput = parse_macro_input!(input);
    let data = match &input.data {
        syn::Data::Enum(variants) => enum_data(&input, variants),
        _ => members(&input).map(|members| struct_data(&input, &members)),
    };
    data.unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct the arguments of a remote call. Its fields take `#[field(…)]`, and it takes `#[call(…)]`:
///
/// | setting | meaning |
/// |---|---|
/// | `from_client` | a client makes it, on the zone or on an entity that it owns |
/// | `from_any_client` | the same, on any entity that it holds |
/// | `pre`, `post`, `no_attach`, `fast` | its attachment; the default is `post` |
/// | `unreliable`, `unordered` | the default is reliable and ordered |
/// | `reply = Type` | it is a request |
/// | `rate = 5` | how many a second each client may make |
/// | `timeout = 2.5` | seconds that it may wait to be sent, or for its reply |
/// | `name = "…"` | its name in the schema |
#[proc_macro_derive(Call, attributes(call, field))]
pub fn derive_call(input: TokenStream) -> TokenStream {
    call(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct an input: what a player does in one tick. Its fields take `#[field(…)]`, and it takes `#[input(…)]`:
///
/// | setting | meaning |
/// |---|---|
/// | `missing = skip`, `missing = repeat`, `missing = zero` | what stands in while one is late; the default is `skip` |
/// | `name = "…"` | its name in the schema |
#[proc_macro_derive(Input, attributes(input, field))]
pub fn derive_input(input: TokenStream) -> TokenStream {
    player_input(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn component(input: &DeriveInput) -> Result<Tokens> {
    let (name, _) = type_name(input, "component", |meta| Err(meta.error("expected `name = \"…\"`")))?;
    let (ident, members) = (&input.ident, members(input)?);
    let fields = members.iter().map(|member| &member.field);
    let writes =
        members.iter().enumerate().map(|(index, Member { key, .. })| quote!(writer.field(#index, &self.#key)?;));
    let (names, record) = (members.iter().map(|member| &member.name), record(&members));
    let reads = (0u8..=u8::MAX)
        .zip(&members)
        .map(|(index, Member { key, name, .. })| quote!(#key: reader.field(#index, #name)?));
    Ok(quote! {
        #[allow(unused_variables)]
        impl ::worldcast::Component for #ident {
            const NAME: &'static str = #name;
            const FIELD_NAMES: &'static [&'static str] = &[#(#names),*];

            fn fields() -> ::std::vec::Vec<::worldcast::Field> {
                ::std::vec![#(#fields),*]
            }

            #[inline(always)]
            fn write(&self, writer: &mut ::worldcast::FieldWriter<'_>) -> ::worldcast::Result<()> {
                #(#writes)*
                ::std::result::Result::Ok(())
            }

            fn members(&self) -> ::worldcast::Value {
                #record
            }

            #[inline]
            fn read(reader: &::worldcast::FieldReader<'_>) -> ::std::option::Option<Self> {
                ::std::option::Option::Some(Self { #(#reads),* })
            }
        }
    })
}

/// Implements `Data`. `more` has the methods that have a default.
fn data(input: &DeriveInput, ty: Tokens, to_value: Tokens, from_value: Tokens, more: Tokens) -> Tokens {
    let ident = &input.ident;
    quote! {
        impl ::worldcast::Data for #ident {
            fn data_type() -> ::worldcast::Type {
                #ty
            }

            fn to_value(&self) -> ::worldcast::Value {
                #to_value
            }

            fn from_value(value: &::worldcast::Value) -> ::std::option::Option<Self> {
                use ::std::option::Option::{None, Some};
                #from_value
            }

            #more
        }
    }
}

/// An expression for the value of `self`.
fn record(members: &[Member]) -> Tokens {
    let values =
        members.iter().map(|Member { key, name, .. }| quote!((#name, ::worldcast::Data::to_value(&self.#key))));
    quote!(::worldcast::Value::record([#(#values),*]))
}

fn struct_data(input: &DeriveInput, members: &[Member]) -> Tokens {
    let fields = members.iter().map(|member| &member.field);
    let reads = members
        .iter()
        .map(|Member { key, name, .. }| quote!(#key: value.member(#name).unwrap_or(&::worldcast::Value::None).get()?));
    let names: Vec<_> = members.iter().map(|member| &member.name).collect();
    let (keys, places): (Vec<_>, Vec<_>) = members.iter().map(|member| &member.key).zip(0usize..).unzip();
    data(
        input,
        quote!(::worldcast::Type::Struct(::std::vec![#(#fields),*])),
        record(members),
        quote!(match value {
            ::worldcast::Value::None | ::worldcast::Value::Struct(_) => Some(Self { #(#reads),* }),
            _ => None,
        }),
        quote! {
            #[inline]
            fn write_numbers(&self, ty: &::worldcast::Type, _numbers: &mut [f64]) -> bool {
                ty.members_named([#(#names),*]).is_some_and(|_found| {
                    true #(&& ::worldcast::Data::write_numbers(&self.#keys, _found[#places].0, &mut _numbers[_found[#places].1..]))*
                })
            }

            #[inline]
            fn read_numbers(ty: &::worldcast::Type, _numbers: &[f64]) -> ::std::option::Option<Self> {
                let _found = ty.members_named([#(#names),*])?;
                ::std::option::Option::Some(Self {
                    #(#keys: ::worldcast::Data::read_numbers(_found[#places].0, &_numbers[_found[#places].1..])?),*
                })
            }
        },
    )
}

fn enum_data(input: &DeriveInput, variants: &DataEnum) -> Result<Tokens> {
    if let Some(variant) = variants.variants.iter().find(|variant| !variant.fields.is_empty()) {
        return Err(Error::new_spanned(variant, "a variant cannot have fields: put them in a struct beside the enum"));
    }
    let idents: Vec<_> = variants.variants.iter().map(|variant| &variant.ident).collect();
    let (names, marks): (Vec<_>, Vec<_>) = variants.variants.iter().map(attributes::variant).collect::<Result<_>>()?;
    let listed = quote!(::std::vec![#(#names.into()),*]);
    let mut fallbacks = idents.iter().zip(&names).zip(marks).filter_map(|(variant, marked)| marked.then_some(variant));
    let (ty, unknown) = match (fallbacks.next(), fallbacks.next()) {
        (None, _) => (quote!(Enum(#listed)), quote!()),
        (Some((ident, name)), None) => (
            quote!(EnumWithFallback(#listed, #name.into())),
            quote!(::worldcast::Value::Text(_) => Some(Self::#ident {}),),
        ),
        (_, Some((ident, _))) => return Err(Error::new_spanned(ident, "an enum has one fallback")),
    };
    let first = idents.first().ok_or_else(|| Error::new_spanned(input, "an enum needs a variant"))?;
    Ok(data(
        input,
        quote!(::worldcast::Type::#ty),
        quote!(::worldcast::Value::from(match self { #(Self::#idents {} => #names),* })),
        quote!(match value {
            ::worldcast::Value::None => Some(Self::#first {}),
            #(::worldcast::Value::Text(name) if &**name == #names => Some(Self::#idents {}),)*
            #unknown
            _ => None,
        }),
        quote! {
            fn write_numbers(&self, ty: &::worldcast::Type, numbers: &mut [f64]) -> bool {
                let ::worldcast::Type::Enum(variants) = ty else { return false };
                let name = match self { #(Self::#idents {} => #names),* };
                variants.iter().position(|variant| &**variant == name).map(|at| numbers[0] = at as f64).is_some()
            }
        },
    ))
}

fn call(input: &DeriveInput) -> Result<Tokens> {
    let named = type_name(input, "call", attributes::call_setting)?;
    declared(input, named, [quote!(Call), quote!(call_type), quote!(CallType)])
}

fn player_input(input: &DeriveInput) -> Result<Tokens> {
    let named = type_name(input, "input", attributes::input_setting)?;
    declared(input, named, [quote!(Input), quote!(input_type), quote!(InputType)])
}

/// Implements `Data`, and a trait whose one method gives the struct's declaration.
fn declared(
    input: &DeriveInput,
    (name, settings): (String, Vec<Tokens>),
    [implemented, method, declaration]: [Tokens; 3],
) -> Result<Tokens> {
    let (ident, members) = (&input.ident, members(input)?);
    let data = struct_data(input, &members);
    let fields = members.iter().map(|member| &member.field);
    Ok(quote! {
        #data

        impl ::worldcast::#implemented for #ident {
            const NAME: &'static str = #name;

            fn #method() -> ::worldcast::#declaration {
                ::worldcast::#declaration::new(#name, [#(#fields),*]) #(#settings)*
            }
        }
    })
}
