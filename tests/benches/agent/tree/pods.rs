//! Pods under cgroup v2 and systemd, each with two containers, a network link and two mounts.

use super::{Tree, overwrite};

pub(super) const CALM: &str = "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n\
                               full avg10=0.00 avg60=0.00 avg300=0.00 total=0\n";
/// A real group has about so many files that nobody here reads, and a listing passes them all.
const OTHER_FILES: usize = 50;

impl Tree {
    pub(super) fn add_pods(&mut self) {
        self.write("sys/fs/cgroup/cgroup.controllers", "cpu io memory pids\n");
        self.write("proc/1/comm", "systemd\n");
        let mut mountinfo = String::from("1 0 259:1 / / rw - ext4 /dev/nvme0n1p1 rw\n");
        let mut mounts = String::from("/dev/nvme0n1p1 / ext4 rw 0 0\n");
        for pod in 0..self.shape.pods {
            self.add_pod(pod < self.shape.runs);
            self.fill(&format!("sys/class/net/veth{pod:08x}"), &[("carrier", "1")]);
            for path in
                [format!("/var/lib/kubelet/pods/{pod}/token"), format!("/run/containerd/{pod}")]
            {
                mountinfo += &format!("{} 1 0:{pod} / {path} rw - tmpfs tmpfs rw\n", 100 + pod);
                mounts += &format!("tmpfs {path} tmpfs rw 0 0\n");
            }
        }
        self.write("proc/1/mountinfo", mountinfo);
        self.write("proc/1/mounts", mounts);
    }

    pub fn replace_a_run(&mut self) {
        let oldest = self.runs.remove(0);
        // All at once, as the kernel removes a group.
        let ended = self.path().join("ended");
        std::fs::rename(self.path().join(group_of(oldest)), &ended).unwrap();
        std::fs::remove_dir_all(ended).unwrap();
        self.add_pod(true);
    }

    pub(super) fn advance_run(&self, pod: usize) {
        let steps = self.path().join(container_of(pod, 1));
        let [microseconds, bytes] = [(); 2].map(|()| fastrand::u32(1 << 30..1 << 31));
        overwrite(&steps.join("cpu.stat"), &format!("usage_usec {microseconds}"));
        overwrite(&steps.join("memory.current"), &bytes.to_string());
    }

    fn add_pod(&mut self, is_a_run: bool) {
        let pod = self.pods_so_far;
        self.pods_so_far += 1;
        self.runs.extend(is_a_run.then_some(pod));
        let command = match is_a_run {
            true => format!("sh\0-c\0wait\0nodewell-sandbox\0nodewell-{pod:012}\0"),
            false => "server\0".to_owned(),
        };
        for (container, command, limit) in [(0, "pause\0", "max"), (1, &command, "4294967296")] {
            let pid = (1000 + 2 * pod + container).to_string();
            self.write(format!("proc/{pid}/cmdline"), command);
            self.fill(&format!("proc/{pid}"), &[("comm", command.split('\0').next().unwrap())]);
            self.add_container(&container_of(pod, container), &pid, limit);
        }
        for file in 0..OTHER_FILES {
            self.write(format!("{}/other.{file}", group_of(pod)), "");
        }
    }

    fn add_container(&self, group: &str, pid: &str, memory_limit: &str) {
        let memory_stat: String = (0..OTHER_FILES).map(|key| format!("other_{key} 0\n")).collect();
        self.fill(
            group,
            &[
                (
                    "cpu.stat",
                    "usage_usec 1000000000\nnr_periods 9\nnr_throttled 0\nthrottled_usec 0",
                ),
                ("cpu.max", "400000 100000"),
                ("memory.current", "1000000000"),
                ("memory.stat", &(memory_stat + "inactive_file 4096")),
                ("memory.peak", "2147483648"),
                ("memory.max", memory_limit),
                ("memory.events", "low 0\nhigh 0\nmax 0\noom 0\noom_kill 0"),
                ("io.stat", "259:0 rbytes=1459200 wbytes=314773504 rios=192 wios=353"),
                ("pids.current", "12"),
                ("cpu.pressure", CALM),
                ("memory.pressure", CALM),
                ("io.pressure", CALM),
                ("cgroup.procs", pid),
            ],
        );
    }
}

fn group_of(pod: usize) -> String {
    let parent = "sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice";
    format!("{parent}/kubepods-burstable-pod{pod:08x}_5d2f_4c3b_8a6e_1f2e3d4c5b6a.slice")
}

fn container_of(pod: usize, container: usize) -> String {
    format!("{}/cri-containerd-{pod:062x}{container:02}.scope", group_of(pod))
}
