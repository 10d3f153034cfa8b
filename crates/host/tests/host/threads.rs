//! A threaded host, with real threads and real loopback sockets. No test here measures a time.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use worldcast_net::{Dialer, Identity, Line, Settings, Sockets, Trust};
use worldcast_saves::{PlayerData, Saves, Sqlite};

use crate::fixture::*;

const LONG: Duration = Duration::from_secs(60);

struct Stage {
    host: ThreadedHost,
    land: Land,
    dialer: Dialer,
}

fn sockets() -> Sockets {
    Sockets::bind("127.0.0.1:0", &Identity::development().unwrap(), &Settings::default().socket_threads(2)).unwrap()
}

impl Stage {
    fn new(config: HostConfig) -> Self {
        let land = Land::default();
        let shared = land.clone();
        let host = ThreadedHost::start(move || shared.clone(), config, sockets()).unwrap();
        let dialer = Dialer::new(&host.sockets().local_address().to_string(), Trust::default()).unwrap();
        Self { host, land, dialer }
    }

    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            assert!(start.elapsed() < LONG, "gave up: {:#?}", self.land.backstage().log);
            std::thread::sleep(ms(2));
            self.dialer.receive();
            self.dialer.clients().for_each(|client| while client.poll_event().is_some() {});
            self.dialer.send();
        }
    }

    #[track_caller]
    fn until_logged(&mut self, line: &str) {
        self.until(|stage| stage.land.backstage().log.iter().any(|logged| logged == line));
    }

    #[track_caller]
    fn sees(&mut self, line: Line, zone: &str, names: &[&str]) {
        self.until(|stage| stage.dialer[line].zone() == Some(zone) && company(&stage.dialer[line]) == names);
    }

    fn connect(&mut self, config: ClientConfig) -> Line {
        self.dialer.connect(client(config)).unwrap()
    }

    fn visit<T: Send + 'static>(
        &self,
        zone: impl Into<Address>,
        job: impl FnOnce(&mut Context) -> T + Send + 'static,
    ) -> T {
        self.host.visit(zone, |_, context| job(context)).wait(LONG).unwrap()
    }

    /// Has a zone's thread wait until the result is dropped.
    fn block(&self, zone: impl Into<Address>) -> Sender<()> {
        let ((release, released), (begin, begun)) = (mpsc::channel(), mpsc::channel());
        self.host.visit(zone, move |_, _| begin.send(()).map(|()| released.recv()));
        begun.recv().unwrap();
        release
    }

    /// Gives the threads a moment to reach a state that cannot be seen from outside. No test fails if they have not.
    fn pause(&mut self) {
        let start = Instant::now();
        self.until(|_| start.elapsed() > ms(150));
    }

    /// Has the town send one player to an instance of the cave.
    fn send(&self, name: &'static str, key: &'static str) {
        self.visit("town", move |context| {
            let named = context.players().filter(|player| player.1.name() == name).map(|player| player.0);
            context.travel(named.collect::<Vec<_>>(), Address::instance("cave", key), Value::Null).unwrap();
        });
    }

    fn log(&self) -> Vec<String> {
        std::mem::take(&mut self.land.backstage().log)
    }
}

fn everyone(context: &Context) -> Vec<ClientId> {
    context.players().map(|(client, _)| client).collect()
}

#[test]
fn a_party_moves_between_threads_on_its_connections_and_with_its_state() {
    for threads in [1, 2, 64] {
        let mut stage = Stage::new(HostConfig::default().zone_threads(threads));
        let [ada, bob] = ["Ada", "Bob"].map(|name| stage.connect(named(name)));
        [ada, bob].into_iter().for_each(|line| stage.sees(line, "town", &["Ada", "Bob"]));
        let connections = |context: &mut Context| -> BTreeSet<_> {
            everyone(context).into_iter().map(|client| context.connection_of(client).unwrap()).collect()
        };
        let (before, cave) = (stage.visit("town", connections), Address::instance("cave", "a"));
        stage.visit("town", |context| {
            context.travel(everyone(context), Address::instance("cave", "a"), Value::Null).unwrap();
        });
        [ada, bob].into_iter().for_each(|line| stage.sees(line, "cave", &["Ada", "Bob"]));
        assert!(stage.dialer[ada].iter::<Avatar>().all(|(_, avatar)| avatar.journeys == 1));
        assert_eq!(stage.visit(&cave, connections), before);
        let used: BTreeSet<_> = stage.host.zones().into_iter().map(|zone| zone.thread).collect();
        assert_eq!(used.len(), threads.min(3));
    }
}

