//! Adds to a check the faults of its subject that the kernel has logged.

use super::CheckBuilder;
use crate::logged::KEY_PREFIX;

impl CheckBuilder<'_, '_> {
    pub(super) fn add_logged_faults(&mut self) {
        let (check, findings) = (&self.check, &mut self.context.logged.findings);
        let own = findings.extract_if(.., |it| check.key() == (it.id.name(), &*it.identity));
        let mut own: Vec<_> = own.collect();
        // The worst finding comes last, so that its line is the one left in the evidence.
        own.sort_by_key(|finding| finding.grade);
        // The log tells what went wrong, and never that a device is sound.
        let is_measured = self.is_measured;
        for finding in own {
            self.boot_counter(finding.key, finding.count, finding.window);
            self.note("kernel_line", finding.line);
            let Some(grade) = finding.grade else { continue };
            let fault = self.fault(grade, finding.key, finding.summary, finding.advice);
            fault.remedy(finding.remedy).0.latched = finding.is_latched;
        }
        self.is_measured = is_measured;
    }

    /// For a fault that comes from the kernel's log, whether that log is being read. None for any
    /// other fault.
    pub(super) fn is_log_read_for(&self, key: &str) -> Option<bool> {
        key.starts_with(KEY_PREFIX).then_some(self.context.logged.is_read)
    }
}
