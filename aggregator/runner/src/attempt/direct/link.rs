//! Talking to the helper. A step could forge its messages, so they never affect another run.

use nodewell_transfer::protocol::{Message, Operation, Raw, Request, Target, Uploaded};
use nodewell_transfer::{Failure, Filter, Packed};

use crate::attempt::context::Attempt;
use crate::attempt::shell::{Reply, Shell};
use crate::blocking::blocking;
use crate::bucket::{Blob, Bucket, Staging};
use crate::executor::{Sandbox, Stopped};
use crate::spec::Helper;

/// Enough for the manifest of a blob with the most parts.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_REASON_CHARS: usize = 300;

pub struct Link<'a> {
    pub bucket: &'a Bucket,
    helper: &'a Helper,
    attempt: &'a Attempt<'a>,
    sandbox: &'a dyn Sandbox,
    parallel_parts: usize,
}

impl<'a> Link<'a> {
    /// `None` if the sandbox has no helper.
    pub fn to(attempt: &'a Attempt<'a>, sandbox: &'a dyn Sandbox) -> Option<Self> {
        let (bucket, parallel_parts) = (attempt.bucket?, sandbox.helper_parallel_parts()?);
        Some(Self { bucket, helper: bucket.helper.as_deref()?, attempt, sandbox, parallel_parts })
    }

    pub async fn unpack(&self, blobs: Vec<(Blob, Target)>) -> Result<(), Failure> {
        let mut downloads = Vec::new();
        for (blob, target) in blobs {
            downloads.push(self.bucket.presign_download(&blob, target).await?);
        }
        self.perform(Operation::Unpack(downloads), None).await.map(drop)
    }

    /// Has the helper upload the script's output to `staging`.
    pub async fn pack(
        &self,
        script: Vec<u8>,
        filter: Option<Filter>,
        staging: &mut Staging,
    ) -> Result<Option<Packed>, Failure> {
        let operation = Operation::Pack { script: Raw(script), filter };
        let Uploaded { manifest, packed } = self.perform(operation, Some(staging)).await?;
        staging.close(manifest).map(|()| packed)
    }

    async fn perform(
        &self,
        operation: Operation,
        staging: Option<&mut Staging>,
    ) -> Result<Uploaded, Failure> {
        let result = self.exchange(operation, staging).await;
        match &result {
            _ if self.attempt.is_from_stranger => {}
            Ok(_) => self.bucket.pod_succeeded(),
            Err(failure @ (Failure::Store(_) | Failure::Helper(_))) => {
                if self.bucket.probe().await.is_ok() {
                    self.bucket.pod_failed(self.attempt.log.masked(failure));
                }
            }
            Err(Failure::Damaged | Failure::Other(_)) => {}
        }
        result
    }

    async fn exchange(
        &self,
        operation: Operation,
        mut staging: Option<&mut Staging>,
    ) -> Result<Uploaded, Failure> {
        let roots = self.bucket.roots.as_deref().map(String::from);
        let name = self.helper.endpoint.host().unwrap_or_default().to_owned();
        let request = Request {
            roots,
            host: (name, self.helper.addresses().await),
            parallel_parts: self.parallel_parts,
            operation,
        };
        let request = blocking(move || request.encode()).await?;
        let mut shell = Shell::open(self.sandbox).await.map_err(broken)?;
        let script = format!("answer; cd / && {} serve; answer $?; exit", Helper::PROGRAM);
        shell.ask(&script, &mut |_| Ok(())).await.map_err(broken)?;
        // If the helper has ended, its last message says why.
        let _ = shell.write(&request).await;
        let mut said = Vec::new();
        loop {
            let line = next_line(&mut shell, &mut said).await?;
            match (serde_json::from_slice(&line), &mut staging) {
                (Ok(Message::Done(uploaded)), _) => return Ok(uploaded),
                (Ok(Message::Failed(failure)), _) => return Err(redact(failure)),
                (Ok(Message::WantsUrl { index, size }), Some(staging)) => {
                    let url = staging.grant(index, size).await? + "\n";
                    let _ = shell.write(url.as_bytes()).await;
                }
                _ => {
                    let words = String::from_utf8_lossy(&line).into_owned();
                    return Err(redact(Failure::Helper(words)));
                }
            }
        }
    }
}

/// `said` buffers the bytes after the last whole line.
async fn next_line(shell: &mut Shell, said: &mut Vec<u8>) -> Result<Vec<u8>, Failure> {
    loop {
        if let Some(end) = memchr::memchr(b'\n', said) {
            return Ok(said.drain(..=end).collect());
        } else if said.len() > MAX_MESSAGE_BYTES {
            return Err(Failure::Helper("its answer is too long".to_owned()));
        }
        match shell.next_reply().await.map_err(broken)? {
            Reply::Output(bytes) => said.extend_from_slice(&bytes),
            Reply::Answer(code) => {
                return Err(redact(Failure::Helper(format!("its exit code is {code}"))));
            }
        }
    }
}

fn broken(stopped: Stopped) -> Failure {
    Failure::Other(match stopped {
        Stopped::Broken => "the stream to the sandbox broke".to_owned(),
        Stopped::Fault(fault) => fault.reason,
    })
}

/// Masks the signature of any presigned URL, which is a credential until it expires.
fn redact(failure: Failure) -> Failure {
    let clean = |text: String| {
        let words = text.split_whitespace().map(|word| match word.find("X-Amz-") {
            Some(at) => format!("{}***", &word[..at]),
            None => word.to_owned(),
        });
        words.collect::<Vec<_>>().join(" ").chars().take(MAX_REASON_CHARS).collect()
    };
    match failure {
        Failure::Store(text) => Failure::Store(clean(text)),
        Failure::Helper(text) => Failure::Helper(clean(text)),
        Failure::Other(text) => Failure::Other(clean(text)),
        Failure::Damaged => Failure::Damaged,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_urls_signature_is_masked() {
        let said = "GET http://s3/b/k.0?X-Amz-Credential=id&X-Amz-Signature=f00\nfailed".to_owned();
        let shown = redact(Failure::Store(said)).to_string();
        assert_eq!(shown, "the store fails: GET http://s3/b/k.0?*** failed");
    }
}
