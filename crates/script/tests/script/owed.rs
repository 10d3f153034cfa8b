//! A handler that is owed runs, however much time the others have used. Only a runaway is stopped.

use std::sync::LazyLock;
use std::time::Duration;

use cpu_time::ThreadTime;
use worldcast::{CallId, Client, ClientConfig, Event, Failure, Outcome, Outgoing, Schema, Value};
use worldcast_host::Seat;

use crate::fixture::{Folder, PRELUDE, Running, faults_at_leisure};

const CROWD: usize = 100;
/// Twenty runs of `toil` use it up.
const LIMIT: &str = "time_ms = 40";

/// Declares `toil(what)`, which takes about 2 ms on this machine, and prints `what`.
static TOIL: LazyLock<String> = LazyLock::new(|| {
    let (rounds, began) = (1_000_000, ThreadTime::now());
    assert_eq!(faults_at_leisure(64, &format!("zone.on_join(function() for _ = 1, {rounds} do end end)")), "");
    let rounds = f64::from(rounds) * 0.002 / began.elapsed().as_secs_f64();
    format!("local function toil(what) for _ = 1, {rounds} do end print(what) end\n")
});

fn crowd(world: &mut Running) -> Vec<Seat> {
    let client = |at| Client::with_config(Schema::default(), ClientConfig::default().name(&format!("p{at}"))).unwrap();
    (0..CROWD).map(|at| world.rig.join_local(client(at))).collect()
}

fn call(world: &mut Running, seat: Seat, name: &str) -> CallId {
    world.rig.client_mut(seat).call(Outgoing::new(name, Value::Struct(Vec::new()))).unwrap()
}

#[track_caller]
fn assert_once_each(reports: &[String], kinds: &[&str]) {
    let mut sorted = reports.to_vec();
    sorted.sort();
    assert_eq!(sorted, Vec::from_iter(kinds.iter().flat_map(|kind| vec![format!("[a] {kind}"); CROWD])));
}

#[test]
fn a_crowd_s_joins_calls_messages_commits_and_callbacks_all_run_over_several_ticks() {
    let script = "local loot, saves = require('@worldcast/loot'), require('@worldcast/saves')
        loot.define { callbacks = { 'cheer' }, tables = { cheer = { entries = { { callback = 'cheer' } } } } }
        declare.call('Wave', { from = 'client' })
        loot.on_callback('cheer', function() toil('callback') end)
        zone.on_join(function() toil('join') end)
        zone.on_message(function() toil('message') end)
        zone.on_call('Wave', function(player)
            toil('call')
            zone.send('a', {})
            saves.set(player, 'waved', true, function() toil('commit') end)
            loot.give(player, 'cheer')
        end)";
    let folder = Folder::zone(LIMIT, &format!("{}{script}", *TOIL));
    let mut world = Running::new(&folder);
    let seats = crowd(&mut world);
    assert_once_each(&world.run(3), &["join"]);
    seats.iter().for_each(|&seat| {
        _ = world.rig.client_mut(seat).call(Outgoing::new("Wave", Value::Struct(Vec::new()))).unwrap()
    });
    world.rig.run(Duration::from_millis(70));
    let early = world.run(0);
    assert!((1..CROWD).contains(&early.iter().filter(|line| *line == "[a] call").count()), "they were not paced");
    assert_once_each(&[early, world.run(3)].concat(), &["call", "callback", "commit", "message"]);
}

#[test]
fn a_crowd_that_goes_at_once_has_one_leave_each() {
    type Exit = fn(&mut Running, &[Seat], &Folder);
    let exits: [Exit; 4] = [
        |world, seats, _| seats.iter().for_each(|&seat| world.rig.client_mut(seat).disconnect("bye")),
        |world, seats, _| _ = call(world, seats[0], "Clear"),
        |world, _, _| world.rig.host_mut().shut_down("bye"),
        |_, _, folder| folder.write("zones/a.luau", format!("{PRELUDE}declare.component('New')")),
    ];
    let script = "declare.call('Clear', { from = 'client' })
        zone.on_call('Clear', function() zone.travel(zone.players(), 'b') end)
        zone.on_leave(function() toil('leave') end)";
    for exit in exits {
        let folder = Folder::zone("", &format!("{}{script}", *TOIL));
        folder.write("world.toml", format!("start = 'a'\n[zones.a]\n{LIMIT}\n[zones.b]"));
        folder.write("zones/b.luau", "");
        let mut world = Running::new(&folder);
        let seats = crowd(&mut world);
        world.run(1);
        exit(&mut world, &seats, &folder);
        let mut reports = world.run(3);
        reports.retain(|line| !line.contains("restart"));
        assert_once_each(&reports, &["leave"]);
    }
}

