//! The nodes as others see them, their deadlines, and the faults that an operator has accepted.

mod acknowledgements;
pub mod deadlines;
mod proofs;
pub mod readings;
pub mod views;
