//! The health logs of a SAS disk.

use nodewell_proto::{Grade, Smart};

use super::sectors;
use crate::draft::Draft;

/// The additional sense code of the drive's warnings, as against its prediction of failure.
const WARNING: u32 = 0x0b;

pub(super) fn grade(draft: &mut Draft, smart: &Smart) {
    let Some(scsi) = &smart.scsi else { return };
    if scsi.exception_code != 0 {
        draft.note(
            "exception",
            format!("{:02x}/{:02x}", scsi.exception_code, scsi.exception_qualifier),
        );
    }
    if scsi.exception_code == WARNING {
        let (summary, advice) = match scsi.exception_qualifier {
            0x01 => ("the drive warns that it is too hot", super::COOL_IT),
            _ => ("the drive has raised a warning", super::REPLACE_IF_IT_STAYS),
        };
        draft.fault(Grade::Warn, "exception", summary, advice);
    }
    sectors::reallocated(draft, "grown_defects", "grown defect", scsi.grown_defects);
    sectors::uncorrectable(
        draft,
        "uncorrected_errors",
        "uncorrected error",
        scsi.uncorrected_errors,
    );
}
