//! The server itself: its state, settings, users and cluster.

use super::positions::SECOND;
use super::reports::{figures, info, properties, records, slow_commands};
use super::shapes::{map, measured, name, number, record, rows, text};
use crate::commands::Answer::NoIfZero;
use crate::commands::{Command, Family};
use crate::model::{Effect, Unit};

pub static FAMILY: Family = Family::new("Server", None, commands);

fn commands() -> Vec<Command> {
    vec![
        read("info", "[section ...]", "Show the server's own report on its state")
            .shape(info)
            .notes("Sections include server, clients, memory, persistence, stats, replication, cpu, commandstats and keyspace. `call info` gives the text as the server wrote it.")
            .examples(&["info memory"]),
        read("dbsize", "", "Count the keys of the current database")
            .touches_unnamed_keys().shape(|reply, _| measured(reply, Unit::Count))
            .examples(&["dbsize"]),
        read("time", "", "Read the server's clock")
            .shape(|reply, _| record(reply, &[("time", |time| measured(time, Unit::UnixSeconds)), ("microseconds", number)]))
            .examples(&["time"]),
        read("config get", "parameter [parameter ...]", "Read the settings that match patterns")
            .shape(|reply, _| map(reply, [("parameter", name), ("value", name)]))
            .examples(&["config get 'maxmemory*'"]),
        write("config set", "parameter value [parameter value ...]", "Change settings until the next restart")
            .touches_unnamed_keys().many_values()
            .notes("A lower memory limit can evict any key, so --prefix refuses it. One below the memory in use asks first on a terminal, and elsewhere needs --yes.")
            .examples(&["config set maxmemory-policy allkeys-lru"]),
        write("config rewrite", "", "Save the current settings in the server's configuration file"),
        write("config resetstat", "", "Reset the counters that `info` shows")
            .examples(&["config resetstat"]),
        read("slowlog get", "[count]", "List the latest slow commands")
            .touches_unnamed_keys().shape(slow_commands)
            .notes("The setting slowlog-log-slower-than says what is slow, in microseconds, which is also the unit of the duration outside a table. A count of -1 lists all.")
            .examples(&["slowlog get 5"]),
        read("slowlog len", "", "Count the commands in the slow log")
            .examples(&["slowlog len"]),
        write("slowlog reset", "", "Empty the slow log")
            .examples(&["slowlog reset"]),
        Command::new(Effect::Feed, "monitor", "", "Print every command that the server runs, until Ctrl-C")
            .keyless().touches_unnamed_keys()
            .examples(&["call monitor"]),
        read("memory stats", "", "Show what the server's memory is used for")
            .shape(|reply, _| figures(reply))
            .examples(&["memory stats"]),
        read("memory doctor", "", "Ask the server for advice on its memory")
            .examples(&["memory doctor"]),
        write("memory purge", "", "Have the allocator return unused memory")
            .examples(&["memory purge"]),
        read("latency latest", "", "List the latest stall of each kind")
            .shape(text)
            .notes("The server records stalls only when latency-monitor-threshold is set.")
            .examples(&["latency latest"]),
        read("latency history", "event", "List the recent stalls of one kind")
            .shape(|reply, _| rows(reply, &[("time", |time| measured(time, Unit::UnixSeconds)), ("duration", |duration| measured(duration, Unit::Millis))]))
            .examples(&["latency history command"]),
        read("latency doctor", "", "Ask the server for advice on its stalls")
            .notes("It needs latency-monitor-threshold to be set. `doctor` and `slow` do not.")
            .examples(&["latency doctor"]),
        write("latency reset", "[event ...]", "Forget the recorded stalls")
            .examples(&["latency reset"]),
        read("command count", "", "Count the commands that the server has")
            .examples(&["command count"]),
        read("command list", "[FILTERBY <MODULE name|ACLCAT category|PATTERN pattern>]", "List the commands that the server has")
            .shape(text)
            .examples(&["command list FILTERBY PATTERN 'z*store'"]),
        read("command info", "[command ...]", "Show the arity, flags and key positions of commands")
            .shape(text)
            .examples(&["command info get"]),
        read("command docs", "[command ...]", "Show the server's documentation of commands")
            .shape(properties)
            .examples(&["command docs get"]),
        read("module list", "", "List the loaded modules")
            .shape(records)
            .examples(&["module list"]),
        read("role", "", "Show whether the server is a primary or a replica, and of whom")
            .shape(text)
            .examples(&["role"]),
        write("replicaof", "host port", "Become a replica of another server, or with NO ONE a primary")
            .aliases(&["slaveof"]).touches_unnamed_keys()
            .notes("A new replica drops all its keys for those of its primary, so it asks first on a terminal, and elsewhere needs --yes.")
            .examples(&["replicaof NO ONE"]),
        read("lastsave", "", "Show when the data was last saved to disk")
            .shape(|reply, _| measured(reply, Unit::UnixSeconds))
            .examples(&["lastsave"]),
        write("bgsave", "[SCHEDULE]", "Save the data to disk in the background")
            .examples(&["bgsave"]),
        write("save", "", "Save the data to disk, blocking every client meanwhile")
            .blocking()
            .examples(&["save"]),
        write("bgrewriteaof", "", "Compact the append-only file in the background")
            .examples(&["bgrewriteaof"]),
        write("swapdb", "index1 index2", "Exchange the contents of two databases")
            .touches_unnamed_keys().destroys("exchange every key of these two databases, for all their clients")
            .examples(&["swapdb 0 1 --yes"]),
        write("flushdb", "[ASYNC|SYNC]", "Remove every key of the current database")
            .touches_unnamed_keys().destroys("delete every key of the current database")
            .notes("`flush` does the same on both backends, and works under --prefix.")
            .examples(&["flushdb --yes"]),
        write("flushall", "[ASYNC|SYNC]", "Remove every key of every database")
            .touches_unnamed_keys().destroys("delete every key of every database")
            .examples(&["flushall ASYNC --yes"]),
        write("shutdown", "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", "Stop the server")
            .touches_unnamed_keys().blocking().destroys("stop the server, and lose whatever is not saved")
            .examples(&["shutdown NOSAVE --yes"]),
    ]
}

