//! The docker lab.
