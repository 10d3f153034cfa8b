//! A client whose enum lacks some of the server's variants.

use std::collections::BTreeMap;

use crate::fixture::*;

/// Declares components and calls around one side's own `Mood`.
macro_rules! game {
    ($side:ident { $($variants:tt)* }) => {
        mod $side {
            use super::*;

            #[derive(Data, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
            pub enum Mood { $($variants)* }

            #[derive(Data, Debug, Clone, PartialEq)]
            pub struct Memory {
                pub mood: Option<Mood>,
            }

            #[derive(Component, Debug, Clone, PartialEq)]
            pub struct Mind {
                pub mood: Mood,
                pub last: Memory,
                pub past: Vec<Memory>,
                pub counts: BTreeMap<Mood, u8>,
                pub steps: u8,
            }

            #[derive(Call, Debug, PartialEq)]
            pub struct Shout(pub Mood);

            #[derive(Call, Debug, PartialEq)]
            #[call(from_client, reply = Mood)]
            pub struct Ask(pub Mood);

            pub fn schema() -> Schema {
                Schema::builder().component::<Mind>().call::<Shout>().call::<Ask>().input::<Walk>().build().unwrap()
            }

            pub fn mind(mood: Mood, counts: &[(Mood, u8)]) -> Mind {
                let last = Memory { mood: Some(mood) };
                Mind { mood, past: vec![last.clone()], last, counts: counts.iter().copied().collect(), steps: 0 }
            }
        }
    };
}

game!(new { Bored, Calm, Smug, Cross });
game!(old {
    Cross,
    Calm,
    #[field(fallback)]
    Other
});

#[derive(Input, Debug, Clone, PartialEq)]
struct Walk(u8);

/// A newer server with one entity, and a client that holds it.
fn start(expected: Schema, mind: new::Mind) -> (Sim, Player, Entity) {
    let mut sim = Sim::new(Server::new(new::schema()), 1);
    let player = sim.join(Client::new(expected), Conditions::default());
    let entity = sim.server().spawn(mind).unwrap();
    sim.run(5);
    (sim, player, entity)
}

#[test]
fn a_variant_that_the_client_lacks_reads_as_its_fallback_wherever_it_is() {
    let (mut sim, player, entity) = start(old::schema(), new::mind(new::Mood::Calm, &[]));
    sim.client(player).interpolate(Interpolation::default());
    for (theirs, ours) in [(new::Mood::Smug, old::Mood::Other), (new::Mood::Cross, old::Mood::Cross)] {
        sim.server().set(entity, new::mind(theirs, &[(theirs, 1)])).unwrap();
        sim.run(30);
        let (now, expected) = (sim.now(), old::mind(ours, &[(ours, 1)]));
        let client = sim.client(player);
        client.begin_frame(now);
        let id = client.schema().component("Mind").unwrap().id();
        assert_eq!(client.value(entity, id), Some(expected.members()));
        assert_eq!([client.get(entity), client.shown().get(entity)], [Some(expected.clone()), Some(expected)]);
    }
}

#[test]
fn a_client_that_expects_nothing_has_the_servers_names_and_still_reads_its_own_type() {
    let mind = new::mind(new::Mood::Smug, &[(new::Mood::Bored, 1), (new::Mood::Smug, 2)]);
    let (mut sim, player, entity) = start(Schema::default(), mind);
    let client = sim.client(player);
    assert_eq!(client.field(entity, client.schema().field("Mind", "mood").unwrap()), Some("Smug".into()));
    assert_eq!(client.get(entity), Some(old::mind(old::Mood::Other, &[(old::Mood::Other, 1)])));
}

#[test]
fn of_keys_that_read_as_the_fallback_the_first_stays_and_edits_follow_it() {
    use new::Mood::*;
    let (mut sim, player, entity) = start(old::schema(), new::mind(Calm, &[(Calm, 5), (Smug, 2)]));
    let counts = sim.client(player).schema().field("Mind", "counts").unwrap();
    for (entries, edits, shown) in [
        (&[(Bored, 1), (Calm, 5), (Smug, 2)][..], &[(2, 1)][..], 1),
        (&[(Bored, 1), (Calm, 5), (Smug, 3)], &[], 1),
        (&[(Calm, 5), (Smug, 3)], &[(1, 3)], 3),
    ] {
        sim.events(player);
        sim.server().set(entity, new::mind(Calm, entries)).unwrap();
        sim.run(5);
        let told = sim.events(player).into_iter().filter_map(|event| match event {
            Event::Edit(edit) => Some((edit.key, edit.old, edit.new)),
            _ => None,
        });
        let edits = edits.iter().map(|&(old, new)| ("Other".into(), Some(Value::Int(old)), Some(Value::Int(new))));
        assert_eq!(Vec::from_iter(told), Vec::from_iter(edits));
        let expected = Value::Map(vec![("Other".into(), shown.into()), ("Calm".into(), 5.into())]);
        assert_eq!(sim.client(player).field(entity, counts), Some(expected));
    }
}

