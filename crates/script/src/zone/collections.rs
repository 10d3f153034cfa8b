//! Lists, maps and structs in entities' fields: reading them without a copy each time, and editing one element.

use std::cell::{Cell, RefCell};

use mlua::{Function, Lua, Table, Value, Variadic};
use worldcast::{Entity, FieldId, Server, Type, Value as Datum};
use worldcast_systems::Fault as DataFault;

use super::holdings::size;
use super::{Runtime, component_named, field_named};
use crate::data::{expected, read, to_value};
use crate::fault::Result;
use crate::sandbox::weak_table;

/// The frozen tables that fields have been read as, held weakly, by each field's [version](Server::field_version).
pub(super) struct Tables {
    plain: Table,
    /// Those that may hold entities. Any despawn can change them, so it drops them all.
    with_entities: RefCell<Table>,
    despawn_count: Cell<u64>,
}

impl Tables {
    pub fn new(lua: &Lua) -> Result<Self> {
        Ok(Self { plain: weak_table(lua)?, with_entities: weak_table(lua)?.into(), despawn_count: Cell::new(0) })
    }

    /// Where a field's table is kept, and under which key. One that holds buffers is not, since a script can write those.
    fn place(&self, lua: &Lua, server: &Server, entity: Entity, field: FieldId) -> Result<Option<(Table, f64)>> {
        let ty = server.schema()[field].ty();
        let is_table = has_part(ty, |ty| matches!(ty, Type::List(_) | Type::Map(..) | Type::Struct(_)));
        let is_kept = is_table && !has_part(ty, |ty| matches!(ty, Type::Bytes(_)));
        let Some(version) = is_kept.then(|| server.field_version(entity, field)).flatten() else { return Ok(None) };
        if !has_part(ty, |ty| matches!(ty, Type::Ref(_))) {
            return Ok(Some((self.plain.clone(), version as f64)));
        } else if self.despawn_count.replace(server.despawn_count()) != server.despawn_count() {
            self.with_entities.replace(weak_table(lua)?);
        }
        Ok(Some((self.with_entities.borrow().clone(), version as f64)))
    }
}

fn has_part(ty: &Type, test: fn(&Type) -> bool) -> bool {
    test(ty)
        || match ty {
            Type::Option(inner) | Type::List(inner) | Type::Map(_, inner) => has_part(inner, test),
            Type::Struct(members) => members.iter().any(|member| has_part(member.ty(), test)),
            _ => false,
        }
}

/// A copy in which entities that have despawned are absent, as they are when a field is read.
fn without_despawned(server: &Server, mut value: Datum) -> Datum {
    let clean = |part: &mut Datum| *part = without_despawned(server, std::mem::take(part));
    match &mut value {
        &mut Datum::Entity(entity) if !server.contains(entity) => return Datum::None,
        Datum::List(elements) => elements.iter_mut().for_each(clean),
        Datum::Map(entries) => entries.iter_mut().map(|entry| &mut entry.1).for_each(clean),
        Datum::Struct(members) => members.iter_mut().map(|member| &mut member.1).for_each(clean),
        _ => {}
    }
    value
}

/// A list or a map that a script has named, as `"Bag.items"`.
struct Collection<'a> {
    entity: Entity,
    field: FieldId,
    path: &'a str,
    /// A list has none.
    keys: Option<Type>,
    values: Type,
    count: usize,
}

impl Collection<'_> {
    fn value(&self, value: &Value) -> Result<Datum> {
        Ok(to_value(&self.values, value).map_err(|fault| fault.inside(self.path))?)
    }

    /// An index that Luau counts from 1, and that may be as high as `last`.
    fn index(&self, index: &Value, last: usize) -> Result<usize> {
        match read::<i64>(index).map_err(|_| expected("an index", index).inside(self.path))? {
            index if (1..=last as i64).contains(&index) => Ok(index as usize - 1),
            index => Err(DataFault::new(format!("there is no place {index} in a list of {}", self.count))
                .inside(self.path)
                .into()),
        }
    }
}

