use super::*;

const SECOND: Duration = Duration::from_secs(1);

impl Game {
    /// Puts a listener that knows none of the old connections at the same address.
    fn replace_listener(&mut self) {
        self.listener = None;
        self.listener = Some(Listener::bind(&self.address, &Identity::development().unwrap()).unwrap());
    }

    fn resumes_after_its_connection_dies(&mut self) {
        let (line, id) = self.join();
        self.replace_listener();
        self.score_reaches(line, 5);
        assert!(self.client_events.contains(&Event::Resumed));
        assert_eq!(self.client_events.iter().filter(|event| matches!(event, Event::Enter(_))).count(), 1);
        assert_eq!(self.server.clients().collect::<Vec<_>>(), [id]);
    }
}

#[test]
fn an_interrupted_client_resumes_without_waiting_for_quic_to_time_out() {
    let settings = Settings::default().idle_timeout(PATIENCE * 2);
    let mut game = Game::with(ServerConfig::default().timeout(SECOND), &settings);
    game.dialer = Dialer::with_settings(&game.address, Trust::default(), &settings).unwrap();
    game.resumes_after_its_connection_dies();
}

#[test]
fn a_client_resumes_after_quic_loses_its_connection() {
    Game::with(ServerConfig::default().timeout(PATIENCE * 2), &Settings::default().idle_timeout(SECOND))
        .resumes_after_its_connection_dies();
}

#[test]
fn a_restarted_server_tells_a_resuming_client_that_its_session_has_ended() {
    let mut game = Game::with(ServerConfig::default().timeout(SECOND), &Settings::default());
    let (line, _) = game.join();
    game.server = Server::new(schema());
    game.replace_listener();
    assert_eq!(game.end_of(line).cause(), Cause::Expired);
}

#[test]
fn a_client_gives_up_after_the_grace_time() {
    let mut game = Game::with(ServerConfig::default().timeout(SECOND).grace(SECOND), &Settings::default());
    let (line, _) = game.join();
    // The socket stays open but unread, so that no other test can be given its port.
    let _deaf = game.listener.take();
    assert_eq!(game.end_of(line).cause(), Cause::TimedOut);
}
