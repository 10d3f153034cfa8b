//! Moving between zones on one connection.

use std::time::Duration;

use crate::fixture::*;

#[derive(Component, Debug, Clone, PartialEq)]
struct Sign(String);

/// Two zones with different schemas and ticks, and one client.
struct Journey {
    zones: [Server; 2],
    at: usize,
    id: ClientId,
    connection: Option<Connection>,
    client: Client,
    down: Link,
    up: Link,
    now: Duration,
    events: Vec<(String, Event)>,
}

impl Journey {
    fn new(config: ClientConfig, conditions: Conditions, seed: u64) -> Self {
        let town =
            Server::with_config(types().build().unwrap(), ServerConfig::default().name("town").first_counter(900));
        let signs = Schema::builder().component::<Sign>().call::<Command>().build().unwrap();
        let field = Server::with_config(signs, ServerConfig::default().name("field").packet_bytes(300));
        let (mut zones, now) = ([town.unwrap(), field.unwrap()], Duration::ZERO);
        let (mut client, connection) = (Client::with_config(Schema::default(), config).unwrap(), zones[0].accept(now));
        let Some(Transmit::Datagram(hello)) = client.poll_transmit(now) else { panic!("no hello") };
        zones[0].handle_datagram(now, connection, hello);
        let id = zones[0].client_of(&Hello::parse(hello).unwrap()).unwrap();
        let [down, up] = [0, 1].map(|side| Link::new(conditions.clone(), 2 * seed + side));
        Self { zones, at: 0, id, connection: Some(connection), client, down, up, now, events: Vec::new() }
    }

    fn travel(&mut self) {
        let traveller = self.zones[self.at].depart(self.id).unwrap();
        self.at ^= 1;
        (self.id, self.connection) = self.zones[self.at].arrive(self.now, traveller).unwrap();
    }

    fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            for zone in &mut self.zones {
                zone.tick(self.now);
                while let Some((_, transmit)) = zone.poll_transmit() {
                    let Transmit::Datagram(bytes) = transmit else { panic!("{transmit:?}") };
                    self.down.send(self.now, bytes);
                }
            }
            self.now += ms(33);
            while let Some((_, bytes)) = self.down.receive(self.now) {
                self.client.handle_datagram(self.now, &bytes);
            }
            while let Some(event) = self.client.poll_event() {
                if let Event::Leave(entity, _) = event {
                    assert!(!self.client.components(entity).is_empty(), "the last values can be read");
                }
                self.events.push((self.client.zone().unwrap_or_default().into(), event));
            }
            while let Some(transmit) = self.client.poll_transmit(self.now) {
                let Transmit::Datagram(bytes) = transmit else { panic!("{transmit:?}") };
                self.up.send(self.now, bytes);
            }
            while let Some((_, bytes)) = self.up.receive(self.now) {
                self.connection
                    .iter()
                    .for_each(|&connection| self.zones[self.at].handle_datagram(self.now, connection, &bytes));
            }
        }
    }

    fn server_events(&mut self, zone: usize) -> Vec<ServerEvent> {
        std::iter::from_fn(|| self.zones[zone].poll_event()).collect()
    }
}