#[test]
fn a_zone_that_awaits_the_store_holds_up_no_other_on_its_thread() {
    let saves = Saves::manual(Sqlite::in_memory().unwrap());
    let mut stage = Stage::new(HostConfig::default().zone_threads(1).saves(saves.clone()));
    let guest = stage.connect(named(""));
    stage.until(|stage| stage.dialer[guest].is_synced());
    stage.visit("town", |context| {
        context.travel(everyone(context), Address::instance("vault", "a"), Value::Null).unwrap()
    });
    stage.until_logged("vault#a open");
    assert_eq!(stage.visit("town", |context| context.players().len()), 1);
    assert!(!stage.log().iter().any(|line| line.starts_with("vault#a start")));
    saves.flush().unwrap();
    stage.until(|stage| stage.dialer[guest].zone() == Some("vault"));
}

#[test]
fn a_stuck_zone_holds_up_no_other_and_shows_as_overloaded_until_it_goes_on() {
    let mut stage = Stage::new(HostConfig::default());
    let release = stage.block("field");
    let (ada, waiting) = (stage.connect(named("Ada")), stage.connect(named("Bob").zone("field")));
    stage.sees(ada, "town", &["Ada"]);
    stage.dialer[ada].call(Go("cave".into())).unwrap();
    stage.sees(ada, "cave", &["Ada"]);
    let is_overloaded = |stage: &mut Stage| stage.host.zones()[1].is_overloaded;
    stage.until(is_overloaded);
    let busy = stage.host.visit("field", |_, _| ()).wait(ms(1));
    assert_eq!(busy.unwrap_err().to_string(), "zone `field` did not answer: its thread is busy");
    drop(release);
    stage.sees(waiting, "field", &["Bob"]);
    stage.until(|stage| !is_overloaded(stage));
}

#[test]
fn a_party_has_left_by_the_next_tick_although_the_other_zone_is_slow_to_answer() {
    let mut stage = Stage::new(HostConfig::default());
    let [ada, bob] = ["Ada", "Bob"].map(|name| stage.connect(named(name)));
    stage.sees(ada, "town", &["Ada", "Bob"]);
    let release = stage.block("field");
    let asked = stage.visit("town", |context| {
        (0..3).for_each(|_| context.travel(everyone(context), "field", Value::Null).unwrap());
        context.server().last_tick()
    });
    stage.until(|stage| {
        let (tick, players) = stage.visit("town", |context| (context.server().last_tick(), context.players().len()));
        assert!(tick <= asked + 1 || players == 0);
        tick > asked + 3
    });
    assert_eq!(stage.host.player_count(), 2);
    drop(release);
    [ada, bob].into_iter().for_each(|line| stage.sees(line, "field", &["Ada", "Bob"]));
    assert!(!stage.log().iter().any(|line| line.contains("refused")));
}

#[test]
fn a_party_that_is_refused_after_it_has_left_comes_back_before_its_zone_is_told() {
    let mut stage = Stage::new(HostConfig::default());
    let [ada, _] = ["Ada", "Bob"].map(|name| stage.connect(named(name)));
    stage.sees(ada, "town", &["Ada", "Bob"]);
    let (gate, opened) = mpsc::channel();
    stage.land.backstage().gate = Some(opened);
    stage.land.backstage().fails.insert("cave#~2 start".into());
    stage.visit("town", |context| {
        context.travel(everyone(context), "cave", Value::Null).unwrap();
        context.travel(everyone(context), "field", Value::Null).unwrap();
    });
    stage.until(|stage| stage.visit("town", |context| context.players().len() == 0));
    stage.log();
    drop(gate);
    stage.sees(ada, "field", &["Ada", "Bob"]);
    let town: Vec<_> = stage.log().into_iter().filter(|line| line.starts_with("town")).collect();
    assert!(town[..2].iter().all(|line| line.starts_with("town join")), "{town:#?}");
    assert_eq!(town[2], "town refused: cannot travel to `cave`: cannot open zone `cave#~2`: a fault");
}

#[test]
fn a_second_login_does_not_wait_for_the_zone_that_the_first_is_bound_for() {
    let mut stage = Stage::new(HostConfig::default());
    let first = stage.connect(named("Ada"));
    stage.sees(first, "town", &["Ada"]);
    let release = stage.block("field");
    stage.dialer[first].call(Go("field".into())).unwrap();
    stage.until_logged("town leave Moved Ada");
    let second = stage.connect(named("Ada"));
    stage.sees(second, "town", &["Ada"]);
    drop(release);
    stage.until(|stage| stage.visit("field", |context| context.all_loaded()));
    assert!(stage.host.player_count() == 1 && !stage.log().contains(&"field join Ada".into()));
}

