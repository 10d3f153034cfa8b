//! What holds for every store that keeps records, boards, mail and zones. `contract!` makes tests of these too.

use std::collections::BTreeMap;

use serde_json::Value;
use worldcast_saves::{
    Error, MAX_KEY_BYTES, MAX_RECORD_BYTES, Mailbox, OpenedZone, Pending, RecordKey, RecordLock, Records, Save, Saves,
    Status, Transaction, together,
};

use super::fixture::*;

fn answer<T>(saves: &Saves, pending: Pending<T>) -> T {
    saves.wait_for(pending).unwrap()
}

fn open_zone(saves: &Saves, name: &str) -> OpenedZone {
    answer(saves, saves.open_zone(name).unwrap())
}

fn pot() -> RecordKey {
    RecordKey::world("pot")
}

fn read_pot(saves: &Saves) -> Option<u32> {
    answer(saves, saves.read_record(pot()).unwrap())
}

fn add_to_pot(records: &mut Records, amount: u32) {
    let held: u32 = records.get(&pot()).unwrap().unwrap_or(0);
    records.set(&pot(), &(held + amount)).unwrap();
}

fn lock_pot(saves: &Saves) -> RecordLock {
    let lock = saves.lock_records([pot()]).unwrap();
    saves.flush().unwrap();
    lock
}

fn letters(saves: &Saves, mailbox: &Mailbox) -> Vec<u32> {
    let mut all = Vec::new();
    loop {
        saves.flush().unwrap();
        if mailbox.is_empty() {
            return all;
        }
        all.extend(std::iter::from_fn(|| mailbox.receive(|letter| letter.read::<u32>())).flatten());
    }
}

/// Changes one of everything, each by 1, as one transaction. The host ends after the flush, with this outage.
fn change_everything(database: &impl Database, outage: Outage, recovers: bool) {
    let (saves, state) = faulty(database);
    let (ada, bo, zone) = (login(&saves, "ada"), login(&saves, "bo"), open_zone(&saves, "town").0);
    let mut lock = lock_pot(&saves);
    let change = |records: &mut Records| {
        add_to_pot(records, 1);
        earn(&ada, 1).and(earn(&bo, 1)).unwrap();
        saves.send_mail("cy", "gifts", &1).and(saves.board("wins").unwrap().add("ada", 1.0)).unwrap();
        zone.write([(1, Some("{}".into()))])
    };
    let receipt = lock.try_update(change).unwrap().unwrap();
    *state.lock().unwrap() = outage;
    assert!(saves.flush().is_err() && saves.flush().is_err());
    assert_eq!((receipt.outcome(), gold(&ada), saves.unwritten()), (None, 0, vec!["ada".into(), "bo".into()]));
    if recovers {
        *state.lock().unwrap() = Outage::None;
        saves.flush().unwrap();
        assert_eq!((receipt.outcome(), gold(&ada)), (Some(Ok(())), 1));
    }
}

/// How much there is of each thing that [`change_everything`] changes.
fn count_everything(database: &impl Database) -> [u32; 6] {
    let saves = Saves::manual(database.connect());
    let mail = letters(&saves, &login(&saves, "cy").mailbox("gifts")).len() as u32;
    let wins = answer(&saves, saves.board("wins").unwrap().standing("ada").unwrap()).map_or(0, |it| it.score as u32);
    let entities = open_zone(&saves, "town").1.len() as u32;
    [stored_gold(database, "ada"), stored_gold(database, "bo"), read_pot(&saves).unwrap_or(0), mail, wins, entities]
}

pub fn what_is_saved_together_survives_a_crash_whole_or_not_at_all<D: Database>(database: D) {
    change_everything(&database, Outage::Full, false);
    assert_eq!(count_everything(&database), [0; 6]);
    let database = D::default();
    change_everything(&database, Outage::Unanswered, false);
    assert_eq!(count_everything(&database), [1; 6]);
}

pub fn a_commit_whose_answer_is_lost_is_made_once(database: impl Database) {
    change_everything(&database, Outage::Unanswered, true);
    assert_eq!(count_everything(&database), [1; 6]);
}

