//! Slips at the edges of the program: the command line, messages, the terminal and child processes.

mod fetch;
mod first_word;
mod memcached;
mod passwords;
mod terminal;
