//! The only way to send requests without waiting for their replies.

use std::borrow::{Borrow, BorrowMut};
use std::ops::Deref;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use super::Client;
use crate::model::{Reply, Request, Result};

/// Holds its `Client`, borrowed or owned, so that `Client::call` and the like cannot take a reply
/// that belongs to an earlier request. What needs only `&Client` uses other connections, and stays
/// available.
///
/// Dropping it while replies are due disconnects the client.
pub struct Pipeline<'a> {
    client: Box<dyn BorrowMut<Client> + Send + 'a>,
    due: usize,
}

impl<'a> Pipeline<'a> {
    pub fn new(client: impl BorrowMut<Client> + Send + 'a) -> Self {
        Self { client: Box::new(client), due: 0 }
    }

    /// Queues a request. After an error nothing was sent, and there is nothing to receive.
    pub fn send(&mut self, request: Arc<Request>) -> Result<()> {
        self.client().send(request)?;
        self.due += 1;
        Ok(())
    }

    /// Writes the queued requests without waiting. `receive` does so too.
    pub fn flush(&mut self) {
        self.client().flush();
    }

    /// The reply to the oldest request. A server's error reply is an `Err`.
    pub fn receive(&mut self) -> Result<Reply> {
        self.due = self.due.saturating_sub(1);
        self.client().receive()
    }

    /// The next message of the subscription that the last request began.
    pub fn listen(&mut self) -> Result<Reply> {
        // More messages may always come, so the connection cannot be used again.
        self.due = 1;
        self.client().listen()
    }

    /// What the server has sent unasked before the replies so far.
    pub fn take_pushes(&mut self) -> Vec<Reply> {
        self.client().take_pushes()
    }

    /// The socket that `receive` would have to wait for, if any.
    pub fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        Client::waiting_on(self)
    }

    /// The client, unless replies are due.
    pub fn idle(&mut self) -> Option<&mut Client> {
        (self.due == 0).then(|| self.client())
    }

    /// Drops the connections and the replies that are due. The next request connects again.
    pub fn disconnect(&mut self) {
        self.due = 0;
        self.client().disconnect();
    }

    fn client(&mut self) -> &mut Client {
        (*self.client).borrow_mut()
    }
}

impl Deref for Pipeline<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        (*self.client).borrow()
    }
}

impl Borrow<Client> for Pipeline<'_> {
    fn borrow(&self) -> &Client {
        self
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        if self.due > 0 {
            self.disconnect();
        }
    }
}
