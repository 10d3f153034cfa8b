//! The sandbox, and what a script that runs away costs.

use worldcast::Value;

use crate::fixture::{Folder, PRELUDE, Running, faults_at_leisure};

const COUNTER: &str = "declare.component('Count', { ticks = 'int' }) local counter
zone.on_start(function() counter = zone.spawn { Count = {} } end)
zone.on_tick(function() counter.Count.ticks += 1 end)\n";

/// Runs `statements` in each tick of one zone, and returns what was reported. Every other handler must carry on.
#[track_caller]
fn survive(statements: &str) -> Vec<String> {
    let folder = Folder::new(&[
        ("world.toml", "start = 'a'\n[zones.a]\nmemory_mb = 4\nmax_entities = 50\n[zones.b]"),
        ("zones/a.luau", &format!("{PRELUDE}zone.on_tick(function() {statements} end)\n{COUNTER}")),
        ("zones/b.luau", &format!("{PRELUDE}{COUNTER}")),
    ]);
    let mut world = Running::new(&folder);
    let players = [world.join("Ann", "a"), world.join("Bob", "b")];
    let reports = world.run(2);
    for player in players {
        assert!(matches!(world.read(player, "Count", "ticks")[..], [Value::Int(50..)]), "{statements}: {reports:?}");
    }
    reports
}

#[track_caller]
fn is_switched_off(statements: &str, lacking: &str) {
    let reports = survive(statements);
    let first = format!("[a] error: zones/a.luau:2: the script ran out of {lacking}");
    assert!(matches!(&reports[..], [a, b] if a.starts_with(&first) && b.contains("is off until")), "{reports:#?}");
}

#[test]
fn an_endless_loop_is_stopped_and_then_switched_off() {
    is_switched_off("while true do end", "time");
    is_switched_off("while true do pcall(function() while true do end end) end", "time");
    is_switched_off("while true do coroutine.resume(coroutine.create(function() while true do end end)) end", "time");
    is_switched_off("string.find(string.rep('a', 3000), string.rep('a*', 20) .. 'b')", "time");
}

#[test]
fn an_overrun_names_the_line_of_the_loop() {
    let faults = Folder::zone("time_ms = 20", "zone.on_join(function()\n\nwhile true do end\nend)").faults();
    assert!(faults[0].starts_with("zones/a.luau:4: the script ran out of time"), "{faults:?}");
}

#[test]
fn a_small_table_that_unfolds_without_end_is_refused() {
    let script = "zone.on_start(function() local t = {} for _ = 1, 30 do t = { t, t } end zone.send('a', t) end)";
    assert!(Folder::zone("", script).faults()[0].ends_with("passes the limit of 1048576 bytes"));
}

#[test]
fn a_runaway_allocation_is_stopped_and_its_memory_comes_back() {
    is_switched_off("local all = {} while true do table.insert(all, table.create(10000, 1)) end", "memory");
    is_switched_off("local text = string.rep('x', 2^29)", "memory");
}

#[test]
fn an_error_stops_only_its_handler_and_is_not_repeated_every_tick() {
    assert_eq!(survive("error('oh')"), ["[a] error: zones/a.luau:2: oh"]);
    assert!(survive("local function dive() dive() end dive()")[0].contains("stack overflow"));
    assert!(survive("while true do zone.spawn {} end")[0].contains("raise `max_entities`"));
    assert!(survive("local loop = {} loop[1] = loop zone.send('b', loop)")[0].contains("contain itself"));
}

#[test]
fn an_endless_loop_that_runs_for_each_entity_is_switched_off_within_the_tick() {
    let script = "declare.component('Mark') local runs = 0
        zone.on_change('Mark', function() runs += 1 while true do end end)
        zone.after(0, function() for _ = 1, 100 do zone.spawn { Mark = {} } end end)
        zone.after(0.5, function() print(runs) end)";
    let reports = Running::new(&Folder::zone("", script)).run(1);
    let runs: u32 = reports.last().unwrap().strip_prefix("[a] ").unwrap().parse().unwrap();
    assert_eq!(runs, 3, "{reports:?}");
}

