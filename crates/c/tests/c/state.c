// Every type, audience and rule, under 30% loss.

#include "rig.h"

static const WcastRow ROWS[] = {
    {.kind = WCAST_KIND_COMPONENT, .name = "All"},
    {1, WCAST_KIND_BOOL, .name = "flag"},
    {1, WCAST_KIND_INT, "level", .min = -5, .max = 99},
    {1, WCAST_KIND_FLOAT, "fuel", .max = 100, .precision = 0.5},
    {1, WCAST_KIND_VEC2, "spot", .flags = WCAST_ROW_PER_AXIS, .max = 10, .min_y = -20, .max_y = 20, .precision = 1},
    {1, WCAST_KIND_ANGLE, "yaw", .bits = 2},
    {1, WCAST_KIND_ROTATION, "turn", .bits = 15},
    {1, WCAST_KIND_ENUM, .name = "stance"},
    {2, WCAST_KIND_VARIANT, .name = "Standing"},
    {2, WCAST_KIND_VARIANT, .name = "Prone"},
    {1, WCAST_KIND_TEXT, "mesh", .flags = WCAST_ROW_INTERNED, .max_length = 40},
    {1, WCAST_KIND_BYTES, "blob", .flags = WCAST_ROW_BULK, .max_length = 9000},
    {1, WCAST_KIND_ENTITY, "friend", .flags = WCAST_ROW_REQUIRED_DETACH},
    {1, WCAST_KIND_OPTION, .name = "maybe"},
    {2, WCAST_KIND_FLOAT, .name = NULL},
    {1, WCAST_KIND_STRUCT, .name = "a.b"},
    {2, WCAST_KIND_INT, "inner", .max = 9},
    {1, WCAST_KIND_LIST, .name = "bag"},
    {2, WCAST_KIND_INT, .max = 1000},
    {1, WCAST_KIND_MAP, .name = "scores"},
    {2, WCAST_KIND_TEXT, .max_length = 8},
    {2, WCAST_KIND_INT, .max = 1000},
    {.kind = WCAST_KIND_COMPONENT, .name = "Place"},
    {1, WCAST_KIND_VEC3, "at", .flags = WCAST_ROW_POSITION, .min = -1000, .max = 1000, .precision = 0.25},
    {.kind = WCAST_KIND_COMPONENT, .name = "Secrets"},
    {1, WCAST_KIND_INT, "mine", .audience = WCAST_AUDIENCE_OWNER, .max = 9},
    {1, WCAST_KIND_INT, "theirs", .audience = WCAST_AUDIENCE_OTHERS, .max = 9},
    {1, WCAST_KIND_INT, "ours", "team", .audience = WCAST_AUDIENCE_GROUP, .max = 9},
    {1, WCAST_KIND_INT, "nobody", .audience = WCAST_AUDIENCE_SERVER, .max = 9},
    {.kind = WCAST_KIND_BUILT_IN, .name = "Teleports"},
    {.kind = WCAST_KIND_CALL, .name = "Ask", .caller = WCAST_CALLER_ANY_CLIENT},
    {1, WCAST_KIND_BOOL, .flags = WCAST_ROW_REPLY},
    {.kind = WCAST_KIND_CALL, .name = "Puff", .attach = WCAST_ATTACH_FAST, .flags = WCAST_ROW_UNRELIABLE},
    {.kind = WCAST_KIND_CALL, .name = "Bang", .attach = WCAST_ATTACH_PRE, .flags = WCAST_ROW_UNORDERED},
    {.kind = WCAST_KIND_INPUT, .name = "Idle", .missing = WCAST_MISSING_REPEAT},
};

