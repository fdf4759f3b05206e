//! The static agent, and the two examples that use it.

use std::fs;

use nodewell_tests::fleet::{Aggregator, Host as MadeUpHost};
use nodewell_tests::{Daemon, wait_until};

use crate::cluster::shell;
use crate::host::Host;
use crate::{PACKAGING, built};

const AGENT: &str = "/mnt/built/bin/nodewell-agent-static";
const ENOUGH: &str = "cpu = { min_threads = 1 }";
const TOO_MUCH: &str = "cpu = { min_threads = 9999 }";

/// The gate refuses whatever warns, so it gets a root that this machine's own load cannot reach.
const QUIET_ROOT: &str = r"export NODEWELL_AGENT_ROOT=/srv/root
    mkdir -p root/proc
    printf 'processor\t: 0\n' > root/proc/cpuinfo
    printf 'MemTotal: 8000000 kB\nMemAvailable: 7000000 kB\n' > root/proc/meminfo";

#[test]
fn the_static_agent_needs_no_library_and_loads_no_plugin() {
    let (aggregator, host) = (Aggregator::start(), MadeUpHost::new("bare"));
    let (address, port) = aggregator.address.split_once(':').unwrap();
    let root = host.root();
    fs::create_dir(root.join("etc")).unwrap();
    fs::write(root.join("etc/hosts"), format!("{address} aggregator\n")).unwrap();
    fs::write(root.join("etc/nsswitch.conf"), "hosts: resolve\n").unwrap();
    fs::copy(built("bin/nodewell-agent-static"), root.join("agent")).unwrap();
    fs::copy(&aggregator.token_file, root.join("token")).unwrap();

    let mut chroot = std::process::Command::new("chroot");
    chroot.arg(&root).args(["/agent", "run", "--token-file=/token", "--state-dir=/state"]);
    let _agent = Daemon::start(chroot.arg(format!("--server=aggregator:{port}")));
    wait_until("the node", || aggregator.node("bare")["stale"] == false);
}

#[test]
fn cloud_init_goes_on_only_with_the_right_hardware() {
    let host = Host::boot(&[]);
    let sum =
        shell(&format!("sha256sum < {}", built("bin/nodewell-agent-static").display())).stdout;
    let example = fs::read_to_string(format!("{PACKAGING}/provisioning/cloud-init.yaml")).unwrap();
    let url = example.split_whitespace().find(|word| word.starts_with("https://")).unwrap();
    let example = example
        .replace(url, &format!("file://{AGENT}"))
        .replace("CHECKSUM-FROM-SHA256SUMS", &sum[..64])
        .replace("\"disk.smart\"", "\"memory.available\"")
        .replace("120GiB", "1MiB");
    // With any other source, it would look for a cloud's metadata service.
    host.run(
        r"printf 'datasource_list: [NoCloud]\nnetwork: {config: disabled}\n' > /etc/cloud/cloud.cfg
          printf 'cloud_init_modules: [write-files, runcmd]\n' >> /etc/cloud/cloud.cfg
          printf 'cloud_final_modules: [scripts-user]\nsystem_info: {distro: debian}\n' >> /etc/cloud/cloud.cfg
          printf 'preserve_hostname: true\n' >> /etc/cloud/cloud.cfg",
    );
    let first_boot = |cpu: &str| {
        fs::write(host.path("user-data"), example.replace("cpu = { min_threads = 32 }", cpu))
            .unwrap();
        host.attempt(&format!(
            "{QUIET_ROOT}
             rm -rf /var/lib/cloud /run/cloud-init
             install -D -t /var/lib/cloud/seed/nocloud user-data
             echo 'instance-id: lab' > /var/lib/cloud/seed/nocloud/meta-data
             cloud-init init
             cloud-init modules --mode final",
        ))
    };
    first_boot(TOO_MUCH).exits(1).says("expect.cpu");
    host.run("test ! -e /run/hardware-accepted");
    first_boot(ENOUGH).exits(0);
    host.run("test -e /run/hardware-accepted");
}

#[test]
fn ansible_drops_a_host_with_the_wrong_hardware() {
    let host = Host::boot(&[]);
    let play = |expect: &str| {
        fs::write(host.path("runner.toml"), expect).unwrap();
        host.attempt(&format!(
            "{QUIET_ROOT}
             LC_ALL=C.UTF-8 ansible-playbook /mnt/packaging/provisioning/ansible.yaml -i localhost, \
               -c local -e agent={AGENT} -e expect=/srv/runner.toml"
        ))
    };
    play(ENOUGH).exits(0);
    play(TOO_MUCH).exits(2).says("expect.cpu");
}
