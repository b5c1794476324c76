//! Places, which Redis keeps in sorted sets.

use super::positions::{TWO, asks_for, with_store};
use super::sets::REPLACES;
use super::shapes::{Column, each, float, name, per_argument, record, rows, score, unchanged};
use crate::commands::Answer::NoIfAnyNil;
use crate::commands::{Command, Family};
use crate::model::{KeyType, Keys, Reply, Request};

const POSITION: Column =
    ("position", |pair| record(pair, &[("longitude", float), ("latitude", float)]));
const OLDER: &str = "An older form of `geosearch`.";

pub static FAMILY: Family = Family::new("Geo", Some(KeyType::SortedSet), commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write("geoadd", "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]", "Add places, and count those that are new")
            .many_values()
            .examples(&["geoadd stores 12.4964 41.9028 rome"]),
        Command::read("geopos", "key [member ...]", "Read the positions of places")
            .shape(|reply, request| per_argument(reply, request, "member", POSITION)).answer(NoIfAnyNil)
            .examples(&["geopos stores oslo berlin"]),
        Command::read("geodist", "key member1 member2 [M|KM|FT|MI]", "Measure the distance between two places")
            .shape(score)
            .examples(&["geodist stores oslo berlin km"]),
        Command::read("geohash", "key [member ...]", "Show the geohashes of places")
            .shape(|reply, request| per_argument(reply, request, "member", ("geohash", name))).answer(NoIfAnyNil)
            .examples(&["geohash stores oslo"]),
        Command::read("geosearch", "key [FROMMEMBER member|FROMLONLAT longitude latitude] <BYRADIUS radius unit|BYBOX width height unit> [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]", "Find the places within a circle or a box")
            .shape(places::<2>)
            .notes("The unit is m, km, ft or mi.")
            .examples(&["geosearch stores FROMLONLAT 12.57 55.68 BYRADIUS 700 km ASC WITHDIST"]),
        Command::write("geosearchstore", "destination source [FROMMEMBER member|FROMLONLAT longitude latitude] <BYRADIUS radius unit|BYBOX width height unit> [ASC|DESC] [COUNT count [ANY]] [STOREDIST]", "Store the places within a circle or a box")
            .keys(TWO).notes(REPLACES)
            .examples(&["geosearchstore stores:near stores FROMLONLAT 12.57 55.68 BYRADIUS 500 km"]),
        Command::write("georadius", "key longitude latitude radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]", "Find or store the places around a position")
            .keys(Keys::Found(with_store::<6>)).shape(places::<6>).notes(OLDER)
            .examples(&["georadius stores 12.57 55.68 500 km STORE stores:near"]),
        Command::read("georadius_ro", "key longitude latitude radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]", "Find the places around a position")
            .shape(places::<6>).notes(OLDER)
            .examples(&["georadius_ro stores 12.57 55.68 500 km WITHCOORD"]),
        Command::write("georadiusbymember", "key member radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]", "Find or store the places around another")
            .keys(Keys::Found(with_store::<5>)).shape(places::<5>).notes(OLDER)
            .examples(&["georadiusbymember stores oslo 900 km STOREDIST stores:near"]),
        Command::read("georadiusbymember_ro", "key member radius <M|KM|FT|MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]", "Find the places around another")
            .shape(places::<5>).notes(OLDER)
            .examples(&["georadiusbymember_ro stores oslo 900 km WITHDIST"]),
    ]
}

/// The places found, with a column for each detail that the options from word `OPTIONS` on ask for.
fn places<const OPTIONS: usize>(reply: Reply, request: &Request) -> Reply {
    let details: [(&str, &[Column]); 3] = [
        ("WITHDIST", &[("distance", float)]),
        ("WITHHASH", &[("hash", unchanged)]),
        ("WITHCOORD", &[("longitude", float), ("latitude", float)]),
    ];
    let asked = details.iter().filter(|(keyword, _)| asks_for(request, OPTIONS, keyword));
    let mut columns: Vec<Column> = vec![("member", name)];
    columns.extend(asked.flat_map(|(_, columns)| *columns));
    if columns.len() == 1 { name(reply) } else { rows(each(reply, spread_position), &columns) }
}

/// A position is a pair at the end of its row.
fn spread_position(mut place: Reply) -> Reply {
    if let Reply::List(cells) = &mut place
        && let Some(position) = cells.pop_if(|last| last.items().is_some())
    {
        cells.extend(position.into_items());
    }
    place
}
