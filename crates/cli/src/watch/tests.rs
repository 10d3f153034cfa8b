use std::time::Duration;

use serde_json::json;
use worldcast::{Call, Client, Component, Connection, Entity, Schema, Server, To};

use super::printer::Printer;

#[derive(Component, Default)]
struct Ship {
    name: String,
    #[field(range = 0..=100, precision = 0.01)]
    speed: f64,
    #[field(range = 0..=100, precision = 0.3)]
    fuel: f64,
    mass: f32,
}

#[derive(Component)]
struct Hold {
    #[field(owner)]
    gold: u8,
    crates: Vec<u8>,
    escort: Option<Entity>,
}

#[derive(Call)]
struct Hail {
    words: String,
}

struct Watched {
    server: Server,
    link: Connection,
    client: Client,
    printer: Printer,
}

impl Watched {
    fn new(json: bool) -> Self {
        let mut server =
            Server::new(Schema::builder().component::<Ship>().component::<Hold>().call::<Hail>().build().unwrap());
        let link = server.accept_local(Duration::ZERO);
        let mut watched = Self { server, link, client: Client::new(Schema::default()), printer: Printer::new(json) };
        assert!(watched.text().contains("synced"));
        watched
    }

    /// What is printed over the next few ticks.
    fn text(&mut self) -> String {
        let mut text = String::new();
        for _ in 0..8 {
            let now = self.server.tick_interval() * self.server.last_tick() as u32;
            self.server.tick(now);
            self.server.exchange(now, self.link, &mut self.client);
            while let Some(event) = self.client.poll_event() {
                text += self.printer.line(&self.client, &event);
            }
        }
        text
    }

    /// The part under `key` of the only line.
    #[track_caller]
    fn only(&mut self, key: &str) -> serde_json::Value {
        serde_json::from_str::<serde_json::Value>(&self.text()).unwrap()[key].take()
    }
}

#[test]
fn an_enter_is_one_line_with_numbers_as_short_as_they_are_exact() {
    let mut watched = Watched::new(true);
    let ship = watched.server.spawn(Ship { name: "Kite".into(), speed: 2.8564, fuel: 0.9, mass: 0.1 }).unwrap();
    let components = r#"{"Ship":{"name":"Kite","speed":2.86,"fuel":0.9,"mass":0.1}}"#;
    let line = format!(r#"{{"tick":9,"event":"enter","entity":"{ship}","components":{components}}}"#);
    assert_eq!(watched.text(), line + "\n");
}

#[test]
fn a_change_has_only_what_changed_and_null_for_what_went() {
    let mut watched = Watched::new(true);
    let ship = watched.server.spawn(Ship::default()).unwrap();
    watched.server.set_owner(ship, watched.client.id()).unwrap();
    watched.text();
    watched.server.set(ship, Ship { speed: 1.5, ..Ship::default() }).unwrap();
    assert_eq!(watched.only("components"), json!({"Ship": {"speed": 1.5}}));
    watched.server.insert(ship, Hold { gold: 3, crates: vec![1, 2], escort: Some(ship) }).unwrap();
    assert_eq!(watched.only("components"), json!({"Hold": {"gold": 3, "crates": [1, 2], "escort": ship.to_string()}}));
    watched.server.set_owner(ship, None).unwrap();
    assert_eq!(watched.only("components"), json!({"Hold": {"gold": null}}));
    watched.server.remove::<Hold>(ship).unwrap();
    assert_eq!(watched.only("components"), json!({"Hold": null}));
    watched.server.despawn(ship).unwrap();
    assert_eq!(watched.only("reason"), "despawned");
}

#[test]
fn text_from_the_server_stays_text() {
    let words = "\u{1b}[2J\u{9b}\u{7f}\u{202e}\r\n\"é\\";
    for json in [false, true] {
        let mut watched = Watched::new(json);
        watched.server.call(To::All, Hail { words: words.into() }).unwrap();
        let text = watched.text();
        assert!(text.contains(r#""\u001b[2J\u009b\u007f\u202e\u000d\n\"é\\""#), "{text:?}");
        assert!(!json || serde_json::from_str::<serde_json::Value>(&text).unwrap()["arguments"]["words"] == words);
    }
}