#[test]
fn calls_and_replies_read_the_fallback_and_it_is_never_sent_as_another_variant() {
    let (mut sim, player, _) = start(old::schema(), new::mind(new::Mood::Calm, &[]));
    assert!(sim.client(player).call(old::Ask(old::Mood::Other)).unwrap_err().to_string().contains("`Other` is not"));
    let asked = sim.client(player).call(old::Ask(old::Mood::Cross)).unwrap();
    sim.run(3);
    while let Some(event) = sim.server().poll_event() {
        if let ServerEvent::Call(client, call) = event {
            assert_eq!(call.get(), Some(new::Ask(new::Mood::Cross)));
            sim.server().reply(client, &call, new::Mood::Bored).unwrap();
            sim.server().call(To::All, new::Shout(new::Mood::Smug)).unwrap();
        }
    }
    sim.run(3);
    let events = sim.events(player);
    assert!(events.contains(&Event::Outcome(asked, Outcome::Replied("Other".into()))));
    let shout = old::Shout(old::Mood::Other).to_value();
    assert!(events.iter().any(|event| matches!(event, Event::Call(call) if *call.arguments() == shout)));
}

#[test]
fn a_prediction_that_keeps_the_fallback_is_never_rolled_back() {
    let mind = new::mind(new::Mood::Smug, &[(new::Mood::Bored, 1), (new::Mood::Smug, 2)]);
    let (mut sim, player, entity) = start(old::schema(), mind);
    let id = sim.id(player);
    sim.server().set_owner(entity, id).unwrap();
    sim.client(player).predict(|mind: &mut old::Mind, walk: &Walk| mind.steps += walk.0);
    sim.run(5);
    for steps in 1..=20 {
        sim.client(player).input(&Walk(1)).unwrap();
        let expected = old::Mind { steps, ..old::mind(old::Mood::Other, &[(old::Mood::Other, 1)]) };
        assert_eq!(sim.client(player).predicted(entity), Some(expected));
        sim.server().drive(entity, |mind: &mut new::Mind, walk: &Walk| mind.steps += walk.0).unwrap();
        sim.step();
    }
    assert!(sim.client(player).get::<old::Mind>(entity).unwrap().steps > 10);
    assert_eq!(sim.client(player).motion_stats().rollbacks, 0);
}

#[test]
fn a_dynamic_field_takes_a_fallback_and_a_client_without_one_is_told_how() {
    let mood = || Field::new("mood", Type::Enum(vec!["Calm".into(), "Cross".into()]));
    let schema = |field| Schema::builder().dynamic_component("Mind", [field]).build();
    let (mut sim, player, entity) = start(schema(mood().fallback("Calm")).unwrap(), new::mind(new::Mood::Smug, &[]));
    let client = sim.client(player);
    assert_eq!(client.field(entity, client.schema().field("Mind", "mood").unwrap()), Some("Calm".into()));

    let (mut sim, player, _) = start(schema(mood()).unwrap(), new::mind(new::Mood::Calm, &[]));
    let Status::Disconnected(reason) = sim.client(player).status() else { panic!("it was not refused") };
    assert!(reason.cause() == Cause::Schema && reason.message().contains("#[field(fallback)]"), "{reason}");

    assert!(schema(mood().fallback("Smug")).unwrap_err().to_string().contains("`Smug` is not one of its variants"));
    assert!(schema(Field::of::<u8>("mood").fallback("Calm")).unwrap_err().to_string().contains("does not suit"));
}

#[test]
fn a_server_with_a_fallback_sends_a_plain_enum() {
    let mut sim = Sim::new(Server::new(old::schema()), 1);
    let player = sim.join(Client::new(old::schema()), Conditions::default());
    let mind = old::mind(old::Mood::Other, &[(old::Mood::Calm, 1), (old::Mood::Other, 2)]);
    let entity = sim.server().spawn(mind.clone()).unwrap();
    sim.run(5);
    assert_eq!(sim.client(player).get(entity), Some(mind));
}
