use super::*;

#[track_caller]
fn assert_handshake_fails(outcome: Result<(), CloseReason>, words: &str) {
    assert!(matches!(&outcome, Err(CloseReason::Handshake(text)) if text.contains(words)), "{outcome:?}");
}

fn self_signed(name: &str) -> (String, String) {
    let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

/// No socket is involved, so even a broken rule sends nothing to these addresses.
#[test]
fn the_default_trust_covers_loopback_alone() {
    for address in ["192.0.2.1:1", "[2001:db8::1]:1", "[::ffff:192.0.2.1]:1", "0.0.0.0:1"] {
        let address = address.parse().unwrap();
        let error = Trust::default().crypto(address).err().expect("refused");
        assert!(matches!(error, Error::Untrusted(_)) && error.to_string().contains("Trust::pinned"));
        assert!(Trust::pinned([0; 32]).crypto(address).is_ok());
    }
    for address in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
        assert!(Trust::default().crypto(address.parse().unwrap()).is_ok());
    }
}

#[test]
fn a_pin_accepts_its_own_certificate_and_no_other() {
    let identity = Identity::development().unwrap();
    let mut pair = Pair::with(&identity, &Settings::default());
    assert_handshake_fails(pair.attempt(&Trust::pinned([7; 32])), "pinned SHA-256");
    assert_eq!(pair.attempt(&Trust::pinned(identity.sha256())), Ok(()));
    assert_eq!(pair.server.closed, [], "a server does not report peers that never connected");
}

#[test]
fn a_server_must_hold_the_key_of_its_certificate() {
    let impostor = Identity::development().unwrap().signed_by(&Identity::development().unwrap());
    let mut pair = Pair::with(&impostor, &Settings::default());
    assert_handshake_fails(pair.attempt(&Trust::default()), "BadSignature");
    assert_handshake_fails(pair.attempt(&Trust::pinned(impostor.sha256())), "BadSignature");
}

#[test]
fn roots_check_the_issuer_and_the_name() {
    let (certificate, key) = self_signed("game.test");
    let mut pair = Pair::with(&Identity::from_pem(&certificate, key).unwrap(), &Settings::default());
    assert_eq!(pair.attempt(&Trust::roots(&certificate, "game.test").unwrap()), Ok(()));
    assert_handshake_fails(pair.attempt(&Trust::roots(&certificate, "other.test").unwrap()), "other.test");
    assert_handshake_fails(pair.attempt(&Trust::roots(self_signed("game.test").0, "game.test").unwrap()), "root");
}

#[test]
fn bad_pem_is_an_error_that_names_the_part() {
    let (certificate, key) = self_signed("game.test");
    assert!(matches!(Identity::from_pem("cert.pem", &key), Err(Error::Certificate(_))));
    assert!(matches!(Identity::from_pem(&certificate, "key.pem"), Err(Error::Key(_))));
    assert!(matches!(Identity::from_pem(&certificate, self_signed("game.test").1), Err(Error::Key(_))));
    assert!(matches!(Trust::roots("", "game.test"), Err(Error::Certificate(_))));
    assert!(matches!(Trust::roots(&certificate, "game.test:4000"), Err(Error::ServerName(_))));
}

#[test]
fn a_development_certificate_is_renewed_for_browsers_while_pins_hold() {
    let (now, days) = (time::OffsetDateTime::now_utc(), time::Duration::days);
    let first = Identity::development_from(now - days(11)).unwrap();
    let mut pair = Pair::with(&first, &Settings::default());
    let shown = |time| pair.server.endpoint.showcase().for_browsers(time).sha256();
    assert_eq!(shown(now - days(2)), first.sha256());
    let second = shown(now);
    assert_ne!(second, first.sha256());
    assert_eq!(shown(now + days(9)), second);
    assert_eq!(pair.attempt(&Trust::pinned(first.sha256())), Ok(()));
}
