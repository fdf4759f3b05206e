//! Gives git a token for one host, in no argument and no file.

/// GitHub wants this name with an app's token. The other forges take any.
pub(crate) const USUAL_USER: &str = "x-access-token";
const HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$NODEWELL_REMOTE_USER" "$NODEWELL_REMOTE_TOKEN"; }; f"#;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Token {
    /// The scheme, host and port.
    pub origin: String,
    pub user: String,
    pub secret: String,
}

impl Token {
    /// What the helper reads.
    pub fn variables(&self) -> [(&str, &str); 2] {
        [
            ("NODEWELL_REMOTE_USER", self.user.as_str()),
            ("NODEWELL_REMOTE_TOKEN", self.secret.as_str()),
        ]
    }

    /// A helper and not a header, which git would send on after a redirect to another host. The empty
    /// value switches the host's own helpers off, so that none of them stores the token.
    pub fn git_arguments(&self) -> [String; 4] {
        let key = format!("credential.{}.helper", self.origin);
        ["-c".to_owned(), format!("{key}="), "-c".to_owned(), format!("{key}={HELPER}")]
    }
}
