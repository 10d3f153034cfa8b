//! Rules that flushes alone cannot show, since they are about the writer's thread or real time.

use super::*;

fn granted(key: &RecordKey) -> (RecordKey, Lock) {
    (key.clone(), Lock::Granted("0".into()))
}

#[test]
fn a_busy_record_is_left_to_other_hosts_for_a_round() {
    let (mut leases, pot) = (Leases::default(), RecordKey::world("pot"));
    let first = leases.ask(vec![pot.clone()]);
    leases.wanted(false);
    leases.grant(1, vec![granted(&pot)], Duration::ZERO);
    leases.ask(vec![pot.clone()]);
    leases.withdraw(first);
    assert_eq!(leases.take_idle(|_| false), [(pot.clone(), 1)]);
    assert_eq!((leases.wanted(false), leases.are_unsettled()), (None, true));
    assert_eq!(leases.take_idle(|_| false), []);
    assert_eq!(leases.wanted(false), Some(vec![(pot, None)]));
}

#[test]
fn withdrawing_a_request_wakes_the_writer_for_those_behind_it() {
    let mut leases = Leases::default();
    let request = leases.ask(vec![RecordKey::world("pot")]);
    leases.wanted(false);
    leases.take_news();
    leases.withdraw(request);
    assert!(leases.take_news());
}

#[test]
fn a_lock_that_was_kept_through_a_long_pause_is_not_granted() {
    let (mut leases, [a, b]) = (Leases::default(), ["a", "b"].map(RecordKey::world));
    let request = leases.ask(vec![a.clone(), b.clone()]);
    leases.wanted(false);
    leases.grant(1, vec![granted(&a), (b.clone(), Lock::HeldBy(7))], Duration::ZERO);
    assert_eq!((leases.take_idle(|_| false), leases.wanted(false)), (vec![], Some(vec![(b.clone(), None)])));
    leases.grant(2, vec![granted(&b)], LOCK_PATIENCE);
    assert!(leases.begin_use(request).is_none());
    assert_eq!(leases.take_idle(|_| false), [(a, 1), (b, 2)]);
}
