use std::collections::BTreeMap;
use std::io::Cursor;

use crate::fixture::*;

type Tape = Playback<Cursor<Vec<u8>>>;

pub fn open(bytes: &[u8]) -> Result<Tape, RecordingError> {
    Playback::open(Cursor::new(bytes.to_vec()), schema())
}

/// An event with the value that it is about.
type Told = (Event, Option<Spot>);

fn told(client: &Client, event: Event) -> Told {
    let spot = if let Event::Change(change) = &event { client.changed(change) } else { None };
    (event, spot)
}

pub fn play_all(playback: &mut Tape) -> Vec<Told> {
    playback.play_to(Duration::MAX);
    std::iter::from_fn(|| playback.poll_event().map(|event| told(playback.client(), event))).collect()
}

/// One tick of a world in which entities come, move, call and go.
fn stir(server: &mut Server) {
    let (tick, entities) = (server.last_tick(), server.entities().collect::<Vec<_>>());
    entities.iter().for_each(|&entity| server.update::<Spot>(entity, |spot| spot.0.x += 1.0).unwrap());
    match tick % 20 {
        0 | 5 => _ = server.spawn(at(0.0)).unwrap(),
        7 => _ = server.call(To::All, Bang.on(entities[0])).unwrap(),
        11 => server.despawn(entities[0]).unwrap(),
        _ => {}
    }
}

/// A recording of a client that also gives inputs, with what it was told.
fn session(conditions: Conditions, ticks: usize) -> (Vec<u8>, Vec<Told>) {
    let mut client = Client::new(schema());
    client.record().unwrap();
    let (mut sim, mut bytes, mut log) = (Sim::new(Server::new(schema()), 3), Vec::new(), Vec::new());
    let player = sim.join(client, conditions);
    for tick in 0..ticks {
        stir(sim.server());
        _ = sim.client(player).input(&Tap(1));
        if tick == ticks - 20 {
            sim.server().shut_down("closing time");
        }
        sim.step_with(|_, client, event| log.push(told(client, event)));
        bytes.extend(sim.client(player).take_recording());
    }
    assert!(sim.client(player).record().is_err());
    bytes.extend(sim.client(player).finish_recording());
    (bytes, log)
}

#[test]
fn a_recording_tells_what_its_client_was_told() {
    let (bytes, log) = session(rough(100).loss(0.2).duplication(0.1).reordering(0.2, ms(200)), 300);
    let mut playback = open(&bytes).unwrap();
    assert!(
        log.len() > 500
            && matches!(&log.last().unwrap().0, Event::Disconnected(reason) if reason.message() == "closing time")
    );
    assert_eq!((playback.ending(), playback.duration().as_secs()), (Ending::Complete, 9));
    assert_eq!(play_all(&mut playback), log);
}

#[test]
fn a_file_cut_or_damaged_anywhere_plays_up_to_there_and_says_so() {
    let ((bytes, log), mut played) = (session(away(0), 50), 0);
    for len in 16..bytes.len() {
        let mut cut = open(&bytes[..len]).unwrap();
        let events = play_all(&mut cut);
        assert!(matches!(cut.ending(), Ending::Cut(sound) if sound as usize <= len) && log.starts_with(&events));
        assert!(events.len() >= std::mem::replace(&mut played, events.len()));

        let mut flipped = bytes.clone();
        flipped[len] ^= 1 << (len % 8);
        let mut damaged = open(&flipped).unwrap();
        assert!(damaged.ending() != Ending::Complete && play_all(&mut damaged) == events);
    }
    assert_eq!(played, log.len() - 1);
}

#[test]
fn a_foreign_empty_or_newer_file_is_refused() {
    let (bytes, _) = session(away(0), 30);
    assert!(matches!(open(b"time,id,x,y\n0,a,1,2\n"), Err(RecordingError::Foreign)));
    assert!((0..16).all(|len| matches!(open(&bytes[..len]), Err(RecordingError::Empty))));
    for version in [12, 14] {
        let mut newer = bytes.clone();
        newer[version] += 1;
        assert!(matches!(open(&newer), Err(RecordingError::Newer { .. })));
    }
}

