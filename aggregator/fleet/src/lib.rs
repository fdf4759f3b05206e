//! Nodes: enrolment, presence, history and alerts.
