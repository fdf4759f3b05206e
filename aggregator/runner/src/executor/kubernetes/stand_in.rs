//! A mock API server, for tests of what stands in front of a real one, such as Rancher's proxy.

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::cluster::{Cluster, ClusterChoice};

#[derive(Default)]
pub struct Request {
    pub path: String,
    pub is_admins: bool,
    pub body: Value,
}

type Answer = fn(Request) -> (u16, Value);

pub fn status(code: u16, message: &str) -> (u16, Value) {
    let reason = if code == 404 { "NotFound" } else { "" };
    (
        code,
        json!({"kind": "Status", "status": "Failure", "reason": reason, "code": code, "message": message}),
    )
}

/// An admin's connection to a server that gives these answers.
pub async fn cluster(answer: Answer) -> (TempDir, Cluster) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(BufReader::new(stream), answer));
        }
    });
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("admin");
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": {"server": server}}],
        "users": [{"name": "a", "user": {"token": "admin"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "runs"}}],
        "current-context": "a",
    });
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    let choice = ClusterChoice { kubeconfig: Some(file), ..ClusterChoice::default() };
    (folder, Cluster::find(&choice).await.unwrap().unwrap())
}

async fn serve(mut stream: BufReader<TcpStream>, answer: Answer) -> std::io::Result<()> {
    let (mut request, mut body, mut line) = (Request::default(), Vec::new(), String::new());
    while stream.read_line(&mut line).await? > "\r\n".len() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, path, "HTTP/1.1"] => request.path = path.to_owned(),
            ["authorization:", _, token] => request.is_admins = token == "admin",
            ["content-length:", length] => body = vec![0; length.parse().unwrap()],
            _ => {}
        }
        line.clear();
    }
    stream.read_exact(&mut body).await?;
    request.body = serde_json::from_slice(&body).unwrap_or_default();
    let (code, body) = answer(request);
    stream
        .write_all(format!("HTTP/1.1 {code} -\r\nconnection: close\r\n\r\n{body}").as_bytes())
        .await
}
