//! Tests one triangle against all the rays between two figures at once.

use worldcast::glam::{DVec3, Vec3, Vec4};

const RAYS: usize = 8;
/// How far past its edges a triangle reaches, as a share of it. It covers the rounding of 32-bit floats.
const OVERHANG: f32 = 1e-4;

/// One end of each ray, as an offset from a figure's eye. They are four to a vector: first x, then y and z.
pub(super) struct Ends(pub [[Vec4; 3]; RAYS / 4]);

impl Ends {
    pub fn offset(&self, ray: usize) -> DVec3 {
        let [x, y, z] = &self.0[ray / 4];
        Vec3::new(x[ray % 4], y[ray % 4], z[ray % 4]).as_dvec3()
    }
}

/// Rays about some origin, four to a vector: the x, y and z of each start, and of each way to an end.
pub(super) struct Bundle([[Vec4; 6]; RAYS / 4]);

impl Bundle {
    /// The rays between two sets of ends, about two eyes.
    #[inline]
    pub fn new((from, starts): (Vec3, &Ends), (to, ends): (Vec3, &Ends)) -> Self {
        let group = |[x, y, z]: [Vec4; 3], [to_x, to_y, to_z]: [Vec4; 3]| {
            let (x, y, z) = (x + from.x, y + from.y, z + from.z);
            [x, y, z, to_x + to.x - x, to_y + to.y - y, to_z + to.z - z]
        };
        Self([group(starts.0[0], ends.0[0]), group(starts.0[1], ends.0[1])])
    }
}

/// A triangle about some origin, as three planes: its own, and two that give the barycentric coordinates of a point in that.
/// The default blocks nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Occluder([[f32; 4]; 3]);

impl Occluder {
    pub fn new([a, b, c]: [DVec3; 3], origin: DVec3) -> Self {
        let (first, second) = (b - a, c - a);
        let normal = first.cross(second);
        let plane = |normal: DVec3| normal.extend(normal.dot(origin - a)).as_vec4().to_array();
        let scaled = normal / normal.length_squared();
        Self([plane(normal.normalize()), plane(second.cross(scaled)), plane(scaled.cross(first))])
    }

    /// A bit for each ray that it blocks.
    #[inline]
    pub fn blocks(&self, bundle: &Bundle) -> u8 {
        let dot = |plane: &[f32; 4], x: Vec4, y: Vec4, z: Vec4| x * plane[0] + y * plane[1] + z * plane[2];
        let [own, first, second] = &self.0;
        let mut blocked = 0;
        for (group, &[x, y, z, dx, dy, dz]) in bundle.0.iter().enumerate() {
            let t = -(dot(own, x, y, z) + own[3]) / dot(own, dx, dy, dz);
            let (x, y, z) = (x + dx * t, y + dy * t, z + dz * t);
            let (u, v) = (dot(first, x, y, z) + first[3], dot(second, x, y, z) + second[3]);
            let is_inside = u.min(v).min(1.0 - u - v).cmpge(Vec4::splat(-OVERHANG));
            blocked |= (is_inside & t.cmpgt(Vec4::ZERO) & t.cmplt(Vec4::ONE)).bitmask() << (4 * group);
        }
        blocked as u8
    }
}
