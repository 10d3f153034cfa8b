//! What is wrong in a world, and on which line.

use std::fmt;

use mlua::{Function, Lua};

use crate::limits::MAX_LINE_BYTES;

/// Any error. It becomes a [`Fault`] where a handler ends.
pub(crate) type Error = Box<dyn std::error::Error>;
pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A fault in a world's files. It prints as `zones/town.luau:12: …`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub(crate) place: Place,
    pub(crate) message: String,
    pub(crate) callers: Vec<Place>,
}

impl Fault {
    /// The file, from the world's folder.
    pub fn file(&self) -> &str {
        &self.place.file
    }

    /// The line, from 1, unless the whole file is at fault.
    pub fn line(&self) -> Option<usize> {
        self.place.line
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Finds where an error was raised. One that names no place is put down to `fallback`.
    pub(crate) fn of(error: &(dyn std::error::Error + 'static), fallback: &Place) -> Self {
        if let Some(fault) = error.downcast_ref::<Self>() {
            return fault.clone();
        }
        let Some(mut error) = error.downcast_ref::<mlua::Error>() else { return fallback.fault(error) };
        let (mut trace, mut argument) = ("", String::new());
        let text = loop {
            match error {
                mlua::Error::CallbackError { traceback, cause } => (trace, error) = (traceback, cause),
                mlua::Error::BadArgument { pos, cause, .. } => {
                    error = cause;
                    if matches!(error, mlua::Error::FromLuaConversionError { .. }) {
                        argument = format!("argument {pos}: ");
                    }
                }
                mlua::Error::ExternalError(inner) => match inner.downcast_ref::<Self>() {
                    Some(fault) => return fault.clone(),
                    None => break inner.to_string(),
                },
                mlua::Error::FromLuaConversionError { to, .. } if to == "userdata" => break COLON.into(),
                mlua::Error::FromLuaConversionError { from: "string", to, .. } if noun(to) == "a string" => {
                    break NOT_UTF8.into();
                }
                mlua::Error::StackError => break OUT_OF_SLOTS.into(),
                mlua::Error::UserDataTypeMismatch => break COLON.into(),
                mlua::Error::FromLuaConversionError { from, to, .. } => {
                    break format!("expected {}, but got {}", noun(to), noun(from));
                }
                mlua::Error::MemoryError(_) => break OUT_OF_MEMORY.into(),
                mlua::Error::RuntimeError(text) | mlua::Error::SyntaxError { message: text, .. } => break text.clone(),
                other => break other.to_string(),
            }
        };
        let (text, trace) = text.split_once("\nstack traceback:").unwrap_or((&text, trace));
        let mut callers: Vec<_> = trace.lines().filter_map(|line| Some(Place::split(line.trim())?.0)).collect();
        callers.dedup();
        let (place, text) = Place::split(text).unwrap_or_else(|| (callers.first().unwrap_or(fallback).clone(), text));
        // Each coroutine that an error leaves puts its own line in front, and so does raising one again.
        let (place, text) =
            std::iter::successors(Some((place, text)), |outer| Place::split(outer.1)).last().expect("it has a first");
        callers.retain(|caller| *caller != place);
        let text = match text {
            "error in error handling" => "stack overflow",
            // A coroutine passes this on as words alone.
            "not enough memory" => OUT_OF_MEMORY,
            "attempt to yield across metamethod/C-call boundary" => YIELD,
            text => text,
        };
        let hint = if text.ends_with("readonly table") { READ_ONLY } else { "" };
        Self { callers, ..place.fault(format_args!("{argument}{text}{hint}")) }
    }
}

pub(crate) const OUT_OF_MEMORY: &str = "the script ran out of memory: keep less, or raise `memory_mb` in world.toml";
/// mlua keeps each value that Rust holds in one of a million slots, and those take Luau's memory too.
pub(crate) const OUT_OF_SLOTS: &str = "the script has handed over too many strings, tables and functions at once: \
    use fewer, or raise `memory_mb` in world.toml if they are under a million";
pub(crate) const NOT_UTF8: &str = "the string is not UTF-8";
const YIELD: &str = "this cannot yield: wait with `zone.after`, or run the code in a coroutine of your own";
const COLON: &str = "call a method with a colon, as in player:travel(…)";
const READ_ONLY: &str = ": change a `table.clone` of it, or edit a field with `entity:insert`, `set` or `remove`";

/// A designer's word for one of mlua's, serde's or Rust's names of a type.
pub(crate) fn noun(name: &str) -> &str {
    match name {
        "f32" | "f64" | "number" | "integer" => "a number",
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number from 0 up",
        "i8" | "i16" | "i32" | "i64" => "a whole number",
        "String" | "string" | "BorrowedStr" => "a string",
        "bool" | "boolean" | "a boolean" => "true or false",
        "Vec" | "a sequence" | "sequence" => "a list",
        "table" | "a map" | "map" => "a table",
        "function" => "a function",
        "vector" => "a vector",
        "buffer" => "a buffer",
        "unit value" => "nil",
        _ if name.starts_with("struct ") => "a table",
        _ => name,
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)?;
        self.callers.iter().try_for_each(|caller| write!(f, "\n    called from {caller}"))
    }
}

impl std::error::Error for Fault {}

/// A line of one of a world's files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub file: String,
    pub line: Option<usize>,
}

