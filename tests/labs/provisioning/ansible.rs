//! One play over a delivery of made-up machines, each of which the agent reads as its root.

use std::fs;
use std::process::Command;

use nodewell_test_tree::Tree;
use nodewell_tests::{agent, binary, finish};

use crate::PACKAGING;

fn machine(change: impl FnOnce(&Tree, &str)) -> Tree {
    let tree = Tree::bare();
    let gpu = tree.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
    tree.fill(&gpu, &[("current_link_width", "16"), ("max_link_width", "16")]);
    change(&tree, &gpu);
    tree
}

#[test]
fn only_a_machine_like_the_model_and_with_no_warning_goes_on() {
    let work = tempfile::tempdir().unwrap();
    let sound = || machine(|_, _| {});
    let profile = finish(agent().args(["profile", "--root"]).arg(sound().root())).exits(0).stdout;
    fs::write(work.path().join("runner.toml"), profile).unwrap();
    let recipe = fs::read_to_string(format!("{PACKAGING}/provisioning/ansible.yaml")).unwrap();
    let join = "- ansible.builtin.debug: {msg: joins-the-cluster}";
    let recipe = recipe.replace("# What joins the host to the cluster goes here.", join);
    fs::write(work.path().join("play.yaml"), recipe).unwrap();

    let play = |tree: Tree| {
        let mut ansible = Command::new("ansible-playbook");
        ansible.args(["play.yaml", "-i", "localhost,", "-c", "local", "-e", "expect=runner.toml"]);
        ansible.arg(format!("-eagent={}", binary("nodewell-agent").display()));
        ansible
            .env("LC_ALL", "C.UTF-8")
            .env("HOME", work.path())
            .env("ANSIBLE_REMOTE_TMP", work.path());
        finish(ansible.env("NODEWELL_AGENT_ROOT", tree.root()).current_dir(&work))
    };
    play(sound()).exits(0).says("joins-the-cluster");

    let narrow = machine(|tree, gpu| {
        tree.fill(gpu, &[("current_link_width", "8"), ("max_link_width", "8")])
    });
    let hot = machine(|tree, gpu| {
        _ = tree.add_chip("hwmon0", gpu, &[("name", "amdgpu"), ("temp1_input", "99000")])
    });
    for (tree, why) in [(narrow, "card0 has PCIe x8"), (hot, "WARN")] {
        let refused = play(tree).exits(2).says(why);
        assert!(!refused.stdout.contains("joins-the-cluster"), "{}", refused.stdout);
    }
}
