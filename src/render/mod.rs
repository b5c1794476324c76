//! Shows replies and reports as a table, plain lines, JSON or CSV.

mod cell;
pub mod dashboard;
mod file;
mod formats;
mod grid;
mod highlight;
mod limits;
mod listing;
pub mod message;
mod printer;
mod progress;
pub mod report;
mod scalar;
mod screen;
mod style;
pub mod terminal;
mod values;

pub use cell::friendly;
pub use file::OutputFile;
pub use listing::{Feed, Listing};
pub use printer::Printer;
pub use progress::Progress;
pub use report::{Report, Section};
pub use screen::Screen;
pub use style::Style;
