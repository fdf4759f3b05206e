//! Whether an AMD or an Intel GPU says that heat holds it back.

use crate::root::Dir;
use crate::sources::is_numbered;

/// The thermal bits of `indep_throttle_status`. The lower bits are power limits, which are normal
/// under load.
const AMD_HEAT_BITS: u64 = 0xffff << 32;
const INTEL_HEAT_REASONS: [&str; 4] = ["thermal", "prochot", "ratl", "vr_thermalert"];

/// None if the driver does not tell. The GPU must be awake, or this wakes it.
pub(super) fn is_throttled_by_heat(device: &Dir, driver: &str, card: &str) -> Option<bool> {
    match driver {
        "amdgpu" => amd(&device.root.head(&device.join("gpu_metrics"), 4096).ok()?),
        "i915" => intel(
            numbered(&device.root.dir("/sys/class/drm").dir(card).dir("gt"), "gt"),
            "throttle_",
        ),
        "xe" => {
            let tiles = numbered(device, "tile");
            intel(tiles.iter().flat_map(|tile| numbered(tile, "gt")).collect(), "freq0/throttle/")
        }
        _ => None,
    }
}

/// The table begins with its size and the two numbers of its layout.
fn amd(metrics: &[u8]) -> Option<bool> {
    let offset = match metrics.get(2..4)? {
        [1, 3] => 112,
        [2, 2..=4] => 120,
        _ => return None,
    };
    let status = u64::from_le_bytes(*metrics.get(offset..)?.first_chunk()?);
    // The driver fills what it does not know with ones.
    (status != u64::MAX).then_some(status & AMD_HEAT_BITS != 0)
}

fn intel(engines: Vec<Dir>, prefix: &str) -> Option<bool> {
    let reasons = |engine: &Dir| {
        INTEL_HEAT_REASONS.map(|reason| engine.flag(&format!("{prefix}reason_{reason}")).ok())
    };
    engines.iter().flat_map(reasons).flatten().reduce(|one, other| one || other)
}

fn numbered<'a>(dir: &Dir<'a>, prefix: &str) -> Vec<Dir<'a>> {
    let names = dir.list().unwrap_or_default();
    names.iter().filter(|name| is_numbered(name, prefix)).map(|name| dir.dir(name)).collect()
}
