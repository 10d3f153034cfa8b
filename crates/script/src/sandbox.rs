//! A Luau machine that reaches nothing but its world's scripts and the built-in modules.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::chunk::ChunkMode;
use mlua::{FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, LuaOptions, StdLib, Table, Value, Variadic, VmState};

use crate::budget::Budget;
use crate::fault::{Place, Result, raise, shorten, unknown};
use crate::world::Files;

/// What the names of built-in modules start with.
const BUILT_IN: &str = "@worldcast/";
const STRICT: &str = "worldcast.strict";

/// What one load of a script has required. A module that is still loading has no value yet.
pub(crate) struct Modules {
    pub files: Rc<Files>,
    pub loaded: BTreeMap<String, Option<Value>>,
}

pub(crate) struct Sandbox {
    pub lua: Lua,
    pub budget: Rc<Budget>,
    pub modules: Rc<RefCell<Modules>>,
}

/// Makes the built-in module with a name.
type BuiltIn = fn(&Lua, &str) -> Result<Table>;

#[derive(Clone)]
struct Loader {
    modules: Rc<RefCell<Modules>>,
    built_in: BuiltIn,
    library: Table,
    budget: Rc<Budget>,
    overrun: &'static str,
}

impl Sandbox {
    pub fn new(
        files: Rc<Files>,
        memory: usize,
        overrun: &'static str,
        built_in: BuiltIn,
        print: fn(&Lua, String),
    ) -> Result<Self> {
        let libraries = StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::UTF8 | StdLib::BIT;
        let libraries = libraries | StdLib::MATH | StdLib::BUFFER | StdLib::VECTOR;
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        let library = lua.globals();
        for name in ["require", "loadstring", "getfenv", "setfenv", "collectgarbage"] {
            library.raw_remove(name)?;
        }
        let print = lua.create_function(move |lua, values: Variadic<Value>| {
            let mut line = String::new();
            for value in values {
                line = shorten(format!("{line}{}{}", if line.is_empty() { "" } else { " " }, value.to_string()?));
            }
            print(lua, line);
            Ok(())
        });
        library.raw_set("print", print?)?;
        // Held weakly, since a player chooses which of a call's fields are absent.
        let strict = lua.create_table()?;
        strict.set_metatable(Some(lua.create_table_from([("__mode", "v")])?))?;
        lua.set_named_registry_value(STRICT, strict)?;
        forbid_unknown(&lua, &library, "global", [])?;
        lua.sandbox(true)?;

        let (budget, modules) = (Rc::new(Budget::default()), Modules { files, loaded: BTreeMap::new() });
        let (watched, modules) = (budget.clone(), Rc::new(RefCell::new(modules)));
        lua.set_interrupt(move |lua| match watched.is_exceeded() {
            true => Err(raise(Place::current(lua).fault(overrun))),
            false => Ok(VmState::Continue),
        });
        lua.set_app_data(Loader { modules: modules.clone(), built_in, library, budget: budget.clone(), overrun });
        lua.set_memory_limit(memory)?;
        Ok(Self { lua, budget, modules })
    }

    pub fn files(&self) -> Rc<Files> {
        self.modules.borrow().files.clone()
    }

    /// Runs one of the world's scripts, or makes a built-in module, unless this load has already.
    pub fn require(&self, name: &str) -> Result<Value> {
        Loader::of(&self.lua).require(&self.lua, name)
    }

    /// Compiled code as a function, with globals of its own.
    pub fn chunk(&self, name: &str, bytecode: &[u8]) -> Result<Function> {
        Loader::of(&self.lua).chunk(&self.lua, name, bytecode)
    }

    pub fn seed(&self, seed: u64) -> Result {
        let math: Table = self.lua.globals().get("math")?;
        Ok(math.get::<Function>("randomseed")?.call(seed as i32)?)
    }
}

impl Loader {
    fn of(lua: &Lua) -> Self {
        lua.app_data_ref::<Self>().expect("a sandbox has a loader").clone()
    }

    fn require(&self, lua: &Lua, name: &str) -> Result<Value> {
        match self.modules.borrow().loaded.get(name) {
            Some(Some(value)) => return Ok(value.clone()),
            Some(None) => return Err(format!("`{name}` requires itself, by way of this script").into()),
            None => {}
        }
        self.modules.borrow_mut().loaded.insert(name.into(), None);
        let value = match name.strip_prefix(BUILT_IN) {
            Some(module) => (self.built_in)(lua, module).map(Value::Table),
            None => self.run(lua, name),
        };
        match &value {
            Ok(value) => self.modules.borrow_mut().loaded.insert(name.into(), Some(value.clone())),
            Err(_) => self.modules.borrow_mut().loaded.remove(name),
        };
        value
    }

