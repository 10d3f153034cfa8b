//! Messages between zones.

use crate::fixture::*;

#[test]
fn messages_arrive_once_and_in_order() {
    let mut game = Game::new(1);
    game.log();
    for number in 0..20 {
        game.zone("town").send("field", json!(number)).unwrap();
        game.run(ms(number % 3 * 20));
    }
    game.run(ms(200));
    assert_eq!(game.log(), (0..20).map(|number| format!("field message {number} from town")).collect::<Vec<_>>());
}

#[test]
fn a_message_that_is_never_read_comes_back() {
    let mut game = Game::new(2);
    game.log();
    game.fail_at("field message 1 from town");
    for (to, number) in [("cave", 0), ("field", 1), ("field", 2)] {
        game.zone("town").send(to, json!(number)).unwrap();
    }
    game.run(ms(200));
    let refusal = |zone| format!("town refused: cannot send a message to `{zone}`: zone `{zone}` is not running");
    assert_eq!(
        game.log(),
        [refusal("cave"), "field message 1 from town".into(), refusal("field"), "field open".into()]
    );
}

#[test]
fn a_flood_is_refused_at_its_source() {
    let mut game = Game::new(3);
    let mut sent = |message: Value| {
        game.run(ms(200));
        (0..).take_while(|_| game.zone("town").send("field", message.clone()).is_ok()).count()
    };
    assert_eq!(sent(json!(1)), limits::MAX_QUEUED);
    assert_eq!(sent(json!("x".repeat(1_000_000))), 16);
}
