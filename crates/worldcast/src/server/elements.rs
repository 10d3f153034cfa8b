//! Editing lists and maps one element at a time.

use super::Server;
use super::world::ElementEdit;
use crate::{Entity, FieldId, Result, Value};

/// Elements of lists and maps.
///
/// Writing a whole field costs as much as the field is long. These cost as much as one element, besides shifting those
/// after it. A list's key is its index, from 0. Clients are sent only the edits either way.
///
/// ```
/// use worldcast::{Component, Schema, Server};
///
/// #[derive(Component)]
/// struct Board {
///     scores: Vec<u32>,
/// }
///
/// let mut server = Server::new(Schema::builder().component::<Board>().build()?);
/// let scores = server.schema().field("Board", "scores").unwrap();
/// let board = server.spawn(Board { scores: vec![10, 30] })?;
/// server.insert_element(board, scores, 1, 20)?;
/// server.set_element(board, scores, 2, 35)?;
/// server.remove_element(board, scores, 0)?;
/// assert_eq!(server.get::<Board>(board).unwrap().scores, [20, 35]);
/// # Ok::<(), worldcast::Error>(())
/// ```
impl Server {
    /// Inserts an element into a list, before the one at `index`. The list's length appends it.
    pub fn insert_element(
        &mut self,
        entity: Entity,
        list: FieldId,
        index: usize,
        value: impl Into<Value>,
    ) -> Result<()> {
        let index = Value::Int(index.try_into().unwrap_or(i64::MAX));
        self.world.edit_element(entity, list, index, ElementEdit::Insert(value.into())).map(drop)
    }

    /// Overwrites an element of a list, or sets a key of a map. It returns the value that was there.
    pub fn set_element(
        &mut self,
        entity: Entity,
        field: FieldId,
        key: impl Into<Value>,
        value: impl Into<Value>,
    ) -> Result<Option<Value>> {
        let old = self.world.edit_element(entity, field, key.into(), ElementEdit::Set(value.into()))?;
        Ok(old.map(|old| self.without_despawned(old)))
    }

    /// Removes an element of a list or a key of a map, and returns its value. A key that a map lacks gives `None`.
    pub fn remove_element(&mut self, entity: Entity, field: FieldId, key: impl Into<Value>) -> Result<Option<Value>> {
        let old = self.world.edit_element(entity, field, key.into(), ElementEdit::Remove)?;
        Ok(old.map(|old| self.without_despawned(old)))
    }

    /// How many elements a list or a map has.
    pub fn element_count(&self, entity: Entity, field: FieldId) -> Result<usize> {
        let (_, at) = self.world.collection(entity, field)?;
        Ok(match self.world.has_despawned_targets(entity.index).then(|| self.field(entity, field)).flatten() {
            Some(Value::List(elements)) => elements.len(),
            Some(Value::Map(entries)) => entries.len(),
            _ => self.world.store.row(entity.index).stored()[at].latest().items().len(),
        })
    }

    fn without_despawned(&self, mut value: Value) -> Value {
        value.mask(&|target| self.contains(target));
        value
    }
}
