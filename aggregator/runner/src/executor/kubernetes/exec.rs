//! A shell in a pod, over the API server's WebSocket. Kube's own exec cuts stdin into messages of
//! 4 KiB, and every hop on the way to the pod pays for each.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{BufMut, BytesMut};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, AttachParams, Request};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream, ReadBuf};
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_util::task::AbortOnDropHandle;

use super::job::STEPS_CONTAINER;
use crate::executor::interface::{Input, Output};

// Each message starts with its channel.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STATUS: u8 = 3;
const CLOSE: u8 = 255;

/// The API server takes less CPU for a stream in messages of megabytes.
const MAX_MESSAGE_BYTES: usize = 2 << 20;
const OUTPUT_BUFFER: usize = 256 << 10;
/// Proxies before an API server drop a connection that is silent for a minute.
const PING_AFTER: Duration = Duration::from_secs(30);

pub async fn shell(pods: Api<Pod>, name: &str) -> kube::Result<(Input, Output)> {
    let streams = AttachParams::default().container(STEPS_CONTAINER).stdin(true).stderr(false);
    let request = Request::new(pods.resource_url()).exec(name, ["sh"], &streams);
    let request = request.map_err(kube::Error::BuildRequest)?;
    let connection = pods.into_client().connect(request).await?;
    let can_close_stdin = connection.supports_stream_close();
    let (to_pod, from_pod) = connection.into_stream().split();
    let (input, stdin) = tokio::io::duplex(MAX_MESSAGE_BYTES);
    let (stdout, output) = tokio::io::duplex(OUTPUT_BUFFER);
    let relay = tokio::spawn(async move {
        let send = async {
            // What the pod has already said is still to be read.
            let _ = send_stdin(stdin, to_pod, can_close_stdin).await;
            std::future::pending().await
        };
        tokio::select! {
            () = receive_stdout(from_pod, stdout) => {}
            never = send => never,
        }
    });
    Ok((Box::pin(input), Box::pin(Relayed { output, _relay: AbortOnDropHandle::new(relay) })))
}

async fn send_stdin(
    mut stdin: DuplexStream,
    mut to_pod: impl Sink<Message, Error = Error> + Unpin,
    can_close_stdin: bool,
) -> Result<(), Error> {
    let mut buffer = BytesMut::new();
    loop {
        buffer.clear();
        buffer.reserve(1 + MAX_MESSAGE_BYTES);
        buffer.put_u8(STDIN);
        match tokio::time::timeout(PING_AFTER, stdin.read_buf(&mut buffer)).await {
            Ok(Ok(0) | Err(_)) => break,
            Ok(Ok(_)) => to_pod.send(Message::binary(buffer.split())).await?,
            Err(_) => to_pod.send(Message::Ping(Default::default())).await?,
        }
    }
    match can_close_stdin {
        true => to_pod.send(Message::binary(vec![CLOSE, STDIN])).await,
        false => to_pod.close().await,
    }
}

/// The status only ends the stream. A broken exec also reports success, so it is not read.
async fn receive_stdout(
    mut from_pod: impl Stream<Item = Result<Message, Error>> + Unpin,
    mut stdout: DuplexStream,
) {
    while let Some(Ok(message)) = from_pod.next().await {
        let Message::Binary(message) = message else { continue };
        match &message[..] {
            [STDOUT, bytes @ ..] if stdout.write_all(bytes).await.is_err() => return,
            [STATUS, _, ..] => return,
            _ => {}
        }
    }
}

/// Dropping this closes the connection.
struct Relayed {
    output: DuplexStream,
    _relay: AbortOnDropHandle<()>,
}

impl AsyncRead for Relayed {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.output).poll_read(cx, buf)
    }
}
