//! Commits, whose trees decide which workflows pass.

use fastrand::Rng;
use nodewell_git::Sha;
use nodewell_workflow::{FOLDERS, Source, WorkflowFile, parse_all};

use super::order::Order;
use super::workflow::{SOURCES, Workflow};

/// Each file is a number. Two trees with the same numbers are the same.
#[derive(Clone, Default)]
struct Tree {
    sources: [u32; SOURCES],
    docs: u32,
    workflow_files: Vec<u32>,
}

struct Commit {
    parent: Option<usize>,
    tree: Tree,
    skips_ci: bool,
}

pub struct Git {
    pub workflows: Vec<Workflow>,
    pub files: Vec<WorkflowFile>,
    commits: Vec<Commit>,
}

pub fn sha(commit: usize) -> Sha {
    Sha::try_from(format!("{commit:040x}")).unwrap()
}

pub fn commit(sha: &Sha) -> usize {
    usize::from_str_radix(sha.as_str(), 16).unwrap()
}

impl Git {
    pub fn random(dice: &mut Rng) -> Self {
        let is_plain = dice.u8(..3) == 0;
        let workflows: Vec<_> =
            (0..dice.usize(1..=5)).map(|it| Workflow::random(it, is_plain, dice)).collect();
        let source = |it: &Workflow| Source {
            path: format!("{}/{}.yml", FOLDERS[0], it.name),
            content: Ok(it.yaml().into_bytes()),
        };
        let files = parse_all(workflows.iter().map(source).collect());
        assert_eq!(files.iter().find_map(|file| Some(file.first_error()?.to_string())), None);
        let tree =
            Tree { sources: [1; SOURCES], docs: 0, workflow_files: vec![0; workflows.len()] };
        Self { workflows, files, commits: vec![Commit { parent: None, tree, skips_ci: false }] }
    }

    pub fn index_of(&self, workflow: &str) -> usize {
        self.workflows.iter().position(|it| it.name == workflow).unwrap()
    }

    pub fn any_commit(&self, dice: &mut Rng) -> usize {
        dice.usize(..self.commits.len())
    }

    pub fn parent(&self, commit: usize) -> Option<usize> {
        self.commits[commit].parent
    }

    /// The new commit changes docs, a source or a workflow's file, or reverts its parent.
    pub fn commit_on(&mut self, parent: usize, dice: &mut Rng) -> usize {
        let mut tree = self.commits[parent].tree.clone();
        match (dice.u8(..10), self.parent(parent)) {
            (0..4, _) => tree.docs += 1,
            (4, _) => tree.workflow_files[dice.usize(..self.workflows.len())] += 1,
            (5 | 6, Some(before)) => tree = self.commits[before].tree.clone(),
            _ => tree.sources[dice.usize(..SOURCES)] = dice.u32(..40),
        }
        self.commits.push(Commit { parent: Some(parent), tree, skips_ci: dice.u8(..12) == 0 });
        self.commits.len() - 1
    }

    pub fn commit_docs_on(&mut self, parent: usize) -> usize {
        let mut tree = self.commits[parent].tree.clone();
        tree.docs += 1;
        self.commits.push(Commit { parent: Some(parent), tree, skips_ci: false });
        self.commits.len() - 1
    }

    pub fn skips_ci(&self, commit: usize) -> bool {
        self.commits[commit].skips_ci
    }

    pub fn descends(&self, commit: usize, ancestor: usize) -> bool {
        std::iter::successors(Some(commit), |it| self.parent(*it)).any(|it| it == ancestor)
    }

    /// Like the mirror, this returns `None` unless `old` is an ancestor of `new`.
    pub fn changed_paths(&self, old: usize, new: usize) -> Option<Vec<String>> {
        let (one, other) = (&self.commits[old].tree, &self.commits[new].tree);
        let sources = (0..SOURCES).filter(|&it| one.sources[it] != other.sources[it]);
        let files = (0..self.workflows.len())
            .filter(|&it| one.workflow_files[it] != other.workflow_files[it]);
        let paths = sources.map(|it| format!("s{it}/main.c"));
        let paths = paths.chain(files.map(|it| format!("{}/w{it}.yml", FOLDERS[0])));
        let paths = paths.chain((one.docs != other.docs).then(|| "README".to_owned()));
        self.descends(new, old).then(|| paths.collect())
    }

    /// All of a commit that the workflow depends on.
    pub fn view(&self, workflow: usize, commit: usize) -> Vec<u32> {
        let (paths, tree) = (&self.workflows[workflow].paths, &self.commits[commit].tree);
        let mut view: Vec<_> = self.sources_of(workflow, commit).collect();
        view.push(tree.workflow_files[workflow]);
        view.extend(paths.is_empty().then_some(tree.docs));
        view
    }

    /// One version of a source in eight breaks a given workflow, in one of its cells.
    pub fn passes(&self, &Order { workflow, cell, commit, .. }: &Order) -> bool {
        let breaks = |version| {
            version % 8 == workflow && version / 8 % self.workflows[workflow].cells == cell
        };
        self.sources_of(workflow, commit).all(|version| version == 1 || !breaks(version as usize))
    }

    /// Each cell of a workflow, in the same pipeline as `beside`.
    pub fn cells(&self, workflow: usize, beside: &Order) -> Vec<Order> {
        let order = |cell| Order { run: "".into(), workflow, cell, ..beside.clone() };
        (0..self.workflows[workflow].cells).map(order).collect()
    }

    /// All that the run waits for, through any chain.
    pub fn prerequisites(&self, order: &Order) -> Vec<Order> {
        let with_own = |&first: &usize| {
            let cells = self.cells(first, order);
            [self.prerequisites(&cells[0]), cells].concat()
        };
        self.workflows[order.workflow].after.iter().flat_map(with_own).collect()
    }

    fn sources_of(&self, workflow: usize, commit: usize) -> impl Iterator<Item = u32> {
        let (paths, tree) = (&self.workflows[workflow].paths, &self.commits[commit].tree);
        (0..SOURCES).filter(|it| paths.is_empty() || paths.contains(it)).map(|it| tree.sources[it])
    }
}
