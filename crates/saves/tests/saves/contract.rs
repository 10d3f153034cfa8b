//! What holds for every store. To test another, give it a `Database` and call `contract!`.

use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldcast_saves::{Error, LedgerEntry, MAX_PENDING, PlayerData, Result, Saves, Section, Status, Store};

use super::fixture::*;

pub fn data_survives_a_restart(database: impl Database) {
    let names = ["Ada", "ada", "o'brien\"; DROP TABLE players; --", "玩家"];
    let value = json!({ "home": [0.1 + 0.2, -1e300], "said": "\u{0}\n", "seen": true });
    let saves = Saves::manual(database.connect());
    for (gold, name) in (1..).zip(names) {
        let mut transaction = login(&saves, name).begin().unwrap();
        transaction.edit::<Gold>().unwrap().0 = gold;
        transaction.edit::<PlayerData>().unwrap().set("diary", value.clone()).unwrap();
        transaction.commit().unwrap();
    }
    drop(saves);
    let saves = Saves::manual(database.connect());
    assert_eq!(names.map(|name| gold(&login(&saves, name))), [1, 2, 3, 4]);
    assert_eq!(login(&saves, "ada").get::<PlayerData>().unwrap().get("diary"), Some(&value));
    assert_eq!(database.connect().players().unwrap(), names);
}

pub fn only_what_is_committed_is_shown(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let save = saves.login("ada");
    assert_eq!((save.status(), earn(&save, 1)), (Status::Loading, Err(Error::Loading("ada".into()))));
    assert!(save.get::<Gold>().is_err());
    saves.flush().unwrap();
    earn(&save, 5).unwrap();
    let mut transaction = save.begin().unwrap();
    transaction.edit::<Gold>().unwrap().0 *= 2;
    transaction.notify("doubled");
    assert_eq!(transaction.commit(), Ok(2));
    assert_eq!((gold(&save), save.revision(), save.take_notices::<&str>()), (0, 0, vec![]));
    saves.flush().unwrap();
    assert_eq!(save.take_notices::<u8>(), [0; 0]);
    assert_eq!((gold(&save), save.revision(), save.take_notices::<&str>()), (10, 2, vec!["doubled"]));
    assert_eq!(save.take_notices::<&str>(), [""; 0]);
}

pub fn a_transaction_that_is_dropped_or_overtaken_changes_nothing(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let save = login(&saves, "ada");
    save.begin().unwrap().edit::<Gold>().unwrap().0 = 100;
    let mut slow = save.begin().unwrap();
    slow.edit::<Gold>().unwrap().0 = 200;
    earn(&save, 1).unwrap();
    assert_eq!(slow.commit(), Err(Error::Conflict("ada".into())));
    saves.flush().unwrap();
    assert_eq!(stored_gold(&database, "ada"), 1);
}

pub fn a_second_login_replaces_the_first_and_gets_its_commits_in_flight(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let first = login(&saves, "ada");
    earn(&first, 5).unwrap();
    let (second, third) = (saves.login("ada"), saves.login("ada"));
    assert_eq!(earn(&first, 100), Err(Error::Replaced("ada".into())));
    saves.flush().unwrap();
    assert_eq!(second.status(), Status::Ended(Error::Replaced("ada".into())));
    assert_eq!(gold(&third), 5);
}

pub fn a_login_on_another_host_fences_off_the_first(database: impl Database) {
    let [paused, other] = [(); 2].map(|()| Saves::manual(database.connect()));
    let (stale, bystander) = (login(&paused, "ada"), login(&paused, "bo"));
    let mut transaction = stale.begin().unwrap();
    transaction.edit::<Gold>().unwrap().0 = 100;
    transaction.add_to_ledger(UNIX_EPOCH, 100, "stale");
    transaction.commit().unwrap();
    earn(&bystander, 7).unwrap();
    earn(&login(&other, "ada"), 1).unwrap();
    other.flush().unwrap();
    paused.flush().unwrap();
    assert_eq!((stale.status(), gold(&stale)), (Status::Ended(Error::Replaced("ada".into())), 0));
    assert_eq!(["ada", "bo"].map(|player| stored_gold(&database, player)), [1, 7]);
    assert_eq!(database.connect().ledger("ada").unwrap(), []);
}

pub fn writes_wait_out_an_outage_and_are_made_once(database: impl Database) {
    let (saves, outage) = faulty(&database);
    let save = login(&saves, "ada");
    for (amount, kind) in (1..).zip([Outage::Full, Outage::Unanswered, Outage::Unanswered]) {
        let mut transaction = save.begin().unwrap();
        transaction.edit::<Gold>().unwrap().0 += 10;
        transaction.add_to_ledger(UNIX_EPOCH + Duration::from_secs(9), amount, "prize");
        transaction.commit().unwrap();
        *outage.lock().unwrap() = kind;
        assert!(saves.flush().is_err() && saves.trouble().is_some() && save.trouble().is_some());
        assert_eq!(gold(&save), 0);
    }
    *outage.lock().unwrap() = Outage::None;
    saves.flush().unwrap();
    assert_eq!((gold(&save), stored_gold(&database, "ada"), saves.trouble()), (30, 30, None));
    let entries = [1, 2, 3].map(|number| LedgerEntry::new(1, number, 9, number as i64, "prize".into()));
    assert_eq!(database.connect().ledger("ada").unwrap(), entries);
}

