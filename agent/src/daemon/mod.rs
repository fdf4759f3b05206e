//! `nodewell-agent run`: enrols, then streams checks to the aggregator.
