//! `compare`, and the report for a vendor.

use crate::gate::{GPU, NVME, server, set_link, set_memory};
use crate::host::{Host, Ran};

fn machine(celsius: &str) -> Host {
    let host = server();
    host.add_chip("hwmon0", GPU, &[("name", "amdgpu"), ("temp1_input", celsius)]);
    host.fill(
        GPU,
        &[("vbios_version", "113-A"), ("serial_number", "PCB001"), ("product_name", "MI210")],
    );
    host
}

fn watched(host: &Host) -> String {
    host.run("report --for 100ms --format json").stdout
}

#[test]
fn compare_names_the_one_that_differs_and_no_other() {
    let desk = Host::empty();
    desk.write("a.json", watched(&machine("60000")));
    let like = machine("66000");
    like.fill(GPU, &[("serial_number", "PCB002")]);
    set_memory(&like, 1511 << 10);
    desk.write("b.json", watched(&like));
    desk.run("compare a.json b.json").exits(0).says("All 2 machines are alike.");

    type Change = fn(&Host);
    let changes: [(Change, &str); 6] = [
        (|it| it.remove("sys/class/nvme"), "it has 0; 2 others have 1"),
        (|it| set_memory(it, 1480 << 10), "31 GiB less than the median"),
        (
            |it| it.fill(GPU, &[("vbios_version", "113-B")]),
            "card0 (GPU MI210) has 113-B; 2 others have 113-A",
        ),
        (|it| set_link(it, NVME, "4", "8.0"), "has PCIe Gen3 x4; 2 others have PCIe Gen4 x4"),
        (
            |it| it.write("sys/class/hwmon/hwmon0/temp1_input", "81000"),
            "card0/temp1 reached 81 °C; the median is 66 °C",
        ),
        (|it| it.remove("dev/dri"), "fail: gpu.render card0"),
    ];
    for (change, words) in changes {
        let odd = machine("60000");
        change(&odd);
        desk.write("odd.json", watched(&odd));
        let Ran { stdout, .. } =
            desk.run("compare odd.json a.json b.json").exits(1).says("1 of 3").says(words);
        assert!(stdout.contains("(odd.json)") && !stdout.contains("a.json"), "{stdout}");
    }
}

#[test]
fn compare_needs_two_reports() {
    let host = server();
    host.write("a.json", host.run("report --format json").stdout);
    host.run("compare a.json").exits(3);
    host.run("compare a.json a.json").exits(0).says("Temperatures are not compared for 2");
    host.run("compare a.json proc/meminfo").exits(3).says("proc/meminfo is not the output of");
}

#[test]
fn the_html_report_has_the_verdict_the_parts_what_was_expected_and_plots() {
    let host = machine("61000");
    host.write("expect.toml", "[[disk]]\nmin_pcie_width = 8");
    let text = host.run("report --for 300ms --expect expect.toml --save r.html --save r.json");
    text.exits(2).says("rack3-07: fail");
    let page = std::fs::read_to_string(host.path("r.html")).unwrap();
    for words in [
        "<span class=\"fail\">fail",
        "<td>1 disk with at least PCIe x8</td><td>none; nvme0 has PCIe x4</td>",
        "<td>PCB001</td><td>113-A</td><td>PCIe Gen4 x16</td>",
        "<td>LABNVME1</td>",
        "card0: up to 61",
        "New errors",
    ] {
        assert!(page.contains(words), "no {words:?} in {page}");
    }
    host.run("report --baseline r.json").exits(0);
}

#[test]
fn a_devices_text_stays_text_in_html() {
    let (host, markup) = (machine("99000"), "<img src=x onerror=\"a&b\">");
    host.write("proc/sys/kernel/hostname", markup);
    host.fill(GPU, &[("product_name", markup), ("serial_number", markup)]);
    host.add_chip(
        "hwmon1",
        "sys/devices/platform/x",
        &[("name", markup), ("temp1_input", "99000")],
    );
    let page = host.run("report --for 100ms --format html").exits(1).stdout;
    assert!(page.contains("card0/temp1, serial &lt;img"));
    assert!(
        !page.contains("<img") && page.contains("&lt;img src=x onerror=&quot;a&amp;b&quot;&gt;")
    );
}

#[test]
fn a_file_that_cannot_be_saved_is_refused_before_the_watch() {
    let host = Host::bare();
    host.run("report --for 1h --save report.pdf").exits(3).says(".html, .json");
    host.run("report --for 1h --output nowhere/report").exits(3).says("cannot write nowhere");
    host.run("report --for 1h --save nowhere/report.html").exits(3).says("cannot write nowhere");
}
