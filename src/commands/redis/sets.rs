//! Sets.

use super::positions::{COUNTED, TWO};
use super::shapes::{page, per_argument, unchanged};
use crate::commands::Answer::{NoIfEmpty, NoIfZero};
use crate::commands::{Command, Family};
use crate::model::{KeyType, Keys};

pub static FAMILY: Family = Family::new("Sets", Some(KeyType::Set), commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write("sadd", "key member [member ...]", "Add members, and count those that are new")
            .value_at(1).many_values()
            .examples(&["sadd tags:kettle sale cordless"]),
        Command::write("srem", "key member [member ...]", "Remove members, and count those that were there")
            .many_values().answer(NoIfZero)
            .examples(&["srem tags:kettle kitchen"]),
        Command::read("smembers", "key", "List every member")
            .notes("The server does nothing else while it gathers a huge set; `sscan` reads one in steps.")
            .examples(&["smembers tags:kettle"]),
        Command::read("sismember", "key member", "Check whether something is a member")
            .answer(NoIfZero)
            .examples(&["sismember tags:kettle kitchen"]),
        Command::read("smismember", "key member [member ...]", "Check which of several things are members")
            .shape(|reply, request| per_argument(reply, request, "member", ("present", unchanged))).answer(NoIfZero)
            .examples(&["smismember tags:kettle kitchen garden"]),
        Command::read("scard", "key", "Count the members")
            .examples(&["scard tags:kettle"]),
        Command::write("spop", "key [count]", "Take members at random")
            .answer(NoIfEmpty)
            .examples(&["spop tags:kettle"]),
        Command::read("srandmember", "key [count]", "Pick members at random, and leave them in")
            .notes("With a negative count a member may come more than once.")
            .examples(&["srandmember tags:kettle 2"]),
        Command::write("smove", "source destination member", "Move a member from one set to another")
            .keys(TWO).answer(NoIfZero)
            .examples(&["smove tags:kettle tags:teapot kitchen"]),
        Command::read("sscan", "key cursor [MATCH pattern] [COUNT count]", "List the members in steps")
            .shape(|reply, _| page(reply, ("members", unchanged)))
            .notes("Start at cursor 0, and go on with the cursor of each answer until it is 0 again.")
            .examples(&["sscan tags:kettle 0 MATCH 'k*'"]),
        Command::read("sinter", "key [key ...]", "List the members that all the sets share")
            .keys(Keys::ALL)
            .examples(&["sinter tags:kettle tags:teapot"]),
        Command::read("sunion", "key [key ...]", "List the members of any of the sets")
            .keys(Keys::ALL)
            .examples(&["sunion tags:kettle tags:teapot"]),
        Command::read("sdiff", "key [key ...]", "List the members that only the first set has")
            .keys(Keys::ALL)
            .examples(&["sdiff tags:kettle tags:teapot"]),
        Command::read("sintercard", "numkeys key [key ...] [LIMIT limit]", "Count the members that all the sets share")
            .keys(COUNTED)
            .notes("Needs Redis 7.")
            .examples(&["sintercard 2 tags:kettle tags:teapot"]),
        store("sinterstore", "Store the members that all the sets share")
            .examples(&["sinterstore tags:both tags:kettle tags:teapot"]),
        store("sunionstore", "Store the members of any of the sets")
            .examples(&["sunionstore tags:all tags:kettle tags:teapot"]),
        store("sdiffstore", "Store the members that only the first set has")
            .examples(&["sdiffstore tags:own tags:kettle tags:teapot"]),
    ]
}

pub const REPLACES: &str =
    "Whatever the destination held is replaced. The answer is the number of members stored.";

const fn store(name: &'static str, summary: &'static str) -> Command {
    Command::write(name, "destination key [key ...]", summary).keys(Keys::ALL).notes(REPLACES)
}
