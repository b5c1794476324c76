//! Decides which databases a job covers, so that none is left out unless the user has said so.

use crate::archive::Databases;
use crate::backend::Client;
use crate::model::{Error, ErrorKind, Request, Result};
use crate::target::Target;

/// Every database of a server that has keys, and database 0.
pub fn all_of(client: &Client) -> Result<Databases> {
    let others = client.in_database(0).other_databases().map_err(|error| match error.kind() {
        ErrorKind::Server => Error::incomplete(format!("cannot list the databases: {error}"))
            .with_hint(error.hint().map(String::from)),
        _ => error,
    })?;
    Ok(Databases::All([0].into_iter().chain(others).collect()))
}

/// The other databases that have keys. A user who is denied INFO can still read a database.
pub fn others(client: &mut Client) -> Result<Vec<u32>> {
    match client.other_databases() {
        Err(error) if error.kind() == ErrorKind::Server => Ok(Vec::new()),
        others => others,
    }
}

/// Every database, or the target's own. `other_end` is the one that the job's other end uses on
/// the same server, which does not count as left out.
pub fn covered(client: &mut Client, wants_all: bool, other_end: Option<u32>) -> Result<Databases> {
    if wants_all {
        return all_of(client);
    }
    let mut others = others(client)?;
    others.retain(|other| Some(*other) != other_end);
    let target = client.target();
    if !others.is_empty() && !target.names_database {
        return Err(ambiguous(&format!("{target} has keys in {}", name(&others))));
    }
    Ok(Databases::One { others })
}

/// The databases to take from a file that `holds` these, for a job on `target`.
pub fn from_file(holds: &Databases, target: &Target, wants_all: bool) -> Result<Databases> {
    match (holds, wants_all) {
        (Databases::One { .. }, true) => Err(Error::usage(
            "the archive was made without --all-databases, so its keys have no database numbers",
        )
        .try_this("drop --all-databases, and name the database in the URL")),
        (Databases::All(all), false) => {
            let others: Vec<_> =
                all.iter().copied().filter(|other| *other != target.database).collect();
            if !others.is_empty() && !target.names_database {
                return Err(ambiguous(&format!("the file has keys in {}", name(&others))));
            }
            if !all.contains(&target.database) {
                let why =
                    format!("the file has {}, but not database {}", name(all), target.database);
                return Err(Error::usage(why).try_this("each key keeps its database's number"));
            }
            Ok(Databases::One { others })
        }
        _ => Ok(holds.clone()),
    }
}

/// Refuses a destination that cannot give each key its database's number.
pub fn check_destination(client: &Client, databases: &[u32]) -> Result<()> {
    let target = client.target();
    if target.database != 0 {
        return Err(Error::usage(format!(
            "--all-databases keeps each key's database, but the destination names database {}",
            target.database
        ))
        .try_this("name no database for the destination"));
    }
    let refused = |why: String| {
        Error::refused(why).try_this("drop --all-databases, and copy one database at a time")
    };
    if !client.capabilities().databases {
        return Err(refused(format!("{target} has no databases")));
    }
    // Connecting selects the database. A server that has this one has all the lower ones.
    let highest = databases.iter().copied().fold(1, u32::max);
    match client.in_database(highest).call(Request::Ping) {
        Err(error) if error.is_connection() => {
            Err(refused(format!("the destination cannot take several databases: {error}")))
        }
        _ => Ok(()),
    }
}

/// As in "database 2" or "databases 2, 5".
pub fn name(databases: &[u32]) -> String {
    let numbers: Vec<_> = databases.iter().map(u32::to_string).collect();
    format!("database{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.join(", "))
}

fn ambiguous(fact: &str) -> Error {
    Error::usage(format!("no database is named, and {fact}")).try_this(
        "add --all-databases, or name one: put -n 0 before the command, or end the URL in /0",
    )
}
