//! Calls into NVML. Each function is declared as nvml.h has it.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use nodewell_proto::NvmlFailure;

/// A call's `nvmlReturn_t`, if that is not success.
#[derive(Clone, Copy)]
pub struct Error {
    pub call: &'static str,
    pub code: u32,
}

impl From<Error> for NvmlFailure {
    fn from(Error { call, code }: Error) -> Self {
        Self { call: call.into(), code: Some(code), behind_another: false }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

pub const FUNCTION_NOT_FOUND: u32 = 13;
/// No name, UUID or serial number is longer.
const TEXT_BYTES: usize = 96;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Device(*mut c_void);

/// `nvmlPciInfo_t`
#[derive(Default)]
#[repr(C)]
struct PciInfo {
    legacy_bus_id: [u8; 16],
    numbers: [c_uint; 5],
    bus_id: [u8; 32],
}

/// `nvmlFieldValue_t`
#[derive(Default)]
#[repr(C)]
struct FieldValue {
    field: c_uint,
    scope: c_uint,
    times: [i64; 2],
    kind: c_uint,
    code: c_uint,
    value: u64,
}

/// `nvmlGpuFabricInfo_v2_t`
#[derive(Default)]
#[repr(C)]
struct FabricInfo {
    version: c_uint,
    cluster: [u8; 16],
    status: c_uint,
    clique: c_uint,
    state: u8,
    health: c_uint,
}

/// One thread's handle on the library.
#[derive(Clone)]
pub struct Library {
    library: &'static libloading::Library,
    /// The function that was entered last. It tells another thread where this one hangs.
    last_call: Arc<Mutex<&'static str>>,
}

/// Calls a function with arguments of the given types.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $kind:ty)*) => {{
        let (library, call): (&Library, &'static str) = ($library, $name);
        *library.last_call.lock().unwrap_or_else(PoisonError::into_inner) = call;
        let invoke = |function: libloading::Symbol<unsafe extern "C" fn($($kind),*) -> c_uint>| {
            // SAFETY: each pointer is to a value that is as large as the function writes.
            unsafe { function($($argument),*) }
        };
        // SAFETY: the types are those that nvml.h gives the function of this name.
        match unsafe { library.library.get(call) }.map_or(FUNCTION_NOT_FOUND, invoke) {
            0 => Ok(()),
            code => Err(Error { call, code }),
        }
    }};
}