#[test]
fn a_message_to_a_zone_follows_the_party_that_was_sent_there_before_it() {
    let mut stage = Stage::new(HostConfig::default());
    let ada = stage.connect(named("Ada"));
    stage.sees(ada, "town", &["Ada"]);
    let field = stage.block("field");
    stage.visit("town", |context| {
        context.travel(everyone(context), "field", Value::Null).and(context.send("field", json!(1))).unwrap();
    });
    stage.pause();
    // The field has time for many ticks, before the town gives Ada up.
    let town = stage.block("town");
    drop(field);
    stage.pause();
    drop(town);
    stage.until_logged("field message 1 from town");
    assert_eq!(
        stage.log().iter().find(|line| line.starts_with("field") && *line != "field open").unwrap(),
        "field join Ada"
    );
}

#[test]
fn a_party_that_a_slow_zone_has_no_room_for_never_leaves() {
    let mut stage = Stage::new(HostConfig::default());
    let (lines, cave) = (["A", "B", "C", "D"].map(|name| stage.connect(named(name))), Address::instance("cave", "a"));
    stage.sees(lines[0], "town", &["A", "B", "C", "D"]);
    stage.send("A", "a");
    stage.sees(lines[0], "cave", &["A"]);
    let (release, _) = (stage.block(&cave), stage.log());
    stage.visit("town", |context| context.travel(everyone(context), cave, Value::Null).unwrap());
    stage.pause();
    drop(release);
    stage.until_logged("town refused: cannot travel to `cave#a`: zone `cave#a` is full");
    assert!(!stage.log().iter().any(|line| line.contains("leave")));
}

#[test]
fn a_new_instance_does_not_tick_before_its_party_has_joined() {
    let mut stage = Stage::new(HostConfig::default());
    // The field's thread is kept from giving Bob up, while the new cave is open and due.
    let bob = stage.connect(named("Bob").zone("field"));
    stage.sees(bob, "field", &["Bob"]);
    let (gate, opened) = mpsc::channel();
    stage.land.backstage().gate = Some(opened);
    stage.visit("field", |context| {
        context.travel(everyone(context), Address::instance("cave", "b"), Value::Null).unwrap()
    });
    stage.until_logged("cave#b open");
    let release = stage.block("field");
    drop(gate);
    stage.pause();
    drop(release);
    stage.until(|stage| stage.land.backstage().players_at_first_tick.contains_key("cave#b"));
    assert_eq!(stage.land.backstage().players_at_first_tick["cave#b"], 1);
}

#[test]
fn a_journey_out_of_a_zone_that_has_failed_does_not_split_its_players_next_party() {
    let mut stage = Stage::new(HostConfig::default());
    let ([ada, _], cave) = (["Ada", "Bob"].map(|name| stage.connect(named(name))), Address::instance("cave", "a"));
    stage.sees(ada, "town", &["Ada", "Bob"]);
    stage.send("Ada", "a");
    stage.sees(ada, "cave", &["Ada"]);
    let release = stage.block("field");
    stage.visit(&cave, |context| context.travel(everyone(context), "field", Value::Null).unwrap());
    stage.pause();
    stage.land.backstage().fails.insert("cave#a message 1 from town".into());
    stage.visit("town", |context| context.send(cave, json!(1)).unwrap());
    stage.sees(ada, "town", &["Ada", "Bob"]);
    stage.visit("town", |context| context.travel(everyone(context), "cave", Value::Null).unwrap());
    stage.sees(ada, "cave", &["Ada", "Bob"]);
    drop(release);
    stage.until(|stage| stage.visit("field", |context| context.all_loaded()));
    assert!(!stage.log().iter().any(|line| line.starts_with("field join")));
}

#[test]
fn a_second_login_replaces_a_player_who_is_on_its_way_to_a_zone_that_has_just_failed() {
    let mut stage = Stage::new(HostConfig::default().zone_threads(3));
    let [ada, bob, cy] = ["Ada", "Bob", "Cy"].map(|name| stage.connect(named(name)));
    stage.sees(cy, "town", &["Ada", "Bob", "Cy"]);
    for (line, name, key) in [(ada, "Ada", "a"), (bob, "Bob", "b")] {
        stage.send(name, key);
        stage.sees(line, "cave", &[name]);
    }
    // Both caves are on one thread. The first keeps a seat for Cy, and fails before Cy is there.
    let [failing, other] = ["a", "b"].map(|key| Address::instance("cave", key));
    let caves = stage.block(&failing);
    stage.send("Cy", "a");
    stage.pause();
    let town = stage.block("town");
    drop(caves);
    stage.pause();
    stage.land.backstage().fails.insert("cave#a leave Kicked Ada".into());
    let [(fail, failed), (resume, resumed)] = [(); 2].map(|()| mpsc::channel::<()>());
    stage.host.visit(&failing, move |_, context| {
        let ada = everyone(context)[0];
        (failed.recv().is_err(), context.server_mut().disconnect(ada, "out"))
    });
    stage.host.visit(&other, move |_, _| resumed.recv());
    for release in [town, fail] {
        drop(release);
        stage.pause();
    }
    let again = stage.connect(named("Cy"));
    stage.pause();
    drop(resume);
    stage.sees(again, "town", &["Cy"]);
}

