//! Slips at the edges of the program: the command line, messages, the terminal and child processes.

mod first_word;
mod passwords;
mod terminal;
