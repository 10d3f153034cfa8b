//! A component on its way into the store. It is checked whole, so a refused write changes nothing.

use super::{Component, ComponentId, ComponentType, Data, Fault, Packed, Schema, Value, lanes};
use crate::Result;
use crate::limits::MAX_VALUE_BYTES;

pub(crate) struct Draft {
    pub component: ComponentId,
    /// The component's lanes. The rows only grow, so they may be longer.
    pub len: usize,
    pub numbers: Vec<f64>,
    pub lanes: Vec<u32>,
    /// The index of each field that is not plain, its value as written, and as sent.
    pub packed: Vec<(usize, Value, Packed)>,
}

impl Default for Draft {
    fn default() -> Self {
        Self { component: ComponentId::PARENT, len: 0, numbers: Vec::new(), lanes: Vec::new(), packed: Vec::new() }
    }
}

impl Draft {
    #[inline(always)]
    pub fn begin(&mut self, component: &ComponentType) {
        (self.component, self.len) = (component.id, component.plan.0.len());
        if self.numbers.len() < self.len || !self.packed.is_empty() {
            self.make_room();
        }
    }

    #[cold]
    fn make_room(&mut self) {
        self.numbers.resize(self.len.max(self.numbers.len()), 0.0);
        self.lanes.resize(self.numbers.len(), 0);
        self.packed.clear();
    }

    pub fn put(&mut self, component: &ComponentType, index: usize, value: Value) -> Result<(), Fault> {
        FieldWriter::new(component, &mut self.numbers, &mut self.packed).put(index, value)
    }

    #[inline(never)]
    pub fn finish(&mut self, component: &ComponentType) -> Result<()> {
        let quantised = lanes::quantise(&component.plan.0, &self.numbers, &mut self.lanes);
        quantised.map_err(|at| component.refusal(&self.numbers, at))
    }

    /// It must then be [finished](Self::finish).
    #[inline(always)]
    pub fn typed<'a, T: Component>(&mut self, schema: &'a Schema, value: &T) -> Result<&'a ComponentType> {
        let component = schema.declared::<T>()?;
        self.begin(component);
        value.write(&mut FieldWriter::new(component, &mut self.numbers, &mut self.packed)).map(|()| component)
    }

    pub fn dynamic(&mut self, component: &ComponentType, value: &Value) -> Result<()> {
        self.begin(component);
        value
            .each_member(&component.fields, |index, value| self.put(component, index, value.clone()))
            .map_err(|fault| fault.of(&component.name))?;
        self.finish(component)
    }
}

/// Takes the fields of a [`Component`].
#[doc(hidden)]
pub struct FieldWriter<'a> {
    component: &'a ComponentType,
    numbers: &'a mut [f64],
    packed: &'a mut Vec<(usize, Value, Packed)>,
}

impl<'a> FieldWriter<'a> {
    #[inline(always)]
    pub(crate) fn new(
        component: &'a ComponentType,
        numbers: &'a mut [f64],
        packed: &'a mut Vec<(usize, Value, Packed)>,
    ) -> Self {
        Self { component, numbers, packed }
    }

    #[inline(always)]
    pub fn field<T: Data>(&mut self, index: usize, value: &T) -> Result<()> {
        let (ty, plan) = (&self.component.fields[index].ty, &self.component.plans[index]);
        if plan.packed.is_none() && value.write_numbers(ty, &mut self.numbers[plan.lanes.start..]) {
            return Ok(());
        }
        self.value(index, value.to_value())
    }

    pub(crate) fn value(&mut self, index: usize, value: Value) -> Result<()> {
        let component = self.component;
        self.put(index, value).map_err(|fault| fault.inside(&component.fields[index].name).of(&component.name))
    }

    fn put(&mut self, index: usize, value: Value) -> Result<(), Fault> {
        let (ty, plan) = (&self.component.fields[index].ty, &self.component.plans[index]);
        if plan.packed.is_none() {
            return lanes::flatten(ty, &value, &mut self.numbers[plan.lanes.start..]);
        }
        let packed = Packed::new(ty, &value, MAX_VALUE_BYTES)?;
        self.packed.push((index, value, packed));
        Ok(())
    }
}

/// Collects the components of a [`Bundle`].
#[doc(hidden)]
pub struct Drafts<'a> {
    schema: &'a Schema,
    drafts: &'a mut Vec<Draft>,
    len: usize,
}

impl Drafts<'_> {
    fn next(&mut self) -> &mut Draft {
        self.len += 1;
        if self.drafts.len() < self.len {
            self.drafts.push(Draft::default());
        }
        &mut self.drafts[self.len - 1]
    }
}

impl Draft {
    /// Drafts `bundle` in the first of `drafts`, and returns those.
    pub fn all<'a>(schema: &Schema, bundle: impl Bundle, drafts: &'a mut Vec<Self>) -> Result<&'a mut [Self]> {
        let mut all = Drafts { schema, drafts, len: 0 };
        bundle.draft(&mut all)?;
        let len = all.len;
        Ok(&mut drafts[..len])
    }
}

/// Components to spawn or insert together: one [`Component`], a tuple of bundles, an optional bundle, or a
/// `Vec` of component ids with [`Value::Struct`]s.
pub trait Bundle {
    #[doc(hidden)]
    fn draft(self, drafts: &mut Drafts<'_>) -> Result<()>;
}

impl<T: Component> Bundle for T {
    fn draft(self, drafts: &mut Drafts<'_>) -> Result<()> {
        let schema = drafts.schema;
        let draft = drafts.next();
        draft.typed(schema, &self).and_then(|component| draft.finish(component))
    }
}

impl<T: Bundle> Bundle for Option<T> {
    fn draft(self, drafts: &mut Drafts<'_>) -> Result<()> {
        self.map_or(Ok(()), |bundle| bundle.draft(drafts))
    }
}

impl Bundle for Vec<(ComponentId, Value)> {
    fn draft(self, drafts: &mut Drafts<'_>) -> Result<()> {
        let schema = drafts.schema;
        self.iter().try_for_each(|(id, value)| drafts.next().dynamic(schema.checked(*id)?, value))
    }
}

impl Bundle for () {
    fn draft(self, _: &mut Drafts<'_>) -> Result<()> {
        Ok(())
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Bundle, $($rest: Bundle),*> Bundle for ($first, $($rest,)*) {
            #[allow(non_snake_case)]
            fn draft(self, drafts: &mut Drafts<'_>) -> Result<()> {
                let ($first, $($rest,)*) = self;
                $first.draft(drafts)?;
                $($rest.draft(drafts)?;)*
                Ok(())
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
