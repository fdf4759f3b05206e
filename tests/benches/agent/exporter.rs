//! node_exporter, with only the collectors that match the agent's checks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use flate2::bufread::GzDecoder;
use nodewell_tests::{Daemon, WAIT_TIMEOUT};

/// It has none for SMART, PCI Express or containers, which the agent reads as well.
const COLLECTORS: [&str; 16] = [
    "btrfs",
    "cpu",
    "dmi",
    "drm",
    "edac",
    "filesystem",
    "hwmon",
    "mdadm",
    "meminfo",
    "netclass",
    "nvme",
    "pressure",
    "thermal_zone",
    "timex",
    "uname",
    "vmstat",
];

/// It leaves out what the agent leaves out, and its own metrics too.
const SAVINGS: [&str; 4] = [
    "--collector.disable-defaults",
    "--web.disable-exporter-metrics",
    "--collector.netclass.ignored-devices=^(veth|cali|lxc|br-)",
    "--collector.filesystem.mount-points-exclude=^/(dev|proc|run|sys|var/lib/kubelet/.+)($|/)",
];

pub struct Exporter {
    pub daemon: Daemon,
    /// Kept open, as Prometheus keeps it.
    connection: BufReader<TcpStream>,
}

impl Exporter {
    pub fn start(root: Option<&Path>) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = crate::unprivileged("BENCH_NODE_EXPORTER");
        command.arg(format!("--web.listen-address={address}")).args(SAVINGS);
        command.args(COLLECTORS.map(|name| format!("--collector.{name}")));
        if let Some(root) = root.map(Path::display) {
            command.arg(format!("--path.rootfs={root}"));
            command.args(["proc", "sys"].map(|name| format!("--path.{name}fs={root}/{name}")));
        }
        let (daemon, started) = (Daemon::start(&mut command), Instant::now());
        // Its start is being timed, so this looks more often than `wait_for` does.
        loop {
            match TcpStream::connect(address) {
                Ok(stream) => return Self { daemon, connection: BufReader::new(stream) },
                Err(error) => assert!(started.elapsed() < WAIT_TIMEOUT, "{error}"),
            }
            std::thread::sleep(Duration::from_micros(250));
        }
    }

    /// The gzipped body.
    pub fn scrape(&mut self) -> Vec<u8> {
        let request = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n";
        self.connection.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<_> =
            std::iter::repeat_with(|| self.line()).take_while(|it| !it.is_empty()).collect();
        assert!(head[0].ends_with("200 OK"), "{head:?}");
        let mut body = Vec::new();
        if let Some(length) = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")) {
            self.read(length.parse().unwrap(), &mut body);
            return body;
        }
        loop {
            let length = u64::from_str_radix(&self.line(), 16).unwrap();
            self.read(length, &mut body);
            self.line();
            if length == 0 {
                return body;
            }
        }
    }

    pub fn scrape_text(&mut self) -> String {
        std::io::read_to_string(GzDecoder::new(self.scrape().as_slice())).unwrap()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.connection.read_line(&mut line).unwrap(), 0, "it closed the connection");
        line.trim_end().to_owned()
    }

    fn read(&mut self, length: u64, body: &mut Vec<u8>) {
        self.connection.by_ref().take(length).read_to_end(body).unwrap();
    }
}
