//! Hosts that want the same records. They flush in turn, so each order of events is the same on every machine.

use worldcast_saves::{Error, RecordKey, RecordLock, Saves};

use super::fixture::Database;
use super::sqlite_file::SqliteFile;

/// A flush counts as 50 ms.
const SECOND: usize = 20;

fn hosts<const N: usize>(database: &SqliteFile) -> [Saves; N] {
    [(); N].map(|()| Saves::manual(database.connect()))
}

/// Each letter names a record.
fn keys(letters: &str) -> impl Iterator<Item = RecordKey> {
    letters.chars().map(|letter| RecordKey::world(&letter.to_string()))
}

/// An update that adds 1 to each of its records.
struct Update<'a> {
    saves: &'a Saves,
    letters: String,
    /// Absent once it has been made.
    lock: Option<RecordLock>,
}

impl<'a> Update<'a> {
    fn ask(saves: &'a Saves, letters: &str) -> Self {
        Self { saves, letters: letters.into(), lock: Some(saves.lock_records(keys(letters)).unwrap()) }
    }

    /// Asks and flushes once, and leaves what that has locked unused.
    fn begin(saves: &'a Saves, letters: &str) -> Self {
        let update = Self::ask(saves, letters);
        saves.flush().unwrap();
        update
    }

    /// Makes it if its turn has come. Returns whether it has been made.
    fn poll(&mut self) -> bool {
        let Some(lock) = &mut self.lock else { return true };
        let made = lock.try_update(|records| {
            for key in keys(&self.letters) {
                let count: u32 = records.get(&key).unwrap().unwrap_or(0);
                records.set(&key, &(count + 1)).unwrap();
            }
        });
        self.lock.take_if(|_| made.transpose().unwrap().is_some()).is_some()
    }

    fn flush_and_poll(&mut self) -> bool {
        self.saves.flush().unwrap();
        self.poll()
    }
}

fn rounds_until(mut is_done: impl FnMut() -> bool) -> usize {
    (1..=30 * SECOND).find(|_| is_done()).expect("it ends within 30 s")
}

#[test]
fn two_hosts_that_each_got_half_of_what_they_want_do_not_block_each_other() {
    let database = SqliteFile::default();
    let [here, there, third] = hosts(&database);
    let mut earlier = Update::begin(&third, "b");
    let mut got_a = Update::begin(&here, "ab");
    assert!(earlier.poll() && third.flush().is_ok());
    let mut got_b = Update::begin(&there, "ab");
    assert!(rounds_until(|| got_a.flush_and_poll() & got_b.flush_and_poll()) <= 4);
}

#[test]
fn an_update_gets_two_records_that_are_never_free_at_once() {
    let database = SqliteFile::default();
    let [here, there, third] = hosts(&database);
    let mut busy = [Update::begin(&there, "a"), Update::begin(&third, "b")];
    let mut both = Update::ask(&here, "ab");
    let rounds = rounds_until(|| {
        for other in &mut busy {
            let was_made = other.poll();
            other.saves.flush().unwrap();
            if both.flush_and_poll() {
                return true;
            } else if was_made {
                *other = Update::begin(other.saves, &other.letters);
            }
        }
        false
    });
    assert!(rounds <= 3);
}

#[test]
fn later_updates_of_its_other_record_do_not_keep_an_update_from_a_dead_host_s_lock() {
    let database = SqliteFile::default();
    let [here, dead] = hosts(&database);
    let _abandoned = Update::begin(&dead, "b");
    let (mut both, mut later) = (Update::ask(&here, "ab"), Vec::new());
    let rounds = rounds_until(|| {
        later.push(Update::begin(&here, "a"));
        // If one of `later` was granted `a`, this flush finds it still locked.
        let is_made = both.flush_and_poll();
        later.retain_mut(|update| !update.poll());
        is_made
    });
    assert!(rounds <= 3 * SECOND, "5 s are {} rounds of two flushes, and it took {rounds}", 5 * SECOND / 2);
    assert!(rounds_until(|| here.flush().is_ok() && later.iter_mut().all(Update::poll)) <= 2);
}

#[test]
fn a_host_that_waits_for_a_dead_one_does_not_look_dead_too() {
    let database = SqliteFile::default();
    let [here, there, dead] = hosts(&database);
    let _abandoned = Update::begin(&dead, "b");
    let (mut both, mut first) = (Update::begin(&here, "ab"), Update::ask(&there, "a"));
    // By its count of flushes, `there` waits twice as long as `here`.
    (0..4 * SECOND).for_each(|_| assert!(!both.flush_and_poll() && there.flush().is_ok() && !first.flush_and_poll()));
    rounds_until(|| both.flush_and_poll() & first.flush_and_poll());
    assert_eq!(there.wait_for(there.read_record(RecordKey::world("a")).unwrap()), Ok(Some(2)));
}