#[test]
fn nothing_of_one_zone_leaks_into_the_next() {
    for seed in 0..150 {
        let (mut journey, mut rng) =
            (Journey::new(ClientConfig::default(), rough().jitter(ms(200)), seed), Rng::new(seed));
        let orc = journey.zones[0].spawn(Score(0)).unwrap();
        let sign = journey.zones[1].spawn(Sign("north".into())).unwrap();
        for step in 1..200 {
            journey.zones[0].set(orc, Score(step)).unwrap();
            let zone = u32::from(journey.client.zone() == Some("field"));
            _ = journey.client.call(Command(zone).on_zone());
            journey.run(1);
            if rng.next() % 20 == 0 {
                journey.travel();
            }
        }
        journey.run(200);
        for zone in 0..2 {
            for event in journey.server_events(zone) {
                assert!(!matches!(&event, ServerEvent::Call(_, call) if number(call) != zone as u32), "seed {seed}");
            }
        }
        let mut held = None;
        for (zone, event) in &journey.events {
            match event {
                Event::Enter(entity) => {
                    assert_eq!(*entity, if zone == "town" { orc } else { sign }, "seed {seed}");
                    assert_eq!(held.replace(*entity), None, "seed {seed}");
                }
                Event::Leave(entity, reason) => assert_eq!((held.take(), *reason), (Some(*entity), LeaveReason::Moved)),
                Event::Moved => assert_eq!(held, None, "seed {seed}"),
                _ => {}
            }
        }
        let client = &journey.client;
        assert!(client.is_synced() && client.id() == Some(journey.id), "seed {seed}");
        match journey.at {
            0 => assert_eq!(client.get(orc), Some(Score(199)), "seed {seed}"),
            _ => assert_eq!(client.get(sign), Some(Sign("north".into())), "seed {seed}"),
        }
    }
}

#[test]
fn state_waits_until_the_client_has_loaded() {
    let mut journey = Journey::new(ClientConfig::default().loads_zones(), rough(), 1);
    let entities = [journey.zones[0].spawn(Score(1)).unwrap(), journey.zones[1].spawn(Sign("x".into())).unwrap()];
    for (zone, welcome) in [Event::Connected, Event::Moved].into_iter().enumerate() {
        journey.run(400);
        assert_eq!(journey.events.pop().map(|event| event.1), Some(welcome));
        assert_eq!(journey.server_events(zone), [ServerEvent::Connected(journey.id)]);
        assert!(journey.zones[zone].is_loading(journey.id) && journey.client.entities().len() == 0);
        journey.client.finish_loading();
        journey.run(60);
        assert_eq!(journey.server_events(zone), [ServerEvent::Loaded(journey.id)]);
        assert!(journey.client.is_synced() && journey.client.contains(entities[zone]));
        journey.travel();
    }
}

#[test]
fn a_call_in_flight_at_a_move_ends_as_unknown() {
    let mut journey = Journey::new(ClientConfig::default(), Conditions::default(), 1);
    journey.run(5);
    journey.travel();
    let call = journey.client.call(Command(1).on_zone().receipt()).unwrap();
    journey.run(5);
    assert!(journey.events.iter().any(|event| event.1 == Event::Outcome(call, Outcome::Unknown)));
    assert_ne!(journey.client.call(Command(2).on_zone()).unwrap(), call);
}

#[test]
fn a_client_that_was_moved_in_an_outage_resumes_in_the_new_zone() {
    let mut journey = Journey::new(ClientConfig::default(), Conditions::default(), 1);
    let sign = journey.zones[1].spawn(Sign("x".into())).unwrap();
    journey.run(5);
    let lost = Disconnect::new(Cause::Lost, "");
    journey.zones[0].handle_close(journey.now, journey.connection.unwrap(), lost.clone());
    journey.client.handle_close(journey.now, lost);
    journey.travel();
    assert_eq!(journey.connection, None);
    journey.run(30);
    journey.connection = Some(journey.zones[1].accept(journey.now));
    journey.client.resume();
    journey.run(30);
    let id = journey.id;
    let story = [ServerEvent::Connected, ServerEvent::Interrupted, ServerEvent::Resumed, ServerEvent::Loaded];
    assert_eq!(journey.server_events(1), story.map(|event| event(id)));
    assert!(journey.client.contains(sign));
}

#[test]
fn a_field_can_be_refined_but_not_replaced() {
    let refined = types().refine::<Score>("value", |field| field.range(0.0, 9.0)).component::<Score>();
    let mut server = Server::new(refined.build().unwrap());
    assert_eq!(server.spawn(Score(10)).unwrap_err().to_string(), "Score.value: 10 is outside the range 0 to 9");
    let replaced = types().refine::<Score>("value", |_| Field::new("value", Type::TEXT)).build();
    assert!(replaced.unwrap_err().to_string().starts_with("Score.value: a refined field must keep"));
    assert!(types().refine::<Score>("valeu", |field| field).build().is_err());
}
