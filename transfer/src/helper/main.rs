//! The helper in a run's pod, which moves archives to and from an object store by presigned URLs.

mod http;

use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use nodewell_transfer::parts::{Reader, Writer};
use nodewell_transfer::protocol::{Download, Message, Operation, Request, Uploaded};
use nodewell_transfer::{Failure, Filter, unpack};

use crate::http::Client;

const BUFFER: usize = 256 << 10;
const USAGE: &str = "\
Moves a run's checkout, caches and artifacts between its pod and an object store.
The aggregator starts it, once --transfer-image names this image.

Usage: nodewell-transfer install FILE | serve | --version";

fn main() -> ExitCode {
    nodewell_base::abort_on_panic();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let words: Vec<_> = arguments.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let result = match words[..] {
        ["install", _] => std::fs::copy("/proc/self/exe", &arguments[1]).map(drop),
        ["serve"] => say(&serve().map_or_else(Message::Failed, Message::Done)),
        ["--version"] => writeln!(io::stdout(), "nodewell-transfer {}", nodewell_base::version!()),
        ["--help"] => writeln!(io::stdout(), "{USAGE}"),
        _ => Err(io::Error::other(USAGE)),
    };
    result
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn say(message: &Message) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(message)?)
}

fn serve() -> Result<Uploaded, Failure> {
    let Request { roots, host, parallel_parts, operation } =
        Request::decode(io::stdin()).map_err(|error| Failure::Helper(error.to_string()))?;
    let client = Client::new(roots.as_deref(), &host)?;
    match operation {
        Operation::Pack { script, filter } => pack(client, parallel_parts, script.0, filter),
        Operation::Unpack(downloads) => {
            for Download { manifest, urls, target } in downloads {
                let client = client.clone();
                let get = move |index: usize, into: &mut _| client.get(&urls[index], into);
                unpack(
                    Reader::new(manifest, parallel_parts, Arc::new(get)),
                    Path::new(""),
                    &target,
                )?;
            }
            Ok(Uploaded::default())
        }
    }
}

fn pack(
    client: Client,
    parallel_parts: usize,
    script: Vec<u8>,
    filter: Option<Filter>,
) -> Result<Uploaded, Failure> {
    let (printed, stdout) = io::pipe()?;
    let (stdin, mut to_shell) = io::pipe()?;
    let mut shell = Command::new("sh").stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn()?;
    // The script goes on stdin, since it may name more paths than an argument can hold.
    std::thread::spawn(move || to_shell.write_all(&script));

    let put = move |index, part: Vec<u8>| client.put(&ask_for_url(index, part.len())?, part);
    let mut writer = Writer::new(parallel_parts, Arc::new(put));
    let mut printed = BufReader::with_capacity(BUFFER, printed);
    let packed = match filter {
        Some(filter) => Some(filter.keep(&mut printed, &mut writer)?),
        None => io::copy(&mut printed, &mut writer).map(|_| None)?,
    };
    // Tar pads its output.
    io::copy(&mut printed, &mut io::sink())?;
    if !shell.wait()?.success() {
        return Err(Failure::Other("tar could not read all of it".to_owned()));
    }
    Ok(Uploaded { manifest: writer.finish()?, packed })
}

fn ask_for_url(index: usize, size: usize) -> io::Result<String> {
    static ASKING: Mutex<()> = Mutex::new(());
    let (_turn, mut line) = (ASKING.lock().unwrap_or_else(PoisonError::into_inner), String::new());
    say(&Message::WantsUrl { index, size })?;
    io::stdin().read_line(&mut line)?;
    line.strip_suffix('\n').map(String::from).ok_or(io::ErrorKind::UnexpectedEof.into())
}
