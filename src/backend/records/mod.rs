//! Reads and writes whole keys, as records that either backend can take.
