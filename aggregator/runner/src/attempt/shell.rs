//! Talking to an `sh` in the sandbox.
//!
//! Kubernetes reports a broken exec as a success, so no transport's status is trusted. Each script
//! ends by printing a trailer: a random marker, then its answer. No trailer means no result.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use memchr::memmem;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::executor::{Input, Output, Sandbox, Stopped};
use crate::fault::Fault;
use crate::spec::COUNTERS_SCRIPT;

const READ_SIZE: usize = 64 << 10;
const FEED_SIZE: usize = 256 << 10;
const MAX_ANSWER_BYTES: usize = 1024;

pub enum Reply {
    Output(Bytes),
    Answer(String),
}

pub struct Shell {
    input: Input,
    /// Sent with the first script, since TCP holds a second small write until the first is
    /// confirmed.
    prelude: String,
    replies: Replies<Output>,
}

/// Takes what a script prints.
pub type Sink<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<(), Fault> + Send);

impl Shell {
    /// Its scripts can call `answer WORDS` and the functions of the two `.sh` files.
    pub async fn open(sandbox: &dyn Sandbox) -> Result<Self, Stopped> {
        let (input, output) = sandbox.shell().await?;
        let marker = nodewell_base::random_id(24);
        let prelude = format!(
            "answer() {{ printf '\\036%s%s\\n' {marker} \"$*\"; }}\n{}{}",
            include_str!("functions.sh"),
            COUNTERS_SCRIPT
        );
        Ok(Self { input, prelude, replies: Replies::new(output, &marker) })
    }

    /// Runs a script that calls `answer` once, and returns that answer.
    pub async fn ask(&mut self, script: &str, sink: Sink<'_>) -> Result<String, Stopped> {
        let group = self.group(script.as_bytes());
        Ok(tokio::try_join!(write(&mut self.input, &group), self.replies.next_answer(sink))?.1)
    }

    /// Starts a script that calls `answer` once, for a caller that must wait as it takes the
    /// output.
    pub async fn send(&mut self, script: &[u8]) -> Result<(), Stopped> {
        let group = self.group(script);
        write(&mut self.input, &group).await
    }

    /// Sends bytes to a script that is reading stdin.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Stopped> {
        write(&mut self.input, bytes).await
    }

    pub async fn next_reply(&mut self) -> Result<Reply, Stopped> {
        self.replies.next().await
    }

    /// Wraps the script in one `{ }` group, so that the shell has read it all before any of it can
    /// read stdin. `exec 2>&1` would close stderr for good, and containerd then closes stdin too.
    fn group(&mut self, script: &[u8]) -> Vec<u8> {
        [std::mem::take(&mut self.prelude).as_bytes(), b"{\n", script, b"\n} 2>&1\n"].concat()
    }

    /// Sends all of `data` to a script that is reading stdin, and returns its next answer.
    pub async fn feed(
        mut self,
        data: impl AsyncRead + Unpin,
        sink: Sink<'_>,
    ) -> Result<String, Stopped> {
        let send = async {
            // A script that gave up stops reading, and its answer says why.
            let mut data = BufReader::with_capacity(FEED_SIZE, data);
            let _ = tokio::io::copy_buf(&mut data, &mut self.input).await;
            let _ = self.input.shutdown().await;
            // A pipe ends only when it is dropped.
            drop(self.input);
            std::future::pending().await
        };
        tokio::select! {
            answer = self.replies.next_answer(sink) => answer,
            never = send => never,
        }
    }
}

async fn write(input: &mut Input, bytes: &[u8]) -> Result<(), Stopped> {
    input.write_all(bytes).await.and(input.flush().await).map_err(broken)
}

fn broken(_: io::Error) -> Stopped {
    Stopped::Broken
}

struct Replies<R> {
    output: R,
    marker: Vec<u8>,
    buffer: BytesMut,
}

impl<R: AsyncRead + Unpin> Replies<R> {
    fn new(output: R, marker: &str) -> Self {
        Self { output, marker: format!("\x1e{marker}").into_bytes(), buffer: BytesMut::new() }
    }

    async fn next_answer(&mut self, sink: Sink<'_>) -> Result<String, Stopped> {
        loop {
            match self.next().await? {
                Reply::Output(bytes) => sink(&bytes)?,
                Reply::Answer(answer) => return Ok(answer),
            }
        }
    }

    async fn next(&mut self) -> Result<Reply, Stopped> {
        loop {
            let trailer = memmem::find(&self.buffer, &self.marker);
            let printed = trailer.unwrap_or_else(|| self.start_of_cut_marker());
            if printed > 0 {
                return Ok(Reply::Output(self.buffer.split_to(printed).freeze()));
            }
            if trailer.is_some() {
                let rest = &self.buffer[self.marker.len()..];
                if let Some(end) = memchr::memchr(b'\n', rest) {
                    let answer = String::from_utf8_lossy(&rest[..end]).into_owned();
                    self.buffer.advance(self.marker.len() + end + 1);
                    return Ok(Reply::Answer(answer));
                } else if rest.len() > MAX_ANSWER_BYTES {
                    return Err(Stopped::Broken);
                }
            }
            self.buffer.reserve(READ_SIZE);
            if self.output.read_buf(&mut self.buffer).await.map_err(broken)? == 0 {
                return Err(Stopped::Broken);
            }
        }
    }

    /// Only what may be the start of the marker is held back, so that output shows at once.
    fn start_of_cut_marker(&self) -> usize {
        let length = self.buffer.len();
        (length.saturating_sub(self.marker.len())..length)
            .find(|&start| self.marker.starts_with(&self.buffer[start..]))
            .unwrap_or(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(first: &[u8], second: &[u8]) -> (Vec<u8>, Option<String>) {
        let mut printed = Vec::new();
        let mut sink = |bytes: &[u8]| {
            printed.extend(bytes);
            Ok(())
        };
        let answer =
            Replies::new(AsyncReadExt::chain(first, second), "mark").next_answer(&mut sink).await;
        (printed, answer.ok())
    }

    #[tokio::test]
    async fn the_answer_is_found_wherever_the_stream_is_cut() {
        let stream = b"a\xff\x1emar\x1e\x1emark7 0\nlater";
        for cut in 0..stream.len() {
            let expected = (b"a\xff\x1emar\x1e".to_vec(), Some("7 0".to_owned()));
            assert_eq!(read(&stream[..cut], &stream[cut..]).await, expected);
        }
    }

    #[tokio::test]
    async fn a_stream_that_ends_early_has_no_answer() {
        let stream = b"out\x1emark0 0\n";
        for end in 0..stream.len() {
            assert_eq!(read(&stream[..end], b"").await.1, None);
        }
    }
}
