//! Questions to the BMC, through the structures of linux/ipmi.h.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};

use nix::errno::Errno;
use nix::libc::{c_int, c_long, c_short, c_uint};
use nix::poll::{PollFd, PollFlags, poll};

const SYSTEM_INTERFACE: c_int = 0x0c;
const BMC_CHANNEL: c_short = 0x0f;
const STORAGE: u8 = 0x0a;
/// The driver itself gives up sooner, and answers with an error.
const TIMEOUT_MS: u16 = 30_000;

/// The only commands that are ever sent, which get parts of the event log.
/// Whoever can open the device controls the BMC.
#[derive(Clone, Copy)]
pub(crate) enum SelCommand {
    Info = 0x40,
    Entry = 0x43,
    Time = 0x48,
}

#[repr(C)]
struct Address {
    kind: c_int,
    channel: c_short,
    lun: u8,
}

#[repr(C)]
struct Message {
    function: u8,
    command: u8,
    length: u16,
    data: *mut u8,
}

#[repr(C)]
struct Request {
    address: *const Address,
    address_length: c_uint,
    id: c_long,
    message: Message,
}

#[repr(C)]
struct Response {
    kind: c_int,
    address: *mut u8,
    address_length: c_uint,
    id: c_long,
    message: Message,
}

mod ioctl {
    nix::ioctl_readwrite!(receive, b'i', 11, super::Response);
    nix::ioctl_read!(send, b'i', 13, super::Request);
}

/// The answer begins with its completion code.
pub(crate) fn ask(device: &File, command: SelCommand, data: &[u8]) -> Result<Vec<u8>, Errno> {
    let message = |data: &mut [u8]| Message {
        function: STORAGE,
        command: command as u8,
        length: data.len() as u16,
        data: data.as_mut_ptr(),
    };
    let (address, mut data) =
        (Address { kind: SYSTEM_INTERFACE, channel: BMC_CHANNEL, lun: 0 }, data.to_vec());
    let mut request = Request {
        address: &raw const address,
        address_length: size_of::<Address>() as c_uint,
        id: 0,
        message: message(&mut data),
    };
    // SAFETY: the kernel only reads `address` and `data`, which outlive the call, within their
    // lengths.
    unsafe { ioctl::send(device.as_raw_fd(), &raw mut request) }?;
    if poll(&mut [PollFd::new(device.as_fd(), PollFlags::POLLIN)], TIMEOUT_MS)? == 0 {
        return Err(Errno::ETIMEDOUT);
    }
    let (mut sender, mut answer) = ([0; 64], vec![0; 272]);
    let mut response = Response {
        kind: 0,
        address: sender.as_mut_ptr(),
        address_length: sender.len() as c_uint,
        id: 0,
        message: message(&mut answer),
    };
    // SAFETY: the kernel writes `sender` and `answer`, which outlive the call, within their
    // lengths.
    unsafe { ioctl::receive(device.as_raw_fd(), &raw mut response) }?;
    answer.truncate(response.message.length.into());
    Ok(answer)
}
