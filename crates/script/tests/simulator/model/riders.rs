//! A rider keeps its seat until it leaves it or the vehicle ends, and is then put down where the vehicle was.

use std::collections::BTreeMap;

use worldcast::Server;
use worldcast_systems::seats::{Riding, Vehicle};

use super::judge::Judge;

const PUT_DOWN: &str = "a rider is put down when its vehicle ends";

struct Ride {
    ferry: String,
    /// The ferry's x when it ended.
    wrecked_at: Option<f64>,
}

#[derive(Default)]
pub struct Riders {
    /// By login.
    rides: BTreeMap<u64, Ride>,
}

impl Riders {
    pub fn board(&mut self, login: u64, ferry: &str) {
        self.rides.insert(login, Ride { ferry: ferry.into(), wrecked_at: None });
    }

    pub fn alight(&mut self, judge: &mut Judge, login: u64, had_seat: bool) {
        let is_riding = self.rides.remove(&login).is_some_and(|ride| ride.wrecked_at.is_none());
        judge.require(had_seat || !is_riding, "a rider keeps its seat", format_args!("{login} had lost it"));
    }

    /// A ride does not go on in the next zone.
    pub fn join(&mut self, login: u64) {
        self.rides.remove(&login);
    }

    pub fn wreck(&mut self, ferry: &str, x: f64) {
        self.rides.values_mut().filter(|ride| ride.ferry == ferry).for_each(|ride| ride.wrecked_at = Some(x));
    }

    /// The script has looked at a player some ticks after a wreck. That tells nothing of one who has boarded again.
    pub fn inspect(&self, judge: &mut Judge, login: u64, ferry: &str, is_attached: bool, x: f64) {
        let ride = self.rides.get(&login).filter(|ride| ride.ferry == ferry);
        let Some(wreck) = ride.and_then(|ride| ride.wrecked_at) else { return };
        judge.reach("a rider whose vehicle ends");
        judge.require(!is_attached, PUT_DOWN, format_args!("{login} still rides {ferry}"));
        let rule = "a rider is put down where its vehicle ended";
        judge.require((x - wreck).abs() < 0.1, rule, format_args!("{login} is at {x}, and {ferry} ended at {wreck}"));
    }
}

/// In a zone at rest, each vehicle counts exactly those who ride it.
pub fn check_seats(judge: &mut Judge, server: &Server) {
    for (rider, Riding { vehicle, .. }) in server.iter() {
        judge.require(server.contains(vehicle), PUT_DOWN, format_args!("{rider} still rides {vehicle}"));
    }
    for (vehicle, Vehicle { passengers, .. }) in server.iter() {
        let riders = server.iter::<Riding>().filter(|(_, riding)| riding.vehicle == vehicle).count();
        let rule = "a seat is freed when its rider goes";
        judge.require(riders == passengers, rule, format_args!("{vehicle} counts {passengers} of {riders} riders"));
    }
}