#[test]
fn a_seek_leaves_the_state_that_playing_would_and_tells_the_difference() {
    let (bytes, _) = session(rough(100), 300);
    let (mut playback, mut mirror) = (open(&bytes).unwrap(), BTreeMap::new());
    for millis in [4000, 8000, 1000, 1100, 60_000, 0, 5000] {
        playback.seek(ms(millis)).unwrap();
        while let Some(event) = playback.poll_event() {
            match event {
                Event::Enter(entity) => assert!(mirror.insert(entity, at(-1.0)).is_none()),
                Event::Leave(entity, _) => assert!(mirror.remove(&entity).is_some()),
                Event::Change(change) => {
                    *mirror.get_mut(&change.entity()).unwrap() = playback.client().changed(&change).unwrap()
                }
                event => assert!(!matches!(event, Event::Call(_))),
            }
        }
        let mut straight = open(&bytes).unwrap();
        straight.play_to(ms(millis));
        while straight.poll_event().is_some() {}
        assert_eq!(mirror, straight.client().iter::<Spot>().collect(), "{millis} ms");
        assert!(millis == 0 || !mirror.is_empty());
    }
}

#[test]
fn playback_interpolates_also_after_a_seek() {
    let mut playback = open(&session(rough(100), 300).0).unwrap();
    playback.client_mut().interpolate(Interpolation::default());
    for start in [6000, 2000] {
        playback.seek(ms(start)).unwrap();
        let mut films = BTreeMap::<_, Vec<_>>::new();
        for now in (start..start + 2000).step_by(5).map(ms) {
            playback.play_to(now);
            while playback.poll_event().is_some() {}
            playback.client_mut().begin_frame(now);
            let shown = playback.client().shown().iter::<Spot>().filter(|_| now > ms(start + 300));
            shown.for_each(|(entity, spot)| films.entry(entity).or_default().push(spot.0.x));
        }
        let (least, most) = strides(films.into_values().max_by_key(Vec::len).unwrap());
        assert!(least > 0.1 && most < 0.2, "{least} {most}");
    }
}

#[test]
fn a_zones_recording_has_everything_and_the_game_sees_no_client() {
    let mut server = Server::with_config(schema(), ServerConfig::default().budget(32)).unwrap();
    let spy = server.spawn((at(0.0), Secret("plans".repeat(1000)))).unwrap();
    server.set_relevancy(spy, Relevancy::owner()).unwrap();
    server.tick(ms(0));
    server.record().unwrap();
    assert!(server.record().is_err());
    let (mut bytes, mut states) = (Vec::new(), Vec::new());
    for tick in 1..100 {
        let hidden = server.spawn(at(f64::from(tick))).unwrap();
        server.revoke(hidden).unwrap();
        server.call(To::All, Bang.on_zone().receipt()).unwrap();
        if tick > 20 {
            stir(&mut server);
        }
        server.tick(ms(100) * tick);
        states.push((server.iter::<Spot>().collect::<BTreeMap<_, _>>(), server.get::<Secret>(spy)));
        bytes.extend(server.take_recording());
        assert!(server.poll_event().is_none() && server.clients().next().is_none());
    }
    bytes.extend(server.finish_recording());
    assert!(server.poll_event().is_none() && server.vacancies() == Server::new(schema()).vacancies());

    let (mut playback, mut calls) = (open(&bytes).unwrap(), 0);
    for (tick, state) in (0..).zip(states) {
        playback.play_to(ms(100) * tick);
        calls += std::iter::from_fn(|| playback.poll_event())
            .filter(|event| matches!(event, Event::Call(call) if call.entity().is_none()))
            .count();
        let secret = playback.client().iter().next().map(|(_, secret)| secret);
        assert_eq!((playback.client().iter().collect(), secret), state, "tick {tick}");
    }
    assert_eq!((calls, playback.ending()), (99, Ending::Complete));
}
