//! Channels.

use super::positions::of_subscription;
use super::shapes::{map, name, text, unchanged};
use crate::commands::{Command, Family};
use crate::model::{Effect, Keys, Reply, Request};

const UNTIL: &str = "It prints each message as it arrives, until Ctrl-C. At the prompt, type further subscription commands meanwhile.";
const SHARDED: &str =
    "A cluster routes such a channel like a key, so --prefix applies to it. Needs Redis 7.";
const ENDED: &str = "At the prompt, type it while subscribed. Ctrl-C ends every subscription.";

#[rustfmt::skip]
pub static FAMILY: Family = Family::new("Pub/sub", None, commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write(
            "publish",
            "channel message",
            "Send a message, and count the clients that got it",
        )
        .keyless()
        .value_at(1)
        .notes("Nothing is stored: only those who listen at that moment get it.")
        .examples(&["publish news \"Kettles are back in stock\""]),
        subscribing("subscribe", "channel [channel ...]", "Listen to channels")
            .examples(&["subscribe news"]),
        subscribing(
            "psubscribe",
            "pattern [pattern ...]",
            "Listen to the channels that match patterns",
        )
        .examples(&["psubscribe 'news*'"]),
        Command::write("spublish", "channel message", "Send a message within one shard")
            .value_at(1)
            .notes(SHARDED)
            .examples(&["spublish news hello"]),
        subscribing("ssubscribe", "channel [channel ...]", "Listen to channels of one shard")
            .keys(Keys::ALL)
            .notes(SHARDED)
            .examples(&["ssubscribe news"]),
        unsubscribing("unsubscribe", "[channel ...]", "Stop listening to channels"),
        unsubscribing("punsubscribe", "[pattern ...]", "Stop listening to patterns"),
        unsubscribing("sunsubscribe", "[channel ...]", "Stop listening to channels of one shard")
            .keys(Keys::ALL),
        Command::read("pubsub channels", "[pattern]", "List the channels that have listeners")
            .keyless()
            .shape(text)
            .examples(&["pubsub channels"]),
        Command::read("pubsub numsub", "[channel ...]", "Count the listeners of channels")
            .keyless()
            .shape(listeners)
            .examples(&["pubsub numsub news"]),
        Command::read("pubsub numpat", "", "Count the patterns that have listeners")
            .keyless()
            .examples(&["pubsub numpat"]),
        Command::read(
            "pubsub shardchannels",
            "[pattern]",
            "List the shard channels that have listeners",
        )
        .keyless()
        .shape(text)
        .examples(&["pubsub shardchannels"]),
        Command::read(
            "pubsub shardnumsub",
            "[channel ...]",
            "Count the listeners of shard channels",
        )
        .keyless()
        .shape(listeners)
        .examples(&["pubsub shardnumsub news"]),
    ]
}

const fn subscribing(name: &'static str, usage: &'static str, summary: &'static str) -> Command {
    Command::new(Effect::Feed, name, usage, summary).keys(Keys::Found(of_subscription)).notes(UNTIL)
}

const fn unsubscribing(name: &'static str, usage: &'static str, summary: &'static str) -> Command {
    Command::new(Effect::Feed, name, usage, summary).keyless().notes(ENDED)
}

fn listeners(reply: Reply, _: &Request) -> Reply {
    map(reply, [("channel", name), ("listeners", unchanged)])
}
