//! Agents, and the hosts that they read.
