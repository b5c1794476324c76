//! Bounds replies by asking for the sizes of their keys first, and adding what the writes before
//! them can add.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::reply_shape::{Growth, ReplyShape, classify};
use crate::backend::reply_sizes::{Ask, ReplySizes};
use crate::model::{Bytes, Effect, Keys, Reply, Request, Result, ServerError};
use crate::words;

/// Fewer reads than this are quicker one by one than after a round trip for their sizes.
const FEWEST_READS: usize = 4;
/// The elements that `MEMORY USAGE` may visit, which limits how long it holds the server.
const SAMPLES: usize = 2048;
/// An element takes at least 16 bytes, so below this size they have all been visited.
const LARGEST_EXACT: usize = SAMPLES * 16;
/// How much larger elements can be in a reply than in a listpack or an intset.
const EXPANSION: usize = 8;
/// What a pop counts as. No command gives the size of an element.
const POP: usize = 32 << 10;
/// What a reply of unknown size counts as on a server that has no memory limit to exceed.
const UNKNOWN_WITHOUT_LIMIT: usize = 32 << 10;

#[derive(Default)]
pub struct Sizer {
    hasher: RandomState,
    previous: Writes,
    current: Writes,
    /// A transaction may be discarded, with the `SET`s in it.
    has_seen_transaction: bool,
    /// Whether the server answers each command, once that has been tried.
    allowed: HashMap<&'static str, bool>,
}

