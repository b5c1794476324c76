//! Sorted sets.

use super::lists::{WAITS, blocking_pop};
use super::positions::{COUNTED, COUNTED_SECOND, STORE_COUNTED, TWO, asks_for};
use super::sets::REPLACES;
use super::shapes::{
    Column, KEY, MEMBER, SCORE, page, per_argument, popped, record, rows, score, scored,
    scored_if_asked, unchanged,
};
use crate::commands::Answer::{NoIfAnyNil, NoIfEmpty, NoIfZero};
use crate::commands::{Command, Family};
use crate::model::{KeyType, KeysInReply, Reply, Request};

const SCORES: &str = "A bound is included unless ( comes before it. -inf and +inf are the ends.";
const NAMES: &str = "For members of equal score. A bound starts with [ to include it or ( to leave it out; - and + are the ends.";
const COMBINE: &str = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>] [WITHSCORES]";
const COMBINE_INTO: &str = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>]";
const TAKEN: &[Column] = &[KEY, MEMBER, SCORE];

pub static FAMILY: Family = Family::new("Sorted sets", Some(KeyType::SortedSet), commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write("zadd", "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Add members or change their scores, and count the new ones")
            .many_values().shape(score)
            .notes("NX only adds and XX only updates. GT and LT only raise or lower a score. CH counts changed members too.")
            .examples(&["zadd leaderboard 1200 user-4 950 user-5"]),
        Command::read("zrange", "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", "List members by rank, score or name")
            .shape(scored_if_asked)
            .notes("Ranks start at 0 with the lowest score, and -1 is the highest. With REV and BYSCORE or BYLEX the higher bound comes first.")
            .examples(&["zrange leaderboard 0 2 REV WITHSCORES", "zrange prices 10 +inf BYSCORE"]),
        Command::read("zscore", "key member", "Read a member's score")
            .shape(score)
            .examples(&["zscore prices kettle"]),
        Command::read("zmscore", "key member [member ...]", "Read the scores of several members")
            .shape(|reply, request| per_argument(reply, request, "member", SCORE)).answer(NoIfAnyNil)
            .examples(&["zmscore prices kettle teapot"]),
        Command::write("zincrby", "key increment member", "Add to a member's score")
            .shape(score)
            .examples(&["zincrby prices -2.5 kettle"]),
        Command::write("zrem", "key member [member ...]", "Remove members, and count those that were there")
            .many_values().answer(NoIfZero)
            .examples(&["zrem prices kettle"]),
        Command::read("zcard", "key", "Count the members")
            .examples(&["zcard leaderboard"]),
        Command::read("zcount", "key min max", "Count the members between two scores")
            .notes(SCORES)
            .examples(&["zcount prices -inf '(20'"]),
        Command::read("zlexcount", "key min max", "Count the members between two names")
            .notes(NAMES)
            .examples(&["zlexcount prices - +"]),
        Command::read("zrank", "key member [WITHSCORE]", "Find a member's rank, from the lowest score")
            .shape(rank)
            .examples(&["zrank prices kettle"]),
        Command::read("zrevrank", "key member [WITHSCORE]", "Find a member's rank, from the highest score")
            .shape(rank)
            .examples(&["zrevrank prices kettle"]),
        Command::read("zrevrange", "key start stop [WITHSCORES]", "List members by rank, from the highest score")
            .shape(scored_if_asked)
            .examples(&["zrevrange leaderboard 0 2 WITHSCORES"]),
        Command::read("zrangebyscore", "key min max [WITHSCORES] [LIMIT offset count]", "List the members between two scores")
            .shape(scored_if_asked).notes(SCORES)
            .examples(&["zrangebyscore prices 10 +inf WITHSCORES"]),
        Command::read("zrevrangebyscore", "key max min [WITHSCORES] [LIMIT offset count]", "List the members between two scores, highest first")
            .shape(scored_if_asked).notes(SCORES)
            .examples(&["zrevrangebyscore prices +inf 10 LIMIT 0 2"]),
        Command::read("zrangebylex", "key min max [LIMIT offset count]", "List the members between two names")
            .notes(NAMES)
            .examples(&["zrangebylex prices - +"]),
        Command::read("zrevrangebylex", "key max min [LIMIT offset count]", "List the members between two names, last first")
            .notes(NAMES)
            .examples(&["zrevrangebylex prices + -"]),
        Command::write("zrangestore", "destination source start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]", "Store a range of members in another key")
            .keys(TWO).notes(REPLACES)
            .examples(&["zrangestore podium leaderboard 0 2 REV"]),
        Command::read("zrandmember", "key [count [WITHSCORES]]", "Pick members at random")
            .shape(scored_if_asked)
            .notes("With a negative count a member may come more than once.")
            .examples(&["zrandmember leaderboard 2 WITHSCORES"]),
        Command::read("zscan", "key cursor [MATCH pattern] [COUNT count] [NOSCORES]", "List the members and scores in steps")
            .shape(|reply, request| page(reply, ("members", if asks_for(request, 3, "NOSCORES") { unchanged } else { scored })))
            .notes("Start at cursor 0, and go on with the cursor of each answer until it is 0 again. NOSCORES is Valkey's.")
            .examples(&["zscan leaderboard 0"]),
        Command::write("zremrangebyrank", "key start stop", "Remove the members between two ranks")
            .answer(NoIfZero)
            .examples(&["zremrangebyrank leaderboard 0 -3"]),
        Command::write("zremrangebyscore", "key min max", "Remove the members between two scores")
            .answer(NoIfZero).notes(SCORES)
            .examples(&["zremrangebyscore prices -inf '(20'"]),
        Command::write("zremrangebylex", "key min max", "Remove the members between two names")
            .answer(NoIfZero).notes(NAMES)
            .examples(&["zremrangebylex prices - +"]),
        Command::write("zpopmin", "key [count]", "Take the members with the lowest scores")
            .shape(|reply, _| scored(reply)).answer(NoIfEmpty)
            .examples(&["zpopmin prices"]),
        Command::write("zpopmax", "key [count]", "Take the members with the highest scores")
            .shape(|reply, _| scored(reply)).answer(NoIfEmpty)
            .examples(&["zpopmax leaderboard 2"]),
        Command::write("zmpop", "numkeys key [key ...] <MIN|MAX> [COUNT count]", "Take members from the first sorted set that has any")
            .keys(COUNTED).keys_in_reply(KeysInReply::First).shape(|reply, _| popped(reply, TAKEN))
            .notes("Needs Redis 7.")
            .examples(&["zmpop 1 leaderboard MAX COUNT 2"]),
        blocking_pop("bzpopmin", "Take the member with the lowest score, waiting for one")
            .shape(|reply, _| rows(reply, TAKEN))
            .examples(&["bzpopmin prices 5"]),
        blocking_pop("bzpopmax", "Take the member with the highest score, waiting for one")
            .shape(|reply, _| rows(reply, TAKEN))
            .examples(&["bzpopmax leaderboard 5"]),
        Command::write("bzmpop", "timeout numkeys key [key ...] <MIN|MAX> [COUNT count]", "Take members from one of several sorted sets, waiting for any")
            .keys(COUNTED_SECOND).keys_in_reply(KeysInReply::First).shape(|reply, _| popped(reply, TAKEN))
            .blocking().notes(WAITS)
            .examples(&["bzmpop 5 1 leaderboard MAX"]),
        Command::read("zinter", COMBINE, "List the members that all the sorted sets share")
            .keys(COUNTED).shape(scored_if_asked)
            .examples(&["zinter 2 prices prices WEIGHTS 1 0.2 WITHSCORES"]),
        Command::read("zunion", COMBINE, "List the members of any of the sorted sets")
            .keys(COUNTED).shape(scored_if_asked)
            .examples(&["zunion 2 leaderboard leaderboard:old AGGREGATE MAX WITHSCORES"]),
        Command::read("zdiff", "numkeys key [key ...] [WITHSCORES]", "List the members that only the first sorted set has")
            .keys(COUNTED).shape(scored_if_asked)
            .examples(&["zdiff 2 leaderboard banned WITHSCORES"]),
        Command::read("zintercard", "numkeys key [key ...] [LIMIT limit]", "Count the members that all the sorted sets share")
            .keys(COUNTED)
            .notes("Needs Redis 7.")
            .examples(&["zintercard 2 leaderboard banned"]),
        Command::write("zinterstore", COMBINE_INTO, "Store the members that all the sorted sets share")
            .keys(STORE_COUNTED).notes(REPLACES)
            .examples(&["zinterstore prices:sale 1 prices WEIGHTS 0.8"]),
        Command::write("zunionstore", COMBINE_INTO, "Store the members of any of the sorted sets")
            .keys(STORE_COUNTED).notes(REPLACES)
            .examples(&["zunionstore leaderboard:all 2 leaderboard leaderboard:old"]),
        Command::write("zdiffstore", "destination numkeys key [key ...]", "Store the members that only the first sorted set has")
            .keys(STORE_COUNTED).notes(REPLACES)
            .examples(&["zdiffstore leaderboard:fair 2 leaderboard banned"]),
    ]
}

fn rank(reply: Reply, _: &Request) -> Reply {
    record(reply, &[("rank", unchanged), SCORE])
}
