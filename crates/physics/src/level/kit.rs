//! Assembles a level from pieces, by a seed.

use worldcast::glam::DVec3;
use worldcast::sim::Rng;

use super::marker::after_word;
use super::{GRID, Level, LevelError, LevelFile, Placement};
use crate::frame::bounds;
use crate::limits::{MAX_DOORS, MAX_PIECES};

/// Pieces that are tried in all, before a kit is found to make no such level.
const MAX_TRIES: usize = 50_000;
/// Ways to go on that are tried from one room.
const MAX_WAYS: usize = 64;
/// How far the boxes of two pieces that no door joins may reach into one another, as neighbours' walls do.
const OVERLAP: f64 = 0.01;

/// Pieces that join at their doors, from which a seed makes a level: a chain of rooms from a start to an end.
///
/// A door is a [`Marker`](crate::Marker) whose name starts with `door`. It leads out through the nearest side of the box
/// around its piece. Pieces are turned by right angles to fit, and do not overlap.
///
/// ```no_run
/// use worldcast_physics::{Kit, Level};
///
/// let piece = |name: &str| Level::load(".", &*format!("assets/rooms/{name}.obj"));
/// let kit = Kit::new(piece("gate")?, [piece("hall")?, piece("bend")?]).end(piece("lair")?);
/// let level = kit.assemble(6, 42)?;
/// # Ok::<(), worldcast_physics::LevelError>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Kit {
    start: Level,
    pieces: Vec<Level>,
    end: Option<Level>,
    cap: Option<Level>,
}

#[derive(Clone, Copy)]
struct Door {
    position: DVec3,
    /// The quarter turns to the left from -z to the way out.
    facing: u8,
}

struct Room<'a> {
    level: &'a Level,
    doors: Vec<Door>,
}

/// A room in the chain.
struct Placed<'a> {
    room: &'a Room<'a>,
    placement: Placement,
    bounds: (DVec3, DVec3),
    /// Which of its doors lead to the room before it, and to the one after.
    entrance: Option<usize>,
    exit: Option<usize>,
    /// The ways to go on that have yet to be tried: a door of this room, a room, and a door of that.
    untried: Vec<(usize, &'a Room<'a>, usize)>,
}

impl Kit {
    /// A kit whose levels begin with `start`, at the origin, and go on with any of the `pieces`. List a piece twice to
    /// have it come more often. Each needs two doors or more.
    pub fn new(start: Level, pieces: impl IntoIterator<Item = Level>) -> Self {
        Self { start, pieces: pieces.into_iter().collect(), end: None, cap: None }
    }

    /// Has every level end with this piece.
    pub fn end(self, end: Level) -> Self {
        Self { end: Some(end), ..self }
    }

    /// Closes each door that leads nowhere with this piece. Without one, such doors stay open.
    pub fn cap(self, cap: Level) -> Self {
        Self { cap: Some(cap), ..self }
    }

    /// The level with `count` pieces between its start and its end. A seed always gives the same one.
    pub fn assemble(&self, count: usize, seed: u64) -> Result<Level, LevelError> {
        let start = Room::of(&self.start, usize::from(count > 0 || self.end.is_some()))?;
        let pieces = self.pieces.iter().map(|piece| Room::of(piece, 2)).collect::<Result<Vec<_>, _>>()?;
        let [end, cap] = [&self.end, &self.cap].map(|piece| piece.as_ref().map(|it| Room::of(it, 1)).transpose());
        let (end, cap) = (end?, cap?);
        if count > MAX_PIECES {
            return Err(start.error(format!("a level has at most {MAX_PIECES} pieces after this one, not {count}")));
        }
        let mut choices = vec![&pieces[..]; count];
        choices.extend(end.as_ref().map(std::slice::from_ref));
        let chain = lay_out(&start, &choices, &mut Rng::new(seed)).ok_or_else(|| {
            start.error(format!("no chain of {count} pieces was found that starts here and does not overlap itself"))
        })?;
        let mut placed: Vec<_> = chain.iter().map(|it| (it.room.level.clone(), it.placement)).collect();
        if let Some(cap) = &cap {
            let open =
                chain.iter().flat_map(|it| it.free_doors().filter(|&at| Some(at) != it.exit).map(|at| it.door(at)));
            placed.extend(open.map(|door| (cap.level.clone(), cap.doors[0].meet(door))));
        }
        Level::join(&placed)
    }
}

