//! What a bot asks for. It acts on what its client shows, which may be out of date, and never waits for an answer.

use worldcast::sim::Rng;
use worldcast::{Call, Client, ClientConfig, Component, Outgoing, Schema, Value};
use worldcast_systems::bodies::Name;
use worldcast_systems::loot::items::{Buy, Container, Contents, Equip, MergeStack, OpenContainer, PutItem, Shop};
use worldcast_systems::loot::items::{SplitStack, TakeItem, Unequip};
use worldcast_systems::loot::trade::{
    AskTrade, CancelTrade, ConfirmTrade, OfferedItem, SetOffer, Trade, TradeInvitation,
};
use worldcast_systems::loot::{Inventory, Item};

const ZONES: [&str; 3] = ["town", "port", "base"];

pub fn client(name: &str) -> Client {
    Client::with_config(Schema::default(), ClientConfig::default().name(name)).unwrap()
}

fn pick<T>(rng: &mut Rng, choices: impl IntoIterator<Item = T>) -> Option<T> {
    let choices = Vec::from_iter(choices);
    let index = rng.below(choices.len() as u64);
    choices.into_iter().nth(index as usize)
}

fn first<C: Component>(client: &Client) -> Option<C> {
    client.iter::<C>().next().map(|found| found.1)
}

fn any_item(client: &Client, rng: &mut Rng) -> Option<Item> {
    pick(rng, first::<Inventory>(client)?.items)
}

fn some_of(item: &Item, rng: &mut Rng) -> Option<u32> {
    Some(1 + rng.below(item.count.into()) as u32).filter(|_| rng.chance(0.7))
}

/// The next step towards a trade, or in one.
pub fn trade(client: &Client, rng: &mut Rng) -> Option<Outgoing> {
    let Some(Trade { id, version, mine, .. }) = first(client) else {
        let inviter = first::<TradeInvitation>(client).map(|invitation| invitation.avatar);
        return inviter.or_else(|| Some(pick(rng, client.iter::<Name>())?.0)).map(|avatar| AskTrade {}.on(avatar));
    };
    Some(if rng.chance(0.03) {
        CancelTrade {}.into()
    } else if mine.money.is_empty() && rng.chance(0.7) || rng.chance(0.05) {
        let items = any_item(client, rng).map(|item| OfferedItem { item: item.id, count: some_of(&item, rng) });
        let money = [("credits".into(), 1 + rng.below(9) as u32)].into();
        SetOffer { trade: id, items: items.into_iter().collect(), money }.into()
    } else {
        ConfirmTrade { version }.into()
    })
}

fn use_container(client: &Client, rng: &mut Rng) -> Option<Outgoing> {
    let Some(Contents { container, items, .. }) = first(client).filter(|_| rng.chance(0.9)) else {
        return Some(OpenContainer {}.on(pick(rng, client.iter::<Container>())?.0));
    };
    Some(match pick(rng, items).filter(|_| rng.chance(0.6)) {
        Some(item) => TakeItem { item: item.id, count: some_of(&item, rng) }.on(container),
        None => any_item(client, rng).map(|item| PutItem { item: item.id, count: some_of(&item, rng) })?.on(container),
    })
}

/// Anything that moves goods. Mail goes to one of `names`.
pub fn act(client: &Client, names: &[String], rng: &mut Rng) -> Option<Outgoing> {
    let item = any_item(client, rng).map_or(0, |item| item.id);
    let order = |verb: &str, to: &str| {
        Outgoing::new(
            "Order",
            Value::record([("verb", verb.into()), ("item", (item as i64).into()), ("to", to.into())]),
        )
    };
    Some(match rng.below(60) {
        0..20 => trade(client, rng)?,
        20..36 => use_container(client, rng)?,
        36..40 => order("mail", pick(rng, names)?),
        40..43 => order("build", ""),
        43..46 => order("demolish", ""),
        46..49 => order("deposit", ""),
        49 => order("withdraw", ""),
        50 => order("travel", pick(rng, ZONES)?),
        51 => order("drive", pick(rng, ZONES)?),
        52..54 => Buy { item: "pearl".into(), count: None }.on(client.iter::<Shop>().next()?.0),
        54..56 => Equip { item, slot: None }.into(),
        56 => Unequip { slot: "hand".into() }.into(),
        57 => SplitStack { item, count: 1 }.into(),
        _ => MergeStack { item }.into(),
    })
}
