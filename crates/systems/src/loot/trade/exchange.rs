//! What a trade does to the two saves.

use worldcast::limits::MAX_INT;

use super::{MAX_OFFERED, Offer, OfferedItem, SetOffer};
use crate::loot::catalog::check::money;
use crate::loot::grant::Grant;
use crate::loot::{CREDITS, Catalog, Inventory, Item, Loot, Refusal, Result, Reward, Wallet, require};
use crate::saves::{Save, Transaction};

fn balance(wallet: &Wallet, currency: &str) -> u64 {
    if currency == CREDITS { wallet.credits } else { wallet.currencies.get(currency).copied().unwrap_or(0) }
}

/// An offer is made from what is committed, since the other player is shown it.
pub(super) fn make_offer(catalog: &Catalog, save: &Save, mut wanted: SetOffer) -> Result<Offer> {
    require(wanted.items.len().max(wanted.money.len()) <= MAX_OFFERED, Refusal::NotAllowed)?;
    let (inventory, wallet, mut items) = (save.get::<Inventory>()?, save.get::<Wallet>()?, Vec::<Item>::new());
    for OfferedItem { item: id, count } in wanted.items {
        let held = inventory.items.iter().find(|item| item.id == id).ok_or(Refusal::Gone)?;
        let count = count.unwrap_or(held.count);
        require(count > 0 && !catalog.is_bound(held) && items.iter().all(|other| other.id != id), Refusal::NotAllowed)?;
        require(count <= held.count, Refusal::Gone)?;
        items.push(Item { count, ..held.clone() });
    }
    for (currency, &amount) in &wanted.money {
        money(&catalog.data, currency)?;
        require(balance(&wallet, currency) >= amount.into(), Refusal::CannotAfford)?;
    }
    wanted.money.retain(|_, amount| *amount > 0);
    Ok(Offer { items, money: wanted.money, confirmed: false })
}

/// Takes out of an offer what its player no longer has, and returns whether there was any.
pub(super) fn trim(save: &Save, offer: &mut Offer) -> bool {
    let (inventory, wallet) = (save.get::<Inventory>().unwrap_or_default(), save.get::<Wallet>().unwrap_or_default());
    let before = offer.items.len() + offer.money.len();
    offer.items.retain(|item| inventory.items.iter().any(|held| held.id == item.id && held.count >= item.count));
    offer.money.retain(|currency, amount| balance(&wallet, currency) >= u64::from(*amount));
    offer.items.len() + offer.money.len() < before
}

/// Makes the exchange, and returns the revision of each side that commits it.
pub(super) fn make(
    loot: &Loot,
    [(first, from_first), (second, from_second)]: [(&Save, &Offer); 2],
) -> Result<[u64; 2]> {
    let transactions = [settle(loot, first, from_first, from_second)?, settle(loot, second, from_second, from_first)?];
    Ok(Transaction::commit_all(transactions)?)
}

/// One side's half. An id always means the same item, so what is taken is what the other side was shown.
fn settle(loot: &Loot, save: &Save, gives: &Offer, gets: &Offer) -> Result<Transaction> {
    let mut transaction = save.begin()?;
    let grant = &mut Grant { heeds_boons: false, ..Grant::new(&loot.catalog, &mut transaction, loot.wall) };
    gives.items.iter().try_for_each(|item| grant.take(item.id, Some(item.count)).map(drop))?;
    gives.money.iter().try_for_each(|(currency, &amount)| grant.catalog.pay(grant.transaction, currency, amount))?;
    for item in &gets.items {
        grant.require_room(item)?;
        grant.give(Reward::Item(item.clone()), "")?;
    }
    for (currency, &amount) in &gets.money {
        let held = balance(&*grant.transaction.get()?, currency);
        require(held + u64::from(amount) <= MAX_INT as u64, Refusal::InventoryFull)?;
        let other = || Reward::Currency { currency: currency.clone(), amount, prototype: None };
        grant.give(if currency == CREDITS { Reward::Credits(amount) } else { other() }, "")?;
    }
    Ok(transaction)
}
