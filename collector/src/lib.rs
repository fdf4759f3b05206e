//! Reads a host's hardware into facts.
