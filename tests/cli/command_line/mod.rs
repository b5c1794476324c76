//! Mistakes on the command line, passwords in messages, and what reaches the terminal.

mod first_word;
mod passwords;
mod terminal;
