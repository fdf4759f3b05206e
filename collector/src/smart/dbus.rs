//! Blocking method calls on the host's system bus.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::fcntl::OFlag;
use zbus::message::{Builder, Flags, Message, PrimaryHeader, Type};

use crate::Root;

pub(super) const SOCKET: &str = "/run/dbus/system_bus_socket";
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// How many other messages, such as signals, may come before a reply.
const MAX_OTHER_MESSAGES: usize = 32;

pub(super) struct Bus(BufReader<UnixStream>);

impl Bus {
    pub fn connect(root: &Root) -> zbus::Result<Self> {
        // The connection goes through a descriptor, so that no link leads out of the root and no
        // path is too long.
        let socket = root.open_file(SOCKET, OFlag::O_PATH)?;
        let mut stream = UnixStream::connect(format!("/proc/self/fd/{}", socket.as_raw_fd()))?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        let user = nix::unistd::geteuid().to_string();
        let user: String = user.bytes().map(|digit| format!("{digit:02x}")).collect();
        stream.write_all(format!("\0AUTH EXTERNAL {user}\r\n").as_bytes())?;

        let mut bus = Self(BufReader::new(stream));
        let mut answer = String::new();
        bus.0.by_ref().take(256).read_line(&mut answer)?;
        if !answer.starts_with("OK ") {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        bus.0.get_mut().write_all(b"BEGIN\r\n")?;
        let name = "org.freedesktop.DBus";
        bus.call(&method(name, "/org/freedesktop/DBus", name, "Hello").build(&())?)?;
        Ok(bus)
    }

    pub fn call(&mut self, call: &Message) -> zbus::Result<Message> {
        self.0.get_mut().write_all(call.data().bytes())?;
        for _ in 0..MAX_OTHER_MESSAGES {
            let reply = receive(&mut self.0)?;
            if reply.header().reply_serial() == Some(call.primary_header().serial_num()) {
                return if reply.message_type() == Type::Error {
                    Err(reply.into())
                } else {
                    Ok(reply)
                };
            }
        }
        Err(io::Error::from(io::ErrorKind::TimedOut).into())
    }
}

/// A call that never makes the bus start the service.
pub(super) fn method<'a>(
    service: &'a str,
    path: &'a str,
    interface: &'a str,
    name: &'a str,
) -> Builder<'a> {
    Message::method_call(path, name)
        .destination(service)
        .interface(interface)
        .with_flags(Flags::NO_AUTO_START)
}

pub(super) fn receive(stream: &mut impl Read) -> zbus::Result<Message> {
    let mut bytes = vec![0; 16];
    stream.read_exact(&mut bytes)?;
    let (_, length) = PrimaryHeader::parse_with_len(&bytes)?;
    if length > MAX_MESSAGE_BYTES {
        return Err(zbus::Error::ExcessData);
    }
    bytes.resize(length.max(16), 0);
    stream.read_exact(&mut bytes[16..])?;
    Message::from_parts(bytes, &mut Vec::new())
}
