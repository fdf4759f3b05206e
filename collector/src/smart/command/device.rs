//! An open drive, and the SCSI exchange that ATA and SCSI commands share.

use std::fmt::Display;
use std::fs::File;

use nodewell_proto::{Obstacle, Unread};

use crate::smart::sense;
use crate::sys::{self, ScsiReply};
use crate::unread::{Read, asleep, failed, unread};

pub(super) struct Device {
    pub path: String,
    pub file: File,
}

/// What answers SCSI commands. Tests put a scripted drive here.
pub(super) trait Target {
    fn path(&self) -> &str;

    fn send(&self, command: &[u8], length: u16) -> Read<ScsiReply>;

    /// Sends a command, and gives its data if it succeeded.
    fn read(&self, command: &[u8], length: u16) -> Read<Vec<u8>> {
        let reply = self.send(command, length)?;
        match sense::codes(&reply.sense).map(|(key, ..)| key) {
            _ if reply.is_good => Ok(reply.data),
            // The sense key is NO SENSE or RECOVERED ERROR.
            Some(0 | 1) => Ok(reply.data),
            Some(sense::ILLEGAL_REQUEST | sense::ABORTED) => {
                Err(self
                    .refusal(Obstacle::Unsupported, "does not offer SMART, or has it switched off"))
            }
            Some(sense::NOT_READY) if sense::is_in_standby(&reply.sense) => Err(asleep()),
            key => Err(self.refusal(
                Obstacle::Failed,
                format!("answered with sense key {:#x}", key.unwrap_or(0)),
            )),
        }
    }

    fn refusal(&self, obstacle: Obstacle, what: impl Display) -> Unread {
        unread(obstacle, format!("{} {what}", self.path()))
    }
}

impl Target for Device {
    fn path(&self) -> &str {
        &self.path
    }

    fn send(&self, command: &[u8], length: u16) -> Read<ScsiReply> {
        sys::scsi_read(&self.file, command, length).map_err(|error| failed(&self.path, error))
    }
}
