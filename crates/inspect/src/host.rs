//! Lets an inspector look into every zone of a host.

use worldcast::{ClientId, Connection, Server};
use worldcast_host::{Address, Host};

use crate::{Heat, Inspected};

fn address_of(zone: &str) -> Address {
    zone.split_once('#').map_or_else(|| Address::new(zone), |(name, key)| Address::instance(name, key))
}

impl Inspected for Host {
    fn servers(&self) -> Vec<(String, &Server)> {
        self.zones().map(|zone| (zone.address().to_string(), zone.server())).collect()
    }

    fn server_mut(&mut self, zone: &str) -> Option<&mut Server> {
        Some(self.zone_mut(address_of(zone))?.server_mut())
    }

    fn identify(&self, zone: &str, client: ClientId) -> Option<(&str, Option<Connection>)> {
        let player = self.zone(address_of(zone))?.player(client)?;
        Some((player.name(), self.connection_of(player.id())))
    }

    fn heat(&self, zone: &str) -> Vec<Heat> {
        self.heat_maps(address_of(zone)).iter().map(|map| Heat::new(map.bounds(), map.cells())).collect()
    }
}
