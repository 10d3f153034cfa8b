//! Items in slots: stacking them, taking them out, and a player's bag.

use worldcast::limits::MAX_INT;
use worldcast_saves::internal::fnv1a;

use super::grant::Grant;
use super::holdings::Overflow;
use super::{Catalog, Inventory, Item, MAX_OVERFLOW, Refusal, Result, require};

/// The items of a bag or a container.
pub(super) struct Slots<'a> {
    pub catalog: &'a Catalog,
    pub items: &'a mut Vec<Item>,
    pub last_id: &'a mut u64,
    pub capacity: u32,
}

fn are_alike(a: &Item, b: &Item) -> bool {
    (&a.name, &a.rarity, a.tier, a.level, &a.affixes) == (&b.name, &b.rarity, b.tier, b.level, &b.affixes)
}

impl Slots<'_> {
    fn next_id(&mut self) -> u64 {
        *self.last_id += 1;
        *self.last_id
    }

    fn free(&self) -> usize {
        (self.capacity as usize).saturating_sub(self.items.len())
    }

    pub fn has_room_for(&self, item: &Item) -> bool {
        let size = self.catalog.stack_size(item);
        let stacks = self.items.iter().filter(|other| size > 1 && are_alike(item, other));
        let spare: u64 = stacks.map(|stack| u64::from(size.saturating_sub(stack.count))).sum();
        spare + self.free() as u64 * u64::from(size) >= item.count.into()
    }

    /// Tops up the stacks that are there, and then makes new ones. It sets the item's id to that of the last, and returns the
    /// new ones that have found no slot. `identify` may give each of the new ones its uid.
    pub fn add(&mut self, item: &mut Item, identify: impl Fn(&mut Item)) -> Vec<Item> {
        let (size, mut left, mut homeless) = (self.catalog.stack_size(item), item.count, Vec::new());
        for stack in self.items.iter_mut().filter(|other| other.count < size) {
            if left > 0 && are_alike(item, stack) {
                let moved = left.min(size - stack.count);
                (stack.count, stack.uid, item.id, left) = (stack.count + moved, 0, stack.id, left - moved);
            }
        }
        let uid = if size > 1 { 0 } else { item.uid };
        while left > 0 {
            let mut stack = Item { id: self.next_id(), count: left.min(size), uid, ..item.clone() };
            identify(&mut stack);
            (item.id, item.uid, left) = (stack.id, stack.uid, left - stack.count);
            if self.free() > 0 { self.items.push(stack) } else { homeless.push(stack) }
        }
        homeless
    }

    /// Takes out some of a stack, or all of it. A part gets an id of its own.
    pub fn take(&mut self, id: u64, count: Option<u32>) -> Result<Item> {
        let at = self.items.iter().position(|item| item.id == id).ok_or(Refusal::Gone)?;
        let (held, count) = (self.items[at].count, count.unwrap_or(self.items[at].count));
        require(count > 0, Refusal::NotAllowed).and(require(count <= held, Refusal::Gone))?;
        if count == held {
            return Ok(self.items.remove(at));
        }
        self.items[at].count -= count;
        Ok(Item { id: self.next_id(), count, ..self.items[at].clone() })
    }
}

/// Gives an item that has none its identity, from the name of its first player and its id there.
fn identify(catalog: &Catalog, player: &str, item: &mut Item) {
    if item.uid == 0 && item.count == 1 && catalog.stack_size(item) == 1 {
        // The seed tells apart guests of one name.
        let hash = fnv1a([&item.id.to_le_bytes()[..], &item.seed.to_le_bytes(), player.as_bytes()]);
        item.uid = 1 + hash % MAX_INT as u64;
    }
}

