//! A lesson for each of Redis's types besides the string.

use super::task::Goal::{Gives, Uses};
use super::task::{Lesson, Task};

pub const LESSONS: &[Lesson] = &[
    Lesson {
        title: "Hashes",
        fault: None,
        tasks: &[
            Task {
                setup: &["delete user:9"],
                background: "So far every value was a string. A hash holds named fields under one key, like a row of a table. `hset KEY FIELD VALUE` sets one field, or several at once.",
                instruction: "Make a hash user:9 whose plan is free and whose logins are 1.",
                hint: "After the key, write field and value twice.",
                answer: "hset user:9 plan free logins 1",
                goals: &[Gives("hmget user:9 plan logins", "free 1")],
            },
            Task {
                setup: &["delete user:9", "hset user:9 plan free logins 1"],
                background: "One field can change without the others being touched. `hincrby KEY FIELD AMOUNT` counts in a field.",
                instruction: "Add 1 to the logins of user:9.",
                hint: "Tab completes the field too.",
                answer: "hincrby user:9 logins 1",
                goals: &[Gives("hmget user:9 plan logins", "free 2")],
            },
            Task {
                setup: &["delete user:9", "hset user:9 plan free logins 2"],
                background: "`hget` reads one field and `hgetall` all of them. `get` only reads strings: try it, and it says so.",
                instruction: "Show all of user:9.",
                hint: "`hgetall KEY`",
                answer: "hgetall user:9",
                goals: &[Uses(&["hgetall"])],
            },
        ],
    },
    Lesson {
        title: "Lists",
        fault: None,
        tasks: &[
            Task {
                setup: &["delete jobs"],
                background: "A list keeps its elements in order. `rpush` adds at the right end, and `lpush` at the left.",
                instruction: "Add wash, dry and pack to the list jobs, in that order.",
                hint: "One `rpush` takes all three.",
                answer: "rpush jobs wash dry pack",
                goals: &[Gives("lrange jobs 0 -1", "wash dry pack")],
            },
            Task {
                setup: &["delete jobs", "rpush jobs wash dry pack"],
                background: "`lrange KEY START STOP` reads a stretch. The first index is 0, and -1 is the last.",
                instruction: "Show the whole list.",
                hint: "From the first to the last.",
                answer: "lrange jobs 0 -1",
                goals: &[Uses(&["lrange"])],
            },
            Task {
                setup: &["delete jobs", "rpush jobs wash dry pack"],
                background: "Add at one end and take from the other, and a list is a queue. `lpop` and `rpop` take an element off.",
                instruction: "Take the oldest job off the list.",
                hint: "The oldest is on the left.",
                answer: "lpop jobs",
                goals: &[Gives("lrange jobs 0 -1", "dry pack")],
            },
        ],
    },
    Lesson {
        title: "Sets",
        fault: None,
        tasks: &[
            Task {
                setup: &["delete tags:mug"],
                background: "A set holds each member once, in no order. `sadd` adds members, and `smembers` lists them.",
                instruction: "Add kitchen and ceramic to the set tags:mug.",
                hint: "The members follow the key.",
                answer: "sadd tags:mug kitchen ceramic",
                goals: &[Gives("sort tags:mug alpha", "ceramic kitchen")],
            },
            Task {
                setup: &[
                    "delete tags:mug tags:kettle",
                    "sadd tags:mug kitchen ceramic",
                    "sadd tags:kettle kitchen electric steel sale",
                ],
                background: "The server can compare sets: `sinter` gives what they share, `sunion` what any has, and `sdiff` what only the first has.",
                instruction: "Find the tags that tags:mug and tags:kettle share.",
                hint: "Name both keys.",
                answer: "sinter tags:mug tags:kettle",
                goals: &[Uses(&["sinter"])],
            },
        ],
    },
    Lesson {
        title: "Sorted sets",
        fault: None,
        tasks: &[
            Task {
                setup: &["delete scores", "zadd scores 30 red 50 blue"],
                background: "A sorted set gives each member a score, and keeps them in the order of their scores. In scores, red has 30 and blue has 50.",
                instruction: "Use `zadd` to enter green with 40.",
                hint: "The score comes before the member.",
                answer: "zadd scores 40 green",
                goals: &[Gives("zrange scores 0 -1 withscores", "red 30 green 40 blue 50")],
            },
            Task {
                setup: &["delete scores", "zadd scores 30 red 40 green 50 blue"],
                background: "`zincrby KEY AMOUNT MEMBER` changes a score, and the member moves to its new place.",
                instruction: "Add 25 points to the score of red.",
                hint: "Here too the number comes before the member.",
                answer: "zincrby scores 25 red",
                goals: &[Gives("zscore scores red", "55")],
            },
            Task {
                setup: &["delete scores", "zadd scores 55 red 40 green 50 blue"],
                background: "`zrange KEY START STOP` reads by rank, from the lowest score. REV turns the order round, and WITHSCORES shows the scores.",
                instruction: "Show the leaderboard.",
                hint: "The range is 0 -1, and the two words follow it.",
                answer: "zrange scores 0 -1 rev withscores",
                goals: &[Uses(&["zrange", "zrevrange"])],
            },
        ],
    },
    Lesson {
        title: "Streams",
        fault: None,
        tasks: &[
            Task {
                setup: &["delete sales"],
                background: "A stream is a log: entries with fields, each under an id that only grows. In `xadd KEY ID FIELD VALUE`, the id * lets the server choose one from its clock.",
                instruction: "Add an entry to sales whose item is mug.",
                hint: "The key, a star, then the field and its value.",
                answer: "xadd sales * item mug",
                goals: &[Gives("xlen sales", "1")],
            },
            Task {
                setup: &["delete sales", "xadd sales * item mug", "xadd sales * item kettle"],
                background: "Reading leaves the entries in place, so many readers can follow one stream. In `xrange KEY START END`, - is the first id and + the last.",
                instruction: "Show every entry of sales.",
                hint: "The range is a minus and a plus.",
                answer: "xrange sales - +",
                goals: &[Uses(&["xrange", "xrevrange", "xread"])],
            },
        ],
    },
    Lesson {
        title: "Bitmaps, estimates and places",
        fault: None,
        tasks: &[
            Task {
                setup: &["delete seen"],
                background: "A bitmap is a string that is used bit by bit: a million yes-or-no facts take 125 kB. `setbit KEY OFFSET BIT` sets one, and `bitcount` counts the ones.",
                instruction: "Mark user 7 in the bitmap seen.",
                hint: "The offset is the user's number, and the bit is 1.",
                answer: "setbit seen 7 1",
                goals: &[Gives("getbit seen 7", "1")],
            },
            Task {
                setup: &["delete guests"],
                background: "A HyperLogLog estimates how many different things it was given, in at most 12 kB. `pfadd` gives it things, and `pfcount` asks.",
                instruction: "Give guests the three visits a, b and a.",
                hint: "The visits follow the key. They count as two.",
                answer: "pfadd guests a b a",
                goals: &[Gives("pfcount guests", "2")],
            },
            Task {
                setup: &[
                    "delete stores",
                    "geoadd stores 10.7522 59.9139 oslo 13.405 52.52 berlin -9.1393 38.7223 lisbon",
                ],
                background: "A geo index is a sorted set of places. The one under the key stores has oslo, berlin and lisbon.",
                instruction: "Use `geodist` to find how far oslo is from berlin, in km.",
                hint: "The key, the two members, then the unit.",
                answer: "geodist stores oslo berlin km",
                goals: &[Uses(&["geodist"])],
            },
        ],
    },
];
