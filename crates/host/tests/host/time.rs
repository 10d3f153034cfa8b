//! Ticks, clocks and seeds.

use std::time::SystemTime;

use crate::fixture::*;

#[test]
fn each_zone_keeps_its_own_rate() {
    let mut game = Game::new(1);
    let [ada] = game.players(["Ada"]);
    game.send(&[ada], Address::instance("cave", "a"), Value::Null);
    game.until(|rig| rig.now() >= ms(5000));
    let zones = ["town".into(), "field".into(), Address::instance("cave", "a")];
    zones.iter().for_each(|zone| game.place(zone).ticks = 0);
    game.run(ms(10_000));
    assert_eq!(zones.map(|zone| game.place(zone).ticks), [300, 200, 500]);
    assert_eq!(game.host().late_ticks(), 0);
}

#[test]
fn the_wall_clock_runs_with_the_hosts_time_and_may_be_set_back() {
    let date = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    let mut game = Game::with(HostConfig::default().wall_clock(date(1000)), 2);
    game.run(ms(2000));
    game.step();
    assert_eq!(game.zone("town").wall_clock(), date(1002));
    game.host_mut().set_wall_clock(ms(2000), date(50));
    game.until(|rig| rig.host().now() >= ms(3000));
    assert_eq!((game.zone("field").wall_clock(), game.zone("field").now()), (date(51), ms(3000)));
}

#[test]
fn zones_seeds_differ_and_follow_from_the_hosts() {
    let seeds = |seed| Game::with(HostConfig::default().seed(seed), 0).host().zones().map(Context::seed).collect();
    let [first, again, other]: [Vec<_>; 3] = [1, 1, 2].map(seeds);
    assert!(first == again && first[0] != first[1] && first[0] != other[0]);
}
