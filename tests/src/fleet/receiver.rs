//! The far end of a webhook.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;

use super::RUNTIME;
use crate::wait_for;

pub struct Receiver {
    pub url: String,
    inbox: Arc<Mutex<Inbox>>,
}

#[derive(Default)]
struct Inbox {
    status: StatusCode,
    rejected_text: Option<&'static str>,
    delay: Duration,
    accepted: Vec<Value>,
    refused: usize,
    authorization: Option<String>,
}

impl Receiver {
    pub fn start() -> Self {
        let inbox = Arc::new(Mutex::new(Inbox::default()));
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/secret-path", listener.local_addr().unwrap());
        let routes = Router::new().fallback(receive).with_state(inbox.clone());
        RUNTIME.spawn(axum::serve(listener, routes).into_future());
        Self { url, inbox }
    }

    /// Its table in the config file.
    pub fn config(&self, format: &str) -> String {
        format!("[[alerts.webhook]]\nurl = '{}'\nformat = '{format}'\n", self.url)
    }

    pub fn answer_with(&self, status: u16) {
        self.inbox.lock().unwrap().status = StatusCode::from_u16(status).unwrap();
    }

    /// A post that holds the text is answered 400.
    pub fn reject(&self, text: &'static str) {
        self.inbox.lock().unwrap().rejected_text = Some(text);
    }

    /// The next post is acted on at once, and answered late.
    pub fn delay_next_answer(&self, delay: Duration) {
        self.inbox.lock().unwrap().delay = delay;
    }

    pub fn refused(&self) -> usize {
        self.inbox.lock().unwrap().refused
    }

    pub fn authorization(&self) -> Option<String> {
        self.inbox.lock().unwrap().authorization.clone()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.inbox.lock().unwrap().accepted.clone()
    }

    /// Waits for so many events in the `json` format, and gives the summaries of all that came.
    /// It leaves out the alarm about itself, which comes or not by how long it was down.
    #[track_caller]
    pub fn wait_for_summaries(&self, count: usize) -> Vec<String> {
        wait_for(&format!("{count} alerts"), || {
            let bodies = self.bodies();
            let events = bodies.iter().flat_map(|body| body["events"].as_array().unwrap());
            let is_own = |event: &Value| event["name"] == "fleet.webhook:127.0.0.1";
            let events = events.filter(|event| !is_own(event));
            let all: Vec<_> =
                events.map(|event| event["summary"].as_str().unwrap().to_owned()).collect();
            (all.len() >= count).then_some(all)
        })
    }
}

async fn receive(
    State(inbox): State<Arc<Mutex<Inbox>>>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> StatusCode {
    let (status, delay) = {
        let mut inbox = inbox.lock().unwrap();
        inbox.authorization = headers.get("authorization").map(|it| it.to_str().unwrap().into());
        let is_rejected = inbox.rejected_text.is_some_and(|text| body.to_string().contains(text));
        let status = if is_rejected { StatusCode::BAD_REQUEST } else { inbox.status };
        if status.is_success() {
            inbox.accepted.push(body);
        } else {
            inbox.refused += 1;
        }
        (status, std::mem::take(&mut inbox.delay))
    };
    tokio::time::sleep(delay).await;
    status
}
