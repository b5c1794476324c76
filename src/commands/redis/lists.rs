//! Lists.

use super::SAVE;
use super::positions::{BEFORE_TIMEOUT, COUNTED, COUNTED_SECOND, TWO, words_of};
use super::shapes::{KEY, VALUE, popped, rows};
use crate::commands::Answer::NoIfZero;
use crate::commands::{Command, Family};
use crate::model::{KeyType, KeysInReply, Reply, Request, parse};

pub const WAITS: &str =
    "The timeout is in seconds, and 0 waits for ever. When it runs out the answer is a miss.";

pub static FAMILY: Family = Family::new("Lists", Some(KeyType::List), commands);

fn commands() -> Vec<Command> {
    vec![
        push("lpush", "Add elements at the head, and answer with the length")
            .notes("They go in one by one, so the last of them ends up first.")
            .examples(&["lpush recent:pages /checkout"]),
        push("rpush", "Add elements at the tail, and answer with the length")
            .examples(&["rpush queue:emails welcome:4 receipt:4"]),
        push("lpushx", "Add elements at the head, only if the list exists")
            .answer(NoIfZero)
            .examples(&["lpushx recent:pages /checkout"]),
        push("rpushx", "Add elements at the tail, only if the list exists")
            .answer(NoIfZero)
            .examples(&["rpushx queue:emails welcome:4"]),
        Command::write("lpop", "key [count]", "Take elements from the head")
            .examples(&["lpop queue:emails"]),
        Command::write("rpop", "key [count]", "Take elements from the tail")
            .examples(&["rpop recent:pages 2"]),
        Command::read("lrange", "key start stop", "Read the elements between two indexes")
            .shape(indexed)
            .notes("Both ends are included. The head is 0 and the tail -1, so `0 -1` is the whole list.")
            .examples(&["lrange queue:emails 0 -1"]),
        Command::read("llen", "key", "Count the elements")
            .examples(&["llen queue:emails"]),
        Command::read("lindex", "key index", "Read the element at an index")
            .options(SAVE)
            .examples(&["lindex queue:emails -1"]),
        Command::read("lpos", "key element [RANK rank] [COUNT count] [MAXLEN length]", "Find the index of an element")
            .notes("RANK 2 finds the second match and RANK -1 the last. COUNT 0 lists every match.")
            .examples(&["lpos recent:pages /cart"]),
        Command::write("lset", "key index element", "Replace the element at an index")
            .value_at(2)
            .examples(&["lset recent:pages 0 /home"]),
        Command::write("linsert", "key <BEFORE|AFTER> pivot element", "Add an element next to another")
            .value_at(3).answer(NoIfZero)
            .notes("The answer is the new length, -1 if the pivot is absent, or 0 if the list is.")
            .examples(&["linsert recent:pages BEFORE /cart /signup"]),
        Command::write("lrem", "key count element", "Remove the elements that equal a value")
            .value_at(2).answer(NoIfZero)
            .notes("A positive count removes that many from the head, a negative one from the tail, and 0 removes all.")
            .examples(&["lrem recent:pages 0 /cart"]),
        Command::write("ltrim", "key start stop", "Keep only the elements between two indexes")
            .examples(&["ltrim recent:pages 0 99"]),
        Command::write("lmove", "source destination <LEFT|RIGHT> <LEFT|RIGHT>", "Move an element from one list to another")
            .keys(TWO)
            .examples(&["lmove queue:emails queue:sending LEFT RIGHT"]),
        Command::write("rpoplpush", "source destination", "Move the tail of one list to the head of another")
            .keys(TWO)
            .examples(&["rpoplpush queue:emails queue:sending"]),
        Command::write("lmpop", "numkeys key [key ...] <LEFT|RIGHT> [COUNT count]", "Take elements from the first list that has any")
            .keys(COUNTED).keys_in_reply(KeysInReply::First).shape(|reply, _| popped(reply, &[KEY, VALUE]))
            .notes("Needs Redis 7.")
            .examples(&["lmpop 2 queue:urgent queue:emails LEFT COUNT 2"]),
        blocking_pop("blpop", "Take the head of a list, waiting for one")
            .examples(&["blpop queue:urgent queue:emails 5"]),
        blocking_pop("brpop", "Take the tail of a list, waiting for one")
            .examples(&["brpop queue:emails 5"]),
        Command::write("blmove", "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout", "Move an element between lists, waiting for one")
            .keys(TWO).blocking().notes(WAITS)
            .examples(&["blmove queue:emails queue:sending LEFT RIGHT 5"]),
        Command::write("brpoplpush", "source destination timeout", "Move a tail to another list's head, waiting for one")
            .keys(TWO).blocking().notes(WAITS)
            .examples(&["brpoplpush queue:emails queue:sending 5"]),
        Command::write("blmpop", "timeout numkeys key [key ...] <LEFT|RIGHT> [COUNT count]", "Take elements from one of several lists, waiting for any")
            .keys(COUNTED_SECOND).keys_in_reply(KeysInReply::First).shape(|reply, _| popped(reply, &[KEY, VALUE]))
            .blocking().notes(WAITS)
            .examples(&["blmpop 5 2 queue:urgent queue:emails LEFT"]),
    ]
}

const fn push(name: &'static str, summary: &'static str) -> Command {
    Command::write(name, "key element [element ...]", summary).value_at(1).many_values()
}

/// A pop that waits on several keys, and answers with the key and what it took.
pub const fn blocking_pop(name: &'static str, summary: &'static str) -> Command {
    Command::write(name, "key [key ...] timeout", summary)
        .keys(BEFORE_TIMEOUT)
        .keys_in_reply(KeysInReply::First)
        .shape(|reply, _| rows(reply, &[KEY, VALUE]))
        .blocking()
        .notes(WAITS)
}

fn indexed(reply: Reply, request: &Request) -> Reply {
    match (reply, words_of(request).get(2).and_then(|start| parse(start))) {
        (Reply::List(elements), Some(start)) => Reply::Slice(start, elements.into()),
        (reply, _) => reply,
    }
}