pub fn a_login_during_an_outage_fails_without_losing_the_last_one_s_writes(database: impl Database) {
    let (saves, outage) = faulty(&database);
    let first = login(&saves, "ada");
    (0..MAX_PENDING).for_each(|_| _ = earn(&first, 1).unwrap());
    *outage.lock().unwrap() = Outage::Full;
    let full = saves.flush().unwrap_err();
    assert_eq!(earn(&first, 1), Err(full.clone()));
    let second = saves.login("ada");
    _ = saves.flush();
    assert_eq!(second.status(), Status::Ended(full));
    *outage.lock().unwrap() = Outage::None;
    assert_eq!(u64::from(gold(&login(&saves, "ada"))), MAX_PENDING);
}

pub fn a_store_that_was_found_damaged_is_never_written_again(database: impl Database) {
    let (saves, outage) = faulty(&database);
    let players = ["ada", "bo"].map(|player| login(&saves, player));
    for (save, kind) in players.iter().zip([Outage::Damaged, Outage::None]) {
        *outage.lock().unwrap() = kind;
        earn(save, 1).unwrap();
        assert_eq!(save.status(), Status::Ready);
        let damage = saves.flush().unwrap_err();
        assert_eq!(save.status(), Status::Ended(damage));
    }
    drop(saves);
    assert_eq!(stored_gold(&database, "bo"), 0);
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Purse {
    copper: f64,
}

impl Section for Purse {
    const NAME: &'static str = Gold::NAME;
    const VERSION: u32 = 3;

    fn migrate(from: u32, json: &mut Value) -> Result<(), String> {
        *json = if from == 1 { json!(json.as_u64().ok_or("no number")? * 100) } else { json!({ "copper": json }) };
        Ok(())
    }
}

pub fn an_old_section_is_migrated_and_a_newer_one_is_left_alone(database: impl Database) {
    let saves = Saves::manual(database.connect());
    earn(&login(&saves, "ada"), 3).unwrap();
    let mut transaction = login(&saves, "ada").begin().unwrap();
    transaction.edit::<Purse>().unwrap().copper += 1.0;
    transaction.commit().unwrap();
    let refusal = earn(&login(&saves, "ada"), 1).unwrap_err().to_string();
    assert!(refusal.contains("`gold`: it has version 3, but this server knows only 1"), "{refusal}");
    assert_eq!(login(&saves, "ada").get::<Purse>().unwrap().copper, 301.0);
}

pub fn what_could_not_be_loaded_is_not_stored(database: impl Database) {
    let saves = Saves::manual(database.connect());
    let save = login(&saves, "ada");
    let mut transaction = save.begin().unwrap();
    transaction.edit::<Purse>().unwrap().copper = f64::NAN;
    transaction.commit().unwrap();
    saves.flush().unwrap();
    assert!(matches!(save.status(), Status::Ended(Error::Invalid(_))));
    assert_eq!(database.connect().rows("ada").unwrap(), []);
}

pub fn logins_that_race_the_thread_lose_and_double_nothing(database: impl Database) {
    let saves = Saves::start(database.connect());
    let earned: u32 = std::thread::scope(|scope| {
        let play = || {
            let rounds = (0..20).map(|_| {
                let save = saves.login("ada");
                while save.status() == Status::Loading {
                    std::thread::sleep(Duration::from_micros(200));
                }
                (0..50).filter(|_| earn(&save, 1).is_ok()).count() as u32
            });
            rounds.sum::<u32>()
        };
        [scope.spawn(play), scope.spawn(play)].map(|thread| thread.join().unwrap()).iter().sum()
    });
    let last = login(&saves, "bo");
    drop(saves);
    assert!(earned >= 50);
    assert_eq!((stored_gold(&database, "ada"), earn(&last, 1)), (earned, Err(Error::Closed)));
}

/// Makes a test of each rule, with these attributes.
macro_rules! contract {
    ($(#[$attribute:meta])* $database:ident) => {
        contract! {
            [$(#[$attribute])*] $database contract;
            data_survives_a_restart
            only_what_is_committed_is_shown
            a_transaction_that_is_dropped_or_overtaken_changes_nothing
            a_second_login_replaces_the_first_and_gets_its_commits_in_flight
            a_login_on_another_host_fences_off_the_first
            writes_wait_out_an_outage_and_are_made_once
            a_login_during_an_outage_fails_without_losing_the_last_one_s_writes
            a_store_that_was_found_damaged_is_never_written_again
            an_old_section_is_migrated_and_a_newer_one_is_left_alone
            what_could_not_be_loaded_is_not_stored
            logins_that_race_the_thread_lose_and_double_nothing
        }
        contract! {
            [$(#[$attribute])*] $database shared;
            what_is_saved_together_survives_a_crash_whole_or_not_at_all
            a_commit_whose_answer_is_lost_is_made_once
            a_stale_fence_undoes_all_that_was_saved_with_it_and_nothing_else
            no_part_of_a_batch_is_written_before_its_end
            transactions_of_two_players_are_refused_together
            updates_of_a_record_from_many_hosts_lose_nothing
            a_lock_that_a_dead_host_holds_is_taken_and_its_late_write_refused
            a_record_that_is_set_comes_after_an_update_that_is_under_way
            a_zone_that_is_closing_waits_for_no_other_to_tick
            a_watch_follows_what_any_host_commits
            mail_waits_for_its_player_and_arrives_once_in_order
            a_letter_that_cannot_be_opened_holds_up_no_other
            a_board_agrees_with_a_sorted_list
            a_zone_has_one_writer
            text_that_no_store_could_keep_is_refused
        }
    };
    ([$($attributes:tt)*] $database:ident $module:ident;) => {};
    ([$($attributes:tt)*] $database:ident $module:ident; $rule:ident $($rest:ident)*) => {
        $($attributes)*
        fn $rule() {
            $module::$rule($database::default());
        }
        contract! { [$($attributes)*] $database $module; $($rest)* }
    };
}