#[test]
fn a_dead_host_s_lock_holds_up_no_other_record_and_is_taken_even_if_the_kept_one_is_set() {
    let database = SqliteFile::default();
    let [here, dead] = hosts(&database);
    let _abandoned = Update::begin(&dead, "b");
    let mut both = Update::begin(&here, "ab");
    let _behind: Vec<_> = (0..1000).map(|_| Update::ask(&here, "a")).collect();
    assert!(Update::begin(&here, "c").poll());
    let rounds = rounds_until(|| here.set_record(RecordKey::world("a"), &0).is_ok() && both.flush_and_poll());
    assert!(rounds <= 5 * SECOND + 2, "{rounds} rounds");
}

#[test]
fn one_hand_over_of_a_record_serves_all_the_transactions_that_wait_for_it() {
    let database = SqliteFile::default();
    let [here, there] = hosts(&database);
    let mut earlier = Update::begin(&there, "m");
    let mut updates = ["am", "bm", "my", "mz"].map(|letters| Update::ask(&here, letters));
    assert!(here.flush().is_ok() && earlier.poll() && there.flush().is_ok() && here.flush().is_ok());
    let mut next = Update::begin(&there, "m");
    here.flush().unwrap();
    assert!(updates.iter_mut().all(Update::poll) && !next.poll());
}

#[test]
fn only_the_updates_of_a_record_that_is_never_free_fail_and_each_after_20_s() {
    let database = SqliteFile::default();
    let [here, there] = hosts(&database);
    let mut busy = Update::begin(&there, "b");
    let (first, mut unaffected) = (here.lock_records(keys("ab")).unwrap(), Update::begin(&here, "a"));
    let (mut doomed, mut errors) = (vec![first, here.lock_records(keys("b")).unwrap()], Vec::new());
    let rounds = rounds_until(|| {
        assert!(busy.poll());
        busy = Update::begin(&there, "b");
        here.flush().unwrap();
        doomed.retain_mut(|lock| lock.try_update(|_| ()).map(|outcome| errors.push(outcome)).is_none());
        unaffected.poll() && doomed.is_empty()
    });
    assert_eq!(rounds, 20 * SECOND);
    assert_eq!(errors, vec![Err(Error::Unavailable("others keep the record `b` locked".into())); 2]);
}

#[test]
fn a_lock_that_is_taken_while_its_thread_waits_for_another_is_not_used() {
    let database = SqliteFile::default();
    let [here, there, dead] = hosts(&database);
    let (_abandoned, mut unused) = (Update::begin(&dead, "a"), Update::begin(&here, "z"));
    let mut taker = Update::ask(&there, "z");
    rounds_until(|| taker.flush_and_poll());
    there.flush().unwrap();
    here.lock_records(keys("a")).unwrap().wait();
    rounds_until(|| unused.poll() || here.flush().is_err());
    assert_eq!(here.wait_for(here.read_record(RecordKey::world("z")).unwrap()), Ok(Some(2)));
}

#[test]
fn an_update_does_not_build_on_a_record_that_was_read_before_it_asked() {
    let database = SqliteFile::default();
    let [here, there] = hosts(&database);
    let mut earlier = Update::begin(&there, "b");
    let mut both = Update::begin(&here, "ab");
    there.set_record(RecordKey::world("a"), &10).and(there.flush()).unwrap();
    let mut later = Update::ask(&here, "a");
    assert!(earlier.poll() && there.flush().is_ok());
    rounds_until(|| both.flush_and_poll() & later.poll());
    assert_eq!(
        here.wait_for(here.read_record(RecordKey::world("a")).unwrap()),
        Ok(Some(11)),
        "`both`, the set, `later`"
    );
}

#[test]
fn any_updates_in_any_order_are_all_made_once_and_no_live_host_is_taken_for_dead() {
    for mut state in 0..20u64 {
        let mut below = |count: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % count
        };
        let database = SqliteFile::default();
        let hosts: [_; 4] = hosts(&database);
        let (mut waiting, mut asked) = (Vec::new(), String::new());
        for _ in 0..100 {
            let saves = &hosts[below(4)];
            if below(2) == 0 {
                let letters: String = "abcde".chars().filter(|_| below(5) < 2).collect();
                waiting.push(Update::ask(saves, &letters));
                asked += &letters;
            }
            saves.flush().unwrap();
            waiting.retain_mut(|update| below(2) == 0 || !update.poll());
        }
        let rounds = rounds_until(|| {
            hosts.iter().for_each(|saves| saves.flush().unwrap());
            waiting.retain_mut(|update| !update.poll());
            waiting.is_empty()
        });
        assert!(rounds < 3 * SECOND, "{rounds} rounds");
        hosts.iter().for_each(|saves| saves.flush().unwrap());
        for (letter, key) in "abcde".chars().zip(keys("abcde")) {
            let stored = hosts[0].wait_for(hosts[0].read_record(key).unwrap());
            assert_eq!(stored, Ok(Some(asked.matches(letter).count())));
        }
    }
}
