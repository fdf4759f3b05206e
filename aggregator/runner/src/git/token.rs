//! Gives git a token for one host, in no argument and no file.

pub(super) const VARIABLE: &str = "NODEWELL_REMOTE_TOKEN";
/// GitHub wants this name with an app's token. The other forges take any.
const HELPER: &str = r#"!f() { test "$1" != get || printf 'username=x-access-token\npassword=%s\n' "$NODEWELL_REMOTE_TOKEN"; }; f"#;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Token {
    /// The scheme, host and port.
    pub origin: String,
    pub secret: String,
}

impl Token {
    /// A helper and not a header, which git would send on after a redirect to another host. The empty
    /// value switches the host's own helpers off, so that none of them stores the token.
    pub fn git_arguments(&self) -> [String; 4] {
        let key = format!("credential.{}.helper", self.origin);
        ["-c".to_owned(), format!("{key}="), "-c".to_owned(), format!("{key}={HELPER}")]
    }
}
