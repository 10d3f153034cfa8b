//! Arithmetic that gives the same bits on every machine.

use std::f64::consts::{FRAC_PI_2, PI};

use worldcast::glam::DVec3;

/// The sine and the cosine, to about twelve digits. Those of the standard library differ from system to system.
pub(super) fn sin_cos(angle: f64) -> (f64, f64) {
    let quarters = (angle / FRAC_PI_2 + 0.5).floor();
    let rest = angle - quarters * FRAC_PI_2;
    let series = |divisors: [f64; 6]| divisors.iter().fold(1.0, |sum, divisor| 1.0 - rest * rest / divisor * sum);
    let (sin, cos) =
        (rest * series([156.0, 110.0, 72.0, 42.0, 20.0, 6.0]), series([132.0, 90.0, 56.0, 30.0, 12.0, 2.0]));
    [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][(quarters as i32 & 3) as usize]
}

pub(super) fn radians(degrees: f64) -> f64 {
    degrees * PI / 180.0
}

/// A vector without its height.
pub(super) fn flat(vector: DVec3) -> DVec3 {
    DVec3::new(vector.x, 0.0, vector.z)
}

pub(super) fn upward(height: f64) -> DVec3 {
    DVec3::new(0.0, height, 0.0)
}

/// Goes from `from` towards `to`, by at most `most`.
pub(super) fn approach(from: DVec3, to: DVec3, most: f64) -> DVec3 {
    let way = to - from;
    let length = way.length();
    if length <= most { to } else { from + way * (most / length) }
}

/// The way ahead and the way to the right, for a yaw. A yaw of zero faces -z, and it grows to the left.
pub(super) fn ground_axes(yaw: f64) -> (DVec3, DVec3) {
    let (sin, cos) = sin_cos(yaw);
    (DVec3::new(-sin, 0.0, -cos), DVec3::new(cos, 0.0, -sin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sine_and_the_cosine_are_right_all_round_and_exact_at_right_angles() {
        for angle in (-700..700).map(|hundredths| f64::from(hundredths) / 100.0) {
            let (sin, cos) = sin_cos(angle);
            assert!((sin - angle.sin()).abs() < 1e-11 && (cos - angle.cos()).abs() < 1e-11, "{angle}");
        }
        assert_eq!([sin_cos(FRAC_PI_2), sin_cos(-PI)], [(1.0, 0.0), (0.0, -1.0)]);
    }
}
