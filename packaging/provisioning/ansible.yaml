# Checks that each host has the hardware that was ordered. One that falls short, or warns, drops out
# of the play.
#
#   ansible-playbook ansible.yaml -i INVENTORY -e agent=STATIC-AGENT -e expect=runner.toml
---
- name: Check the hardware
  hosts: all
  # As root, the agent reads SMART itself.
  become: true
  gather_facts: false
  tasks:
    - name: Copy the static agent, and what it should find
      ansible.builtin.copy:
        src: "{{ item.src }}"
        dest: "{{ item.dest }}"
        mode: "{{ item.mode }}"
      loop:
        - {src: "{{ agent }}", dest: /usr/local/sbin/nodewell-gate, mode: "0755"}
        - {src: "{{ expect }}", dest: /etc/nodewell-gate.toml, mode: "0644"}

    - name: Grade the host
      ansible.builtin.command:
        cmd: /usr/local/sbin/nodewell-gate report --expect /etc/nodewell-gate.toml
      changed_when: false

    # What joins the host to the cluster goes here.