static int same(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void a_client_describes_the_rows_that_the_server_declared(void) {
    WcastSchema *schema;
    WcastRow row;
    OK(wcast_client_schema(rig.clients[1], &schema));
    for (uint32_t at = 0; at < COUNT(ROWS); at++) {
        OK(wcast_schema_row(schema, at, &row, sizeof row));
        CHECK(same(row.name, ROWS[at].name) && same(row.group, ROWS[at].group));
        row.name = ROWS[at].name;
        row.group = ROWS[at].group;
        CHECK(memcmp(&row, &ROWS[at], sizeof row) == 0);
    }
    NONE(wcast_schema_row(schema, COUNT(ROWS), &row, sizeof row));
    OK(wcast_schema_free(schema));
}

static void every_type_arrives_quantised(void) {
    static uint8_t blob[5000] = {[4999] = 7}, got[5000];
    WcastEntity other = spawn(NULL), found;
    WcastValue *value = fresh(), *key, *item;
    OK(wcast_value_new(&key));
    OK(wcast_value_new(&item));
    OK(wcast_value_set_bool(value, "All.flag", 2));
    OK(wcast_value_set_int(value, "All.level", -5));
    OK(wcast_value_set_float(value, "All.fuel", 41.6));
    OK(wcast_value_set_numbers(value, "All.spot", (double[]){9.9, -19.9}, 2));
    OK(wcast_value_set_float(value, "All.yaw", 1.5));
    OK(wcast_value_set_numbers(value, "All.turn", (double[]){0, 0.6, 0, 0.8}, 4));
    OK(wcast_value_set_text(value, "All.stance", "Prone"));
    OK(wcast_value_set_utf8(value, "All.mesh", (const uint8_t *)"\xc3\xa9\0x!", 4));
    OK(wcast_value_set_bytes(value, "All.blob", blob, sizeof blob));
    OK(wcast_value_set_entity(value, "All.friend", other));
    OK(wcast_value_set_text(key, NULL, "Ada"));
    OK(wcast_value_set_int(item, NULL, 8));
    OK(wcast_value_set(value, "All.a\\.b.inner", item));
    OK(wcast_value_push(value, "All.bag", NULL, item));
    OK(wcast_value_push(value, "All.scores", key, item));
    WcastEntity entity = spawn(value);
    settle();

    for (int player = 0; player < PLAYERS; player++) {
        double numbers[4];
        uint32_t flag, count;
        char text[8];
        OK(wcast_client_get(rig.clients[player], WCAST_READ_HELD, entity, wcast_id("All"), value));
        CHECK(wcast_value_get_bool(value, "flag", &flag) == WCAST_OK && flag == 1);
        CHECK(is_int(value, "level", -5) && is_int(value, "a\\.b.inner", 8) && is_text(value, "stance", "Prone"));
        CHECK(wcast_value_get_float(value, "fuel", numbers) == WCAST_OK && numbers[0] == 41.5);
        CHECK(wcast_value_get_numbers(value, "spot", numbers, 2) == WCAST_OK && numbers[0] == 10 && numbers[1] == -20);
        CHECK(NEAR(held_number(player, entity, "All.yaw"), acos(0)) && held_number(player, entity, "All.stance") == 1);
        CHECK(wcast_value_get_numbers(value, "turn", numbers, 4) == WCAST_OK && fabs(numbers[1] - 0.6) < 1e-4);
        OK(wcast_value_get_text(value, "mesh", text, sizeof text, &count));
        CHECK(count == 4 && memcmp(text, "\xc3\xa9\0x", 5) == 0);
        OK(wcast_value_get_bytes(value, "blob", got, sizeof got, &count));
        CHECK(count == sizeof blob && memcmp(got, blob, count) == 0);
        CHECK(wcast_value_get_entity(value, "friend", &found) == WCAST_OK && found == other);
        NONE(wcast_value_get_float(value, "maybe", numbers));
        CHECK(wcast_value_get_kind(value, "scores", &flag) == WCAST_OK && flag == WCAST_KIND_MAP);
        CHECK(wcast_value_get_count(value, "bag", &count) == WCAST_OK && count == 1);
        OK(wcast_value_get_item(value, "bag", 0, key, item));
        CHECK(is_int(key, NULL, 0) && is_int(item, NULL, 8));
        OK(wcast_value_get_item(value, "scores", 0, key, item));
        CHECK(is_text(key, NULL, "Ada") && is_int(item, NULL, 8));
        NONE(wcast_value_get_item(value, "scores", 1, key, item));
        OK(wcast_value_get(value, "a\\.b", value));
        CHECK(is_int(value, "inner", 8));
        OK(wcast_client_get(rig.clients[player], WCAST_READ_HELD, entity, wcast_id("All.a\\.b"), value));
    }
    OK(wcast_value_free(key));
    OK(wcast_value_free(item));
}

static int changes, edits;

static void count_changes(int side, const WcastEvent *event) {
    if (side == 1 && event->kind == WCAST_EVENT_CHANGE) {
        CHECK(event->id == wcast_id("All") && strcmp(event->name, "All") == 0 && !event->flag);
        CHECK(event->field_count == 2 && event->fields[0] == wcast_id("All.stance"));
        CHECK(event->fields[1] == wcast_id("All.bag"));
        changes++;
    } else if (side == 1 && event->kind == WCAST_EVENT_EDIT) {
        CHECK(event->id == wcast_id("All.bag") && is_int(event->key, NULL, 0));
        CHECK(!event->old_value && is_int(event->value, NULL, 30));
        edits++;
    }
}

static void a_change_names_its_fields_and_an_edit_its_element(void) {
    WcastEntity entity = spawn(NULL);
    OK(wcast_server_set(rig.server, entity, wcast_id("All"), NULL));
    settle();
    OK(wcast_value_set_int(fresh(), "item", 30));
    OK(wcast_value_get(rig.value, "item", rig.value));
    WcastValue *bag;
    OK(wcast_value_new(&bag));
    OK(wcast_value_push(bag, NULL, NULL, rig.value));
    OK(wcast_server_set(rig.server, entity, wcast_id("All.bag"), bag));
    OK(wcast_value_free(bag));
    OK(wcast_server_set_numbers(rig.server, entity, wcast_id("All.stance"), &(double){1}, 1));
    rig.on_event = count_changes;
    settle();
    rig.on_event = NULL;
    CHECK(changes == 1 && edits == 1);

    WcastId ids[2];
    uint32_t count;
    OK(wcast_client_components(rig.clients[0], entity, ids, 2, &count));
    CHECK(count == 1 && ids[0] == wcast_id("All"));
    OK(wcast_server_remove(rig.server, entity, wcast_id("All")));
    NONE(wcast_server_remove(rig.server, entity, wcast_id("All")));
    CHECK(wcast_server_components(rig.server, entity, ids, 2, &count) == WCAST_OK && count == 0);
    OK(wcast_server_tear_off(rig.server, entity));
    settle();
    CHECK(seen(0, WCAST_EVENT_REMOVE, entity)->id == wcast_id("All"));
    CHECK(seen(0, WCAST_EVENT_LEAVE, entity)->reason == WCAST_LEAVE_TORN_OFF);
    OK(wcast_client_discard(rig.clients[0], entity));
    NONE(wcast_client_discard(rig.clients[0], entity));
}

static void a_field_reaches_only_its_audience(void) {
    OK(wcast_value_set_int(fresh(), "Secrets.mine", 1));
    OK(wcast_value_set_int(rig.value, "Secrets.theirs", 2));
    OK(wcast_value_set_int(rig.value, "Secrets.ours", 3));
    WcastEntity entity = spawn(rig.value);
    OK(wcast_server_set_owner(rig.server, entity, rig.ids[0]));
    OK(wcast_server_join_group(rig.server, rig.ids[1], "red"));
    OK(wcast_server_bind_audience(rig.server, entity, "team", "red"));
    settle();
    CHECK(seen(0, WCAST_EVENT_OWNED, entity)->flag && !seen(1, WCAST_EVENT_OWNED, entity));
    CHECK(seen(1, WCAST_EVENT_CHANGE, entity)->flag);
    CHECK(held_number(0, entity, "Secrets.mine") == 1 && isnan(held_number(1, entity, "Secrets.mine")));
    CHECK(held_number(1, entity, "Secrets.theirs") == 2 && isnan(held_number(0, entity, "Secrets.theirs")));
    CHECK(held_number(1, entity, "Secrets.ours") == 3 && isnan(held_number(0, entity, "Secrets.ours")));
    CHECK(isnan(held_number(0, entity, "Secrets.nobody")));
}

static void children_keep_their_order_and_follow_their_policy(void) {
    WcastEntity ship = spawn(NULL), gun = spawn(NULL), pilot = spawn(NULL), children[2];
    OK(wcast_server_set_parent(rig.server, gun, ship, WCAST_ON_DESPAWN_DESPAWN));
    OK(wcast_server_set_parent(rig.server, pilot, ship, WCAST_ON_DESPAWN_DETACH));
    OK(wcast_server_order_children(rig.server, ship, &pilot, 1));
    CHECK(wcast_server_children(rig.server, ship, children, 2, NULL) == WCAST_OK && children[0] == pilot);
    settle();
    WcastClientEntity info = {.size = sizeof info};
    CHECK(wcast_client_entity(rig.clients[1], gun, &info) == WCAST_OK && info.parent == ship && info.tick > 0);
    CHECK(wcast_client_children(rig.clients[1], ship, children, 2, NULL) == WCAST_OK && children[1] == gun);
    OK(wcast_server_despawn(rig.server, ship));
    settle();
    CHECK(seen(1, WCAST_EVENT_LEAVE, gun)->reason == WCAST_LEAVE_DESPAWNED && holds(1, pilot));
}

static void rules_and_viewpoints_decide_who_holds_what(void) {
    OK(wcast_value_set_empty(fresh(), "Place", WCAST_KIND_STRUCT));
    WcastEntity all[] = {spawn(rig.value), spawn(rig.value), spawn(rig.value)}, found[3];
    WcastEntity mine = all[0], tree = all[1], rock = all[2];
    double places[] = {20, 0, 0, 500, 0, 0, 0, 0, 30}, at[3];
    OK(wcast_server_set_numbers_many(rig.server, all, 3, wcast_id("Place.at"), places, 9));
    CHECK(wcast_server_get_numbers(rig.server, tree, wcast_id("Place.at"), at, 3) == WCAST_OK && at[0] == 500);
    uint32_t count;
    CHECK(wcast_server_within(rig.server, at, 3, 9, found, 3, &count) == WCAST_OK && count == 1 && found[0] == tree);

    WcastViewpoint origin = {.radius = 100};
    for (int player = 0; player < PLAYERS; player++) {
        OK(wcast_server_set_viewpoints(rig.server, rig.ids[player], &origin, 1, sizeof origin));
    }
    WcastRule rule[] = {
        {.kind = WCAST_RULE_ALL}, {1, WCAST_RULE_NEAR, .range = 50}, {1, WCAST_RULE_GROUP, .group = "red"}};
    WcastRule kept = {.kind = WCAST_RULE_NEAR, .flags = WCAST_EXIT_KEEP};
    OK(wcast_server_set_relevancy(rig.server, mine, rule, COUNT(rule), sizeof *rule));
    OK(wcast_server_set_relevancy(rig.server, rock, &kept, 1, sizeof kept));
    settle();
    CHECK(holds(1, mine) && !holds(0, mine) && !holds(1, tree) && holds(0, rock));
    OK(wcast_client_entities(rig.clients[1], WCAST_READ_HELD, wcast_id("Place"), NULL, 0, &count));
    CHECK(count == 2);
    char why[128];
    OK(wcast_server_explain(rig.server, rig.ids[1], tree, why, sizeof why, NULL));
    CHECK(strstr(why, "out of range") != NULL);

    OK(wcast_server_leave_group(rig.server, rig.ids[1], "red"));
    OK(wcast_server_set_numbers(rig.server, rock, wcast_id("Place.at"), at, 3));
    WcastRule chosen = {.kind = WCAST_RULE_CLIENTS, .clients = rig.ids, .client_count = 2};
    OK(wcast_server_set_relevancy(rig.server, tree, &chosen, 1, sizeof chosen));
    OK(wcast_server_revoke_from(rig.server, tree, rig.ids[0]));
    settle();
    CHECK(seen(1, WCAST_EVENT_LEAVE, mine)->reason == WCAST_LEAVE_REVOKED && seen(0, WCAST_EVENT_STALE, rock)->flag);
    CHECK(holds(1, tree) && !holds(0, tree));

    OK(wcast_server_restore_to(rig.server, tree, rig.ids[0]));
    settle();
    OK(wcast_server_hide(rig.server, tree));
    settle();
    CHECK(seen(0, WCAST_EVENT_LEAVE, tree)->reason == WCAST_LEAVE_OUT_OF_VIEW);
    OK(wcast_server_show(rig.server, tree));
    settle();
    OK(wcast_server_revoke(rig.server, tree));
    settle();
    CHECK(seen(0, WCAST_EVENT_LEAVE, tree)->reason == WCAST_LEAVE_REVOKED);
}

static void a_variant_that_a_client_lacks_reads_as_its_fallback(void) {
    WcastRow rows[] = {
        {.kind = WCAST_KIND_COMPONENT, .name = "Sky"},
        {1, WCAST_KIND_ENUM, .name = "weather"},
        {2, WCAST_KIND_VARIANT, .name = "Clear"},
        {2, WCAST_KIND_VARIANT, .name = "Hail"},
    };
    WcastSchema *schema;
    start(rows, COUNT(rows), NULL, 0);

    // The first player makes way for one whose game has no hail.
    rows[3] = (WcastRow){2, WCAST_KIND_VARIANT, "Unknown", .flags = WCAST_ROW_FALLBACK};
    OK(wcast_schema_new(rows, COUNT(rows), sizeof *rows, &schema));
    OK(wcast_client_free(rig.clients[0]));
    OK(wcast_client_new(schema, NULL, &rig.clients[0]));
    OK(wcast_server_accept(rig.server, rig.now, &rig.connections[0]));
    OK(wcast_schema_free(schema));
    OK(wcast_value_set_text(fresh(), "Sky.weather", "Hail"));
    WcastEntity sky = spawn(rig.value);
    settle();
    for (int player = 0; player < PLAYERS; player++) {
        OK(wcast_client_get(rig.clients[player], WCAST_READ_HELD, sky, wcast_id("Sky"), rig.value));
        CHECK(is_text(rig.value, "weather", player ? "Hail" : "Unknown"));
    }

    rows[2].flags = WCAST_ROW_FALLBACK;
    FAILS(wcast_schema_new(rows, COUNT(rows), sizeof *rows, &schema), SCHEMA, "one fallback");
    stop();
}

int main(void) {
    WcastServerConfig config = {.size = sizeof config, .linger = WCAST_ZERO_SECONDS};
    start(ROWS, COUNT(ROWS), &config, 0.3);
    a_client_describes_the_rows_that_the_server_declared();
    every_type_arrives_quantised();
    a_change_names_its_fields_and_an_edit_its_element();
    a_field_reaches_only_its_audience();
    children_keep_their_order_and_follow_their_policy();
    rules_and_viewpoints_decide_who_holds_what();

    WcastSession session = {.size = sizeof session};
    OK(wcast_server_session(rig.server, rig.ids[0], &session));
    CHECK(session.lost_packets > 10 && session.synced && session.connection == rig.connections[0]);
    stop();
    a_variant_that_a_client_lacks_reads_as_its_fallback();
    return 0;
}