#[test]
fn a_leave_that_runs_away_costs_only_its_own_player_and_is_counted() {
    let script = "require('@worldcast/saves')
        zone.on_tick(function() while true do end end)
        zone.on_leave(function(player) while player.name ~= 'Eve' do end print('saved') end)";
    let folder = Folder::zone("time_ms = 10", script);
    let mut world = Running::new(&folder);
    for name in ["Ann", "Bob", "Cy", "Di", "Eve"] {
        world.join(name, "a");
    }
    world.rig.host_mut().shut_down("bye");
    let reports = world.run(0);
    assert_eq!(reports.iter().filter(|line| line.contains("may not be saved")).count(), 4, "{reports:#?}");
    assert!(reports.contains(&"[a] saved".into()), "{reports:#?}");
    assert_eq!((world.counts.faults(), world.counts.switched_off(), world.counts.unsaved()), (7, 1, 4));
}

#[test]
fn a_test_for_walkable_ground_counts_against_the_limit_on_a_start() {
    let script = "require('@worldcast/bodies') declare.prefab('wolf', { Transform = {} })
        local clusters = { pack = { spawn = { { prefab = 'wolf', count = 3 } } } }
        local area = { min = vector.zero, max = vector.create(4000, 0, 4000), clusters = clusters }
        require('@worldcast/population').area('a', area, function() toil('') return true end)";
    let faults = Folder::zone("", &format!("{}{script}", TOIL.replace("print(what)", ""))).faults();
    assert!(faults[0].contains("ran out of time"), "{faults:?}");
}

#[test]
fn a_message_that_is_sent_as_its_zone_restarts_arrives() {
    let script = "zone.on_close(function() zone.send('b', 'last words') end)";
    let folder = Folder::zone("", script);
    folder.write("world.toml", "start = 'a'\n[zones.a]\n[zones.b]");
    folder.write("zones/b.luau", format!("{PRELUDE}zone.on_message(function(words) print(words) end)"));
    let mut world = Running::new(&folder);
    world.join("Ann", "a");
    folder.write("zones/a.luau", format!("{PRELUDE}declare.component('New')"));
    let reports = world.run(1);
    assert!(reports.contains(&"[b] last words".into()), "{reports:?}");
}

#[test]
fn separate_journeys_are_paced_by_the_work_at_their_ends() {
    let script = "declare.call('Scatter', { from = 'client' })
        zone.on_call('Scatter', function() for _, player in zone.players() do player:travel('b') end end)";
    let folder = Folder::zone(&format!("{LIMIT}\n[zones.b]\ninstance = true"), script);
    folder.write("zones/b.luau", format!("{PRELUDE}{}zone.on_start(function() toil('start') end)", *TOIL));
    let mut world = Running::new(&folder);
    let seats = crowd(&mut world);
    world.run(1);
    call(&mut world, seats[0], "Scatter");
    world.rig.run(Duration::from_millis(70));
    let early = world.run(0).len();
    assert!((1..CROWD).contains(&early), "they were not paced");
    assert_eq!(early + world.run(3).len(), CROWD);
}

#[test]
fn a_zone_that_is_swamped_with_calls_refuses_more_and_still_takes_logins() {
    let script = "declare.call('Wave', { from = 'client' }) zone.on_call('Wave', function() toil('call') end)";
    let folder = Folder::zone(LIMIT, &format!("{}{script}", *TOIL));
    let mut world = Running::new(&folder);
    let seats = crowd(&mut world);
    world.run(1);
    for &seat in seats.iter().cycle().take(CROWD * 90) {
        call(&mut world, seat, "Wave");
    }
    world.join("Ann", "a");
    world.run(1);
    world.rig.events(seats[0]);
    let last = call(&mut world, seats[0], "Wave");
    world.rig.run(Duration::from_millis(100));
    assert_eq!(world.rig.events(seats[0]), [Event::Outcome(last, Outcome::NotDelivered(Failure::QueueFull))]);
}