pub fn a_stale_fence_undoes_all_that_was_saved_with_it_and_nothing_else(database: impl Database) {
    let (saves, other_host) = (Saves::manual(database.connect()), Saves::manual(database.connect()));
    let [ada, bo, cy, di] = ["ada", "bo", "cy", "di"].map(|name| login(&saves, name));
    let receipt = together(|| earn(&ada, 1).and(earn(&bo, 1)).and(saves.send_mail("di", "gifts", &1))).unwrap();
    // This builds on what Bo has earned.
    together(|| earn(&bo, 1).and(earn(&cy, 1))).unwrap();
    earn(&di, 1).unwrap();
    login(&other_host, "ada");
    assert_eq!(letters(&saves, &di.mailbox("gifts")), [0; 0]);
    assert_eq!(["ada", "bo", "cy", "di"].map(|name| stored_gold(&database, name)), [0, 0, 0, 1]);
    assert_eq!((ada.status(), di.status()), (Status::Ended(Error::Replaced("ada".into())), Status::Ready));
    assert!(matches!(cy.status(), Status::Ended(Error::Undone(why)) if why.contains("`ada`")));
    assert!(matches!(receipt.outcome(), Some(Err(Error::Undone(_)))));
    assert_eq!(saves.take_losses().len(), 3);
}

pub fn no_part_of_a_batch_is_written_before_its_end(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let (ada, bo) = (login(&saves, "ada"), login(&saves, "bo"));
    earn(&ada, 100).unwrap();
    let again = together(|| {
        earn(&ada, 1).unwrap();
        let from_another_thread = std::thread::scope(|scope| scope.spawn(|| earn(&ada, 10)).join().unwrap());
        assert_eq!(from_another_thread, Err(Error::Conflict("ada".into())));
        let again = login(&saves, "ada");
        assert_eq!((stored_gold(&database, "ada"), again.status()), (100, Status::Loading));
        earn(&bo, 1).unwrap();
        again
    });
    saves.flush().unwrap();
    assert_eq!((gold(&again), gold(&bo)), (101, 1));
}

pub fn transactions_of_two_players_are_refused_together(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let (ada, bo) = (login(&saves, "ada"), login(&saves, "bo"));
    let earning = |save: &Save| {
        let mut transaction = save.begin().unwrap();
        transaction.edit::<Gold>().unwrap().0 += 1;
        transaction
    };
    let both = [earning(&ada), earning(&bo)];
    earn(&bo, 10).unwrap();
    assert_eq!(Transaction::commit_all(both), Err(Error::Conflict("bo".into())));
    assert_eq!(Transaction::commit_all([earning(&ada), earning(&ada)]), Err(Error::Conflict("ada".into())));
    assert_eq!(Transaction::commit_all([earning(&ada), earning(&bo)]), Ok([1, 2]));
    saves.flush().unwrap();
    assert_eq!((gold(&ada), gold(&bo)), (1, 11));
}

pub fn updates_of_a_record_from_many_hosts_lose_nothing(database: impl Database) {
    let hosts = [(); 3].map(|()| Saves::start(database.connect()));
    let play = |saves: &Saves, own: usize| {
        for round in 0..10 {
            let keys = [pot(), RecordKey::zone("town", &((own + round) % 3).to_string())];
            let mut locks: Vec<_> = (0..5).map(|_| saves.lock_records(keys.clone()).unwrap()).collect();
            while !locks.is_empty() {
                locks
                    .retain_mut(|lock| lock.try_update(|records| add_to_pot(records, 1)).map(Result::unwrap).is_none());
                std::thread::yield_now();
            }
        }
    };
    std::thread::scope(|scope| {
        (0..6).zip(hosts.iter().cycle()).for_each(|(own, saves)| _ = scope.spawn(move || play(saves, own)));
    });
    drop(hosts);
    assert_eq!(read_pot(&Saves::manual(database.connect())), Some(300));
}

pub fn a_lock_that_a_dead_host_holds_is_taken_and_its_late_write_refused(database: impl Database) {
    let (paused, saves) = (Saves::manual(database.connect()), Saves::manual(database.connect()));
    let (ada, mut old) = (login(&paused, "ada"), lock_pot(&paused));
    let mut lock = lock_pot(&saves);
    let has_updated = |_: &u32| saves.flush().is_ok() && lock.try_update(|records| add_to_pot(records, 1)).is_some();
    assert_eq!((1..1000).find(has_updated), Some(101), "5 s are a hundred flushes");
    old.try_update(|records| (add_to_pot(records, 10), earn(&ada, 10).unwrap())).unwrap().unwrap();
    paused.flush().unwrap();
    assert_eq!((read_pot(&saves), stored_gold(&database, "ada")), (Some(1), 0));
    assert!(matches!(ada.status(), Status::Ended(Error::Undone(_))));
    assert!(lock_pot(&paused).try_update(|records| records.get(&pot())) == Some(Ok(Ok(Some(1)))));
}

