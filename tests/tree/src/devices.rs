//! Devices, with the files that their drivers show.

use crate::Tree;

const GIB_IN_KIB: u64 = 1 << 20;

impl Tree {
    /// In GiB.
    pub fn set_memory(&self, available: u64, swap: u64, swap_used: u64) {
        let lines = [
            ("MemTotal", 64),
            ("MemAvailable", available),
            ("SwapTotal", swap),
            ("SwapFree", swap - swap_used),
        ];
        self.write(
            "proc/meminfo",
            lines.map(|(key, gib)| format!("{key}: {} kB\n", gib * GIB_IN_KIB)).concat(),
        );
    }

    /// Gives the device's directory, which is below a port with 16 lanes.
    pub fn add_pci(&self, address: &str, class: &str, id: &str, driver: &str) -> String {
        let port = "sys/devices/pci0000:00/0000:00:01.0";
        let device = format!("{port}/{address}");
        let (vendor, model) = id.split_once(':').unwrap();
        self.write(format!("{port}/max_link_width"), "16\n");
        self.fill(
            &device,
            &[
                ("class", class),
                ("vendor", &format!("0x{vendor}")),
                ("device", &format!("0x{model}")),
            ],
        );
        self.link(format!("sys/bus/pci/devices/{address}"), format!("/{device}"));
        if !driver.is_empty() {
            self.link(format!("{device}/driver"), format!("/sys/bus/pci/drivers/{driver}"));
        }
        device
    }

    pub fn add_drm(&self, device: &str, nodes: &[&str]) {
        for node in nodes {
            self.link(format!("{device}/drm/{node}/device"), "../..");
            self.link(format!("sys/class/drm/{node}"), format!("/{device}/drm/{node}"));
            self.write(format!("dev/dri/{node}"), "");
        }
    }

    pub fn add_amd_gpu(&self, address: &str, nodes: &[&str]) -> String {
        let device = self.add_pci(address, "0x030000", "1002:744c", "amdgpu");
        self.add_drm(&device, nodes);
        device
    }

    /// Gives the chip's directory.
    pub fn add_chip(&self, entry: &str, device: &str, files: &[(&str, &str)]) -> String {
        let chip = format!("{device}/hwmon/{entry}");
        self.fill(&chip, files);
        self.link(format!("{chip}/device"), "../..");
        self.link(format!("sys/class/hwmon/{entry}"), format!("/{chip}"));
        chip
    }

    /// A port at 10 Gb/s on a card of its own. Gives the interface's directory.
    pub fn add_nic(&self, name: &str, address: &str, driver: &str) -> String {
        let device = self.add_pci(address, "0x020000", "8086:1593", driver);
        let interface = format!("{device}/net/{name}");
        self.fill(
            &interface,
            &[("flags", "0x1003"), ("carrier", "1"), ("speed", "10000"), ("duplex", "full")],
        );
        self.link(format!("{interface}/device"), "../..");
        self.link(format!("sys/class/net/{name}"), format!("/{interface}"));
        interface
    }

    /// An H100 under NVIDIA's driver. Gives the device's directory.
    pub fn add_nvidia_gpu(&self, address: &str) -> String {
        let information = "Model: \t\t NVIDIA H100 80GB HBM3\nGPU Excluded:\t No\n";
        self.write(format!("proc/driver/nvidia/gpus/{address}/information"), information);
        self.add_pci(address, "0x030200", "10de:2330", "nvidia")
    }
}
