use crate::fixture::*;
use crate::recordings::{open, play_all};

#[test]
fn motion_starts_afresh_in_another_zone_and_a_recording_carries_on() {
    let town = Server::with_config(schema(), ServerConfig::default().first_counter(90_000)).unwrap();
    let (mut pair, mut now, mut events) =
        (Pair::new(town, Client::new(schema()), rough(100)), Duration::ZERO, Vec::new());
    let fewer = Schema::builder().component::<Predicted>().component::<Spot>().input::<Tap>().input::<Walk>();
    let mut field = Some(Server::with_config(fewer.build().unwrap(), ServerConfig::default().tick_rate(20.0)).unwrap());
    pair.client.record().unwrap();
    pair.client.interpolate(Interpolation::default().events());
    pair.client.predict(walk);
    let (mut shown_events, mut spawn) = (Vec::new(), None);
    for zone in 0..2 {
        let [hero, mover] = [(); 2].map(|()| pair.server.spawn(at(0.0)).unwrap());
        let (mut applied, mut film) = (Vec::new(), Vec::new());
        for tick in 0..200 {
            if let Some(id) = pair.server.client_on(pair.connection) {
                pair.server.set_owner(hero, id).unwrap();
            }
            pair.server.set(mover, at(f64::from(tick))).unwrap();
            while let Some((arrival, bytes)) = pair.links[1].receive(now) {
                pair.server.handle_datagram(arrival, pair.connection, &bytes);
            }
            applied.extend(pair.server.client_on(pair.connection).and_then(|id| pair.server.applied(id)?.tick()));
            pair.server.drive(hero, walk).unwrap();
            pair.tick(now);
            for _ in 0..4 {
                events.extend(pair.frame(now, now, |client| {
                    give(client, &mut 0, 1.0);
                    if (zone, tick) == (0, 199) {
                        spawn = spawn.or_else(|| client.predict_spawn(&Rocket(0.0)).ok());
                    }
                    film.extend(shot(client, mover).filter(|_| tick > 40));
                    shown_events.extend(std::iter::from_fn(|| client.poll_shown_event()));
                }));
                now += pair.server.tick_interval() / 4;
            }
        }
        assert!(applied.len() > 170 && applied.iter().copied().eq(1..=applied.len() as u64), "{applied:?}");
        let first = [90_000.0, 1.0][zone];
        assert!(film.len() > 600 && film.iter().all(|(time, x)| (time - first - x).abs() < 1e-6));
        assert!(pair.client.predicted::<Spot>(hero).unwrap().0.x > pair.client.get::<Spot>(hero).unwrap().0.x);
        if let Some(field) = field.take() {
            let traveller = pair.server.depart(pair.server.client_on(pair.connection).unwrap()).unwrap();
            pair.server = field;
            pair.connection = pair.server.arrive(now, traveller).unwrap().1.unwrap();
        }
    }
    assert_eq!(pair.client.motion_stats().rollbacks, 0);
    let landmarks = |events: &[Event]| {
        events.iter().filter(|event| !matches!(event, Event::Change(_))).cloned().collect::<Vec<_>>()
    };
    assert_eq!(landmarks(&shown_events), landmarks(&events));
    assert_eq!(events.extract_if(.., |event| *event == Event::Withdrawn(spawn.unwrap())).count(), 1);

    let mut playback = open(&pair.client.finish_recording()).unwrap();
    assert!(play_all(&mut playback).into_iter().map(|told| told.0).eq(events));
    playback.seek(ms(3000)).unwrap();
    let after = std::iter::from_fn(|| playback.poll_event()).collect::<Vec<_>>();
    assert!(matches!(landmarks(&after)[..], [Event::Leave(..), Event::Leave(..), Event::Moved, Event::Enter(_), ..]));
    assert_eq!(playback.client().tick_rate(), Some(30.0));
}