enum Edit {
    Insert(usize, Datum),
    Set(usize, Datum),
    Remove(usize),
    SetKey(Datum, Datum),
    RemoveKey(Datum),
}

impl Runtime {
    /// A field's value, unless the entity lacks it.
    #[inline]
    pub(super) fn read_field(&self, server: &Server, entity: Entity, field: FieldId) -> Result<Option<Value>> {
        match server.schema()[field].ty() {
            Type::List(_) | Type::Map(..) | Type::Struct(_) | Type::Option(_) => self.read_table(server, entity, field),
            _ => server.field(entity, field).map_or(Ok(None), |value| Ok(Some(self.to_luau(&value)?))),
        }
    }

    fn read_table(&self, server: &Server, entity: Entity, field: FieldId) -> Result<Option<Value>> {
        let place = self.tables.place(self.lua(), server, entity, field)?;
        if let Some(table) =
            place.as_ref().map(|(kept, key)| kept.raw_get::<Option<Table>>(*key)).transpose()?.flatten()
        {
            return Ok(Some(Value::Table(table)));
        }
        let value = server.field(entity, field).map(|value| self.to_luau(&value)).transpose()?;
        place.map(|(kept, key)| kept.raw_set(key, value.as_ref())).transpose()?;
        Ok(value)
    }

