//! Describes a Redis key of any type, with commands whose cost does not grow with the key.

use super::denied::{is_denied, unless_denied};
use super::preview::MemberPages;
use super::scan::details::Question;
use crate::backend::Backend;
use crate::backend::description::{
    Description, Form, WHOLE_STRING, arrange, shorten_members, shorten_string,
};
use crate::model::{
    Bytes, Effect, Error, KeyInfo, KeyType, Keys, Reply, Request, Result, ServerError,
};
use crate::words;

/// A key that changes its type meanwhile is read again.
const ATTEMPTS: usize = 3;

pub fn describe(
    backend: &mut dyn Backend,
    key: &[u8],
    members: u64,
) -> Result<Option<Description>> {
    for _ in 0..ATTEMPTS {
        let Some(mut description) = read_metadata(backend, key)? else { return Ok(None) };
        match read_content(backend, &mut description, members) {
            Err(error) if error.is(ServerError::WrongType) => {}
            read => return read.map(|()| Some(description)),
        }
    }
    Err(Error::incomplete("the key keeps changing its type").try_this("try again"))
}

/// Without CLIENT NO-TOUCH, reading the content resets the idle time, so this comes first.
fn read_metadata(backend: &mut dyn Backend, key: &[u8]) -> Result<Option<Description>> {
    let questions = [Question::Idle, Question::References, Question::Ttl, Question::Type];
    let encoding = Request::native(Effect::Read, Keys::at(2), words!["OBJECT", "ENCODING", key]);
    let requests = questions.map(|question| question.request(key)).into_iter();
    let mut answers = backend.call_all(requests.chain([memory_request(key), encoding])).into_iter();
    let mut info = KeyInfo { key: key.into(), ..KeyInfo::default() };
    for (question, answer) in questions.into_iter().zip(&mut answers) {
        // Nothing can be shown without the type.
        let answer =
            if question == Question::Type { Some(answer?) } else { unless_denied(answer)? };
        if answer.is_some_and(|answer| question.record(&answer, &mut info).is_none()) {
            return Ok(None);
        }
    }
    let mut next = || answers.next().map_or(Ok(None), unless_denied).map(Option::unwrap_or_default);
    info.bytes = amount(&next()?);
    info.idle.take_if(|_| info.idle_doubt.take().is_some());
    let form = Form::Encoding(next()?.into_bytes());
    Ok(Some(Description { info, length: None, form, preview: Reply::Nil, is_cut: true }))
}

fn read_content(backend: &mut dyn Backend, found: &mut Description, members: u64) -> Result<()> {
    let KeyInfo { key, key_type: Some(key_type), bytes, .. } = &found.info else { return Ok(()) };
    let Some(request) = length_request(key, key_type) else { return Ok(()) };
    if members == 0 && *key_type != KeyType::String {
        found.length = unless_denied(backend.call(request.clone()))?.as_ref().and_then(amount);
    }
    // The length shares a round trip with the first part of the content.
    let mut length_request = Some(request);
    let mut call = |request| {
        let mut answers = backend.call_all(length_request.take().into_iter().chain([request]));
        let content = answers.pop().unwrap_or(Ok(Reply::Nil));
        if let Some(length) = answers.pop() {
            found.length = unless_denied(length)?.as_ref().and_then(amount);
        }
        content
    };
    if *key_type == KeyType::String {
        let start = call(Request::read(words!["GETRANGE", key, 0, WHOLE_STRING]));
        found.preview = unless_denied(start)?.unwrap_or_default();
        found.is_cut = shorten_string(&mut found.preview);
        return Ok(());
    }
    let mut shown = match MemberPages::new(key, key_type, *bytes).read_on(members as usize, call) {
        Err(error) if is_denied(&error) => return Ok(()),
        shown => shown?,
    };
    shown.truncate(members as usize);
    let lacks_members = (shown.len() as u64) < found.length.unwrap_or(u64::MAX);
    found.preview = arrange(key_type, 0, shown);
    found.is_cut = shorten_members(&mut found.preview) || lacks_members;
    Ok(())
}

pub fn sizes(backend: &mut dyn Backend, keys: &[Bytes]) -> Vec<Option<u64>> {
    let answers = backend.call_all(keys.iter().map(|key| memory_request(key)));
    answers.into_iter().map(|answer| amount(&answer.ok()?)).collect()
}

pub fn memory_request(key: &[u8]) -> Request {
    Question::Bytes.request(key)
}

/// `None` for a module's type.
pub fn length_request(key: &[u8], key_type: &KeyType) -> Option<Request> {
    let command = match key_type {
        KeyType::String => "STRLEN",
        KeyType::Hash => "HLEN",
        KeyType::List => "LLEN",
        KeyType::Set => "SCARD",
        KeyType::SortedSet => "ZCARD",
        KeyType::Stream => "XLEN",
        KeyType::Other(_) => return None,
    };
    Some(Request::read(words![command, key]))
}

pub fn amount(reply: &Reply) -> Option<u64> {
    reply.as_int()?.try_into().ok()
}
