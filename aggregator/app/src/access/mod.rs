//! Who may read, and who may change anything.

mod login_links;
mod logins;
mod people;
mod report_link;
mod rules;
mod session;
mod signed_link;
mod tokens;

pub use self::people::LoginForge;
pub use self::report_link::ReportLink;
pub use self::rules::{Access, is_from_another_site};
pub use self::session::{Caller, NewSession, Session, cookie_value};
pub use self::signed_link::SignedLink;
pub use self::tokens::Role;