/// Takes one room of each of the `choices` in turn, and goes back when none fits.
fn lay_out<'a>(start: &'a Room, choices: &[&'a [Room<'a>]], rng: &mut Rng) -> Option<Vec<Placed<'a>>> {
    let mut chain = vec![Placed::new(start, Placement::default(), None).with_ways(choices.first(), rng)];
    let mut dead_ends = 0;
    for _ in 0..MAX_TRIES {
        if chain.len() > choices.len() {
            return Some(chain);
        }
        let (last, earlier) = chain.split_last_mut()?;
        let Some((exit, room, entrance)) = last.untried.pop() else {
            // A chain that has walled itself in has too many ways to fail, so it now and then goes back further.
            dead_ends += 1usize;
            let back = if dead_ends % 16 == 0 { 1 << (dead_ends.trailing_zeros() - 2) } else { 1 };
            chain.truncate(chain.len().saturating_sub(back).max(usize::from(chain.len() > 1)));
            continue;
        };
        let next = Placed::new(room, room.doors[entrance].meet(last.door(exit)), Some(entrance));
        if !earlier.iter().any(|other| other.overlaps(&next)) {
            last.exit = Some(exit);
            chain.push(next.with_ways(choices.get(chain.len()), rng));
        }
    }
    None
}

impl Door {
    /// Where this door's piece must stand for it to face `other`.
    fn meet(self, other: Self) -> Placement {
        let turns = (other.facing + 6 - self.facing) % 4;
        let turned = Placement { turns, offset: DVec3::ZERO }.apply(self.position);
        Placement { turns, offset: ((other.position - turned) * GRID).round() / GRID }
    }
}

impl<'a> Room<'a> {
    fn of(level: &'a Level, least_doors: usize) -> Result<Self, LevelError> {
        if level.file().is_none() {
            return Err(LevelFile::new("a kit").error("a piece must come from a file, and not be assembled itself"));
        }
        let (min, max) = level.bounds();
        let door = |position: DVec3| {
            let to_sides = [position.z - min.z, position.x - min.x, max.z - position.z, max.x - position.x];
            let nearest = (0..4).min_by(|&a, &b| to_sides[a].total_cmp(&to_sides[b]));
            Door { position, facing: nearest.unwrap_or_default() as u8 }
        };
        let markers = level.0.markers.iter().filter(|marker| after_word(&marker.name, "door").is_some());
        let room = Self { level, doors: markers.map(|marker| door(marker.position)).collect() };
        match room.doors.len() {
            doors if (least_doors..=MAX_DOORS).contains(&doors) => Ok(room),
            doors => Err(room.error(format!(
                "this piece needs from {least_doors} to {MAX_DOORS} doors, and has {doors}: mark each with a node named `marker_door`"
            ))),
        }
    }

    fn error(&self, message: String) -> LevelError {
        self.level.file().expect("it has been checked").file.error(message)
    }
}

impl<'a> Placed<'a> {
    fn new(room: &'a Room, placement: Placement, entrance: Option<usize>) -> Self {
        let (min, max) = room.level.bounds();
        let bounds = bounds([min, max].map(|corner| placement.apply(corner)));
        Self { room, placement, bounds, entrance, exit: None, untried: Vec::new() }
    }

    fn with_ways(mut self, next: Option<&&'a [Room<'a>]>, rng: &mut Rng) -> Self {
        let rooms = next.copied().unwrap_or_default();
        let draw = |at| &rooms[if rooms.len() > MAX_WAYS { rng.below(rooms.len() as u64) as usize } else { at }];
        let rooms: Vec<_> = (0..rooms.len().min(MAX_WAYS)).map(draw).collect();
        let entrances = || rooms.iter().flat_map(|&room| (0..room.doors.len()).map(move |at| (room, at)));
        let mut ways: Vec<_> =
            self.free_doors().flat_map(|exit| entrances().map(move |(room, at)| (exit, room, at))).collect();
        (1..ways.len()).rev().for_each(|at| ways.swap(at, rng.below(at as u64 + 1) as usize));
        self.untried = ways[..ways.len().min(MAX_WAYS)].into();
        self
    }

    fn free_doors(&self) -> impl Iterator<Item = usize> {
        (0..self.room.doors.len()).filter(|&at| Some(at) != self.entrance)
    }

    fn door(&self, at: usize) -> Door {
        let Door { position, facing } = self.room.doors[at];
        Door { position: self.placement.apply(position), facing: (facing + self.placement.turns) % 4 }
    }

    fn overlaps(&self, other: &Self) -> bool {
        let shared = self.bounds.1.min(other.bounds.1) - self.bounds.0.max(other.bounds.0);
        // Floors with no walls have no height, and must still not lie on one another.
        let is_flat = (self.bounds.1 - self.bounds.0).y.min((other.bounds.1 - other.bounds.0).y) <= OVERLAP;
        shared.x > OVERLAP && shared.z > OVERLAP && shared.y > if is_flat { -OVERLAP } else { OVERLAP }
    }
}
