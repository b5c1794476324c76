use super::Repl;
use crate::support::{Server, both};

#[test]
fn only_a_tall_result_goes_to_the_pager() {
    let server = Server::redis();
    server.script((0..40).map(|number| format!("rpush tall {number}\n")).collect::<String>()).ok();
    let start = |pager| Repl::sized(server.cachectl().env("PAGER", pager), 80, 24);
    let mut repl = start("echo paged $(wc -l) $LESS");
    assert_eq!(repl.run("lrange tall 0 -1"), "paged 44 -FRX");
    assert_eq!(repl.run("llen tall"), "40");
    repl.run("pager off");
    assert!(repl.run("lrange tall 0 -1").contains("39"));
    for unusable in ["", "no-such-pager"] {
        assert!(start(unusable).run("lrange tall 0 -1").contains("39"));
    }
}

#[test]
fn a_read_or_a_tool_can_be_piped() {
    for server in both() {
        server.run(r#"set k '{"items":[1,2]}' --encode php"#).ok();
        let mut repl = Repl::start(server.cachectl());
        assert_eq!(repl.run("get k --decode | tr -d '\"' | tr i I"), "{Items:[1,2]}");
        assert_eq!(repl.run("keys | sed s/^/key=/"), "key=k");
        assert_eq!(repl.run("every 1ms 2 --changes get k | cut -f 2 | head -n 1"), "+");
        assert_eq!(repl.run("every 1ms get k | head -c 2; echo"), "a:");
        assert!(repl.press("\x0cget k | head -c 4\r").contains("a:1: "));
        assert!(repl.run("get k |").contains("needs a shell command"));
    }
}

#[test]
fn a_bar_is_data_in_a_write_in_quotes_and_in_a_script() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    assert_eq!(repl.run("rpush list a | touch ran"), "4");
    assert_eq!(repl.run("exists list '|' touch ran"), "1");
    assert_eq!(server.script("exists list | touch ran").exits(0), "1\n");
    assert!(!server.path("ran").exists());
}

#[test]
fn tab_folds_keys_as_analyze_does() {
    let server = Server::redis();
    let lines = (0..40)
        .map(|n| format!("set u|{n}|cart v\nset u|{n}|seen v\nset img/{n}.png v\nset job_{n} v\n"));
    server.script(lines.collect::<String>()).ok();
    let mut repl = Repl::start(server.cachectl());
    assert_eq!(repl.listed("get "), "img/… (40) job_* (40) u|… (80)");
    assert_eq!(repl.listed("get u|"), "u|*|cart (40) u|*|seen (40)");
    let session = |n| format!("set session:{n:08x}-e29b-41d4-a716-446655440000 v\n");
    server.script((0..200_u32).map(|n| session(n * 21_000_000)).collect::<String>()).ok();
    // Names that all fold into one group are listed by example instead.
    server.script("set session:index v\n".to_owned()).ok();
    let listed = Repl::start(server.cachectl()).listed("get session:");
    assert_eq!(listed, "session:* (200) session:index");
}
