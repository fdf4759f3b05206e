//! What the aggregator and the helper say, over the helper's stdin and stdout.
//!
//! The aggregator sends one [`Request`]. The helper answers with a [`Message`] on each line, and
//! gets a line with a URL for each part that it asks to upload. So no URL is in an argument, a
//! variable or a file.

use std::io::{self, BufReader, Read};
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::filter::{Filter, Packed};
use crate::parts::Manifest;
pub use crate::raw::Raw;
use crate::sources::Sources;

/// Raise this with any change to these types.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The certificates to trust, in PEM, since a run's image may have none.
    pub roots: Option<String>,
    /// The store's name and addresses. A static program cannot load an image's resolver plug-ins.
    pub host: (String, Vec<SocketAddr>),
    /// How many parts to move at once.
    pub parallel_parts: usize,
    pub operation: Operation,
}

#[derive(Serialize, Deserialize)]
pub enum Operation {
    Unpack(Vec<Download>),
    /// Uploads what a script of `sh` prints.
    Pack {
        script: Raw,
        filter: Option<Filter>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Download {
    pub manifest: Manifest,
    /// One for each part.
    pub urls: Vec<String>,
    pub target: Target,
}

/// Paths start at the helper's working directory.
#[derive(Serialize, Deserialize)]
pub enum Target {
    /// The aggregator made the archive. A path keeps its time unless `times` has one.
    Folder { path: String, times: Option<Sources> },
    /// A run made the archive, so it is filtered.
    Cache(Filter),
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    WantsUrl {
        index: usize,
        size: usize,
    },
    /// The result is empty after an [`Operation::Unpack`].
    Done(Uploaded),
    Failed(Failure),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Uploaded {
    pub manifest: Manifest,
    /// What the filter found, if there was one.
    pub packed: Option<Packed>,
}

impl Request {
    /// The version, a length, and that much compressed JSON. The JSON may name each file of a
    /// checkout.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let packed = zstd::bulk::compress(&serde_json::to_vec(self)?, 1)?;
        let length = u32::try_from(packed.len()).map_err(io::Error::other)?;
        Ok([&VERSION.to_le_bytes()[..], &length.to_le_bytes(), &packed].concat())
    }

    pub fn decode(mut from: impl Read) -> io::Result<Self> {
        let mut number = || {
            let mut bytes = [0; 4];
            from.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
        };
        if number()? != VERSION {
            let release = nodewell_base::RELEASE;
            return Err(io::Error::other(format!(
                "it is from release {release}; set --transfer-image to the aggregator's release"
            )));
        }
        let mut packed = vec![0; number()? as usize];
        from.read_exact(&mut packed)?;
        Ok(serde_json::from_reader(BufReader::new(zstd::Decoder::new(&packed[..])?))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_keeps_any_bytes_leaves_what_follows_and_names_another_version() {
        let operation = Operation::Pack { script: Raw(b"\xff%41\n".into()), filter: None };
        let mut sent =
            Request { roots: None, host: Default::default(), parallel_parts: 1, operation }
                .encode()
                .unwrap();
        sent.extend(b"url");
        let mut rest = &sent[..];
        let operation = Request::decode(&mut rest).unwrap().operation;
        assert!(matches!(operation, Operation::Pack { script, .. } if script.0 == b"\xff%41\n"));
        assert_eq!(rest, b"url");
        sent[0] += 1;
        let refusal = Request::decode(&sent[..]).err().unwrap().to_string();
        assert!(refusal.contains("--transfer-image"), "{refusal}");
    }
}
