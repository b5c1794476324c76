//! Lessons in which the learner finds a fault on a Redis, and fixes it.

use super::faults::{HEALTHY_SUBSCRIBER, STALE_KEY, STUCK_SUBSCRIBER};
use super::task::Goal::{
    AllLast, Connected, Disconnected, Expires, Gives, Gone, Holds, Names, Stays, Uses,
};
use super::task::{Fault, Lesson, Task};

pub const LESSONS: &[Lesson] = &[
    Lesson {
        title: "Memory keeps growing",
        fault: Some(Fault::KeysWithoutTtl),
        tasks: &[
            Task {
                setup: &[],
                background: "Since the last release, memory has only gone up. It still does, with each line that you type. `analyze` adds up the keys by prefix, and shows how many have no TTL.",
                instruction: "Find the prefix that grows and never expires. Then type `found PREFIX`.",
                hint: "Run `analyze` twice, and compare the numbers of keys in its table of prefixes.",
                answer: "found suggestions:",
                goals: &[Names("suggestions")],
            },
            Task {
                setup: &[],
                background: "The developers will add the missing TTL, but the keys that are there would stay. Deleting them all at once would send every visitor to the database. `expire --match PATTERN DURATION` gives them a TTL, and with `--dry-run` only shows what it would do.",
                instruction: "Give all the suggestions one day. The products must not expire.",
                hint: "The pattern is the prefix and a star, and one day is 1d.",
                answer: "expire --match suggestions:* 1d",
                goals: &[Stays("product:1"), AllLast("suggestions:*", 86_400)],
            },
        ],
    },
    Lesson {
        title: "Latency spikes",
        fault: Some(Fault::SlowCommand),
        tasks: &[
            Task {
                setup: &[],
                background: "Now and then every request to the cache stalls. When you do not know the cause, start with `doctor`. It changes nothing, and each finding has a next step. Read the info findings too, even when it says ok.",
                instruction: "Ask `doctor` what is wrong.",
                hint: "It needs no arguments.",
                answer: "doctor",
                goals: &[Uses(&["doctor"])],
            },
            Task {
                setup: &[],
                background: "Redis runs one command at a time, so a slow one delays every client. `slow` sums up the slow log by command and key.",
                instruction: "Find the key of the slow command. Then type `found KEY`.",
                hint: "Run `slow`, and read the pattern in the first row.",
                answer: "found searches",
                goals: &[Names("searches")],
            },
            Task {
                setup: &[],
                background: "The storefront sorts this list, and needs only the latest 100 searches. Nothing trims it, and `inspect searches` shows how long it has become. New items are added at the start, and `ltrim KEY START STOP` keeps a range.",
                instruction: "Cut the list down to its latest 100 items.",
                hint: "The first index is 0, and the range includes both ends.",
                answer: "ltrim searches 0 99",
                goals: &[Gives("llen searches", "100"), Gives("lindex searches 0", "query-300000")],
            },
        ],
    },
    Lesson {
        title: "Memory that no key explains",
        fault: Some(Fault::StuckSubscriber),
        tasks: &[
            Task {
                setup: &[],
                background: "Memory is up by 12 MB, and there are no new keys. Connections take memory too: Redis keeps each reply until the client has read it. `clients` lists the connections, the largest first.",
                instruction: "Find the client that has stopped reading. Then type `found NAME`.",
                hint: "Run `clients`, and read the name in the first row.",
                answer: "found mailer",
                goals: &[Names(STUCK_SUBSCRIBER)],
            },
            Task {
                setup: &[],
                background: "It is a subscriber, and every message for it piles up, because client-output-buffer-limit is off on this server. Disconnecting it frees the memory, and loses those messages.",
                instruction: "Disconnect mailer, and no other subscriber.",
                hint: "`doctor` gives the exact command.",
                answer: "client kill id {id}",
                goals: &[Connected(HEALTHY_SUBSCRIBER), Disconnected(STUCK_SUBSCRIBER)],
            },
        ],
    },
    Lesson {
        title: "A stale value",
        fault: Some(Fault::StaleValue),
        tasks: &[
            Task {
                setup: &[],
                background: "User 42 has a new address, but receipts still go to user-42@old.example. The database is right, so the old address must be in the cache. `grep TEXT` decodes every value and searches it.",
                instruction: "Find the key that holds the old address. Then type `found KEY`.",
                hint: "`grep old.example`",
                answer: "found checkout:5e1c09d7",
                goals: &[Names(STALE_KEY)],
            },
            Task {
                setup: &[],
                background: "Deleting the key would empty the user's basket. PHP wrote the value, so it must stay in PHP's format. `edit KEY --set /FIELD=JSON` changes one field, and keeps the format and the TTL.",
                instruction: "Change the email in checkout:5e1c09d7 to user-42@example.org.",
                hint: r#"A JSON string needs double quotes, so put single ones around it all: '/email="..."'"#,
                answer: r#"edit checkout:5e1c09d7 --set '/email="user-42@example.org"'"#,
                goals: &[
                    Holds {
                        key: STALE_KEY,
                        value: r#"a:2:{s:5:"email";s:19:"user-42@example.org";s:5:"items";i:2;}"#,
                        description: "the same PHP array with the new address",
                    },
                    Expires(STALE_KEY),
                ],
            },
            Task {
                setup: &[
                    r#"set checkout:5e1c09d7 {"email":"user-42@example.org","items":2} --encode php --ttl 6h"#,
                ],
                background: "Pages that were made from the old data are cached too, as html:USER:PAGE. The application makes a missing page again. `delete --match PATTERN` removes keys in bulk; try it with `--dry-run` first.",
                instruction: "Remove the pages of user 42, and nobody else's.",
                hint: "The pattern has the user's number, a colon and a star.",
                answer: "delete --match html:42:*",
                goals: &[
                    Gone("html:42:account"),
                    Gone("html:42:basket"),
                    Gone("html:42:orders"),
                    Expires("html:41:account"),
                    Expires(STALE_KEY),
                ],
            },
        ],
    },
];
