//! Who may read, and who may change anything.

mod rules;
mod session;
mod signed_link;

pub use self::rules::{Access, is_from_another_site};
pub use self::session::{Role, Session};
pub use self::signed_link::SignedLink;
