use super::{Browser, DOWN, ESC, SESSION, fill, first_session};
use crate::support::{Server, both};

#[test]
fn a_newcomer_edits_and_deletes_a_session_of_the_largest_prefix() {
    for server in both() {
        fill(&server);
        let editor = r#"edit() { sed s/Oslo/Bergen/ "$1" > "$1.new" && mv "$1.new" "$1"; }; edit"#;
        let mut browser = Browser::start(server.cachectl().env("EDITOR", editor).arg("browse"));
        browser.press(DOWN, "Enter keys");
        browser.press("\r", r#""city": "Oslo""#);
        browser.press("\r", "e edit  d delete key");
        browser.press("e", "Stored");
        let get = format!("get {}", first_session());
        assert_eq!(server.run(&get).ok(), SESSION.replace(r#"4:"Oslo"#, r#"6:"Bergen"#));
        let screen = browser.press("d", "This will delete 1 key");
        assert!(screen.contains(&server.address()), "{screen}");
        browser.press("y", "Deleted");
        server.run(&get).exits(1);
        browser.shows_row("sess:* 29");
    }
}

#[test]
fn a_prefix_is_deleted_only_after_its_count_is_confirmed() {
    for server in both() {
        fill(&server);
        let mut browser = Browser::start(server.cachectl().line("--yes browse"));
        browser.press("jd", "delete 30 keys matching `sess:*`");
        browser.press("n", "nothing was changed");
        assert_eq!(server.run("keys --count").ok(), "34\n");
        browser.press("d", "delete 30 keys");
        browser.press("y", "Deleted 30 keys.");
        browser.shows_row("all keys 4 ");
    }
}

#[test]
fn a_filter_never_widens_a_deletion() {
    let server = Server::redis();
    fill(&server);
    let mut browser = Browser::start(server.cachectl().line("browse user:[12]*"));
    browser.press("jd", "keys that the filter hides");
    browser.press("kd", "delete 2 keys matching `user:[12]*`");
}

#[test]
fn a_ttl_is_set_and_removed() {
    for server in both() {
        server.run("set k v").ok();
        let mut browser = Browser::of(&server);
        browser.press("\rt0\r", "would delete");
        browser.press("t45d\r", "Set the TTL of k.");
        assert!(server.run("ttl k").ok().trim().parse::<u32>().unwrap() > 44 * 86_400);
        browser.press("tnone\r", "no expiry");
    }
}

#[test]
fn the_guards_hold() {
    let server = Server::redis();
    server.script("set app:k mine\nset other secret").ok();
    let mut browser = Browser::start(server.cachectl().line("--prefix app: browse --read-only"));
    let screen = browser.press("\r", "mine");
    assert!(
        screen.contains("(read-only, prefix app:)")
            && !screen.contains("other")
            && !screen.contains("d delete"),
        "{screen}"
    );
    for keys in ["d", "t", "e", ":delete k\r", ":flush --yes\r"] {
        browser.press("?", "show this list");
        browser.press(&format!(" {keys}"), "is read-only here");
    }
    assert_eq!(server.run("keys --count").ok(), "2\n");
}

#[test]
fn any_command_can_be_run() {
    let server = Server::redis();
    let mut browser = Browser::of(&server);
    browser.press(":multi\r", "(transaction)");
    browser.press(":set made here\r", "QUEUED");
    browser.press(":exec\r", "Esc back");
    browser.press(ESC, "made");
    browser.press(":subscr\tnews\r", "Listening to news");
    browser.press(ESC, "interrupted");
    browser.press(":flush\r", "This will");
    browser.press("y", "No keys.");
    browser.terminal.send(":exit\r");
    assert_eq!(browser.terminal.finish(), 0);
}