#[test]
fn an_instance_that_never_finishes_starting_is_tried_once_a_minute() {
    let folder = Folder::zone(
        "[zones.b]\ninstance = true",
        "zone.on_refused(function() end) zone.every(10, function() zone.travel(zone.players(), 'b') end)",
    );
    folder.write("zones/b.luau", format!("{PRELUDE}zone.on_start(function() print('try') while true do end end)"));
    let mut world = Running::new(&folder);
    world.join("Ann", "a");
    assert_eq!(world.run(50), ["[b#~1] try"]);
    assert_eq!(world.run(35), ["[b#~1] try"]);
}

#[test]
fn what_a_script_keeps_in_entities_is_limited_and_comes_back() {
    let script = "declare.component('Page', { text = 'string' }) zone.on_start(function()
        local text, pages = string.rep('x', 100000), {}
        local function refused(write)
            local done, why = pcall(write)
            assert(not done and string.find(tostring(why), 'entities are full'), tostring(why))
        end
        for at = 1, 10 do pages[at] = zone.spawn { Page = { text = text } } end
        local blank = zone.spawn { Page = {} }
        refused(function() zone.spawn { Page = { text = text } } end)
        refused(function() blank.Page.text = text end)
        refused(function() blank.Page = { text = text } end)
        for _ = 1, 20 do pages[1].Page.text = text end
        pages[1]:despawn()
        pages[2].Page = nil
        pages[3].Page.text = ''
        pages[4].Page = {}
        for _ = 1, 4 do zone.spawn { Page = { text = text } } end
        refused(function() blank.Page.text = text end)
    end)";
    assert_eq!(faults_at_leisure(1, script), "");
}

#[test]
fn structs_with_ever_other_members_absent_do_not_fill_the_memory() {
    let script = "local fields = {} for bit = 0, 11 do fields[string.rep('f', 60) .. bit] = 'bool?' end
        declare.component('Form', { answers = { type = 'struct', fields = fields } })
        zone.on_start(function()
            local form = zone.spawn { Form = {} }
            for bits = 0, 4095 do
                local answers = {}
                for bit = 0, 11 do answers[string.rep('f', 60) .. bit] = bit32.btest(bits, 2 ^ bit) or nil end
                form.Form.answers = answers
                assert(form.Form.answers)
            end
        end)";
    assert_eq!(faults_at_leisure(2, script), "");
}

#[test]
fn recursion_through_a_coroutine_or_a_built_in_function_is_a_stack_overflow() {
    for script in [
        "local function dive() coroutine.wrap(dive)() end dive()",
        "print(setmetatable({}, { __tostring = function(this) print(this) return '' end }))",
    ] {
        let fault = faults_at_leisure(64, script);
        assert!(
            fault.starts_with("zones/a.luau:2: ") && fault.ends_with("stack overflow") && fault.len() < 40,
            "{fault}"
        );
    }
}

#[test]
fn a_script_reaches_nothing_outside_its_world() {
    let fault = |script: &str| Folder::zone("", script).faults().join("");
    for global in ["io", "os", "debug", "loadstring", "getfenv", "setfenv", "dofile", "package"] {
        assert!(fault(&format!("print({global})")).contains(&format!("there is no global `{global}`")));
    }
    assert!(fault("require('../../other')").contains("outside the world"));
    assert!(fault("require('/other')").contains("a path starts with"));
    assert!(fault("require('./a')").contains("requires itself"));
    assert!(fault("math.floor = nil").contains("readonly"));
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_world_is_refused() {
    let (world, other) = (Folder::zone("", ""), Folder::new(&[("other.luau", "return 1")]));
    std::os::unix::fs::symlink(other.path().join("other.luau"), world.path().join("other.luau")).unwrap();
    assert_eq!(world.faults(), ["other.luau: it links to a file outside the world: copy that file in"]);
}
