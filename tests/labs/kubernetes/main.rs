//! The kubernetes lab.
