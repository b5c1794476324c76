//! A buffered connection that keeps writing while it waits to read, so a pipeline cannot deadlock.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::stream::Stream;
use super::tls::Session;
use super::{Fault, interrupt, route, trace};
use crate::model::Bytes;
use crate::model::record::Timestamp;
use crate::target::{Address, Target};

const BUFFER: usize = 64 << 10;
/// Clearing a whole buffer would cost a one-shot a page fault for every 4 KiB.
const FIRST_BUFFER: usize = 4 << 10;
/// Queued requests go out unasked once they reach this size.
const FLUSH_AT: usize = 16 << 10;
/// A line of MONITOR holds a whole command.
const LONGEST_LINE: usize = 64 << 20;
const LONGEST_BLOCK: u64 = 1 << 30;
/// The timeout starts again only after this many bytes have moved, so a trickle cannot outlast it.
const PROGRESS: usize = 1 << 10;
const SHORT_LINE: usize = 16;
/// A longer time between two reads is a stall.
const STALL: Duration = Duration::from_millis(500);

pub struct Connection {
    wire: Wire,
    input: Vec<u8>,
    /// The unread part of `input`.
    start: usize,
    end: usize,
}

/// The socket and what still has to go out on it.
struct Wire {
    address: Address,
    stream: Stream,
    tls: Option<Box<Session>>,
    output: Vec<u8>,
    written: usize,
    timeout: Option<Duration>,
    /// The time spent waiting, and the bytes moved, since the timeout last started.
    waited: Duration,
    moved: usize,
    nap: Duration,
    has_answered: bool,
    read_at: Timestamp,
    /// When the latest stall ended.
    resumed_at: Timestamp,
    trace: Option<trace::Trace>,
}

impl Connection {
    pub fn open(address: &Address, target: &Target) -> Result<Self, Fault> {
        let stream = route::connect(address, &target.route, target.timeouts.connect)?;
        let tls =
            target.tls.as_ref().map(|tls| Session::start(&stream.socket, address, tls, target));
        let wire = Wire {
            address: address.clone(),
            stream,
            tls: tls.transpose()?.map(Box::new),
            output: Vec::new(),
            written: 0,
            timeout: target.timeouts.reply,
            waited: Duration::ZERO,
            moved: 0,
            nap: Duration::ZERO,
            has_answered: false,
            read_at: Timestamp::now(),
            resumed_at: Timestamp(0),
            trace: target.trace.then(trace::Trace::default),
        };
        Ok(Self { wire, input: vec![0; FIRST_BUFFER], start: 0, end: 0 })
    }

    pub fn address(&self) -> &Address {
        &self.wire.address
    }

    /// Whether the server has ever sent anything.
    pub fn has_answered(&self) -> bool {
        self.wire.has_answered
    }

    /// Whether a request from that time may have waited long before it ran.
    pub fn has_stalled_since(&self, asked_at: Timestamp) -> bool {
        self.wire.resumed_at.since(asked_at) > STALL
    }

