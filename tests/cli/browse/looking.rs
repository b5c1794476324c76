use super::{Browser, DOWN, END, ESC, fill};
use crate::support::{Server, both, cachectl};

#[test]
fn prefixes_are_folded_and_keys_can_be_sorted_and_filtered() {
    for server in both() {
        fill(&server);
        let mut browser = Browser::of(&server);
        browser.shows_row("all keys 34");
        let screen = browser.shows_row("sess:* 30");
        assert!(screen.find("sess:* ") < screen.find("user:* "), "{screen}");
        browser.press("jjl", "*:cart");
        browser.press("\r", "xxxxxxxx");
        let screen = browser.press("ss", "size ↓");
        assert!(screen.find("user:3:cart") < screen.find("user:1:cart"), "{screen}");
        browser.press("/eet\r", "filter *eet*");
        browser.shows_row("all keys 1 ");
        browser.press("\r", "hello");
        browser.press("x", "68 65 6c 6c 6f");
        browser.press("y", "clipboard");
        assert!(
            String::from_utf8_lossy(&browser.terminal.bytes())
                .contains("\x1b]52;c;Z3JlZXRpbmc=\x07")
        );
    }
}

#[test]
fn numbers_in_names_sort_by_their_value() {
    let server = Server::redis();
    server.script("set n:10 v\nset n:9 v\nset n:9a v\nset n:100 v").ok();
    let screen = Browser::of(&server).shows_row("n:100 string");
    assert!(
        ["n:9 ", "n:9a ", "n:10 ", "n:100 "].map(|key| screen.find(key).unwrap()).is_sorted(),
        "{screen}"
    );
}

#[test]
fn a_count_is_marked_while_it_is_partial() {
    let server = Server::redis();
    fill(&server);
    server.raw("acl setuser default -scan\r\n");
    let terminal = server.cachectl().arg("browse").on_terminal(80, 24);
    let screen = terminal.wait_for("scan incomplete");
    assert!(
        screen.contains("0+") && screen.contains("+ partial") && screen.contains("r scans again"),
        "{screen}"
    );
}

#[test]
fn only_the_value_that_is_shown_is_read() {
    let server = Server::redis();
    fill(&server);
    server.raw("config resetstat\r\n");
    let mut browser = Browser::of(&server);
    browser.press(DOWN, "30 keys");
    assert!(!server.raw("info commandstats\r\n").contains("cmdstat_get"));
    browser.press("\r", "Oslo");
    assert!(server.raw("info commandstats\r\n").contains("cmdstat_getrange:calls=1,"));
}

#[test]
fn collections_are_paged_on_a_server_and_in_a_dump() {
    let server = Server::redis_with(&["--hash-max-ziplist-entries", "4"]);
    let script = (0..250).map(|n| format!("hset c:hash f{n} [{n}]\nrpush c:list item-{n}\nsadd c:set m{n}\nzadd c:zset {n} m{n}\nxadd c:stream 1-{} n {n}\n", n + 1));
    server.script(script.collect::<String>() + "save").ok();
    for program in [server.cachectl(), cachectl().arg(server.path("dump.rdb"))] {
        let mut browser = Browser::start(program.arg("browse"));
        browser.press("\r", "1 of 250");
        for _ in 0..5 {
            browser.press("\r", "Enter open  Esc back");
            browser
                .terminal
                .wait_until(|screen| !screen.contains("Prefixes") && screen.contains(" 1 of 250"));
            crate::support::wait_until("the last member is selected", || {
                browser.terminal.send(END);
                browser.terminal.screen().contents().contains("250 of 250")
            });
            browser.press("\r", " › ");
            browser.press("hhj", "Prefixes");
        }
    }
}

#[test]
fn values_are_searched_decoded() {
    for server in both() {
        fill(&server);
        server.run(r#"set packed '{"to":"Needle@example.org"}' --encode msgpack"#).ok();
        let mut browser = Browser::of(&server);
        browser.press("gneedle\r", " 1 match ");
        browser.shows_row("packed /to Needle@example.org");
        browser.terminal.wait_for("MessagePack");
        browser.press(ESC, "Prefixes");
    }
}

#[test]
fn tabs_show_the_tools() {
    for server in both() {
        let mut browser = Browser::of(&server);
        for (key, text) in
            [("2", "hit ratio"), ("6", "primary"), ("7", "Watching"), ("1", "Prefixes")]
        {
            browser.press(key, text);
        }
    }
    let server = Server::redis_with(&["--slowlog-log-slower-than", "0"]);
    server.run("set marker 1").ok();
    let mut browser = Browser::of(&server);
    browser.press("5", "127.0.0.1");
    browser.press("4", "│ ");
    browser.press("3", " on 1 node");
}

#[test]
fn another_database_can_be_chosen() {
    let server = Server::redis();
    server.script("set here 1\nselect 3\nset there 1").ok();
    let mut browser = Browser::of(&server);
    browser.press("b", "others with keys: 3");
    let screen = browser.press("3\r", "there");
    assert!(screen.lines().next().unwrap().contains("[3]"), "{screen}");
}

#[test]
fn a_lost_connection_is_shown_and_retried() {
    let mut server = Server::memcached();
    let browser = Browser::of(&server);
    server.kill();
    browser.terminal.wait_for("(disconnected)");
    server.restart();
    server.run("set back 1").ok();
    assert!(!browser.shows_row("back string").contains("disconnected"));
}

#[test]
fn the_sandbox_has_a_shop_to_browse() {
    for kind in ["redis", "memcached"] {
        let mut browser = Browser::start(cachectl().arg("sandbox").arg(kind).arg("browse"));
        browser.press(DOWN, "700 keys");
        browser.press("\r", "PHP session");
    }
}

#[test]
fn a_long_headline_is_cut_before_the_ttl_is() {
    let server = Server::redis();
    let value = include_bytes!("../../values/php-memcached-serialize-fastlz.bin");
    server.cachectl().line("set page --file - --ttl 101m30s").stdin(value).run().ok();
    Browser::of(&server).press("\r", "… · TTL 1h 41m");
}
