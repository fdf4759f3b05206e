//! Gives git a login for one host, in no argument and no file.

const WITH_PASSWORD: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$NODEWELL_REMOTE_USER" "$NODEWELL_REMOTE_TOKEN"; }; f"#;
/// The host's own helpers may have a password for the name. If none has, the name is itself a
/// token.
const NAME_ALONE: &str = r#"!f() { test "$1" = get || return 0; unset GIT_CONFIG_PARAMETERS; { cat; printf 'username=%s\n' "$NODEWELL_REMOTE_USER"; } | git credential fill 2>/dev/null || printf 'username=%s\npassword=\n' "$NODEWELL_REMOTE_USER"; }; f"#;

#[derive(Clone, PartialEq, Eq)]
pub struct Login {
    pub user: String,
    pub password: Option<String>,
}

impl Login {
    pub fn with_token(token: &str) -> Self {
        // GitHub wants this name with an app's token. The other forges take any.
        Self { user: "x-access-token".to_owned(), password: Some(token.to_owned()) }
    }

    pub fn secret(&self) -> &str {
        self.password.as_ref().unwrap_or(&self.user)
    }

    /// The variables that the credential helper reads.
    pub fn variables(&self) -> [(&str, &str); 2] {
        [("NODEWELL_REMOTE_USER", &self.user), ("NODEWELL_REMOTE_TOKEN", self.secret())]
    }

    /// Uses a credential helper, since git would forward a header after a redirect to another host.
    /// The empty value switches the host's own helpers off, so that none of them stores the token.
    pub fn git_arguments(&self, origin: &str) -> [String; 4] {
        let key = format!("credential.{origin}.helper");
        let helper = if self.password.is_some() { WITH_PASSWORD } else { NAME_ALONE };
        ["-c".to_owned(), format!("{key}="), "-c".to_owned(), format!("{key}={helper}")]
    }
}
