//! The state of one connection, transactions included, and the server's other clients.

use super::reports::{client, clients, handshake};
use super::shapes::text;
use crate::commands::Answer::NoIfZero;
use crate::commands::{Command, Family};
use crate::model::Effect::{Session, Transaction};
use crate::model::Keys;

pub static TRANSACTIONS: Family = Family::new("Transactions", None, transactions_commands);

fn transactions_commands() -> Vec<Command> {
    vec![
        Command::new(Transaction, "multi", "", "Start to queue commands, for `exec` to run as one step")
            .keyless()
            .notes("A transaction lives on one connection, so it needs the REPL or a script.")
            .examples(&["multi\ndecr stock:kettle\nrpush queue:emails receipt:4\nexec"]),
        Command::new(Transaction, "exec", "", "Run the queued commands, with no other client's between them")
            .keyless()
            .notes("The answer is a miss if a watched key has changed. A command that fails does not undo the others.")
            .examples(&["multi\nincr page:views\nget page:views\nexec"]),
        Command::new(Transaction, "discard", "", "Drop the queued commands")
            .keyless()
            .examples(&["multi\ndelete greeting\ndiscard"]),
        Command::new(Transaction, "watch", "key [key ...]", "Make the next `exec` do nothing if any of these keys changes")
            .keys(Keys::ALL)
            .examples(&["watch stock:kettle\nget stock:kettle\nmulti\ndecr stock:kettle\nexec"]),
        Command::new(Transaction, "unwatch", "", "Stop watching keys")
            .keyless()
            .examples(&["watch stock:kettle\nunwatch"]),
    ]
}

pub static FAMILY: Family = Family::new("Connection", None, commands);

fn commands() -> Vec<Command> {
    vec![
        Command::new(Session, "select", "index", "Switch to another database")
            .keyless()
            .notes("It lasts for the REPL or the script. For one command, put -n before its name, or the index in the URL.")
            .examples(&["select 1"]),
        Command::new(Session, "auth", "[username] password", "Log in")
            .keyless().many_values()
            .notes("The line never enters the history.")
            .examples(&["acl setuser reader on '>sesame' '~*' +@read\nauth reader sesame"]),
        Command::new(Session, "hello", "[version [AUTH username password] [SETNAME name]]", "Describe the server, and optionally switch protocol or log in")
            .keyless().shape(handshake)
            .examples(&["hello"]),
        Command::new(Session, "reset", "", "Put the connection back as it was when new")
            .keyless()
            .notes("That logs out, selects database 0 and drops any transaction.")
            .examples(&["reset"]),
        Command::read("echo", "message", "Have the server send a message back")
            .keyless().shape(text)
            .examples(&["echo hello"]),
        Command::read("client list", "[TYPE <NORMAL|MASTER|REPLICA|PUBSUB>] [ID id [id ...]]", "List the server's connections")
            .keyless().shape(clients)
            .examples(&["client list"]),
        Command::read("client info", "", "Describe this connection")
            .keyless().shape(client)
            .examples(&["client info"]),
        Command::read("client id", "", "Show this connection's id")
            .keyless()
            .examples(&["client id"]),
        Command::read("client getname", "", "Show this connection's name")
            .keyless().shape(text)
            .examples(&["client getname"]),
        Command::read("client setname", "name", "Name this connection, for `client list`")
            .keyless()
            .examples(&["client setname night-shift"]),
        Command::write("client kill", "<address|ID id|ADDR address|LADDR address|USER username|TYPE type|MAXAGE seconds> [SKIPME <YES|NO>]", "Close connections, and count them")
            .keyless().touches_unnamed_keys().answer(NoIfZero)
            .examples(&["client kill TYPE pubsub"]),
        Command::write("client unblock", "id [TIMEOUT|ERROR]", "End another connection's blocking command")
            .keyless().touches_unnamed_keys().answer(NoIfZero)
            .examples(&["client unblock 4242"]),
        Command::write("client pause", "milliseconds [WRITE|ALL]", "Hold back every client's commands for a while")
            .keyless().touches_unnamed_keys()
            .examples(&["client pause 100 WRITE"]),
        Command::write("client unpause", "", "End a pause early")
            .keyless().touches_unnamed_keys()
            .examples(&["client unpause"]),
    ]
}
