use crate::fixture::*;

/// The frames in a tick, and the ticks before, in and after a pause.
const FRAMES: u32 = 4;
const PHASES: [u32; 3] = [600, 1800, 600];

#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Nothing,
    Link,
    Client,
    Server,
}

struct Reading {
    /// 0, 1 or 2: before, in or after the pause, and the ticks since that began.
    phase: (usize, u32),
    /// How far the estimate is ahead of the server, in ticks.
    error: f64,
    server: f64,
    shown: f64,
}

/// The client's clock runs `speed` times as fast as the server's.
fn readings(speed: f64, pause: Pause) -> Vec<Reading> {
    let server = Server::with_config(schema(), ServerConfig::default().grace(Duration::from_secs(600))).unwrap();
    let (mut pair, mut readings, mut now) =
        (Pair::new(server, Client::new(schema()), rough(100)), Vec::new(), Duration::ZERO);
    pair.client.interpolate(Interpolation::default());
    let mover = pair.server.spawn(at(0.0)).unwrap();
    for phase in (0..3).flat_map(|phase| (0..PHASES[phase]).map(move |tick| (phase, tick))) {
        let paused = |who| phase.0 == 1 && pause == who;
        pair.links
            .iter_mut()
            .for_each(|link| link.set_conditions(rough(100).loss(if paused(Pause::Link) { 1.0 } else { 0.05 })));
        if !paused(Pause::Server) {
            pair.server.set(mover, at(pair.server.last_tick() as f64)).unwrap();
            pair.tick(now);
        }
        for frame in 0..FRAMES {
            let truth = pair.server.last_tick() as f64 + f64::from(frame) / f64::from(FRAMES);
            if !paused(Pause::Client) {
                pair.frame(now, now.mul_f64(speed) + Duration::from_secs(5000), |client| {
                    let times = client.server_time().zip(client.shown().time()).map(|(a, b)| (a.since(0), b.since(0)));
                    readings.extend(times.map(|(server, shown)| Reading {
                        phase,
                        error: server - truth,
                        server,
                        shown,
                    }));
                });
            }
            now += pair.server.tick_interval() / FRAMES;
        }
    }
    readings
}

fn assert_steady(times: impl IntoIterator<Item = f64>) {
    let (least, most) = strides(times.into_iter().map(|time| time * f64::from(FRAMES)));
    assert!(least > 0.75 && most < 1.25, "it ran at {least} to {most} times the server's speed");
}

/// The estimate is within a tick from 5 s after the start and after the pause, and the picture is just behind it.
fn assert_settles(readings: &[Reading]) {
    for reading in readings.iter().filter(|reading| reading.phase.0 != 1 && reading.phase.1 > 150) {
        let Reading { phase, error, server, shown } = reading;
        assert!(error.abs() < 1.0 && (2.0..7.0).contains(&(server - shown)), "{phase:?}: {error}, {}", server - shown);
    }
    assert!(strides(readings.iter().map(|reading| reading.shown)).0 >= 0.0, "the picture went back");
}

#[test]
fn the_clock_follows_jitter_and_drift_without_jumps() {
    for speed in [1.0, 0.998, 1.002] {
        let readings = readings(speed, Pause::Nothing);
        assert_settles(&readings);
        assert_steady(readings.iter().map(|reading| reading.server));
        assert_steady(readings.iter().map(|reading| reading.shown));
    }
}

#[test]
fn the_clock_runs_through_a_minutes_outage_without_a_jump() {
    let readings = readings(1.001, Pause::Link);
    assert_settles(&readings);
    assert_steady(readings.iter().map(|reading| reading.server));
}

#[test]
fn a_client_that_slept_for_a_minute_wakes_to_the_right_time() {
    let readings = readings(1.0, Pause::Client);
    assert_settles(&readings);
    assert!(readings.iter().filter(|reading| reading.phase.0 == 2).all(|reading| reading.error.abs() < 1.0));
}

#[test]
fn the_picture_waits_for_a_server_that_paused_for_a_minute() {
    let readings = readings(1.0, Pause::Server);
    assert_settles(&readings);
    assert!(strides(readings.iter().map(|reading| reading.shown)).1 < 0.5);
}
