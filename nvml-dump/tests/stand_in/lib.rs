//! A stand-in for libnvidia-ml.so.1 with three H100s. `STAND_IN_FAULT` names a fault of the second.
#![allow(unsafe_code, non_snake_case)]

use std::sync::Mutex;

const INVALID_ARGUMENT: u32 = 2;
const NOT_SUPPORTED: u32 = 3;
const LINKS: u32 = 18;

/// A GPU's handle is its index and one.
type Gpu = usize;

/// The real library has such a lock, so one call that hangs holds up the rest.
static LOCK: Mutex<()> = Mutex::new(());

fn fault() -> String {
    std::env::var("STAND_IN_FAULT").unwrap_or_default()
}

fn has(gpu: Gpu, name: &str) -> bool {
    gpu == 2 && fault() == name
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

fn answer<T>(gpu: Gpu, out: &mut T, value: T) -> u32 {
    let _held = LOCK.lock();
    *out = value;
    if has(gpu, "reset-required") { 16 } else { 0 }
}

/// For what a consumer's card lacks.
fn optional<T>(gpu: Gpu, out: &mut T, value: T) -> u32 {
    if has(gpu, "consumer") { NOT_SUPPORTED } else { answer(gpu, out, value) }
}

fn text<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0))
}

macro_rules! export {
    ($(fn $name:ident($($parameter:tt: $kind:ty),*) $body:block)*) => {
        $(#[unsafe(no_mangle)] extern "C" fn $name($($parameter: $kind),*) -> u32 $body)*
    };
}

#[repr(C)]
struct PciInfo([u8; 16], [u32; 5], [u8; 32]);

#[repr(C)]
struct FieldValue {
    field: u32,
    scope: u32,
    times: [i64; 2],
    kind: u32,
    code: u32,
    value: [u32; 2],
}

#[repr(C)]
struct FabricInfo {
    version: u32,
    cluster: [u8; 16],
    status: u32,
    clique: u32,
    state: u8,
    health: u32,
}

export! {
    fn nvmlInit_v2() {
        match &*fault() {
            "mismatch" => 18,
            "no-driver" => 9,
            "start-hangs" => hang(),
            _ => 0,
        }
    }
    fn nvmlInitWithFlags(_: u32) { nvmlInit_v2() }
    fn nvmlShutdown() { 0 }
    fn nvmlDeviceGetCount_v2(out: &mut u32) { answer(0, out, 3) }
    fn nvmlDeviceGetHandleByIndex_v2(index: u32, out: &mut Gpu) {
        match index as Gpu + 1 {
            gpu if has(gpu, "lost") => 15,
            gpu if has(gpu, "unknown-error") => 999,
            gpu => answer(0, out, gpu),
        }
    }
    fn nvmlDeviceGetPciInfo_v3(gpu: Gpu, out: &mut PciInfo) {
        answer(0, out, PciInfo([0; 16], [0; 5], text(&format!("00000000:{gpu}B:00.0"))))
    }
    fn nvmlDeviceGetName(gpu: Gpu, out: &mut [u8; 30], _: u32) {
        answer(gpu, out, text("NVIDIA H100 80GB HBM3"))
    }
    fn nvmlDeviceGetUUID(gpu: Gpu, out: &mut [u8; 41], _: u32) {
        answer(gpu, out, text(&format!("GPU-5eed000{gpu}-0000-0000-0000-000000000000")))
    }
    fn nvmlDeviceGetSerial(gpu: Gpu, out: &mut [u8; 30], _: u32) {
        optional(gpu, out, text(&format!("165000000000{gpu}")))
    }
    fn nvmlDeviceGetTemperature(gpu: Gpu, _: u32, out: &mut u32) {
        if has(gpu, "hangs") {
            let _held = LOCK.lock();
            hang();
        }
        answer(gpu, out, if has(gpu, "hot") { 90 } else { 40 + gpu as u32 })
    }
    fn nvmlDeviceGetTemperatureThreshold(gpu: Gpu, which: u32, out: &mut u32) {
        answer(gpu, out, if which == 0 { 95 } else { 89 })
    }
    fn nvmlDeviceGetMemoryInfo(gpu: Gpu, out: &mut [u64; 3]) {
        answer(gpu, out, [80 << 30, 75 << 30, 5 << 30])
    }
    fn nvmlDeviceGetUtilizationRates(gpu: Gpu, out: &mut [u32; 2]) { answer(gpu, out, [97, 31]) }
    fn nvmlDeviceGetCurrentClocksEventReasons(gpu: Gpu, out: &mut u64) {
        answer(gpu, out, if has(gpu, "hot") { 0x48 } else if has(gpu, "brake") { 0x88 } else { 0x4 })
    }
    fn nvmlDeviceGetTotalEccErrors(gpu: Gpu, kind: u32, counter: u32, out: &mut u64) {
        let new = 2 * u64::from(has(gpu, "uncorrected"));
        optional(gpu, out, [[7, 5_000_000_000], [new, 1 + new]][kind as usize][counter as usize])
    }
    fn nvmlDeviceGetRemappedRows(gpu: Gpu, corrected: &mut u32, uncorrected: &mut u32, pending: &mut u32, failed: &mut u32) {
        (*corrected, *pending, *failed) = (2, has(gpu, "remap-pending").into(), has(gpu, "remap-failed").into());
        if has(gpu, "page-pending") { NOT_SUPPORTED } else { optional(gpu, uncorrected, 1) }
    }
    fn nvmlDeviceGetRetiredPagesPendingStatus(gpu: Gpu, out: &mut u32) { optional(gpu, out, 1) }
    fn nvmlDeviceGetFieldValues(gpu: Gpu, _: i32, out: &mut FieldValue) {
        // The half of the union that its type does not fill is left as it comes.
        (out.kind, out.code) = (1, if out.field == 230 { 0 } else { NOT_SUPPORTED });
        answer(gpu, &mut out.value, [if has(gpu, "needs-reboot") { 2 } else { 0 }, 0xdead])
    }
    fn nvmlDeviceGetGpuFabricInfoV(gpu: Gpu, out: &mut FabricInfo) {
        if out.version != 0x0200_0024 {
            return 25;
        }
        out.status = if has(gpu, "fabric-failed") { 999 } else { 0 };
        optional(gpu, &mut out.state, if has(gpu, "no-fabric-manager") { 2 } else { 3 })
    }
    fn nvmlDeviceGetNvLinkState(gpu: Gpu, link: u32, out: &mut u32) {
        let is_up = !(has(gpu, "link-down") && link == 5);
        if link < LINKS { optional(gpu, out, is_up.into()) } else { INVALID_ARGUMENT }
    }
    fn nvmlDeviceGetNvLinkErrorCounter(gpu: Gpu, link: u32, counter: u32, out: &mut u64) {
        let is_bad = has(gpu, "link-errors") && link == 3;
        answer(gpu, out, match counter {
            1 if is_bad => 900,
            2 => link.into(),
            _ => 0,
        })
    }
}