#[test]
fn a_zone_sends_no_more_while_it_is_behind_with_its_refusals() {
    let mut stage = Stage::new(HostConfig::default());
    // The town answers each refusal with a message, and ticks many times before it has heard them all.
    stage.land.backstage().refusal_time = Some(ms(1));
    stage.visit("town", |context| (0..1000).try_for_each(|_| context.send("moon", json!(0)))).unwrap();
    stage.until_logged("field message \"refused\" from town");
    let log = stage.log();
    let earlier = log.iter().take_while(|line| !line.starts_with("field message"));
    assert!(earlier.filter(|line| line.starts_with("town refused")).count() > 900);
}

#[test]
fn messages_between_threads_keep_their_order_and_come_back_past_the_limit() {
    let mut stage = Stage::new(HostConfig::default());
    let release = stage.block("field");
    let send = |numbers: std::ops::Range<usize>| {
        move |context: &mut Context| numbers.into_iter().try_for_each(|number| context.send("field", json!(number)))
    };
    stage.visit("town", send(0..limits::MAX_QUEUED)).unwrap();
    stage.until(|stage| stage.visit("town", send(99_999..100_000)).is_ok());
    stage.until_logged(
        "town refused: cannot send a message to `field`: too many waiting journeys and messages: the limit is 16384",
    );
    stage.log();
    drop(release);
    stage.until_logged("field message 16383 from town");
    assert!(stage.log().into_iter().eq((0..limits::MAX_QUEUED).map(|it| format!("field message {it} from town"))));
}

#[test]
fn a_second_login_on_another_thread_loads_what_the_first_saved_as_it_left() {
    let mut stage = Stage::new(HostConfig::default().saves(Saves::start(Sqlite::in_memory().unwrap())));
    let first = stage.connect(named("Ada").zone("field"));
    stage.sees(first, "field", &["Ada"]);
    let save = stage.visit("field", |context| context.players().next().unwrap().1.save().clone());
    let release = stage.block("field");
    let second = stage.connect(named("Ada"));
    // The town ticks on, while the second login waits for the first to leave.
    let ticks = |stage: &Stage| stage.visit("town", |context| context.server().last_tick());
    stage.until(|stage| stage.host.sockets().stats().connections == 2);
    let until = ticks(&stage) + 10;
    stage.until(|stage| ticks(stage) > until);
    let mut transaction = save.begin().unwrap();
    transaction.edit::<PlayerData>().unwrap().set("gold", json!(7)).unwrap();
    transaction.commit().unwrap();
    drop(release);
    stage.sees(second, "town", &["Ada"]);
    let data = stage.visit("town", |context| context.players().next().unwrap().1.save().get::<PlayerData>().unwrap());
    assert_eq!(data.get("gold"), Some(&json!(7)));
    stage.until(|it| matches!(it.dialer[first].status(), Status::Disconnected(why) if why.cause() == Cause::Replaced));
}

#[test]
fn a_panic_ends_only_its_zone_and_one_in_a_visit_ends_none() {
    let mut stage = Stage::new(HostConfig::default().zone_threads(2));
    let (ada, bob) = (stage.connect(named("Ada")), stage.connect(named("Bob").zone("field")));
    stage.sees(ada, "town", &["Ada"]);
    stage.sees(bob, "field", &["Bob"]);
    let panicked = stage.host.visit("town", |_, _| panic!("a slip")).wait(LONG);
    assert_eq!(panicked, Err::<(), _>(Error::Unanswered("town".into(), "it panicked: a slip".into())));
    assert_eq!(stage.host.visit("moon", |_, _| ()).wait(LONG), Err(Error::NoZone("moon".into())));
    stage.land.backstage().panics.insert("cave#~2 join Bob".into());
    stage.dialer[bob].call(Go("cave".into())).unwrap();
    stage.sees(bob, "town", &["Ada", "Bob"]);
    let events = std::iter::from_fn(|| stage.host.next_event(Duration::ZERO));
    let failed = events.filter_map(|it| if let HostEvent::Failed { zone, .. } = it { Some(zone) } else { None });
    assert_eq!(failed.collect::<Vec<_>>(), [Address::instance("cave", "~2")]);
}

