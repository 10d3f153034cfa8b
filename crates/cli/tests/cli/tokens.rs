//! Join tokens, from `token` through `serve` to `watch` and `bots`.

use crate::process::{Process, file, run};

pub const SECRET: &str = "a secret that only these tests know";

/// Mints a token for Ada, with this secret and these flags.
pub fn mint(secret: &str, flags: &[&str]) -> String {
    let ending = Process::with(&[("TOKEN_SECRET", secret)], &[&["token", "--name", "Ada"], flags].concat()).end();
    ending.is(0, "");
    ending.stdout
}

#[test]
fn a_token_names_the_player_and_a_bad_one_is_refused_with_its_reason_and_never_logged() {
    let key = file("tokens.key", &format!("\u{feff}{SECRET}\r\n"));
    let expired = mint(SECRET, &["--seconds", "0.001"]);
    let (mut server, address) = Process::serve(&["arena", "--token-key", &key, "--log-format", "json"]);
    let good = mint(SECRET, &[]);
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let bad = [
        (String::new(), "needs a join token"),
        (expired, "has expired"),
        (good.replacen(".e", ".f", 1), "was altered"),
        (unsigned, "is unsigned"),
        (mint(SECRET, &["--audience", "chat"]), "another audience"),
        (mint(&SECRET.to_uppercase(), &[]), "signed with another key"),
    ];
    for (token, reason) in &bad {
        let ending = run(&["watch", &address, "--name", "Ada", "--token", token]);
        ending.is(1, reason);
        assert_eq!(ending.stdout, "");
    }
    Process::start(&["watch", &address, "--name", "Mallory", "--token", &good]).stdout.until("synced");
    let mut log = String::new();
    while !log.contains("joined arena as Ada") {
        log += &server.stderr.next().unwrap();
    }
    assert!(log.contains(r#""event":"refused""#) && !log.contains("eyJ") && !log.contains(SECRET), "{log}");
}

#[test]
fn a_tokens_zone_wins_and_a_guest_cannot_take_a_players_name() {
    let (mut server, address) = Process::serve(&["--token-secret", SECRET, "--guests"]);
    let _ada = Process::start(&["watch", &address, "--zone", "hangar", "--token", &mint(SECRET, &["--zone", "town"])]);
    server.stderr.until("p1 joined town as Ada");
    let _guest = Process::start(&["watch", &address, "--name", "Ada"]);
    server.stderr.until("p2 joined hangar as Guest 2");
}

#[test]
fn bots_mint_their_own_tokens_from_the_servers_settings() {
    let config = file("bots.toml", &format!("world = 'arena'\ntoken_secret = '{SECRET}'\naudience = 'eu'"));
    let (_server, address) = Process::serve(&["--config", &config]);
    run(&["bots", &address, "--count", "2", "--seconds", "0.2", "--config", &config]).is(0, "All 2 joined");
    run(&["bots", &address, "--count", "2", "--seconds", "0.2"]).is(1, "needs a join token");
}

#[test]
fn a_public_server_does_not_start_without_a_key_or_guests() {
    let serve = |flags: &[&str]| run(&[&["serve", "arena", "--seconds", "0.1", "--listen"], flags].concat());
    serve(&["0.0.0.0:0"]).is(1, "players need join tokens");
    serve(&["127.0.0.1:0", "--host", "play.example.com"]).is(1, "players need join tokens");
    serve(&["127.0.0.1:0", "--host", "play.example.com", "--guests"]).is(0, "Anyone may join as a guest");
    run(&["token", "--name", "Ada"]).is(1, "WORLDCAST_TOKEN_SECRET");
}
