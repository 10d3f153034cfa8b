use crate::process::run;

#[test]
fn wrong_usage_exits_with_2_and_says_what_is_wrong() {
    for (line, advice) in [
        ("", "Usage"),
        ("dance", "dance"),
        ("serve atlantis", "a folder of scripts, a .csv trace or one of arena"),
        ("types atlantis", "a folder of scripts"),
        ("types arena --zone yard", "leave --zone out"),
        ("bench atlantis", "arena"),
        ("bench arena --scale 4195", "at most 4194"),
        ("bench script --jitter 5", "takes only"),
        ("bench script --decode-all", "takes only"),
        ("bench script --play", "takes only"),
        ("bench parked --play", "nothing moves in `parked`"),
        ("roll --table chest --count 1000000001", "--count"),
        ("serve --rate 0", "from 1 to 1000"),
        ("serve --rate NaN", "from 1 to 1000"),
        ("serve --threads 0", "--threads"),
        ("serve --seconds inf", "seconds above 0"),
        ("serve --listen 4433", "a host and a port"),
        ("serve --cert server.pem", "--key"),
        ("watch", "<ADDR>"),
        ("watch localhost", "a host and a port"),
        ("watch --pin abc", "64 hex digits"),
        ("bots --count 0", "--count"),
        ("bots --count 65536", "--count"),
        ("bots --churn 0", "seconds above 0"),
    ] {
        let ending = run(&line.split_whitespace().collect::<Vec<_>>());
        ending.is(2, advice);
        assert_eq!(ending.stdout, "");
    }
}
