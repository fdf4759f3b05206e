//! A person's login on GitHub and GitLab, against a stand-in that follows their documentation.

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use nodewell_forge::login::{Application, Right};
use nodewell_forge::setup::Credentials;
use nodewell_forge::{Error, Kind, Location};
use serde_json::{Value, json};

async fn answer(request: Request) -> (StatusCode, axum::Json<Value>) {
    let (parts, body) = request.into_parts();
    let form = axum::body::to_bytes(body, 4_096).await.unwrap();
    let has = |field| String::from_utf8_lossy(&form).contains(field);
    let is_good = has("code=good") && has("code_verifier=") && has("client_secret=secret");
    let is_theirs = parts.headers.get("authorization").is_some_and(|it| it == "Bearer theirs");
    let (status, body) = match parts.uri.path() {
        "/login/oauth/access_token" | "/oauth/token" if is_good => {
            (200, json!({ "access_token": "theirs", "token_type": "bearer", "scope": "" }))
        }
        "/login/oauth/access_token" => (200, json!({ "error": "bad_verification_code" })),
        "/oauth/token" => (400, json!({ "error": "invalid_grant" })),
        _ if !is_theirs => (401, json!({})),
        "/api/v3/user" => (200, json!({ "id": 7, "login": "ann" })),
        "/api/v3/repos/a/write" => (200, json!({ "permissions": { "pull": true, "push": true } })),
        "/api/v3/repos/a/read" => (200, json!({ "permissions": { "pull": true, "push": false } })),
        "/api/v4/user" => (200, json!({ "id": 7, "username": "ann" })),
        "/api/v4/projects/a%2Fguest/repository/branches" => (403, json!({})),
        "/api/v4/projects/a%2Fwrite/members/all/7" => {
            (200, json!({ "access_level": 30, "state": "active" }))
        }
        "/api/v4/projects/a%2Fread/members/all/7" => {
            (200, json!({ "access_level": 20, "state": "active" }))
        }
        path if path.contains("down") => (502, json!({})),
        path if path.ends_with("/repository/branches") => (200, json!([])),
        _ => (404, json!({})),
    };
    (StatusCode::from_u16(status).unwrap(), axum::Json(body))
}

#[tokio::test]
async fn a_code_gives_a_persons_rights_and_an_outage_is_no_answer() {
    nodewell_tests::install_tls_provider();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    for (kind, page) in
        [(Kind::GitHub, "login/oauth/authorize?"), (Kind::GitLab, "oauth/authorize?")]
    {
        let repo = |name| Location::new(kind, &format!("{site}/a/{name}"), None, None).unwrap();
        let credentials = Credentials { client_id: "id".into(), client_secret: "secret".into() };
        let application = Application { location: repo("read"), credentials };
        let begin = || application.begin("https://ci.test/back").unwrap();
        assert!(begin().0.starts_with(&format!("{site}/{page}")) && !begin().0.contains("secret"));
        assert!(matches!(application.finish(begin().1, "bad".into()).await, Err(Error::Denied(_))));

        let grant = application.finish(begin().1, "good".into()).await.unwrap();
        let view = application.view(&grant).await.unwrap();
        assert_eq!(view.user.login, "ann");
        for (name, right) in
            [("write", Some(Right::Write)), ("read", Some(Right::Read)), ("guest", None)]
        {
            assert_eq!(view.right(&repo(name)).await, Ok(right), "{kind:?} {name}");
        }
        assert!(matches!(view.right(&repo("down")).await, Err(Error::Unavailable(_))));
    }
}
