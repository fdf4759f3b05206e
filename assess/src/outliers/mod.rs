//! Compares nodes that have the same hardware.
