//! What only root can read of the host's past: the BMC's event log, and the crashes in pstore.

mod bmc;
mod pstore;

use nodewell_proto::{Platform, Unread};

use crate::Root;
use crate::unread::{ReadExt, failed};

/// Fails if either source is denied, so that an unprivileged run does not overwrite a good dump.
pub fn read_platform(root: &Root) -> Result<Platform, Unread> {
    let device = root.open_file(bmc::DEVICE, nix::fcntl::OFlag::O_RDONLY);
    let device = device.map_err(|error| failed(bmc::DEVICE, error)).optional()?;
    let crashes = pstore::crashes(root)?;
    Ok(Platform {
        bmc: device.map(|device| bmc::read(&device, root.now())),
        has_pstore: crashes.is_some(),
        crashes: crashes.unwrap_or_default(),
        ..Platform::default()
    })
}
