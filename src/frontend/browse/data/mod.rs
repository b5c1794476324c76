//! What the browser learns from the server. All of it runs on other threads, so a key press never
//! waits for the server.

pub mod content;
pub mod inventory;
pub mod job;
pub mod key_list;
pub mod reader;
mod scanner;
mod worker;

pub use scanner::ScanState;
