//! Helpers for the messages between an agent and the aggregator.
