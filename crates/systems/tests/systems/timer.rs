use std::time::Duration;

use worldcast::Server;
use worldcast_systems::timer::ScoreTimer;

use crate::arena;

#[test]
fn a_timer_counts_only_while_started_and_never_after_its_end() {
    let (mut sim, mut timer) = (arena::sim(1), ScoreTimer::showing(Duration::from_secs(10)));
    let (start, stop, end) = (ScoreTimer::start, ScoreTimer::stop, ScoreTimer::end);
    let steps: [(fn(ScoreTimer, &Server) -> ScoreTimer, u64); 8] =
        [(stop, 10), (start, 11), (start, 12), (stop, 12), (start, 13), (end, 13), (stop, 13), (start, 13)];
    for (command, seconds) in steps {
        timer = command(timer, sim.server());
        sim.run(30);
        assert_eq!(timer.time(sim.server()), Duration::from_secs(seconds));
    }
    assert!(timer.has_ended() && !timer.is_running());
}
