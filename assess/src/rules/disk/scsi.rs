//! The health logs of a SAS disk.

use nodewell_proto::{Grade, Smart};

use super::{Settings, replace, sectors};
use crate::builder::CheckBuilder;

/// The additional sense code of the drive's warnings, as against its prediction of failure.
const WARNING: u32 = 0x0b;

pub(super) fn grade(check: &mut CheckBuilder, smart: &Smart, policy: &Settings) {
    let Some(scsi) = &smart.scsi else { return };
    if scsi.exception_code != 0 {
        check.note(
            "exception",
            format!("{:02x}/{:02x}", scsi.exception_code, scsi.exception_qualifier),
        );
    }
    if scsi.exception_code == WARNING {
        if scsi.exception_qualifier == 0x01 {
            let summary = "the drive warns that it is too hot";
            check.fault(Grade::Warn, "exception", summary, super::COOL_IT).recurring();
        } else {
            let summary = "the drive has raised a warning";
            replace(check, Grade::Warn, "exception", summary, super::REPLACE_IF_IT_STAYS);
        }
    }
    sectors::reallocated(check, "grown_defects", "grown defect", scsi.grown_defects, policy);
    sectors::uncorrectable(
        check,
        "uncorrected_errors",
        "uncorrected error",
        scsi.uncorrected_errors,
        policy,
    );
}
