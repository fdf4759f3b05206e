//! The kernel's log, from a reader or else from a dump, and the counters that stand in for it.

use nodewell_proto::{KernelCounters, KernelLog};

use super::reader::KernelLogReader;
use crate::probe::{Found, Pace, Probe};
use crate::unread::ReadExt;
use crate::{Root, dump};

pub(crate) fn probes(reader: Option<KernelLogReader>) -> Vec<Probe> {
    vec![Probe::new("kernel-log", Pace::Live, KernelLog::default(), move |root| {
        let own = reader.as_ref().and_then(KernelLogReader::read);
        let log = own.inspect(|log| dump::record(root, log)).or_else(|| dumped(root));
        let has_log = log.as_ref().is_some_and(|log| log.unread.is_none() && !log.stale);
        let mut found = Found::from(log);
        if !has_log {
            found.probes.push(Probe::new(
                "counters",
                Pace::Slow,
                KernelCounters::default(),
                counters,
            ));
        }
        found
    })]
}

fn dumped(root: &Root) -> Option<KernelLog> {
    let loaded = match dump::load::<KernelLog>(root) {
        Ok(loaded) => loaded?,
        Err(why) => return Some(KernelLog { unread: Some(why), ..KernelLog::default() }),
    };
    let log = loaded.data;
    (log.boot_id == crate::sources::host::boot_id(root)).then(|| KernelLog {
        now_seconds: log.now_seconds.map(|then| then.saturating_add(loaded.age_seconds)),
        stale: loaded.is_stale || log.stale,
        ..log
    })
}

fn counters(root: &Root) -> KernelCounters {
    let (kernel, interfaces) = (root.dir("/proc/sys/kernel"), root.dir("/sys/class/net"));
    let mut counters = KernelCounters::default();
    counters.tainted = kernel.number("tainted").if_present(&mut counters.unread);
    counters.hung_task_warnings =
        kernel.number("hung_task_warnings").if_present(&mut counters.unread);
    for name in interfaces.list().unwrap_or_default() {
        let interface = interfaces.dir(&name);
        if interface.has("device") {
            let queues = interface.dir("queues");
            let names = queues.list().unwrap_or_default();
            let of_queue = |queue: &String| queues.dir(queue).number::<u64>("tx_timeout").ok();
            let timeouts =
                names.iter().filter(|queue| queue.starts_with("tx-")).filter_map(of_queue);
            counters
                .transmit_timeouts
                .extend(timeouts.reduce(u64::saturating_add).map(|sum| (name, sum)));
        }
    }
    counters
}