    fn collection<'a>(&self, entity: Entity, path: &'a str) -> Result<Collection<'a>> {
        let server = self.server()?;
        let (component, field) =
            path.split_once('.').ok_or_else(|| format!("expected a field as in \"Bag.items\", but got \"{path}\""))?;
        let field = field_named(component_named(server.schema(), component)?, field)?;
        let (count, ty) = (server.element_count(entity, field)?, server.schema()[field].ty());
        let (keys, values) = match if let Type::Option(inner) = ty { inner } else { ty } {
            Type::List(values) => (None, values),
            Type::Map(keys, values) => (Some(Type::clone(keys)), values),
            _ => unreachable!("it has elements"),
        };
        Ok(Collection { entity, field, path, keys, values: Type::clone(values), count })
    }

    /// `entity:insert(field, value)` and `entity:insert(field, index, value)`.
    pub(super) fn insert_element(&self, entity: Entity, path: &str, arguments: Variadic<Value>) -> Result {
        let list = self.collection(entity, path)?;
        let edit = match &arguments[..] {
            _ if list.keys.is_some() => return Err(format!("`{path}` is a map: use `set` with a key").into()),
            [value] => Edit::Insert(list.count, list.value(value)?),
            [index, value] => Edit::Insert(list.index(index, list.count + 1)?, list.value(value)?),
            _ => return Err("`insert` takes a field and a value, or a field, an index and a value".into()),
        };
        self.edit(&list, edit).map(drop)
    }

    /// `entity:set(field, key, value)`.
    pub(super) fn set_element(&self, entity: Entity, path: &str, key: &Value, value: &Value) -> Result {
        let it = self.collection(entity, path)?;
        let edit = match &it.keys {
            Some(_) if value.is_nil() => return self.remove_element(entity, path, Some(key)).map(drop),
            Some(keys) => Edit::SetKey(to_value(keys, key).map_err(|fault| fault.inside(path))?, it.value(value)?),
            None => match it.index(key, it.count + 1)? {
                at if at == it.count => Edit::Insert(at, it.value(value)?),
                at => Edit::Set(at, it.value(value)?),
            },
        };
        self.edit(&it, edit).map(drop)
    }

    /// `entity:remove(field, key)`. It returns the value, and without a key takes a list's last.
    pub(super) fn remove_element(&self, entity: Entity, path: &str, key: Option<&Value>) -> Result<Value> {
        let it = self.collection(entity, path)?;
        let edit = match (&it.keys, key) {
            (Some(keys), _) => {
                Edit::RemoveKey(to_value(keys, key.unwrap_or(&Value::Nil)).map_err(|fault| fault.inside(path))?)
            }
            (None, None) if it.count == 0 => return Ok(Value::Nil),
            (None, None) => Edit::Remove(it.count - 1),
            (None, Some(key)) => Edit::Remove(it.index(key, it.count)?),
        };
        Ok(self.to_luau(&self.edit(&it, edit)?.unwrap_or_default())?)
    }

    /// Returns the value that was replaced or removed.
    fn edit(&self, it: &Collection, edit: Edit) -> Result<Option<Datum>> {
        let &Collection { entity, field, .. } = it;
        let (key_size, value_size) = match &edit {
            Edit::Insert(_, value) | Edit::Set(_, value) => (0, Some(size(value))),
            Edit::SetKey(key, value) => (size(key), Some(size(value))),
            Edit::RemoveKey(key) => (size(key), None),
            Edit::Remove(_) => (0, None),
        };
        let grown = self.held_size(entity, field)? + value_size.map_or(0, |size| key_size + size);
        if value_size.is_some() {
            self.make_room(Some(entity), &[(field, grown)])?;
        }
        let place = self.tables.place(self.lua(), &*self.server()?, entity, field)?;
        let old = {
            let server = &mut *self.server_mut()?;
            match &edit {
                Edit::Insert(at, value) => server.insert_element(entity, field, *at, value.clone()).map(|()| None),
                Edit::Set(at, value) => server.set_element(entity, field, *at as i64, value.clone()),
                Edit::Remove(at) => server.remove_element(entity, field, *at as i64),
                Edit::SetKey(key, value) => server.set_element(entity, field, key.clone(), value.clone()),
                Edit::RemoveKey(key) => server.remove_element(entity, field, key.clone()),
            }?
        };
        self.hold_size(entity, field, grown.saturating_sub(old.as_ref().map_or(0, |old| key_size + size(old))));
        // Keys that are rounded may be equal for the server though they differ for Luau.
        let is_exact = |keys: &Type| {
            matches!(keys, Type::Int(..) | Type::Text(_) | Type::Interned(_) | Type::Enum(_) | Type::Bool)
        };
        if let Some((kept, version)) = place.filter(|_| it.keys.as_ref().is_none_or(is_exact))
            && let Some(table) = kept.raw_get::<Option<Table>>(version)?
        {
            kept.raw_set(version, Value::Nil)?;
            table.set_readonly(false);
            let followed = self.follow_edit(&table, it.count, edit);
            table.set_readonly(true);
            followed?;
            kept.raw_set(self.server()?.field_version(entity, field).map(|version| version as f64), table)?;
        }
        Ok(old)
    }

    /// Makes an edit to the table that its field has been read as, which had `count` elements.
    fn follow_edit(&self, table: &Table, count: usize, edit: Edit) -> Result {
        let server = self.server()?;
        let shown = |value| self.to_luau(&without_despawned(&server, value));
        let shift = |first: usize, to: usize| -> Result {
            let move_elements: Function = self.sandbox.global::<Table>("table")?.raw_get("move")?;
            Ok(move_elements.call((table, first, count, to))?)
        };
        match edit {
            Edit::Insert(at, value) => shift(at + 1, at + 2).and_then(|()| Ok(table.raw_set(at + 1, shown(value)?)?)),
            Edit::Set(at, value) => Ok(table.raw_set(at + 1, shown(value)?)?),
            Edit::Remove(at) => shift(at + 2, at + 1).and_then(|()| Ok(table.raw_set(count, Value::Nil)?)),
            Edit::SetKey(key, value) => Ok(table.raw_set(shown(key)?, shown(value)?)?),
            Edit::RemoveKey(key) => Ok(table.raw_set(shown(key)?, Value::Nil)?),
        }
    }
}
