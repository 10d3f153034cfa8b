//! What hosts take for granted of NATS itself.

use std::time::{Duration, Instant};

use async_nats::jetstream::stream;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};
use worldcast_cluster::Nats;
use worldcast_host::Address;
use worldcast_host::limits::MAX_QUEUED;

use crate::realm::Realm;
use crate::services::{NatsServer, PASSWORD, free_port};
use crate::{compat_0_1, runtime};

async fn connect(nats: &NatsServer) -> async_nats::Client {
    let options = async_nats::ConnectOptions::with_user_and_password("host".into(), PASSWORD.into());
    options.connect(nats.url()).await.unwrap()
}

fn start_cluster<const N: usize>() -> [NatsServer; N] {
    let ports = [(); N].map(|()| free_port());
    let routes = ports.map(|port| format!("nats://127.0.0.1:{port}")).join(", ");
    ports.map(|port| {
        NatsServer::with_config(&format!("cluster {{ name: c, listen: \"127.0.0.1:{port}\", routes: [{routes}] }}"))
    })
}

/// Makes the bucket as an operator's tool does, which lets any replica answer a read.
async fn make_bucket(client: &async_nats::Client, minutes: u64, num_replicas: usize) {
    let config = stream::Config {
        name: "KV_worldcast1_world".into(),
        subjects: vec!["$KV.worldcast1_world.>".into()],
        max_messages_per_subject: 1,
        max_age: Duration::from_secs(60 * minutes),
        allow_direct: true,
        num_replicas,
        ..stream::Config::default()
    };
    // Servers that have just started must first choose a leader.
    let (start, mut context) = (Instant::now(), async_nats::jetstream::new(client.clone()));
    context.set_timeout(Duration::from_secs(1));
    while let Err(error) = context.create_stream(config.clone()).await {
        assert!(start.elapsed() < Duration::from_secs(60), "{error}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

#[test]
#[ignore = "needs NATS"]
fn a_wrong_password_is_refused_and_not_repeated() {
    let nats = NatsServer::default();
    let refusal = Nats::connect(&nats.url().replace(PASSWORD, "guess")).err().unwrap().to_string();
    assert!(refusal.contains("authorization") && !refusal.contains("guess"), "{refusal}");
}

#[test]
#[ignore = "needs NATS"]
fn a_program_for_0_1_joins_a_cluster() {
    let nats = NatsServer::default();
    compat_0_1::join_cluster(&nats.url());
}

#[test]
#[ignore = "needs NATS"]
fn a_bucket_that_forgets_too_soon_or_never_is_refused() {
    for (minutes, is_refused) in [(0, true), (9, true), (10, false)] {
        let nats = NatsServer::default();
        runtime().block_on(async { make_bucket(&connect(&nats).await, minutes, 1).await });
        let refusal = Nats::connect(&nats.url()).err().map(|error| error.to_string());
        assert_eq!(
            refusal.as_ref().map(|words| words.contains("a TTL of 10 minutes")),
            is_refused.then_some(true),
            "{refusal:?}"
        );
    }
}

#[test]
#[ignore = "needs NATS"]
fn a_replicated_bucket_is_read_at_its_leader_and_outlasts_a_server() {
    let (servers, runtime) = (start_cluster::<3>(), runtime());
    let url = servers.each_ref().map(NatsServer::url).join(",");
    let [first, second, _third] = servers;
    let (client, mut direct_reads) = runtime.block_on(async {
        let client = connect(&second).await;
        let direct_reads = client.subscribe("$JS.API.DIRECT.>").await.unwrap();
        make_bucket(&client, 10, 3).await;
        (client, direct_reads)
    });
    let mut realm = Realm::at(&url, first);
    let ada = realm.join(0, "ada", "town");
    runtime.block_on(async {
        async_nats::jetstream::new(client).get_stream("KV_worldcast1_world").await.unwrap();
        assert!(direct_reads.next().now_or_never().is_none());
    });

    realm.nats.kill();
    // An election may outlast a journey's patience.
    let mut asked = 0;
    realm.until("she has left", |realm| {
        let (land, context) = realm.zone("town");
        let (refusals, is_there) = (land.refusals.len(), context.players().len() == 1);
        if is_there && refusals == asked {
            asked += 1;
            realm.send_all("town", "field", Value::Null);
        }
        !is_there
    });
    realm.until_in(&[ada], "field");
}

#[test]
#[ignore = "needs NATS"]
fn a_host_whose_server_freezes_is_never_taken_for_dead() {
    let [first, others @ ..] = start_cluster::<5>();
    runtime().block_on(async { make_bucket(&connect(&first).await, 10, 5).await });
    // Each host learns of the other servers from its own.
    let urls = [0, 1, 2].map(|host| others[host].url());
    let mut realm = Realm::at_each(urls.each_ref().map(String::as_str), first);
    let homes = ["town", "field"].map(|zone| realm.hosts_of(zone)[0]);
    assert_ne!(homes[0], homes[1]);
    // A client's fallbacks are the other hosts that its own takes to be alive.
    let witness = realm.join(homes[1], "ada", "field");
    let living = |realm: &Realm| realm.clients[witness].client().fallbacks().len();
    realm.until("all hosts know each other", |realm| living(realm) == 2);

    // The second is one that the host might turn to.
    others[homes[0]].pause();
    others[3].pause();
    let start = Instant::now();
    realm.until("the others would have given up on it", |realm| {
        assert_eq!((living(realm), realm.hosts_of("town")), (2, vec![homes[0]]));
        start.elapsed() > Duration::from_secs(12)
    });
    assert_eq!(realm.hosts[homes[0]].0.cluster_trouble(), None);
}

#[test]
#[ignore = "needs NATS"]
fn settings_pass_between_hosts_up_to_the_servers_max_payload() {
    let nats = NatsServer::with_config("max_payload: 32768");
    let mut realm = Realm::at(&nats.url(), nats);
    let (ada, cave) = (realm.join(0, "ada", "town"), Address::instance("cave", "ours"));
    realm.send_all("town", &cave, json!("x".repeat(32_768)));
    realm.until("it is refused", |realm| realm.zone("town").0.refusals.concat().contains("`max_payload`"));
    realm.send_all("town", &cave, json!("x".repeat(31_000)));
    realm.until_in(&[ada], "cave");

    (0..100).for_each(|_| realm.zone("town").1.send("field", json!("x".repeat(1000))).unwrap());
    realm.until("small messages have come", |realm| realm.zone("field").0.messages.len() == 100);
}

#[test]
#[ignore = "needs NATS"]
fn messages_past_those_that_may_wait_come_back_and_the_rest_arrive() {
    let mut realm = Realm::new();
    assert_ne!(realm.hosts_of("town"), realm.hosts_of("field"));
    realm.nats.kill();
    let all = MAX_QUEUED + 2048;
    for number in 0..all {
        realm.zone("town").1.send("field", json!(number)).unwrap();
        if number % 1024 == 1023 {
            realm.run(Duration::from_millis(100));
        }
    }
    realm.until("some come back", |realm| !realm.zone("town").0.refusals.is_empty());
    realm.run(Duration::from_secs(1));
    realm.nats.start();
    realm
        .until("none waits", |realm| realm.zone("town").0.refusals.len() + realm.zone("field").0.messages.len() == all);
    assert!(realm.zone("town").0.refusals.iter().all(|words| words.contains("messages that wait for other hosts")));
    let messages = &realm.zone("field").0.messages;
    assert!(messages.len() >= MAX_QUEUED && messages.iter().take(MAX_QUEUED).enumerate().all(|(at, it)| *it == at));
}
