use super::Repl;
use crate::support::cachectl;

fn tutorial(backend: &str) -> Repl {
    Repl::start(cachectl().arg("tutorial").arg(backend))
}

/// Plays to the end, and returns the headings of the tasks after the first.
fn play(backend: &str) -> String {
    let (mut repl, mut headings) = (tutorial(backend), String::new());
    loop {
        assert!(
            !repl.run("ping").contains("Well done"),
            "a task was done from the start: {headings}"
        );
        assert!(repl.run("hint").starts_with("Hint: "));
        let answer = repl.run("answer").trim().strip_prefix("Type: ").unwrap().to_owned();
        let said = if answer.contains("--match") {
            repl.terminal.send(&format!("\x0c{answer}\r"));
            repl.terminal.wait_for("[y/N]");
            repl.press("y\r")
        } else {
            repl.run(&answer)
        };
        assert!(said.contains("Well done"), "{answer}: {said}");
        match said.lines().find(|line| line.starts_with("Lesson ")) {
            Some(heading) => headings += heading,
            None => {
                assert!(said.contains("the last lesson"), "{said}");
                repl.terminal.send("exit\r");
                assert_eq!(repl.terminal.finish(), 0);
                return headings;
            }
        }
    }
}

#[test]
fn every_redis_lesson_can_be_played_through() {
    let headings = play("redis");
    for title in [
        "Expiry",
        "Counters",
        "Key prefixes",
        "Cache-aside",
        "Hashes",
        "Lists",
        "Sets",
        "Sorted sets",
        "Streams",
    ] {
        assert!(headings.contains(title), "{title}");
    }
}

#[test]
fn every_memcached_lesson_can_be_played_through() {
    assert!(play("memcached").ends_with("Lesson 5 of 5: Cache-aside (4/4)"));
}

#[test]
fn the_servers_state_decides_and_not_the_words() {
    let mut repl = tutorial("redis");
    assert!(repl.run("set special kettle").contains("gives kettle, and should give teapot"));
    repl.run("del special");
    assert!(repl.run("rpush special teapot").contains("Not yet: WRONGTYPE"));
    assert!(repl.run("mset special teapot").contains("Well done"));
    repl.run("lesson 2");
    assert!(repl.run("set session:new active").contains("no expiry, and should expire in 600 s"));
    assert!(repl.run("pexpire session:new 600000").contains("Well done"));
}

#[test]
fn a_learner_can_move_about_and_recover() {
    let mut repl = tutorial("memcached");
    assert!(repl.run("lessons").contains("3  Counters"));
    assert!(repl.run("lesson 6").contains("from 1 to 5"));
    assert!(repl.run("lesson 3").contains("Counters (1/3)"));
    assert!(repl.run("incr visits 2").contains("Not yet"));
    repl.run("task");
    assert!(repl.run("increment visits").contains("Well done"));
    assert!(repl.run("skip").contains("Counters (3/3)"));
    assert!(repl.run("connect redis+unix:///no/such/socket").contains("stays on its own server"));
}

#[test]
fn the_tutorials_own_words_are_understood_as_a_beginner_types_them() {
    let mut repl = tutorial("memcached");
    assert!(repl.run("hint please").starts_with("Hint: "));
    for line in ["help hint", "?"] {
        assert!(repl.run(line).contains("`hint` for a nudge"), "{line}");
    }
    for (line, usage) in [("help lesson", "NUMBER`"), ("help found", "NAME`")] {
        assert!(repl.run(line).contains(usage), "{line}");
    }
    assert!(repl.run("lesson key prefixes").contains("Key prefixes (1/"));
    assert!(repl.run("next").contains("Key prefixes (2/"));
    assert!(repl.run("lesson hashes").contains("`lessons` lists them"));
}

#[test]
fn the_tutorial_takes_no_command() {
    cachectl().line("tutorial mysql").run().fails(2, "tutorial [redis|memcached|operations]");
}

#[test]
fn a_learner_who_stops_the_server_is_told_the_way_out() {
    let mut repl = tutorial("redis");
    repl.run("shutdown nosave --yes");
    assert!(repl.run("task").contains("start the tutorial again"));
}

#[test]
fn every_operations_lesson_can_be_played_through() {
    assert!(play("operations").ends_with("Lesson 4 of 4: A stale value (3/3)"));
}

#[track_caller]
fn expect(repl: &mut Repl, steps: &[(&str, &str)]) {
    for (line, expected) in steps {
        let said = repl.run(line);
        assert!(said.contains(expected), "{line}: {said}");
    }
}

#[test]
fn the_tools_show_each_fault() {
    let mut repl = tutorial("operations");
    expect(
        &mut repl,
        &[
            ("keys suggestions:* --no-ttl --count --raw", "1000"),
            ("keys suggestions:* --no-ttl --count --raw", "1050"),
            ("analyze", "suggestions:"),
            ("found thumbnail:", "Not yet"),
            ("found 'suggestions:*'", "Well done"),
            ("select 1", "OK"),
            ("lesson 2", "Latency"),
            ("select 0", "OK"),
            ("doctor", "slow_commands"),
            ("slow", "searches"),
            ("lesson 3", "no key explains"),
            ("clients --min-memory 8mb", "mailer"),
            ("doctor", "fix: client kill id"),
            ("lesson 4", "stale"),
            ("grep old.example", "checkout:5e1c09d7"),
        ],
    );
}

#[test]
fn a_fix_that_does_harm_or_half_the_job_does_not_pass() {
    let mut repl = tutorial("operations");
    expect(
        &mut repl,
        &[
            ("skip", "(2/2)"),
            ("expire --match suggestions:1* 1d --yes", "889 of the keys suggestions:* do not"),
            ("delete --match suggestions:* --yes", "are gone"),
            ("expire --match * 1d --yes", "should never expire"),
            ("task", "(2/2)"),
            ("expire --match suggestions:* 1d --yes", "Well done"),
            ("lesson 3", "(1/2)"),
            ("skip", "(2/2)"),
            ("client kill type pubsub", "price-watcher should stay connected"),
            ("lesson 4", "(1/3)"),
            ("skip", "(2/3)"),
            ("set checkout:5e1c09d7 user-42@example.org --keep-ttl", "the same PHP array"),
            ("skip", "(3/3)"),
            ("delete --match html:4* --yes", "html:41:account is absent"),
        ],
    );
}

/// `expire` stands for the time that passes.
#[test]
fn a_slow_learner_passes_while_the_setups_ttls_run_down() {
    for backend in ["redis", "memcached"] {
        expect(
            &mut tutorial(backend),
            &[
                ("lesson 2", "(1/5)"),
                ("skip", "(2/5)"),
                ("skip", "(3/5)"),
                ("skip", "(4/5)"),
                ("set session:new paying", "no expiry, and should keep its expiry"),
                ("task", "(4/5)"),
                ("expire session:new 10m", "Not yet"),
                ("set session:new paying --keep-ttl", "Well done"),
            ],
        );
    }
    expect(
        &mut tutorial("operations"),
        &[
            ("lesson 4", "(1/3)"),
            ("skip", "(2/3)"),
            ("expire checkout:5e1c09d7 10m", "Not yet"),
            (r#"edit checkout:5e1c09d7 --set '/email="user-42@example.org"'"#, "Well done"),
            ("expire --match * 10m --yes", "Not yet"),
            ("delete --match html:42:* --yes", "Well done"),
        ],
    );
}