pub static ACCESS: Family = Family::new("Users", None, access_commands);

fn access_commands() -> Vec<Command> {
    vec![
        read("acl whoami", "", "Show which user this connection is")
            .shape(text)
            .examples(&["acl whoami"]),
        read("acl users", "", "List the users")
            .shape(text)
            .examples(&["acl users"]),
        read("acl list", "", "List the users with their rules")
            .shape(text)
            .examples(&["acl list"]),
        read("acl getuser", "username", "Show what a user may do")
            .shape(properties)
            .examples(&["acl getuser default"]),
        write("acl setuser", "username [rule ...]", "Create a user, or add to its rules")
            .touches_unnamed_keys().many_values()
            .notes("`on` enables the user, >text adds a password, ~pattern allows keys and +@read a category of commands. The line never enters the history.")
            .examples(&["acl setuser reader on '>sesame' '~user:*' +@read"]),
        write("acl deluser", "username [username ...]", "Remove users, and close their connections")
            .touches_unnamed_keys().answer(NoIfZero)
            .examples(&["acl deluser reader"]),
        read("acl cat", "[category]", "List the categories of commands, or the commands in one")
            .shape(text)
            .examples(&["acl cat dangerous"]),
        read("acl genpass", "[bits]", "Make up a strong password")
            .shape(text)
            .examples(&["acl genpass"]),
        write("acl log", "[count|RESET]", "List or forget the latest refused commands and logins")
            .touches_unnamed_keys().shape(records)
            .examples(&["acl log 5"]),
    ]
}

/// These have no examples, as the sandbox is not a cluster.
pub static CLUSTER: Family = Family::new("Cluster", None, cluster_commands);

fn cluster_commands() -> Vec<Command> {
    vec![
        read("cluster info", "", "Show the state of the cluster").shape(info),
        read("cluster nodes", "", "List the nodes, as one node sees them"),
        read("cluster shards", "", "List the shards, with their slots and nodes").shape(records),
        read("cluster slots", "", "List the ranges of slots, with their nodes").shape(text),
        read("cluster myid", "", "Show the node's id").shape(text),
        read("cluster keyslot", "key", "Show which slot a key belongs to").keys(SECOND),
        read("cluster countkeysinslot", "slot", "Count the node's keys in a slot")
            .touches_unnamed_keys(),
        read("cluster getkeysinslot", "slot count", "List the node's keys in a slot")
            .touches_unnamed_keys()
            .shape(text),
    ]
}

const fn read(name: &'static str, usage: &'static str, summary: &'static str) -> Command {
    Command::read(name, usage, summary).keyless()
}

const fn write(name: &'static str, usage: &'static str, summary: &'static str) -> Command {
    Command::write(name, usage, summary).keyless()
}