/// The writes of one call to `bounds`, which the server may not have run when it gives sizes.
#[derive(Default)]
struct Writes {
    by_key: HashMap<u64, Growth>,
    /// A script or an unknown command may have changed any key.
    any_key: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Size<'a> {
    String(&'a Bytes),
    Field(&'a Bytes, &'a Bytes),
    Collection(&'a Bytes),
}

impl ReplySizes for Sizer {
    fn bounds(
        &mut self,
        requests: &[&Request],
        writes_succeed: bool,
        ask: Ask,
    ) -> Vec<Option<usize>> {
        std::mem::swap(&mut self.previous, &mut self.current);
        self.current.by_key.clear();
        self.current.any_key = false;
        // The sizes to be added, each with the index of its request.
        let mut needed = Vec::new();
        let mut bounds = Vec::with_capacity(requests.len());
        for (index, request) in requests.iter().enumerate() {
            self.has_seen_transaction |= request.effect() == Effect::Transaction;
            let trusts_sets = writes_succeed && !self.has_seen_transaction;
            let (shape, growth) = classify(request);
            let need = |size| needed.push((index, size));
            bounds.push(self.known_part(request, shape, trusts_sets, need));
            match growth {
                None => {}
                Some(_) if shape == ReplyShape::Unknown => self.current.any_key = true,
                Some(Growth::To(length)) if !trusts_sets => self.note(request, Growth::By(length)),
                Some(growth) => self.note(request, growth),
            }
        }
        let answers = match needed.len() {
            ..FEWEST_READS => HashMap::default(),
            _ => self.ask_sizes(needed.iter().map(|(_, size)| *size), ask),
        };
        let mut estimates = vec![0; requests.len()];
        for (index, size) in needed {
            let bytes = answers.get(&size).copied();
            estimates[index] += bytes.unwrap_or(0);
            let bound = bytes.and_then(|bytes| size.bound(bytes));
            bounds[index] = bounds[index].zip(bound).map(|(known, bound)| known + bound);
        }
        let unknown = bounds.iter().filter(|bound| bound.is_none()).count();
        if unknown >= FEWEST_READS && self.has_no_memory_limit(ask) {
            for (bound, estimate) in bounds.iter_mut().zip(estimates) {
                bound.get_or_insert(estimate.max(UNKNOWN_WITHOUT_LIMIT));
            }
        }
        bounds
    }
}

impl Sizer {
    /// The part of a reply's bound that takes no question. `need` is told the sizes to add to it.
    fn known_part<'a>(
        &self,
        request: &'a Request,
        shape: ReplyShape,
        trusts_sets: bool,
        mut need: impl FnMut(Size<'a>),
    ) -> Option<usize> {
        let mut part = |size: Size<'a>| match self.growth_of(size.key())? {
            Growth::By(bytes) => {
                need(size);
                Some(bytes * size.expansion())
            }
            Growth::To(length) => trusts_sets.then_some(length),
            Growth::Unknown => None,
        };
        match (shape, request) {
            (ReplyShape::Small, _) => Some(64),
            (ReplyShape::Removed, _) => Some(POP),
            (ReplyShape::Unknown, _) => None,
            (ReplyShape::Strings, Request::Get(key)) => part(Size::String(key)),
            (ReplyShape::Strings, _) => {
                request.keys()?.into_iter().map(Size::String).map(part).sum()
            }
            (ReplyShape::Elements, _) => {
                request.keys()?.into_iter().map(Size::Collection).map(part).sum()
            }
            (ReplyShape::Fields, _) => {
                let (key, fields) = request.as_native()?.words.get(1..)?.split_first()?;
                fields.iter().map(|field| part(Size::Field(key, field))).sum()
            }
        }
    }

    fn growth_of(&self, key: &[u8]) -> Option<Growth> {
        let hash = self.hasher.hash_one(key);
        let of = |writes: &Writes| {
            (!writes.any_key).then(|| writes.by_key.get(&hash).copied().unwrap_or(Growth::By(0)))
        };
        Some(of(&self.previous)?.then(of(&self.current)?))
    }

    fn note(&mut self, request: &Request, growth: Growth) {
        let mut note = |key: &[u8]| {
            let entry = self.current.by_key.entry(self.hasher.hash_one(key));
            entry.and_modify(|before| *before = before.then(growth)).or_insert(growth);
        };
        match request {
            Request::Store(store) => note(&store.key),
            // A module's command has no row that says where its keys are.
            Request::Native(native) if request.keys().is_none() => {
                native.words.iter().for_each(|word| note(word))
            }
            _ => request.keys().into_iter().flatten().for_each(|key| note(key)),
        }
    }

    /// The sizes that the server will tell, in one round trip.
    fn ask_sizes<'a>(
        &mut self,
        sizes: impl Iterator<Item = Size<'a>>,
        ask: Ask,
    ) -> HashMap<Size<'a>, usize> {
        let distinct: foldhash::HashSet<_> = sizes.collect();
        let (sizes, questions): (Vec<_>, Vec<_>) =
            distinct.into_iter().filter_map(|size| Some((size, self.question(size, ask)?))).unzip();
        let answers = sizes.into_iter().zip(ask(questions));
        answers.filter_map(|(size, answer)| Some((size, bytes_in(answer)?))).collect()
    }

    /// It is asked for each group, as a limit can be set at any time. A cluster node speaks only
    /// for itself.
    fn has_no_memory_limit(&mut self, ask: Ask) -> bool {
        let question = |pattern: &str| Request::query(words!["CONFIG", "GET", pattern]);
        if self.if_allowed("config", question("maxmemory"), ask).is_none() {
            return false;
        }
        let patterns = ["maxmemory*", "client-output-buffer-limit", "cluster-enabled"];
        let answers = ask(patterns.map(question).into());
        let setting =
            |name: &str| answers.iter().flatten().find_map(|answer| answer.field(name)?.as_bytes());
        setting("maxmemory") == Some(b"0")
            && setting("maxmemory-clients").is_none_or(|limit| limit == b"0")
            && setting("client-output-buffer-limit")
                .is_some_and(|limits| limits.starts_with(b"normal 0 0 "))
            && setting("cluster-enabled") == Some(b"no")
    }

    /// `MEMORY USAGE` is preferred, as it counts no hit and does not touch the key.
    fn question(&mut self, size: Size, ask: Ask) -> Option<Request> {
        let usage = |words| Request::native(Effect::Read, Keys::at(2), words);
        let mut try_it = |command, question| self.if_allowed(command, question, ask);
        match size {
            Size::String(key) => try_it("memory", usage(words!["MEMORY", "USAGE", key]))
                .or_else(|| try_it("strlen", Request::read(words!["STRLEN", key]))),
            Size::Field(key, field) => {
                try_it("hstrlen", Request::read(words!["HSTRLEN", key, field]))
            }
            Size::Collection(key) => {
                try_it("memory", usage(words!["MEMORY", "USAGE", key, "SAMPLES", SAMPLES]))
            }
        }
    }

    /// Each command is tried once by itself, so that a denial is logged once and not for every key.
    fn if_allowed(
        &mut self,
        command: &'static str,
        question: Request,
        ask: Ask,
    ) -> Option<Request> {
        let is_allowed = self.allowed.entry(command).or_insert_with(|| {
            let mut errors = ask(vec![question.clone()]).into_iter().filter_map(Result::err);
            errors.all(|error| error.is(ServerError::KeyDenied) || error.is(ServerError::WrongType))
        });
        is_allowed.then_some(question)
    }
}

impl<'a> Size<'a> {
    fn key(self) -> &'a Bytes {
        let (Self::String(key) | Self::Field(key, _) | Self::Collection(key)) = self;
        key
    }

    fn expansion(self) -> usize {
        if matches!(self, Self::Collection(_)) { EXPANSION } else { 1 }
    }

    fn bound(self, bytes: usize) -> Option<usize> {
        let is_exact = !matches!(self, Self::Collection(_)) || bytes < LARGEST_EXACT;
        is_exact.then_some(bytes * self.expansion())
    }
}

fn bytes_in(answer: Result<Reply>) -> Option<usize> {
    match answer.ok()? {
        Reply::Nil => Some(0),
        reply => Some(u32::try_from(reply.as_int()?).ok()? as usize),
    }
}