#[test]
fn a_panic_outside_the_zones_code_ends_its_threads_zones_and_the_thread_goes_on() {
    let doomed = Arc::new(Mutex::new(None::<Address>));
    let listener = doomed.clone();
    let mut stage = Stage::new(HostConfig::default().on_tick(move |context, _| {
        let is_doomed = listener.lock().unwrap().take_if(|zone| zone == context.address()).is_some();
        assert!(!is_doomed, "a bug");
    }));
    let (ada, bob) = (stage.connect(named("Ada")), stage.connect(named("Bob").zone("field")));
    stage.sees(bob, "field", &["Bob"]);
    *doomed.lock().unwrap() = Some("field".into());
    stage.until(
        |it| matches!(it.dialer[bob].status(), Status::Disconnected(why) if why.message() == "the zone has failed"),
    );
    stage.sees(ada, "town", &["Ada"]);
    stage.dialer[ada].call(Go("field".into())).unwrap();
    stage.sees(ada, "field", &["Ada"]);
    assert_eq!(stage.host.player_count(), 1);
}

#[test]
fn a_shutdown_has_everyone_leave_and_delivers_the_last_messages() {
    let mut stage = Stage::new(HostConfig::default());
    let (ada, bob) = (stage.connect(named("Ada").token("caver")), stage.connect(named("Bob")));
    stage.sees(ada, "cave", &["Caver"]);
    stage.sees(bob, "town", &["Bob"]);
    stage.log();
    stage.host.shut_down("closing time");
    let mut log = stage.log();
    log[..2].sort();
    let closes = ["cave#home close", "town close"];
    let farewells = ["cave#home", "town"].map(|from| format!("field message \"farewell\" from {from}"));
    assert_eq!(log[..4], ["cave#home leave Shutdown Caver", "town leave Shutdown Bob", closes[0], closes[1]]);
    assert_eq!(log[4..], [&farewells[0], &farewells[1], "field close"]);
    stage.until(|it| matches!(it.dialer[bob].status(), Status::Disconnected(why) if why.message() == "closing time"));
}

mod time_limits {
    use super::*;

    #[test]
    #[ignore = "slow: run by .ci/limits"]
    fn a_journey_to_a_stuck_zone_is_refused_in_the_end_and_keeps_no_seat() {
        let mut stage = Stage::new(HostConfig::default());
        let ada = stage.connect(named("Ada"));
        stage.sees(ada, "town", &["Ada"]);
        let release = stage.block("field");
        stage.dialer[ada].call(Go("field".into())).unwrap();
        stage.until_logged("town refused: cannot travel to `field`: zone `field` did not answer: its thread is busy");
        drop(release);
        // Its client outlasts the wait, and is back in the town.
        stage.until(|stage| stage.dialer[ada].iter::<Avatar>().any(|(_, avatar)| avatar.journeys == 1));
        stage.dialer[ada].call(Go("cave".into())).unwrap();
        stage.sees(ada, "cave", &["Ada"]);
        stage.until(|stage| stage.visit("field", |context| context.all_loaded()));
    }

    #[test]
    #[ignore = "slow: run by .ci/limits"]
    fn a_stuck_zone_does_not_keep_the_others_from_shutting_down() {
        let mut stage = Stage::new(HostConfig::default());
        let ada = stage.connect(named("Ada"));
        stage.sees(ada, "town", &["Ada"]);
        let release = stage.block("field");
        std::thread::scope(|scope| {
            scope.spawn(|| stage.host.shut_down("closing time"));
            let start = Instant::now();
            while !stage.land.backstage().log.contains(&"town close".into()) && start.elapsed() < LONG {
                std::thread::sleep(ms(10));
            }
            let log = stage.log();
            drop(release);
            assert!(
                log.contains(&"town leave Shutdown Ada".into()) && !log.contains(&"field close".into()),
                "{log:#?}"
            );
        });
        assert_eq!(stage.log().last().unwrap(), "field close");
    }
}

#[test]
fn it_does_not_start_without_all_its_permanent_zones() {
    let land = Land::default();
    land.backstage().fails.insert("field open".into());
    let error = ThreadedHost::start(move || land.clone(), HostConfig::default(), sockets()).unwrap_err();
    assert_eq!(error.to_string(), "cannot open zone `field`: a fault");
}
