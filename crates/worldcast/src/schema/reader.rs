//! One component on its way to the game, as a Rust type or as values.

use super::{Access, ComponentType, Data, FieldId, Value, lanes};

/// The fields of one component, wherever they are kept.
#[doc(hidden)]
pub struct FieldReader<'a> {
    pub(crate) component: &'a ComponentType,
    /// Those of its plain fields.
    pub(crate) numbers: &'a [f64],
    /// The audiences whose fields are known, unless all fields are.
    pub(crate) access: Option<Access>,
    /// Reads a field that is not plain.
    pub(crate) packed: &'a dyn Fn(FieldId) -> Option<Value>,
}

impl FieldReader<'_> {
    /// The field called `name`, or zero. `index` is where it is if both sides declared the same.
    #[inline(always)]
    pub fn field<T: Data>(&self, index: u8, name: &str) -> Option<T> {
        let at = usize::from(index);
        if let Some((field, plan)) = self.component.fields.get(at).zip(self.component.plans.get(at))
            && field.name() == name
            && plan.packed.is_none()
            && plan.is_within(self.access)
            && let Some(value) = T::read_numbers(&field.ty, &self.numbers[plan.lanes.start..])
        {
            return Some(value);
        }
        T::from_value(&self.named(name))
    }

    fn named(&self, name: &str) -> Value {
        self.component.field(name).and_then(|id| self.field_value(id)).unwrap_or_default()
    }

    pub(crate) fn field_value(&self, id: FieldId) -> Option<Value> {
        let at = usize::from(id.index);
        let plan = self.component.plans.get(at).filter(|plan| plan.is_within(self.access))?;
        match plan.packed {
            Some(_) => (self.packed)(id),
            None => Some(lanes::inflate(&self.component.fields[at].ty, &self.numbers[plan.lanes.start..])),
        }
    }

    /// A [`Value::Struct`] of the fields that are known.
    pub(crate) fn value(&self) -> Value {
        self.component.value(|id| self.field_value(id))
    }
}
