//! The formats that applications store values in, decoded into one tree.