impl Place {
    pub fn file(file: &str) -> Self {
        Self { file: file.into(), line: None }
    }

    /// The line that holds the byte at `offset` of a file's `text`.
    pub fn within(file: &str, text: &[u8], offset: usize) -> Self {
        Self { file: file.into(), line: Some(1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()) }
    }

    /// The line of Luau that is running.
    pub fn current(lua: &Lua) -> Self {
        let frame = |debug: &mlua::debug::Debug| Self::of_chunk(debug.source().source.as_deref(), debug.current_line());
        (0..).map_while(|level| lua.inspect_stack(level, frame)).flatten().next().unwrap_or_default()
    }

    /// The line where a function begins.
    pub fn of_function(function: &Function) -> Self {
        let info = function.info();
        Self::of_chunk(info.source.as_deref(), info.line_defined).unwrap_or_default()
    }

    fn of_chunk(name: Option<&str>, line: Option<usize>) -> Option<Self> {
        Some(Self { file: name?.strip_prefix('@')?.into(), line })
    }

    /// Takes `file.luau:12:` from the front of one of Luau's messages.
    fn split(text: &str) -> Option<(Self, &str)> {
        let (stem, rest) = text.split_once(".luau:")?;
        let (line, rest) = rest.split_once(':').filter(|_| !stem.contains([':', '\n']))?;
        Some((Self { file: format!("{stem}.luau"), line: Some(line.parse().ok()?) }, rest.trim_start()))
    }

    /// A fault here.
    pub fn fault(&self, message: impl fmt::Display) -> Fault {
        Fault { place: self.clone(), message: shorten(message.to_string()), callers: Vec::new() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

pub(crate) fn shorten(mut text: String) -> String {
    if text.len() > MAX_LINE_BYTES {
        text.truncate(text.floor_char_boundary(MAX_LINE_BYTES));
        text.push('…');
        text.shrink_to_fit();
    }
    text
}

/// Makes an error fit to cross Luau, whose limit does not count its size.
pub(crate) fn raise(error: impl Into<Error>) -> mlua::Error {
    match error.into().downcast() {
        Ok(error) => *error,
        Err(fault) if fault.is::<Fault>() => mlua::Error::external(fault),
        Err(other) => mlua::Error::external(shorten(other.to_string())),
    }
}

/// `name` is none of the `known` names of a `what`. It suggests the nearest, or else lists them if they are few.
pub(crate) fn unknown(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> worldcast_systems::Fault {
    let mut known: Vec<_> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let fault = worldcast_systems::Fault::unknown(what, name, &known);
    if fault.problem().ends_with('?') || !(1..=16).contains(&known.len()) {
        return fault;
    }
    known.sort();
    worldcast_systems::Fault::new(format!("{fault}: the choices are {}", known.join(", ")))
}