impl Library {
    /// The library is never unloaded, since a thread may hang in it.
    pub fn load(path: &OsStr) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: NVML's initialisers ask nothing of the program that loads it.
        let library = unsafe { libloading::Library::new(path) }?;
        Ok(Self { library: Box::leak(Box::new(library)), last_call: Arc::default() })
    }

    pub fn for_another_thread(&self) -> Self {
        Self { library: self.library, last_call: Arc::default() }
    }

    pub fn last_call(&self) -> &'static str {
        *self.last_call.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the library, and gives the number of GPUs.
    pub fn start(&self) -> Result<u32> {
        let mut count = 0;
        call!(self, "nvmlInit_v2")?;
        call!(self, "nvmlDeviceGetCount_v2", &raw mut count => *mut c_uint).map(|()| count)
    }

    pub fn stop(&self) -> Result<()> {
        call!(self, "nvmlShutdown")
    }

    pub fn device(&self, index: u32) -> Result<Device> {
        let mut device = Device(std::ptr::null_mut());
        call!(self, "nvmlDeviceGetHandleByIndex_v2", index => c_uint, &raw mut device => *mut Device)?;
        Ok(device)
    }

    /// Such as `00000000:3B:00.0`.
    pub fn bus_id(&self, device: Device) -> Result<String> {
        let mut info = PciInfo::default();
        call!(self, "nvmlDeviceGetPciInfo_v3", device => Device, &raw mut info => *mut PciInfo)?;
        Ok(text(&info.bus_id))
    }

    pub fn name(&self, device: Device) -> Result<String> {
        self.text("nvmlDeviceGetName", device)
    }

    pub fn uuid(&self, device: Device) -> Result<String> {
        self.text("nvmlDeviceGetUUID", device)
    }

    pub fn serial(&self, device: Device) -> Result<String> {
        self.text("nvmlDeviceGetSerial", device)
    }

    pub fn celsius(&self, device: Device) -> Result<u32> {
        self.number_of("nvmlDeviceGetTemperature", device, 0)
    }

    pub fn celsius_threshold(&self, device: Device, threshold: u32) -> Result<u32> {
        self.number_of("nvmlDeviceGetTemperatureThreshold", device, threshold)
    }

    /// The total, the free and the used bytes.
    pub fn memory(&self, device: Device) -> Result<[u64; 3]> {
        self.value("nvmlDeviceGetMemoryInfo", device)
    }

    /// How busy the GPU and its memory are, in percent.
    pub fn utilization(&self, device: Device) -> Result<[u32; 2]> {
        self.value("nvmlDeviceGetUtilizationRates", device)
    }

    /// The function got a new name in release 535, and the old one is deprecated.
    pub fn clock_events(&self, device: Device) -> Result<u64> {
        match self.value("nvmlDeviceGetCurrentClocksEventReasons", device) {
            Err(Error { code: FUNCTION_NOT_FOUND, .. }) => {
                self.value("nvmlDeviceGetCurrentClocksThrottleReasons", device)
            }
            other => other,
        }
    }

    pub fn has_page_to_retire(&self, device: Device) -> Result<bool> {
        self.value::<u32>("nvmlDeviceGetRetiredPagesPendingStatus", device).map(|state| state != 0)
    }

    pub fn ecc_errors(&self, device: Device, kind: u32, counter: u32) -> Result<u64> {
        self.counter_of("nvmlDeviceGetTotalEccErrors", device, kind, counter)
    }

    /// The rows remapped for corrected and for uncorrected errors, and whether one waits or failed.
    pub fn remapped_rows(&self, device: Device) -> Result<[u32; 4]> {
        let [mut corrected, mut uncorrected, mut pending, mut failed] = [0; 4];
        call!(self, "nvmlDeviceGetRemappedRows", device => Device,
            &raw mut corrected => *mut c_uint, &raw mut uncorrected => *mut c_uint,
            &raw mut pending => *mut c_uint, &raw mut failed => *mut c_uint)?;
        Ok([corrected, uncorrected, pending, failed])
    }

    pub fn is_link_up(&self, device: Device, link: u32) -> Result<bool> {
        self.number_of("nvmlDeviceGetNvLinkState", device, link).map(|state| state == 1)
    }

    pub fn link_errors(&self, device: Device, link: u32, counter: u32) -> Result<u64> {
        self.counter_of("nvmlDeviceGetNvLinkErrorCounter", device, link, counter)
    }

    /// The state of the registration with the fabric, and its outcome.
    pub fn fabric(&self, device: Device) -> Result<(u32, u32)> {
        let mut info = FabricInfo {
            version: size_of::<FabricInfo>() as u32 | 2 << 24,
            ..FabricInfo::default()
        };
        call!(self, "nvmlDeviceGetGpuFabricInfoV", device => Device, &raw mut info => *mut FabricInfo)?;
        Ok((info.state.into(), info.status))
    }

    /// A field that holds a count or an enum.
    pub fn field(&self, device: Device, field: u32, scope: u32) -> Result<u64> {
        const CALL: &str = "nvmlDeviceGetFieldValues";
        let mut value = FieldValue { field, scope, ..FieldValue::default() };
        call!(self, CALL, device => Device, 1 => c_int, &raw mut value => *mut FieldValue)?;
        // The value is a union, which only the wide types fill.
        let [a, b, c, d, ..] = value.value.to_ne_bytes();
        match (value.code, value.kind) {
            (0, 2..=4) => Ok(value.value),
            (0, 6) => Ok(u16::from_ne_bytes([a, b]).into()),
            (0, _) => Ok(u32::from_ne_bytes([a, b, c, d]).into()),
            (code, _) => Err(Error { call: CALL, code }),
        }
    }

    fn text(&self, name: &'static str, device: Device) -> Result<String> {
        let mut bytes = [0; TEXT_BYTES];
        call!(self, name, device => Device, bytes.as_mut_ptr() => *mut u8, TEXT_BYTES as c_uint => c_uint)?;
        Ok(text(&bytes))
    }

    fn value<T: Default>(&self, name: &'static str, device: Device) -> Result<T> {
        let mut value = T::default();
        call!(self, name, device => Device, &raw mut value => *mut T).map(|()| value)
    }

    fn number_of(&self, name: &'static str, device: Device, which: u32) -> Result<u32> {
        let mut value = 0;
        call!(self, name, device => Device, which => c_uint, &raw mut value => *mut c_uint)
            .map(|()| value)
    }

    fn counter_of(
        &self,
        name: &'static str,
        device: Device,
        first: u32,
        second: u32,
    ) -> Result<u64> {
        let mut value = 0;
        call!(self, name, device => Device, first => c_uint, second => c_uint, &raw mut value => *mut u64)?;
        Ok(value)
    }
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes)
        .map(|text| text.to_string_lossy().into_owned())
        .unwrap_or_default()
}
