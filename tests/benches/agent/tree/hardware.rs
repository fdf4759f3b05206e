//! CPUs, drives, GPUs and sensors, with the files that their drivers show.

use super::Tree;

macro_rules! captured {
    ($name:literal) => {
        include_bytes!(concat!("../../../../agent/tests/host/captures/", $name)).to_vec()
    };
}

const SENSORS_ON_A_CHIP: usize = 64;

impl Tree {
    pub(super) fn add_hardware(&mut self) {
        for name in
            ["meminfo", "vmstat", "uptime", "sys/kernel/osrelease", "sys/kernel/random/boot_id"]
        {
            self.write(format!("proc/{name}"), std::fs::read(format!("/proc/{name}")).unwrap());
        }
        for resource in ["cpu", "memory", "io"] {
            self.write(format!("proc/pressure/{resource}"), super::pods::CALM);
        }
        self.add_cpus();
        (0..self.shape.drives / 2).for_each(|number| self.add_drives(number));
        (0..self.shape.gpus).for_each(|number| self.add_gpu(number));
        while let left @ 1.. = self.shape.sensors - self.temperatures.len() {
            let device = format!("sys/devices/platform/coretemp.{}", self.temperatures.len());
            self.add_chip(&device, "coretemp", left.min(SENSORS_ON_A_CHIP));
        }
    }

    /// Two threads on each core, and two sockets.
    fn add_cpus(&self) {
        let (mut cpuinfo, times) = (String::new(), "4705 356 584 369917 230 0 27 0 0 0\n");
        let mut stat = format!("cpu  {times}");
        for cpu in 0..self.shape.cpus {
            cpuinfo += &format!("processor\t: {cpu}\nmodel name\t: Large CPU\nflags\t\t: fpu\n\n");
            stat += &format!("cpu{cpu} {times}");
            self.fill(
                &format!("sys/devices/system/cpu/cpu{cpu}"),
                &[
                    ("topology/core_id", &(cpu / 2).to_string()),
                    ("topology/physical_package_id", &(cpu / 2 % 2).to_string()),
                    ("thermal_throttle/core_throttle_count", "0"),
                    ("thermal_throttle/core_throttle_total_time_ms", "0"),
                    ("thermal_throttle/package_throttle_count", "0"),
                    ("thermal_throttle/package_throttle_total_time_ms", "0"),
                ],
            );
        }
        self.write("proc/cpuinfo", cpuinfo);
        self.write("proc/stat", stat);
    }

    /// One of each kind, with a SMART dump and a temperature.
    fn add_drives(&mut self, number: usize) {
        let (name, serial) = (format!("nvme{number}"), format!("NVME{number:04}"));
        let pci = self.add_pci(0x10 + number, "0x010802", "144d", "nvme");
        let controller = format!("{pci}/nvme/{name}");
        let names = [("model", "Fast SSD"), ("serial", &serial), ("firmware_rev", "1.0")];
        self.fill(&controller, &names);
        self.fill(&controller, &[("state", "live"), (&format!("{name}n1/size"), "1875385008")]);
        self.link(format!("{controller}/device"), format!("/{pci}"));
        self.link(format!("sys/class/nvme/{name}"), format!("/{controller}"));
        self.add_chip(&controller, "nvme", 1);
        let mut identify = captured!("nvme-identify-controller.bin");
        identify[4..24].copy_from_slice(format!("{serial:20}").as_bytes());
        let mut health = captured!("nvme-smart-healthy.bin");
        health[3] = 100;
        self.write(format!("run/nodewell/smart/{name}/nvme-identify.bin"), identify);
        self.write(format!("run/nodewell/smart/{name}/nvme-smart-log.bin"), health);

        let (name, serial) =
            (format!("sd{}", (b'a' + number as u8) as char), format!("SATA{number:04}"));
        let device = format!(
            "sys/devices/pci0000:00/0000:00:1f.2/ata{number}/host{number}/target{number}:0:0/{number}:0:0:0"
        );
        self.fill(&device, &[("vendor", "ATA"), ("model", "Big Disk"), ("state", "running")]);
        self.fill(&device, &[("power/runtime_status", "active")]);
        self.write(format!("{device}/vpd_pg80"), [&[0, 0x80, 0, 8], serial.as_bytes()].concat());
        let block = format!("{device}/block/{name}");
        self.fill(&block, &[("size", "7814037168"), ("queue/rotational", "0")]);
        self.link(format!("{block}/device"), format!("/{device}"));
        self.link(format!("sys/block/{name}"), format!("/{block}"));
        self.add_chip(&device, "drivetemp", 1);
        let mut identify = captured!("ata-identify.bin");
        for (offset, byte) in format!("{serial:20}").bytes().enumerate() {
            identify[20 + (offset ^ 1)] = byte;
        }
        let dump = |file, page| self.write(format!("run/nodewell/smart/{name}/{file}"), page);
        dump("ata-identify.bin", identify);
        dump("ata-smart-data.bin", captured!("ata-smart-data.bin"));
        dump("ata-smart-thresholds.bin", captured!("ata-smart-thresholds.bin"));
        dump("ata-smart-status", b"passed\n".to_vec());
    }

    fn add_gpu(&mut self, number: usize) {
        let device = self.add_pci(0x80 + number, "0x030000", "1002", "amdgpu");
        self.fill(
            &device,
            &[
                ("uevent", "DRIVER=amdgpu"),
                ("gpu_busy_percent", "40"),
                ("mem_info_vram_total", "68702699520"),
                ("mem_info_vram_used", "10960896"),
                ("ras/umc_err_count", "ue: 0\nce: 0"),
                ("ras/gfx_err_count", "ue: 0\nce: 0"),
            ],
        );
        self.add_drm(&device, &[&format!("card{number}"), &format!("renderD{}", 128 + number)]);
        self.add_chip(&device, "amdgpu", 3);
    }

    fn add_pci(&self, bus: usize, class: &str, vendor: &str, driver: &str) -> String {
        let (address, id) = (format!("0000:{bus:02x}:00.0"), format!("{vendor}:740f"));
        let device = self.files.add_pci(&address, class, &id, driver);
        self.fill(
            &device,
            &[
                ("power/runtime_status", "active"),
                ("current_link_width", "16"),
                ("max_link_width", "16"),
                ("current_link_speed", "16.0 GT/s PCIe"),
                ("max_link_speed", "16.0 GT/s PCIe"),
                ("aer_dev_correctable", "RxErr 0\nTOTAL_ERR_COR 0"),
                ("aer_dev_nonfatal", "DLP 0\nTOTAL_ERR_NONFATAL 0"),
                ("aer_dev_fatal", "DLP 0\nTOTAL_ERR_FATAL 0"),
            ],
        );
        device
    }

    fn add_chip(&mut self, device: &str, name: &str, sensors: usize) {
        let entry = format!("hwmon{}", self.temperatures.len());
        let chip = self.files.add_chip(&entry, device, &[("name", name)]);
        for number in 1..=sensors {
            let label = format!("Sensor {number}");
            let files =
                [("input", "45000"), ("label", &label), ("max", "85000"), ("crit", "95000")];
            for (suffix, value) in files {
                self.fill(&chip, &[(&format!("temp{number}_{suffix}"), value)]);
            }
            self.temperatures.push(self.path().join(format!("{chip}/temp{number}_input")));
        }
    }
}