    /// How long the server may stay silent from now on; `None` is for ever.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) {
        (self.wire.timeout, self.wire.waited) = (timeout, Duration::ZERO);
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.wire.timeout
    }

    /// How long to sleep when there is nothing to read, before waiting to be woken.
    pub fn set_nap(&mut self, nap: Duration) {
        self.wire.nap = nap;
    }

    /// Queues what `encode` writes.
    pub fn send(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        let start = self.wire.output.len();
        encode(&mut self.wire.output);
        if let Some(trace) = &self.wire.trace {
            trace.sent(&self.wire.output[start..]);
        }
        if self.wire.output.len() - self.wire.written >= FLUSH_AT {
            self.flush();
        }
    }

    /// As `send`, with only `label` in the trace.
    pub fn send_secret(&mut self, label: &str, encode: impl FnOnce(&mut Vec<u8>)) {
        let trace = self.wire.trace.take();
        self.send(encode);
        self.wire.trace = trace.inspect(|trace| trace.sent_secret(label));
    }

    /// Keeps what arrives out of the trace, or lets it in again.
    pub fn hide_replies(&mut self, hidden: bool) {
        if let Some(trace) = &mut self.wire.trace {
            trace.hides_replies = hidden;
        }
    }

    /// Sends what the socket takes now. The rest goes out while a reply is awaited.
    pub fn flush(&mut self) {
        self.wire.flush();
    }

    pub fn has_output(&self) -> bool {
        self.wire.has_output()
    }

    /// The socket, if reading would have to wait for it.
    pub fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        let busy = self.start < self.end
            || self.wire.has_output()
            || self.wire.tls.as_ref().is_some_and(|tls| tls.has_input());
        (!busy).then(|| self.wire.stream.socket.as_fd())
    }

    /// Whether the server has hung up on an idle connection, found without waiting.
    pub fn is_closed(&mut self) -> bool {
        let timeout = self.wire.timeout.replace(Duration::ZERO);
        let closed = loop {
            match self.fill() {
                // It is talking, and may never stop.
                Ok(()) if self.end - self.start >= BUFFER => break false,
                Ok(()) => {}
                Err(fault) => break !matches!(fault, Fault::Silent(_) | Fault::Interrupted),
            }
        };
        self.wire.timeout = timeout;
        closed
    }

    /// Waits for the next byte and leaves it unread.
    pub fn peek(&mut self) -> Result<u8, Fault> {
        if self.start == self.end {
            self.fill()?;
        }
        Ok(self.input[self.start])
    }

    /// The next line, without its LF or CRLF.
    pub fn line(&mut self) -> Result<&[u8], Fault> {
        let mut searched = 0;
        let length = loop {
            if let Some(at) = line_end(&self.input[self.start + searched..self.end]) {
                break searched + at;
            }
            searched = self.end - self.start;
            if searched >= LONGEST_LINE {
                return Err(Fault::TooLarge("64 MiB for a line"));
            }
            self.fill()?;
        };
        let line = &self.input[self.start..self.start + length];
        self.start += length + 1;
        Ok(line.strip_suffix(b"\r").unwrap_or(line))
    }

    /// The next `length` bytes, which a CRLF must follow.
    pub fn block(&mut self, length: u64) -> Result<Bytes, Fault> {
        if length > LONGEST_BLOCK {
            return Err(Fault::TooLarge("1 GiB for a value"));
        }
        let length = length as usize;
        let block = if length < BUFFER / 2 {
            self.take(length)?.to_vec()
        } else {
            // A large value is read into its final place.
            let mut block = vec![0; length];
            let mut filled = length.min(self.end - self.start);
            block[..filled].copy_from_slice(self.take(filled)?);
            while filled < length {
                filled += self.wire.read(&mut block[filled..])?;
            }
            block
        };
        match self.take(2)? {
            b"\r\n" => Ok(block),
            other => Err(Fault::garbled(other)),
        }
    }

    /// The next `length` bytes, for a length that the caller has bounded.
    pub fn take(&mut self, length: usize) -> Result<&[u8], Fault> {
        while self.end - self.start < length {
            self.fill()?;
        }
        self.start += length;
        Ok(&self.input[self.start - length..self.start])
    }

    /// What has arrived, which is at least one byte and at most `limit`.
    pub fn take_up_to(&mut self, limit: usize) -> Result<&[u8], Fault> {
        self.peek()?;
        self.take(limit.min(self.end - self.start))
    }

    fn fill(&mut self) -> Result<(), Fault> {
        if self.end == FIRST_BUFFER && self.input.len() < BUFFER {
            self.input.resize(BUFFER, 0);
        }
        self.input.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == self.input.len() {
            self.input.resize(self.end * 2, 0);
        }
        self.end += self.wire.read(&mut self.input[self.end..])?;
        Ok(())
    }
}

/// Most lines are too short for `memchr` to pay, whose first call alone is slow on a virtual machine.
fn line_end(bytes: &[u8]) -> Option<usize> {
    let near = bytes.iter().take(SHORT_LINE).position(|byte| *byte == b'\n');
    if near.is_some() || bytes.len() <= SHORT_LINE { near } else { memchr::memchr(b'\n', bytes) }
}

impl Wire {
    fn has_output(&self) -> bool {
        self.written < self.output.len() || self.tls.as_ref().is_some_and(|tls| tls.has_output())
    }

    fn flush(&mut self) {
        while self.has_output() {
            let rest = &self.output[self.written..];
            let result = match &mut self.tls {
                Some(tls) => tls.write(&self.stream.socket, rest),
                None => (&self.stream.socket).write(rest),
            };
            match result {
                Ok(count) => {
                    self.written += count;
                    self.moved += count;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                // Reading goes on: replies that did arrive still count, and then it fails too.
                Err(_) => {
                    self.written = self.output.len();
                    break;
                }
            }
        }
        if self.written >= self.output.len() / 2 {
            self.output.drain(..std::mem::take(&mut self.written));
        }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Fault> {
        loop {
            self.flush();
            let count = match &mut self.tls {
                Some(tls) => tls.read(&self.stream.socket, buffer)?,
                None => match (&self.stream.socket).read(buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
                    read => Some(read?),
                },
            };
            match count {
                Some(0) => return Err(Fault::Closed),
                Some(count) => {
                    let now = Timestamp::now();
                    if now.since(self.read_at) > STALL {
                        self.resumed_at = now;
                    }
                    (self.has_answered, self.read_at) = (true, now);
                    self.moved += count;
                    if let Some(trace) = &self.trace {
                        trace.received(&buffer[..count]);
                    }
                    return Ok(count);
                }
                None if !self.nap.is_zero() && !self.has_output() => {
                    std::thread::sleep(std::mem::take(&mut self.nap));
                }
                None if self.has_output() => self.wait(PollFlags::IN | PollFlags::OUT)?,
                None => self.wait(PollFlags::IN)?,
            }
        }
    }

    fn wait(&mut self, events: PollFlags) -> Result<(), Fault> {
        if self.moved >= PROGRESS {
            (self.waited, self.moved) = (Duration::ZERO, 0);
        }
        let (start, left) =
            (Instant::now(), self.timeout.map(|limit| limit.saturating_sub(self.waited)));
        let result = interrupt::wait(&mut [PollFd::new(&self.stream.socket, events)], left);
        self.waited += start.elapsed();
        result
    }
}