/// A player's bag.
impl Grant<'_> {
    fn bag(&mut self) -> Result<Slots<'_>> {
        let (catalog, Inventory { items, last_id, .. }) = (self.catalog, self.transaction.edit()?);
        Ok(Slots { catalog, items, last_id, capacity: catalog.data.slots })
    }

    pub fn require_room(&mut self, item: &Item) -> Result<()> {
        self.fill_slots()?;
        require(self.bag()?.has_room_for(item), Refusal::InventoryFull)
    }

    /// Puts an item in the bag, or what does not fit in the overflow.
    pub fn store(&mut self, item: &mut Item) -> Result<()> {
        self.fill_slots()?;
        let (catalog, player) = (self.catalog, self.transaction.player().to_owned());
        let mut bag = self.bag()?;
        require(item.uid == 0 || bag.items.iter().all(|other| other.uid != item.uid), Refusal::NotAllowed)?;
        let homeless = bag.add(item, |stack| identify(catalog, &player, stack));
        if !homeless.is_empty() {
            let inventory = self.transaction.edit::<Inventory>()?;
            require(inventory.overflow as usize + homeless.len() <= MAX_OVERFLOW, Refusal::InventoryFull)?;
            inventory.overflow += homeless.len() as u32;
            self.transaction.edit::<Overflow>()?.0.extend(homeless);
        }
        Ok(())
    }

    /// Puts an item in the bag, which must have room for it.
    pub fn receive(&mut self, mut item: Item) -> Result<()> {
        self.require_room(&item).and_then(|()| self.store(&mut item))
    }

    /// Takes some of a stack out of the bag, or all of it.
    pub fn take(&mut self, id: u64, count: Option<u32>) -> Result<Item> {
        self.exchange(id, count, |_, item| Ok(item))
    }

    /// Takes an item out, and runs `job` before any that waits in the overflow gets its slot.
    pub fn exchange<T>(
        &mut self,
        id: u64,
        count: Option<u32>,
        job: impl FnOnce(&mut Slots, Item) -> Result<T>,
    ) -> Result<T> {
        let mut bag = self.bag()?;
        let item = bag.take(id, count)?;
        let done = job(&mut bag, item)?;
        self.fill_slots().map(|()| done)
    }

    pub fn take_named(&mut self, name: &str, mut count: u32) -> Result<Vec<Item>> {
        let mut taken = Vec::new();
        while count > 0 {
            let stack = self.bag()?.items.iter().find(|item| item.name == name).map(|item| (item.id, item.count));
            let (id, held) = stack.ok_or(Refusal::CannotAfford)?;
            taken.push(self.take(id, Some(held.min(count)))?);
            count -= held.min(count);
        }
        Ok(taken)
    }

    /// Moves some of a stack to a slot of its own.
    pub fn split(&mut self, id: u64, count: u32) -> Result<()> {
        self.exchange(id, Some(count), |bag, part| {
            require(part.id != id, Refusal::NotAllowed).and(require(bag.free() > 0, Refusal::InventoryFull))?;
            bag.items.push(part);
            Ok(())
        })
    }

    /// Pours a stack into the others like it.
    pub fn merge(&mut self, id: u64) -> Result<()> {
        self.exchange(id, None, |bag, mut stack| {
            let size = bag.catalog.stack_size(&stack);
            require(bag.items.iter().any(|other| other.count < size && are_alike(&stack, other)), Refusal::NotAllowed)?;
            require(bag.add(&mut stack, |_| {}).is_empty(), Refusal::InventoryFull)
        })
    }

    /// Undoes a [take](Self::take). If the slot has been filled since, the item is the first to wait for one.
    pub fn put_back(&mut self, mut item: Item) -> Result<()> {
        if self.catalog.stack_size(&item) > 1 {
            return self.store(&mut item);
        }
        self.fill_slots()?;
        let bag = self.bag()?;
        if bag.free() > 0 {
            bag.items.insert(bag.items.partition_point(|older| older.id < item.id), item);
        } else {
            self.transaction.edit::<Inventory>()?.overflow += 1;
            self.transaction.edit::<Overflow>()?.0.insert(0, item);
        }
        Ok(())
    }

    /// Moves waiting items into the free slots.
    pub fn fill_slots(&mut self) -> Result<()> {
        let inventory = self.transaction.get::<Inventory>()?;
        let free = (self.catalog.data.slots as usize).saturating_sub(inventory.items.len());
        if free > 0 && inventory.overflow > 0 {
            let waiting = &mut self.transaction.edit::<Overflow>()?.0;
            let moved: Vec<_> = waiting.drain(..free.min(waiting.len())).collect();
            let left = waiting.len() as u32;
            let inventory = self.transaction.edit::<Inventory>()?;
            inventory.items.extend(moved);
            inventory.overflow = left;
            self.identify_all()?;
        }
        Ok(())
    }

    /// Gives identities to the items in the bag that were saved before items had any.
    pub fn identify_all(&mut self) -> Result<()> {
        let (catalog, player) = (self.catalog, self.transaction.player().to_owned());
        let lacks_one = |item: &Item| {
            item.uid == 0 && item.count == 1 && catalog.data.items.get(&item.name).is_some_and(|it| it.stack == 1)
        };
        if self.transaction.get::<Inventory>()?.items.iter().any(lacks_one) {
            self.bag()?
                .items
                .iter_mut()
                .filter(|item| lacks_one(item))
                .for_each(|item| identify(catalog, &player, item));
        }
        Ok(())
    }
}
