//! Runs one call by itself, which may ask for confirmation, save to a file or subscribe.

use std::path::Path;

use super::batch::Batch;
use super::call::Call;
use super::feeds;
use crate::backend::guard;
use crate::commands::{Destruction, queries};
use crate::model::{
    Effect, Error, ErrorKind, Exit, Reply, Request, Result, ServerError, StoreMode,
};
use crate::net::interrupt;
use crate::render::{OutputFile, message};
use crate::syntax::{format_count, quote_if_needed};
use crate::tools::confirm;

pub fn run(mut batch: Batch, call: &Call) -> Result<Exit> {
    let options = call.options.as_deref();
    if options.is_some_and(|options| options.change_connection())
        && matches!(call.request.effect(), Effect::Session | Effect::Transaction)
    {
        return Err(Error::usage(format!(
            "`{}` concerns the session's own connection, so it takes no connection options",
            call.command.name
        )));
    }
    if call.request.effect() == Effect::Feed {
        return feeds::follow(&mut batch, call);
    }
    if let Some(options) = options
        && let Some(path) = options.out.as_deref().filter(|path| *path != Path::new("-"))
    {
        if options.view.or(batch.settings.defaults.view).is_some() {
            return Err(Error::usage(
                "--out saves the stored bytes, so it cannot go with --decode or --hex",
            )
            .try_this("redirect the output instead"));
        }
        return save(&mut batch, call, path, options.force);
    }
    check(&mut batch, call).map_err(|error| batch.transaction().refuse(error))?;
    let only_node = batch.pipeline.idle().and_then(|client| client.only_node_for(&call.request));
    let ticket = batch.send(call.clone())?;
    let (exit, _) = batch.finish(ticket)?;
    if let Some(node) = only_node {
        batch.out.flush()?;
        message::note(&format!("This went to {node} alone; --node all sends it to every node."));
    }
    Ok(exit)
}

/// What must hold before a call is sent, the user's consent included.
pub fn check(batch: &mut Batch, call: &Call) -> Result<()> {
    check_encoding(batch, call).and_then(|()| ask_consent(batch, call))
}

/// An application cannot read its value once `--encode` has replaced it with another serialization.
fn check_encoding(batch: &mut Batch, call: &Call) -> Result<()> {
    let encoding = call.options.as_ref().and_then(|options| options.unforced_encoding());
    let (Some(encoding), Request::Store(store)) = (encoding, &*call.request) else { return Ok(()) };
    guard::admit(batch.client().target(), &call.request)?;
    if store.mode == StoreMode::Add
        || store.modifiers.iter().any(|word| word.eq_ignore_ascii_case(b"nx"))
    {
        return Ok(());
    }
    let key = quote_if_needed(&store.key);
    let conflict = match batch.ask(Request::Get(store.key.clone())) {
        Ok(Reply::Value(old)) => encoding.conflict_with(&old.bytes, old.flags),
        Ok(_) => None,
        Err(error) if error.is(ServerError::WrongType) => Some("a collection".into()),
        Err(error) if error.kind() == ErrorKind::Server => {
            let error =
                error.reworded(|why| format!("cannot check the serialization of `{key}`: {why}"));
            return Err(error.try_this("--force stores the value unchecked"));
        }
        Err(error) => return Err(error),
    };
    conflict.map_or(Ok(()), |held| {
        Err(Error::refused(format!(
            "`{key}` holds {held}, which --encode would replace with another serialization"
        ))
        .try_this("`edit` keeps the serialization; --force replaces it"))
    })
}

fn save(batch: &mut Batch, call: &Call, path: &Path, replace: bool) -> Result<Exit> {
    batch.transaction().exclude("--out")?;
    interrupt::with_cleanup(|| {
        let file = OutputFile::create(path, replace)?;
        let ticket = batch.send(call.clone())?;
        match batch.receive(&ticket)?.as_bytes() {
            Some(bytes) => file.save(bytes).map(|()| Exit::Done),
            None => Ok(Exit::No),
        }
    })
}

fn ask_consent(batch: &mut Batch, call: &Call) -> Result<()> {
    let Some(destruction) = call.destruction() else { return Ok(()) };
    let target = batch.client().target().clone();
    guard::admit(&target, &call.request)?;
    if !target.prefix.is_empty() {
        batch.transaction().exclude("under a prefix, this")?;
    }
    let yes =
        batch.settings.defaults.yes || call.options.as_ref().is_some_and(|options| options.yes);
    let what = match destruction {
        _ if yes => return Ok(()),
        Destruction::Certain(what) => what,
        Destruction::MemoryLimit(change) => {
            let memory = match batch.ask(queries::memory()) {
                Err(error) if error.kind() == ErrorKind::Server => None,
                // The command itself has not been sent.
                Err(error) if error.is_connection() => {
                    return Err(error.with_kind(ErrorKind::Unreachable));
                }
                answer => Some(answer?),
            };
            let Some(what) = change.harm(memory.as_ref()) else { return Ok(()) };
            what
        }
    };
    let consent = confirm(yes, batch.source.stdin, || match &*call.request {
        Request::Flush { all_databases: true } => {
            format!("{what} of every database on {} {}", target.kind, target.label())
        }
        Request::Flush { .. } if !target.prefix.is_empty() => {
            format!("{what} that starts with `{}` on {target}", quote_if_needed(&target.prefix))
        }
        Request::Flush { .. } if batch.out.is_terminal() => {
            let count = batch.client().reopen().count_items();
            let count = count.map(|items| format!(" (about {})", format_count(items)));
            format!("{what}{} on {target}", count.unwrap_or_default())
        }
        _ => format!("{what} on {target}"),
    });
    consent.map_err(|error| match call.is_raw && error.hint().is_some() {
        true => {
            error.try_this("put --yes before `call`, which takes no options, or leave `call` out")
        }
        false => error,
    })
}
