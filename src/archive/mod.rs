//! The export file.
