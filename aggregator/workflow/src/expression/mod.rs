//! Expressions, with the syntax, coercions and functions of GitHub Actions.
//!
//! The crate `github-actions-expressions` evaluates only constants, so this has a parser of its
//! own, which also holds a stranger's file to the limits of length, depth and work.

mod evaluate;
mod function;
mod lexer;
mod parser;
mod template;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use self::evaluate::{Contexts, Status, Work};
pub use self::function::Function;
pub use self::template::{Condition, Template};
pub use self::tree::{Comparison, Expression, Node};
pub use self::value::Value;
