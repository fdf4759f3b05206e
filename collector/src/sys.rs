//! The system calls that no crate wraps safely. This is the only `unsafe` code in the agent.
#![allow(unsafe_code)]

pub(crate) mod ipmi;

use std::fs::File;
use std::os::fd::AsRawFd;

use nix::NixPath;
use nix::errno::Errno;
use nix::libc::{self, c_int, c_uint, c_void};

/// Zero leaves the timeout to the kernel. When one runs out the kernel resets the controller, so
/// a shorter one of our own could reset a drive that is only slow.
const COMMAND_TIMEOUT_MS: u32 = 0;

/// `struct nvme_passthru_cmd` of linux/nvme_ioctl.h.
#[repr(C)]
#[derive(Default)]
struct NvmeCommand {
    opcode: u8,
    flags: u8,
    reserved: u16,
    namespace: u32,
    dwords_2_and_3: [u32; 2],
    metadata: u64,
    data: u64,
    metadata_length: u32,
    data_length: u32,
    dword_10: u32,
    dwords_11_to_15: [u32; 5],
    timeout_ms: u32,
    result: u32,
}

/// `struct sg_io_hdr` of scsi/sg.h.
#[repr(C)]
#[derive(Default)]
struct ScsiCommand {
    interface: c_int,
    direction: c_int,
    command_length: u8,
    sense_capacity: u8,
    iovec_count: u16,
    data_length: c_uint,
    data: *mut c_void,
    command: *const u8,
    sense: *mut u8,
    timeout_ms: c_uint,
    flags: c_uint,
    pack_id: c_int,
    user: *mut c_void,
    status: u8,
    masked_status: u8,
    message_status: u8,
    sense_length: u8,
    host_status: u16,
    driver_status: u16,
    residue: c_int,
    duration_ms: c_uint,
    info: c_uint,
}

const SG_DXFER_NONE: c_int = -1;
const SG_DXFER_FROM_DEV: c_int = -3;

mod ioctl {
    nix::ioctl_readwrite!(nvme_admin, b'N', 0x41, super::NvmeCommand);
    nix::ioctl_readwrite_bad!(sg_io, 0x2285, super::ScsiCommand);
}

/// The only NVMe admin commands that are ever sent.
#[derive(Clone, Copy)]
pub(crate) enum NvmeOpcode {
    GetLogPage = 0x02,
    Identify = 0x06,
}

/// Fills `data`, and gives the controller's status, which is zero for success.
pub(crate) fn nvme_read(
    device: &File,
    opcode: NvmeOpcode,
    namespace: u32,
    dword_10: u32,
    data: &mut [u8],
) -> nix::Result<c_int> {
    let mut command = NvmeCommand {
        opcode: opcode as u8,
        namespace,
        data: data.as_mut_ptr() as u64,
        data_length: data.len().try_into().map_err(|_| Errno::EINVAL)?,
        dword_10,
        timeout_ms: COMMAND_TIMEOUT_MS,
        ..NvmeCommand::default()
    };
    // SAFETY: the layout is the kernel's, and `data` is writable for the stated length until the
    // call returns, by when the command has ended or been aborted.
    unsafe { ioctl::nvme_admin(device.as_raw_fd(), &mut command) }
}

pub(crate) struct ScsiReply {
    /// The command ended with the status GOOD.
    pub is_good: bool,
    pub sense: Vec<u8>,
    pub data: Vec<u8>,
}

/// Sends a command that reads up to `length` bytes. No data can go to the device.
pub(crate) fn scsi_read(device: &File, command: &[u8], length: u16) -> nix::Result<ScsiReply> {
    let mut data = vec![0u8; length.into()];
    let mut sense = [0u8; 32];
    let mut header = ScsiCommand {
        interface: b'S'.into(),
        direction: if length == 0 { SG_DXFER_NONE } else { SG_DXFER_FROM_DEV },
        command_length: command.len().try_into().map_err(|_| Errno::EINVAL)?,
        command: command.as_ptr(),
        data_length: length.into(),
        data: data.as_mut_ptr().cast(),
        sense_capacity: sense.len() as u8,
        sense: sense.as_mut_ptr(),
        timeout_ms: COMMAND_TIMEOUT_MS,
        ..ScsiCommand::default()
    };
    // SAFETY: the layout is the kernel's, and each pointer is valid for its stated length until
    // the call returns. The kernel only reads `command`.
    unsafe { ioctl::sg_io(device.as_raw_fd(), &mut header) }?;
    if header.host_status != 0 && header.sense_length == 0 {
        return Err(Errno::EIO);
    }
    let sense = sense.iter().copied().take(header.sense_length.into()).collect();
    Ok(ScsiReply { is_good: header.status == 0 && header.host_status == 0, sense, data })
}

/// Asks for the size of an extended attribute that no file has. `file` may be opened with O_PATH.
pub(crate) fn look_for_attribute(file: &File) -> nix::Result<()> {
    let size = format!("/proc/self/fd/{}", file.as_raw_fd()).with_nix_path(|path| {
        // SAFETY: both strings end in a NUL and are only read. With a size of 0 nothing is written.
        unsafe {
            libc::getxattr(path.as_ptr(), c"security.nodewell".as_ptr(), std::ptr::null_mut(), 0)
        }
    })?;
    Errno::result(size).map(drop)
}

/// The state of the kernel's clock discipline.
pub(crate) fn clock_state() -> nix::Result<libc::timex> {
    // SAFETY: `timex` holds only integers, for which zero is valid.
    let mut state: libc::timex = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is valid. With `modes` zero the call changes nothing.
    Errno::result(unsafe { libc::adjtimex(&mut state) })?;
    Ok(state)
}

/// Looks names up in /etc/hosts and DNS alone, whatever nsswitch.conf says. Any other source is a
/// plug-in built for the host's glibc, which a static binary cannot safely load.
#[cfg(target_env = "gnu")]
pub fn resolve_names_without_plugins() {
    unsafe extern "C" {
        fn __nss_configure_lookup(
            database: *const libc::c_char,
            sources: *const libc::c_char,
        ) -> c_int;
    }
    // SAFETY: the signature is that of nss.h, and both strings end in a NUL and are only read.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}
