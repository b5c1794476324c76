//! Shows replies and reports as a table, plain lines, JSON or CSV.

pub mod capture;
mod cell;
pub mod dashboard;
mod file;
mod formats;
pub mod full_screen;
mod grid;
mod highlight;
pub mod keyboard;
mod limits;
mod listing;
pub mod message;
mod pager;
mod printer;
mod progress;
pub mod report;
mod scalar;
mod screen;
pub mod shell;
mod style;
pub mod styled;
pub mod terminal;
mod tree;
mod values;

pub use capture::Capture;
pub use cell::friendly;
pub use file::OutputFile;
pub use listing::{Feed, Listing};
pub use pager::Pager;
pub use printer::Printer;
pub use progress::Progress;
pub use report::{Report, Section};
pub use screen::Screen;
pub use style::Style;
