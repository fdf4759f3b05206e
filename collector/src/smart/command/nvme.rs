//! The admin commands for an NVMe controller.

use nodewell_proto::{DiskProtocol, Obstacle};

use super::device::{Device, Target};
use crate::smart::{Page, Pages, nvme};
use crate::sys::{self, NvmeOpcode};
use crate::unread::{Read, failed};

pub(super) fn pages(device: &Device) -> Read<Pages> {
    const CONTROLLER: u32 = 1;
    let mut pages = Pages::new(DiskProtocol::Nvme);
    let identify = read(device, NvmeOpcode::Identify, 0, CONTROLLER, nvme::IDENTIFY_BYTES)?;
    let log = |id: u32, bytes: usize| {
        let last_dword = bytes as u32 / 4 - 1;
        read(device, NvmeOpcode::GetLogPage, u32::MAX, last_dword << 16 | id, bytes)
    };
    pages.bytes.insert(Page::NvmeSmartLog, log(0x02, nvme::HEALTH_BYTES)?);
    if nvme::has_self_tests(&identify) {
        pages.add_optional(Page::NvmeSelfTestLog, log(0x06, nvme::SELF_TEST_BYTES));
    }
    pages.bytes.insert(Page::NvmeIdentify, identify);
    Ok(pages)
}

fn read(
    device: &Device,
    opcode: NvmeOpcode,
    namespace: u32,
    dword_10: u32,
    bytes: usize,
) -> Read<Vec<u8>> {
    let mut data = vec![0; bytes];
    match sys::nvme_read(&device.file, opcode, namespace, dword_10, &mut data) {
        Ok(0) => Ok(data),
        Ok(status) => {
            Err(device.refusal(Obstacle::Failed, format!("answered with status {status:#x}")))
        }
        Err(error) => Err(failed(&device.path, error)),
    }
}
