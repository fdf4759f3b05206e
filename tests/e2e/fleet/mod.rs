//! Agents and the aggregator.
