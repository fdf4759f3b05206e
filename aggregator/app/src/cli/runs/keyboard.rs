//! What a person types into the shells of `nodewell run --debug`.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use futures_util::stream;
use nodewell_runner::spec::Keyboard;
use tokio::sync::{Mutex, mpsc};
use tokio_util::io::StreamReader;

/// A plain thread reads stdin, since tokio's stdin would delay the exit until the next line.
static LINES: LazyLock<Mutex<mpsc::Receiver<Vec<u8>>>> = LazyLock::new(|| {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut typed = io::stdin().lock().split(b'\n').map_while(Result::ok);
        typed.try_for_each(|line| sender.blocking_send([&line[..], b"\n"].concat()))
    });
    Mutex::new(lines)
});

pub fn open() -> Keyboard {
    let lines = stream::unfold((), async |()| {
        let line = LINES.lock().await.recv().await?;
        Some((io::Result::Ok(io::Cursor::new(line)), ()))
    });
    Box::new(StreamReader::new(Box::pin(lines)))
}