pub fn a_record_that_is_set_comes_after_an_update_that_is_under_way(database: impl Database) {
    let (here, there) = (Saves::manual(database.connect()), Saves::manual(database.connect()));
    let (ada, mut lock) = (login(&here, "ada"), lock_pot(&here));
    there.set_record(pot(), &50).and(there.flush()).unwrap();
    lock.try_update(|records| (add_to_pot(records, 1), earn(&ada, 1).unwrap())).unwrap().unwrap();
    assert_eq!((read_pot(&here), gold(&ada)), (Some(50), 1));
    lock_pot(&here).try_update(|records| add_to_pot(records, 1)).unwrap().unwrap();
    assert_eq!(read_pot(&here), Some(51));
    here.set_record(pot(), &()).unwrap();
    assert_eq!(read_pot(&here), None);
}

pub fn a_zone_that_is_closing_waits_for_no_other_to_tick(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let mut asleep = lock_pot(&saves);
    let mut closing = saves.lock_records([pot(), RecordKey::world("other")]).unwrap();
    closing.wait();
    for lock in [&mut closing, &mut asleep] {
        lock.try_update(|records| add_to_pot(records, 1)).unwrap().unwrap();
    }
    assert_eq!(read_pot(&saves), Some(2));
}

pub fn a_watch_follows_what_any_host_commits(database: impl Database) {
    let (here, there) = (Saves::manual(database.connect()), Saves::manual(database.connect()));
    let mut watch = here.watch_record(pot()).unwrap();
    assert_eq!(watch.take_change::<u32>(), None);
    lock_pot(&here).try_update(|records| add_to_pot(records, 1)).unwrap().unwrap();
    assert_eq!([(); 2].map(|()| watch.take_change::<u32>()), [Some(Ok(None)), None]);
    here.flush().unwrap();
    assert_eq!(watch.take_change(), Some(Ok(Some(1))));
    lock_pot(&there).try_update(|records| records.set(&pot(), &()).unwrap()).unwrap().unwrap();
    there.flush().unwrap();
    let changes = (0..60).filter_map(|_| here.flush().ok().and_then(|()| watch.take_change::<u32>()));
    assert_eq!(changes.collect::<Vec<_>>(), [Ok(None)]);
}

pub fn mail_waits_for_its_player_and_arrives_once_in_order(database: impl Database) {
    let sender = Saves::manual(database.connect());
    (0..200).for_each(|number| _ = sender.send_mail("ada", "gifts", &number).unwrap());
    sender.send_mail("ada", "bills", &1000).and(sender.send_mail("Ada", "gifts", &1001)).and(sender.flush()).unwrap();

    let (crashing, outage) = faulty(&database);
    let mailbox = login(&crashing, "ada").mailbox("gifts");
    crashing.flush().unwrap();
    assert_eq!(mailbox.receive(|letter| letter.read()), Some(Ok(0)));
    *outage.lock().unwrap() = Outage::Full;
    drop((mailbox, crashing));

    let saves = Saves::manual(database.connect());
    let ada = login(&saves, "ada");
    let (mailbox, twin) = (ada.mailbox("gifts"), ada.mailbox("gifts"));
    assert_eq!(letters(&saves, &mailbox), Vec::from_iter(0..200));
    assert_eq!(letters(&saves, &twin), [0; 0]);
    sender.send_mail("ada", "gifts", &200).and(sender.flush()).unwrap();
    assert_eq!((0..20).flat_map(|_| letters(&saves, &mailbox)).collect::<Vec<_>>(), [200]);
    assert_eq!(letters(&saves, &login(&saves, "ada").mailbox("gifts")), [0; 0]);
}

pub fn a_letter_that_cannot_be_opened_holds_up_no_other(database: impl Database) {
    let saves = Saves::manual(database.connect());
    (0..100).for_each(|_| _ = saves.send_mail("ada", "gifts", &"no number".to_owned()).unwrap());
    saves.send_mail("ada", "gifts", &7).unwrap();
    let ada = login(&saves, "ada");
    assert_eq!(letters(&saves, &ada.mailbox("gifts")), [7]);
    let next = ada.mailbox("gifts");
    saves.flush().unwrap();
    assert_eq!(next.receive(|letter| letter.read::<Value>()), Some(Ok("no number".into())));
}

