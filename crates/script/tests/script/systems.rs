//! What the bindings add to the systems.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use worldcast::sim::Conditions;
use worldcast::{Client, ClientConfig, Schema};
use worldcast_host::{Host, HostConfig, Rig};
use worldcast_systems::saves::{Saves, Section, Sqlite};

use crate::fixture::{Folder, assert_sound};

#[test]
fn a_spawner_s_prefab_needs_a_position() {
    let script = "declare.component('Ghost') declare.prefab('ghost', { Ghost = {} })
        require('@worldcast/population').spawner('haunt', { on = { signal = 'dusk' }, at = { vector.zero },
            spawn = { { prefab = 'ghost' } } })";
    let faults = Folder::zone("", script).faults();
    assert!(matches!(&faults[..], [fault] if fault.contains("the prefab `ghost` cannot be placed")), "{faults:?}");
}

#[test]
fn a_party_lists_its_members_by_the_host_s_names() {
    let folder = Folder::zone(
        "",
        "local party = require('@worldcast/party') zone.on_join(function(player) party.join(player, 'us') end)",
    );
    folder.write(
        "a.test.luau",
        "local test = require('@worldcast/test')
        test.case('a guest has a name', function(world)
            world:join('Ann')
            local guest = world:join('')
            test.equal(guest:find('Party').Party.members, { 'Ann', world:eval(guest, 'return player.name') })
        end)",
    );
    assert_sound(&folder.open());
}

/// What is logged when a player joins whose section `S` holds a mere number.
fn log_with<S: Section>() -> Vec<String> {
    let saves = Saves::manual(Sqlite::in_memory().unwrap());
    let save = saves.login("Ann");
    saves.flush().unwrap();
    let mut transaction = save.begin().unwrap();
    transaction.edit::<S>().unwrap();
    transaction.commit().unwrap();

    let folder = Folder::zone("", "require('@worldcast/saves') require('@worldcast/loot')");
    let reports = Rc::<RefCell<Vec<String>>>::default();
    let log = reports.clone();
    let world = folder.open().on_report(move |report| log.borrow_mut().push(report.to_string()));
    let mut rig = Rig::new(Host::new(Duration::ZERO, world, HostConfig::default().saves(saves)).unwrap(), 1);
    let client = Client::with_config(Schema::default(), ClientConfig::default().name("Ann")).unwrap();
    let seat = rig.join(client, Conditions::default());
    rig.run(Duration::from_secs(2));
    assert!(matches!(rig.client(seat).status(), worldcast::Status::Disconnected(_)), "{}", S::NAME);
    reports.take()
}

#[test]
fn a_player_whose_section_cannot_be_read_is_sent_away_and_named() {
    macro_rules! check {
        ($($name:literal)*) => {$({
            #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
            struct Damaged(u32);
            impl Section for Damaged {
                const NAME: &'static str = $name;
            }
            let (log, wanted) = (log_with::<Damaged>(), concat!("`Ann` is sent away: cannot read the saved section `", $name));
            assert!(log.iter().any(|line| line.contains(wanted)), "{log:?}");
        })*};
    }
    check!("data" "loot.wallet" "loot.owed" "loot.overflow");
}
