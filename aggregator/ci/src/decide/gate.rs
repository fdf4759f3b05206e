//! The workflows that a pull must pass. Its base decides, so that it cannot remove its own gate.

use nodewell_workflow::{Event, WorkflowFile};

pub struct Gate {
    /// The merged tree's workflows. A required one has the base's `on`, `if`, `queue` and
    /// `runners`.
    pub files: Vec<WorkflowFile>,
    pub required: Vec<String>,
}

pub fn is_required(file: &WorkflowFile, base_ref: &str) -> bool {
    file.workflow.on.find(Event::Pull, base_ref).is_some()
}

impl Gate {
    pub fn new(base_ref: &str, on_base: Vec<WorkflowFile>, mut files: Vec<WorkflowFile>) -> Self {
        let gates: Vec<_> = on_base.into_iter().filter(|it| is_required(it, base_ref)).collect();
        let has_sound_gate = gates.iter().any(|gate| gate.first_error().is_none());
        let mut required = Vec::new();
        if gates.is_empty() {
            // The base has no gate to remove, and the pull that adds the first must be able to
            // land.
            let added = files.iter().filter(|file| is_required(file, base_ref));
            required.extend(added.map(|file| file.name().to_owned()));
        }
        for gate in gates {
            let name = gate.name().to_owned();
            let merged = files.iter_mut().find(|file| file.name() == name);
            // A broken file's `on` is a guess, which must not bar the pull that mends the file.
            let is_mended = gate.first_error().is_some()
                && merged.as_ref().is_none_or(|file| !is_required(file, base_ref));
            match merged {
                _ if is_mended && has_sound_gate => continue,
                Some(file) => file.workflow.take_gate_of(gate.workflow),
                None => files.push(gate),
            }
            required.push(name);
        }
        Self { files, required }
    }
}
