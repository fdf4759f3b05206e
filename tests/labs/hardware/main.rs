//! The hardware lab.
