//! The commands that act on cachectl itself and not on a server.

use super::{Action, Command, Directive, Family};
use crate::model::Keys;

const fn row(
    directive: Directive,
    name: &'static str,
    usage: &'static str,
    summary: &'static str,
) -> Command {
    Command::read(name, usage, summary).keys(Keys::None).action(Action::Directive(directive))
}

pub static FAMILY: Family = Family::new("Session", None, commands);

fn commands() -> Vec<Command> {
    vec![
        row(Directive::Browse, "browse", "[pattern]", "Look through the keys and values on a full screen")
            .notes("The bottom line shows what can be pressed, and ? lists all keys. It needs a terminal, and takes the common options, such as --read-only."),
        row(Directive::Call, "call", "word [word ...]", "Send words to Redis with no option parsing")
            .only_on(crate::model::Kind::Redis)
            .notes("The guards still apply. The reply is shown as the server sent it.")
            .examples(&["call set flag --json"]),
        row(Directive::Every, "every", "interval command [argument ...]", "Repeat a command until Ctrl-C")
            .notes("A number before the command stops it after that many runs. With --changes it prints only the lines of the result that went (-) or came (+), with the time.")
            .examples(&["every 100ms 3 get page:views", "every 100ms 3 get page:views --changes"]),
        row(Directive::Run, "run", "file", "Run the commands in a file, pipelined")
            .notes("The file `-` is stdin."),
        row(Directive::Help, "help", "[command]", "List the commands, or explain one")
            .aliases(&["?"])
            .examples(&["help", "help set"]),
        row(Directive::Connect, "connect", "[target]", "Switch to another URL or @profile, or reconnect")
            .notes("A URL keeps the session read-only and within its prefix; a profile brings its own guards, besides any flags. The login is not sent to another server.")
            .examples(&["connect"]),
        row(Directive::Close, "close", "", "Close the connection until the next `connect`").examples(&["close"]),
        row(Directive::Format, "format", "[TABLE|PLAIN|JSON|CSV]", "Show or set the output format").examples(&["format json"]),
        row(Directive::Timing, "timing", "[ON|OFF]", "Show how long each command takes").examples(&["timing on"]),
        row(Directive::Trace, "trace", "[ON|OFF]", "Show the bytes sent and received, with secrets masked").examples(&["trace on"]),
        row(Directive::History, "history", "[text]", "List earlier lines of the REPL, or those that contain a text")
            .examples(&["history get --json"]),
        row(Directive::Pager, "pager", "[ON|OFF]", "Page the REPL's results that are taller than the screen")
            .notes("It is on at the start. The pager is $PAGER, or else `less -FRX`; an empty PAGER turns it off."),
        row(Directive::Clear, "clear", "", "Clear the screen"),
        row(Directive::Exit, "exit", "", "Leave the REPL, or end a script").aliases(&["quit"]).examples(&["exit"]),
        row(Directive::Sandbox, "sandbox", "[REDIS|MEMCACHED] [command ...]", "Start a throwaway server with sample data, and work on it")
            .notes("It opens the REPL, or runs the script on stdin or the one command. The server and its files go when it ends."),
        row(Directive::Tutorial, "tutorial", "[REDIS|MEMCACHED|OPERATIONS]", "Learn caching in short lessons, on a throwaway server")
            .notes("`tutorial operations` causes real faults on a Redis, for you to find and fix."),
        row(Directive::Completions, "completions", "<BASH|ZSH|FISH|POWERSHELL|NUSHELL>", "Print the completion script for a shell")
            .examples(&["completions bash"]),
    ]
}
