//! Grades facts into checks, with no I/O and no clock.

pub mod outliers;