    fn run(&self, lua: &Lua, name: &str) -> Result<Value> {
        let files = self.modules.borrow().files.clone();
        let bytecode = files.bytecode(name).ok_or_else(|| unknown("script", name, files.names()))??;
        Ok(self.chunk(lua, name, bytecode)?.call(())?)
    }

    fn chunk(&self, lua: &Lua, name: &str, bytecode: &[u8]) -> Result<Function> {
        let (globals, from) = (lua.create_table()?, name.to_owned());
        let require = lua.create_function(move |lua, path: String| {
            resolve(&from, &path).and_then(|name| Self::of(lua).require(lua, &name)).map_err(raise)
        });
        globals.raw_set("require", require?)?;
        let meta = lua.create_table_from([("__index", &self.library)])?;
        globals.set_metatable(Some(meta))?;
        globals.set_safeenv(true);
        let chunk = lua.load(bytecode).set_name(format!("@{name}")).set_mode(ChunkMode::Binary);
        Ok(chunk.set_environment(globals).into_function()?)
    }
}

/// Fails once the script is out of time. Luau checks this itself, so it is for long loops in Rust.
pub(crate) fn check_time(lua: &Lua) -> Result {
    let loader = lua.app_data_ref::<Loader>().expect("a sandbox has a loader");
    if loader.budget.is_exceeded() { Err(loader.overrun.into()) } else { Ok(()) }
}

/// The name of the module that `path` means in the script `from`.
fn resolve(from: &str, path: &str) -> Result<String> {
    if path.starts_with(BUILT_IN) {
        return Ok(path.into());
    } else if !path.starts_with("./") && !path.starts_with("../") {
        return Err(format!("cannot require `{path}`: a path starts with ./, ../ or {BUILT_IN}").into());
    }
    let mut parts: Vec<_> = from.split('/').collect();
    parts.pop();
    for part in path.trim_end_matches(".luau").split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().ok_or_else(|| format!("cannot require `{path}`: it is outside the world"))?,
            part => parts.push(part),
        }
    }
    Ok(parts.join("/") + ".luau")
}

/// Makes reading a key that `table` lacks an error that names the nearest. Keys in `absent` read as nil.
pub(crate) fn forbid_unknown<'a>(
    lua: &Lua,
    table: &Table,
    what: &str,
    absent: impl IntoIterator<Item = &'a str>,
) -> mlua::Result<()> {
    let absent: Vec<_> = absent.into_iter().map(str::to_owned).collect();
    let (cache, key) = (lua.named_registry_value::<Table>(STRICT)?, format!("{what}/{}", absent.join("/")));
    if let Some(meta) = cache.raw_get(&*key)? {
        return table.set_metatable(Some(meta));
    }
    let what = what.to_owned();
    let index = lua.create_function(move |_, (table, key): (Table, Value)| {
        let Some(key) = key.as_string().map(|key| key.to_string_lossy()).filter(|key| !absent.contains(key)) else {
            return Ok(Value::Nil);
        };
        let known = table.pairs::<String, Value>().flatten().map(|entry| entry.0).chain(absent.iter().cloned());
        Err(raise(unknown(&what, &key, known)))
    })?;
    let meta = lua.create_table_from([("__index", index)])?;
    meta.set_readonly(true);
    cache.raw_set(key, &meta)?;
    table.set_metatable(Some(meta))
}

/// A built-in module in the making.
#[derive(Clone)]
pub(crate) struct Exports<'a> {
    lua: &'a Lua,
    table: Table,
}

impl<'a> Exports<'a> {
    pub fn new(lua: &'a Lua) -> Result<Self> {
        Ok(Self { lua, table: lua.create_table()? })
    }

    pub fn value(&self, name: &str, value: impl IntoLua) -> Result {
        Ok(self.table.raw_set(name, value)?)
    }

    pub fn function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result {
        self.value(name, self.lua.create_function(move |lua, arguments| function(lua, arguments).map_err(raise))?)
    }

    /// Freezes it. Only the members in `absent` may be nil.
    pub fn finish(&self, name: &str, absent: &[&str]) -> Result<Table> {
        forbid_unknown(self.lua, &self.table, &format!("member of {name} called"), absent.iter().copied())?;
        self.table.set_readonly(true);
        Ok(self.table.clone())
    }
}
