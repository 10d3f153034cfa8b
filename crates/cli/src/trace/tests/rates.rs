use super::*;

fn rate(times: impl IntoIterator<Item = f64>, decimals: usize) -> f64 {
    let rows: String = times.into_iter().map(|time| format!("{time:.decimals$},a,0,0\n")).collect();
    read(format!("time,id,x,y\n{rows}")).rate_hz()
}

#[test]
fn a_single_frame_has_the_default_rate() {
    assert_eq!(rate([12.0], 0), DEFAULT_RATE_HZ);
}

#[test]
fn rounded_times_give_the_rate_they_were_rounded_from() {
    for hz in [0.2, 1.0, 2.5, 12.5, 16.0, 24.0, 25.0, 30.0, 60.0] {
        for decimals in [2, 3, 4, 9] {
            for start in [0.0, -3.0, 1_700_000_000.0] {
                let times = (0..200).map(|frame| start + f64::from(frame) / hz);
                assert_eq!(rate(times, decimals), hz, "{decimals} decimals from {start}");
            }
        }
    }
}

#[test]
fn a_few_frames_are_enough() {
    assert_eq!(rate([0.0, 0.0333], 4), 30.0);
    assert_eq!(rate([0.0, 0.0333, 0.0667], 4), 30.0);
    assert_eq!(rate([0.0, 0.03, 0.07, 0.1], 2), 30.0);
    assert_eq!(rate([0.0, 0.08], 2), 12.5);
}

#[test]
fn a_long_trace_keeps_a_rate_that_is_not_round() {
    assert_eq!(rate((0..300).map(|frame| f64::from(frame) * 1.001 / 30.0), 3), 29.97);
}

#[test]
fn gaps_and_stray_frames_do_not_change_the_rate() {
    assert_eq!(rate([0.0, 0.1, 9.0], 1), 10.0);
    assert_eq!(rate([0.0, 0.1, 0.3, 0.4, 0.5, 0.501, 0.6, 0.7, 17.0, 17.1], 3), 10.0);
    for hz in [10.0, 30.0, 120.0] {
        let kept = (0..900).filter(|frame| frame % 7 != 3 && !(200..500).contains(frame));
        assert_eq!(rate(kept.map(|frame| f64::from(frame) / hz), 3), hz);
    }
}
