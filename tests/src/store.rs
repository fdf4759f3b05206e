//! A real S3 server, SeaweedFS, on a host of its own beside the lab's cluster.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster::{cluster_script, lab_variable};
use crate::{Daemon, WAIT_TIMEOUT, http_client, wait_until};

pub const TRANSFER_IMAGE: &str = "127.0.0.1:5000/lab/transfer:1";
pub const SECRET_KEY: &str = "made-up-secret-key";

pub struct Seaweed {
    daemon: std::sync::Mutex<Daemon>,
    number: u8,
    dir: TempDir,
}

impl Seaweed {
    /// It has the bucket `ci-bucket`, and answers in the clear on port 8333 and with TLS on 8443.
    pub fn start() -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(100);
        // Not under /tmp, which the server gets for its own.
        let dir = TempDir::new_in(lab_variable("LAB_DIR")).unwrap();
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let write = |name, text: String| fs::write(dir.path().join(name), text).unwrap();
        let credentials = json!([{"accessKey": "lab", "secretKey": SECRET_KEY}]);
        let actions = ["Read", "Write", "List"];
        let identity = json!({"name": "ci", "credentials": credentials, "actions": actions});
        write("s3.json", json!({"identities": [identity]}).to_string());
        write(
            "credentials",
            format!("AWS_ACCESS_KEY_ID=lab\nAWS_SECRET_ACCESS_KEY={SECRET_KEY}\n"),
        );
        let own = rcgen::generate_simple_self_signed([address(number)]).unwrap();
        write("cert.pem", own.cert.pem());
        write("key.pem", own.signing_key.serialize_pem());
        Self { daemon: launch(number, dir.path()).into(), number, dir }
    }

    pub fn address(&self) -> String {
        address(self.number)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A `[store]`, to which more keys may be added. With TLS, `cert.pem` must be trusted.
    pub fn table(&self, has_tls: bool) -> String {
        let (scheme, port) = if has_tls { ("https", 8443) } else { ("http", 8333) };
        let (address, credentials) = (self.address(), self.path("credentials"));
        format!(
            "[store]\nurl = 's3://ci-bucket/ci'\nendpoint = '{scheme}://{address}:{port}'
credentials_file = {credentials:?}\n"
        )
    }

    pub fn signal(&self, signal: Signal) {
        self.daemon.lock().unwrap().signal(signal);
    }

    pub fn kill(&self) {
        self.daemon.lock().unwrap().stop(Signal::SIGKILL);
    }

    pub fn restart(&self) {
        *self.daemon.lock().unwrap() = launch(self.number, self.dir.path());
    }

    /// What its host has received and sent.
    pub fn traffic(&self) -> [u64; 2] {
        traffic(&self.daemon.lock().unwrap().pid().to_string(), "eth0")
    }

    /// `direction` is an index into [`Self::traffic`].
    pub fn kill_after(&self, direction: usize, bytes: u64) {
        let (started, before) = (Instant::now(), self.traffic()[direction]);
        while self.traffic()[direction] < before + bytes {
            assert!(started.elapsed() < WAIT_TIMEOUT, "no transfer began");
            // `wait_until` looks too seldom to catch a transfer.
            std::thread::sleep(Duration::from_millis(1));
        }
        self.kill();
    }

    /// The paths of all objects in a folder such as `caches`, but those of probes.
    pub fn objects(&self, kind: &str) -> Vec<String> {
        let instances = self.list("/buckets/ci-bucket/ci");
        let objects = instances.iter().flat_map(|(path, _)| self.list(&format!("{path}/{kind}")));
        objects.filter(|(_, size)| *size != "probe".len() as u64).map(|(path, _)| path).collect()
    }

    fn list(&self, folder: &str) -> Vec<(String, u64)> {
        let request = http_client().get(filer(self.number, &format!("{folder}/?limit=10000")));
        let listing: Value =
            request.header("accept", "application/json").send().unwrap().json().unwrap_or_default();
        let entry =
            |it: &Value| Some((it["FullPath"].as_str()?.to_owned(), it["FileSize"].as_u64()?));
        listing["Entries"].as_array().into_iter().flatten().filter_map(entry).collect()
    }

    /// Changes one bit of an object.
    pub fn damage(&self, path: &str) {
        let url = filer(self.number, path);
        let mut bytes = http_client().get(&url).send().unwrap().bytes().unwrap().to_vec();
        *bytes.last_mut().unwrap() ^= 1;
        http_client().put(url).body(bytes).send().unwrap().error_for_status().unwrap();
    }

    pub fn remove(&self, path: &str) {
        http_client().delete(filer(self.number, path)).send().unwrap().error_for_status().unwrap();
    }
}

/// The bytes that an interface has received and sent, in the network of a process or of `self`.
pub fn traffic(process: &str, interface: &str) -> [u64; 2] {
    let table = fs::read_to_string(format!("/proc/{process}/net/dev")).unwrap();
    let numbers: Vec<_> =
        table.split_once(&format!(" {interface}:")).unwrap().1.split_whitespace().collect();
    [0, 8].map(|column| numbers[column].parse().unwrap())
}

fn address(number: u8) -> String {
    format!("10.77.0.{number}")
}

/// The server's own view of its files, past S3.
fn filer(number: u8, path: &str) -> String {
    format!("http://{}:8888{path}", address(number))
}

fn launch(number: u8, dir: &Path) -> Daemon {
    // It names its sockets in /tmp by their ports, which all these servers share.
    let script = r#"mkdir -p tmp data && mount --bind tmp /tmp && exec "$0" server -dir=data -ip="$1" \
        -master.raftHashicorp -master.electionTimeout=1s -master.telemetry=false -volume.max=50 \
        -volume.minFreeSpace=0 -s3 -s3.config=s3.json -s3.iam=false -s3.port.iceberg=0 \
        -s3.port.https=8443 -s3.cert.file=cert.pem -s3.key.file=key.pem >>log 2>&1"#;
    let mut command = cluster_script();
    command.args(["exec-on", &number.to_string(), "unshare", "--mount", "sh", "-c", script]);
    command.args([lab_variable("LAB_WEED"), address(number)]).current_dir(dir);
    let (daemon, http) = (Daemon::start(&mut command), http_client());
    wait_until("SeaweedFS to take a file", || {
        let written = http.put(filer(number, "/buckets/ci-bucket/ready")).body("yes").send();
        written.is_ok_and(|answer| answer.status().is_success())
            && http.get(format!("http://{}:8333", address(number))).send().is_ok()
    });
    daemon
}
