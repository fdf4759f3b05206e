//! What release 0.1.0 stored opens whole, and its work goes on.

mod agent;
mod aggregator;
mod steps;