pub fn a_board_agrees_with_a_sorted_list(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let (board, mut model, mut state) = (saves.board("wins").unwrap(), BTreeMap::new(), 1u64);
    saves.board("laps").unwrap().lowest_first().submit("7", 1.0).unwrap();
    let mut below = |count: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % count
    };
    // Thousands tie at first, then scores spread out, and then most entries go: spans are split and merged.
    for (round, (spread, removals)) in [(2, 0), (500, 1), (3, 30)].into_iter().enumerate() {
        for step in 0..9000 {
            // No name comes twice in one commit, where ties are in no particular order.
            let (name, score) = ((below(12) * 500 + step % 500).to_string(), below(spread) as f64 / 2.0 - 0.5);
            let old = model.get(&name).map(|entry: &(f64, _)| entry.0);
            let (new, receipt) = match below(3 + removals) {
                0 => (Some(old.map_or(score, |old| old.max(score))), board.submit(&name, score)),
                1 => (Some(score), board.set(&name, score)),
                2 => (Some(old.unwrap_or(0.0) + score), board.add(&name, score)),
                _ => (None, board.remove(&name)),
            };
            receipt.unwrap();
            if new != old {
                model.remove(&name);
                model.extend(new.map(|new| (name, (new, (round, step)))));
            }
            if step % 500 == 499 {
                saves.flush().unwrap();
            }
        }
        let mut sorted = Vec::from_iter(&model);
        sorted.sort_by(|a, b| b.1.0.partial_cmp(&a.1.0).unwrap().then(a.1.1.cmp(&b.1.1)));
        let wanted: Vec<_> = (1..).zip(sorted).map(|(rank, (name, entry))| (rank, name.clone(), entry.0)).collect();
        let pages = (1..7000).step_by(700).flat_map(|first| answer(&saves, board.range(first, 700).unwrap()));
        assert!(pages.map(|it| (it.rank, it.name, it.score)).eq(wanted.iter().cloned()), "in round {round}");
        for (rank, name, score) in wanted.iter().step_by(37).chain(wanted.last()) {
            let standing = answer(&saves, board.standing(name).unwrap()).unwrap();
            assert_eq!((standing.rank, standing.score), (*rank, *score));
        }
    }
    assert_eq!(answer(&saves, board.standing("nobody").unwrap()), None);
    assert_eq!(answer(&saves, saves.board("empty").unwrap().range(1, 10).unwrap()), []);
}

pub fn a_zone_has_one_writer(database: impl Database) {
    let (old_host, new_host) = (Saves::manual(database.connect()), Saves::manual(database.connect()));
    let (ada, (old, _)) = (login(&old_host, "ada"), open_zone(&old_host, "base#ada"));
    old.write([(1, Some("1".into())), (2, Some("2".into())), (3, Some("3".into()))]);
    old_host.flush().unwrap();
    old.write([(1, Some("10".into())), (2, None)]);
    old_host.flush().unwrap();
    let (new, entities) = open_zone(&new_host, "base#ada");
    assert_eq!(entities, [(1, "10".into()), (3, "3".into())]);
    together(|| (old.write([(3, None)]), earn(&ada, 1).unwrap()));
    old_host.flush().unwrap();
    assert!(old.loss().is_some() && new.loss().is_none());
    assert_eq!((open_zone(&new_host, "base#ada").1, stored_gold(&database, "ada")), (entities, 0));
    assert_eq!(open_zone(&new_host, "base#bo").1, []);
}

pub fn text_that_no_store_could_keep_is_refused(database: impl Database) {
    let saves = Saves::manual(database.connect());
    for bad in ["", "a\0b", &"x".repeat(MAX_KEY_BYTES + 1)] {
        assert!(saves.lock_records([RecordKey::world(bad)]).is_err() && saves.board(bad).is_err());
        assert!(saves.send_mail(bad, "gifts", &1).is_err() && saves.board("wins").unwrap().set(bad, 1.0).is_err());
    }
    assert!([f64::NAN, f64::INFINITY, 1e16].iter().all(|&score| saves.board("wins").unwrap().set("a", score).is_err()));
    let odd = format!("'\";--\\u0000 玩{}", "x".repeat(MAX_KEY_BYTES - 15));
    let (key, value) = (RecordKey::zone(&odd, &odd), "\0\"\\".to_owned());
    let mut lock = saves.lock_records([key.clone()]).unwrap();
    saves
        .board(&odd)
        .unwrap()
        .set(&odd, 0.1 + 0.2)
        .and(saves.send_mail(&odd, &odd, &value))
        .and(saves.flush())
        .unwrap();
    let update = |records: &mut Records| {
        records.set(&key, &value).unwrap();
        assert!(records.set(&key, &"x".repeat(MAX_RECORD_BYTES)).is_err() && records.set(&key, &f64::NAN).is_err());
        assert!(records.set(&pot(), &1).is_err(), "it was not locked");
    };
    lock.try_update(update).unwrap().unwrap();
    assert_eq!(answer(&saves, saves.read_record(key).unwrap()), Some(value));
    assert_eq!(answer(&saves, saves.board(&odd).unwrap().standing(&odd).unwrap()).unwrap().score, 0.1 + 0.2);
}
