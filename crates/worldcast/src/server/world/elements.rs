//! Edits to one element of a list or a map.

use super::World;
use crate::limits::MAX_VALUE_BYTES;
use crate::schema::{Fault, Packed, Strength};
use crate::store::element_size;
use crate::{Entity, Error, FieldId, Result, Type, Value};

/// What to do at an index or a key.
pub(crate) enum ElementEdit {
    Insert(Value),
    Set(Value),
    Remove,
}

/// An edit that has been checked.
struct Splice {
    at: usize,
    removes: bool,
    /// For a map, the packed value is the whole entry.
    inserted: Option<(Value, Packed)>,
}

impl World {
    /// The type of a field that is a list or a map, and its place among the entity's stored values.
    pub fn collection(&self, entity: Entity, id: FieldId) -> Result<(&Type, usize)> {
        let (index, component) = (self.store.living(entity)?, self.store.schema.checked(id.component)?);
        let field = component.fields.get(usize::from(id.index));
        let field = field.ok_or_else(|| Error::Undeclared(format!("field {}", id.index)))?;
        let slot = self.store.layout(index).field(id);
        let slot = slot.ok_or_else(|| Error::NoComponent(entity, component.name.to_string()))?;
        let refuse = |problem: &str| Fault::new(problem).inside(&field.name).of(&component.name);
        let ty = if let Type::Option(inner) = &field.ty { &**inner } else { &field.ty };
        let at = slot.packed.filter(|_| matches!(ty, Type::List(_) | Type::Map(..)));
        let at = at.ok_or_else(|| refuse("it is no list or map, so it has no elements: set it whole"))?;
        match self.store.row(index).stored()[at].latest() {
            Packed::Seq(_) => Ok((ty, at)),
            _ => Err(refuse("it is absent: set it whole first")),
        }
    }

    /// Returns the element that was replaced or removed.
    pub fn edit_element(
        &mut self,
        entity: Entity,
        id: FieldId,
        key: Value,
        edit: ElementEdit,
    ) -> Result<Option<Value>> {
        let (schema, index) = (self.store.schema.clone(), entity.index);
        let (ty, at) = self.collection(entity, id).map(|(ty, at)| (ty.clone(), at))?;
        let (component, field) = (&schema[id.component], &schema[id].name);
        self.check_edit(index, component, field)?;
        if self.has_despawned_targets(index) {
            self.tidy(index);
        }
        let size = self.store.stored_mut(index, at).begin_edits(&ty);
        let elements = self.store.row(index).stored()[at].latest().items();
        let splice = plan(&ty, elements, &key, edit).and_then(|splice| self.check_splice(&ty, elements, size, splice));
        let Splice { at: place, removes, inserted } =
            splice.map_err(|fault| fault.inside(field).of(&component.name))?;
        if !removes && inserted.is_none() {
            return Ok(None);
        }
        if component.plans[usize::from(id.index)].has_required {
            let old = removes.then(|| self.store.row(index).stored()[at].latest().items()[place].clone());
            self.retie_element(index, id, &ty, [old.as_ref(), inserted.as_ref().map(|new| &new.1)]);
        }
        self.feeds.note(entity, id.component);
        Ok(self.store.splice(index, at, (place, removes), key, inserted))
    }

    fn check_splice(&self, ty: &Type, elements: &[Packed], size: usize, splice: Splice) -> Result<Splice, Fault> {
        let Some((_, element)) = &splice.inserted else { return Ok(splice) };
        let size = size + element_size(element) - if splice.removes { element_size(&elements[splice.at]) } else { 0 };
        let mut gone = None;
        element.element_refs(ty, &mut |target, strength| {
            gone = gone.or((strength != Strength::Weak && !self.store.is_alive(target)).then_some(target));
        });
        match gone {
            Some(target) => Err(Fault::new(format!("it requires {target}, but there is no such entity"))),
            None if size > MAX_VALUE_BYTES => {
                Err(Fault::new(format!("its size is {size} bytes, past the limit of {MAX_VALUE_BYTES}")))
            }
            None => Ok(splice),
        }
    }
}

fn plan(ty: &Type, elements: &[Packed], key: &Value, edit: ElementEdit) -> Result<Splice, Fault> {
    let pack = |ty, value: &Value| Packed::new(ty, value, MAX_VALUE_BYTES);
    let (is_insert, value) = match edit {
        ElementEdit::Insert(value) => (true, Some(value)),
        ElementEdit::Set(value) => (false, Some(value)),
        ElementEdit::Remove => (false, None),
    };
    match ty {
        Type::Map(..) if is_insert => Err(Fault::new("a map has no places to insert at: set its key instead")),
        Type::Map(keys, values) => {
            let key = pack(keys, key)?;
            let found = elements.binary_search_by(|entry| entry.key().cmp(&key));
            let entry = |value| pack(values, &value).map(|packed| (value, Packed::Seq(vec![key, packed])));
            Ok(Splice {
                at: found.unwrap_or_else(|at| at),
                removes: found.is_ok(),
                inserted: value.map(entry).transpose()?,
            })
        }
        Type::List(inner) => {
            let &Value::Int(index) = key else { return Err(Fault::expected("an index", key)) };
            let at = usize::try_from(index).ok().filter(|&at| at < elements.len() + usize::from(is_insert));
            let at = at.ok_or_else(|| Fault::new(format!("the index is outside its {} elements", elements.len())))?;
            let element = |value| pack(inner, &value).map(|packed| (value, packed)).map_err(|fault| fault.at(at));
            Ok(Splice { at, removes: !is_insert, inserted: value.map(element).transpose()? })
        }
        _ => unreachable!("it is a collection"),
    }
}
