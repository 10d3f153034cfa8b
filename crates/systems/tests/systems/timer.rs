use std::time::Duration;

use worldcast::sim::{Player, Sim};
use worldcast::{Entity, Server};
use worldcast_systems::timer::ScoreTimer;

use crate::arena;

type Command = fn(ScoreTimer, &Server) -> ScoreTimer;

#[test]
fn a_timer_counts_only_while_started_and_never_after_its_end() {
    let (mut sim, mut timer) = (arena::sim(1), ScoreTimer::showing(Duration::from_secs(10)));
    let (start, stop, end) = (ScoreTimer::start, ScoreTimer::stop, ScoreTimer::end);
    let steps: [(Command, u64); 8] =
        [(stop, 10), (start, 11), (start, 12), (stop, 12), (start, 13), (end, 13), (stop, 13), (start, 13)];
    for (command, seconds) in steps {
        timer = command(timer, sim.server());
        sim.run(30);
        assert_eq!(timer.time(sim.server()), Duration::from_secs(seconds));
    }
    assert!(timer.has_ended() && !timer.is_running());
}

/// Runs for some seconds, and returns the most that a client's timer was off the server's in any frame.
fn watch(sim: &mut Sim, players: &[Player], entity: Entity, seconds: usize) -> Duration {
    let mut worst = Duration::ZERO;
    for _ in 0..30 * seconds {
        sim.step();
        let (now, time) = (sim.now(), sim.server().get::<ScoreTimer>(entity).unwrap().time(sim.server()));
        for &player in players {
            let client = sim.client(player);
            client.begin_frame(now);
            let shown = client.get::<ScoreTimer>(entity).map_or(Duration::ZERO, |timer| timer.shown(client));
            worst = worst.max(shown.abs_diff(time));
        }
    }
    worst
}

#[test]
fn clients_show_it_running_for_no_more_bytes_than_a_stopped_one_and_agree_on_the_score() {
    let bytes = [false, true].map(|runs| {
        let (mut sim, timer) = (arena::sim(2), ScoreTimer::default());
        let mut players = vec![arena::join(&mut sim, "ann")];
        let timer = if runs { timer.start(sim.server()) } else { timer };
        let entity = sim.server().spawn(timer).unwrap();
        watch(&mut sim, &players, entity, 5);
        players.push(arena::join(&mut sim, "late"));
        watch(&mut sim, &players, entity, 5);
        let before = sim.downlink(players[0]).bytes();
        let off = watch(&mut sim, &players, entity, 60);
        assert!(off < Duration::from_millis(100), "{off:?}");
        let (bytes, ended) = (sim.downlink(players[0]).bytes() - before, timer.end(sim.server()));
        sim.server().set(entity, ended).unwrap();
        watch(&mut sim, &players, entity, 10);
        assert_eq!(watch(&mut sim, &players, entity, 1), Duration::ZERO);
        assert_eq!(ended.time(sim.server()).as_secs(), if runs { 70 } else { 0 });
        bytes
    });
    assert_eq!(bytes[0], bytes[1]);
}
