//! Who may read, and who may change anything.

mod login_links;
mod logins;
mod rules;
mod session;
mod signed_link;
mod tokens;

pub use self::rules::{Access, is_from_another_site};
pub use self::session::{NewSession, Session};
pub use self::signed_link::SignedLink;
pub use self::tokens::Role;
