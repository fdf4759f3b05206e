//! The tree of control groups, looked at where it is likely to change.

use std::time::{Duration, Instant};

use super::marks::Marks;
use super::names;
use crate::Root;
use crate::probe::Pace;
use crate::root::{base_name, parent};
use crate::unread::{Read, ReadExt};

/// Rootless Docker's containers lie five levels down, and a nested cluster's about eight.
const MAX_DEPTH: usize = 12;
/// The longest time from the creation of a container's group to the start of its command.
const STARTING_TIME: Duration = Duration::from_secs(30);

/// A container of a run.
pub(super) struct Container {
    pub path: String,
    pub id: String,
    pub pod_uid: String,
    pub sandbox: String,
    pub service: bool,
}

pub(super) struct Tree(Group);

struct Group {
    path: String,
    kind: Kind,
    backoff: Backoff,
    children: Vec<Group>,
}

enum Kind {
    /// Pods or containers come and go in it, so it is listed in every sample.
    RuntimeParent,
    Pod,
    Container(Owner),
    Other,
}

enum Owner {
    UnknownSince(Instant),
    Sandbox(String),
    SomeoneElse,
}

/// Exponential backoff: the number of samples between two reads doubles while nothing changes.
struct Backoff {
    last: Instant,
    gap: u32,
    samples_left: u32,
}

/// What one walk of the tree carries along.
struct Walk<'a> {
    root: &'a Root,
    unrecorded: &'a Root,
    now: Instant,
    marks: Option<Marks<'a>>,
    found: Vec<Container>,
}

impl Tree {
    pub fn new(top: &str) -> Self {
        Self(Group { kind: Kind::RuntimeParent, ..Group::new(top.to_owned(), Instant::now()) })
    }

    pub fn containers_of_runs(&mut self, root: &Root) -> Read<Vec<Container>> {
        let unrecorded = &root.unrecorded();
        let mut walk =
            Walk { root, unrecorded, now: Instant::now(), marks: None, found: Vec::new() };
        self.0.visit(&mut walk, 0)?;
        Ok(walk.found)
    }
}

impl Group {
    fn new(path: String, now: Instant) -> Self {
        let name = base_name(&path);
        let kind = match () {
            () if names::container_id(name).is_some() => Kind::Container(Owner::UnknownSince(now)),
            () if names::pod_uid(name).is_some() => Kind::Pod,
            () if names::is_runtime_parent(name) => Kind::RuntimeParent,
            () => Kind::Other,
        };
        Self { path, kind, backoff: Backoff::new(now), children: Vec::new() }
    }

    fn visit(&mut self, walk: &mut Walk, depth: usize) -> Read<()> {
        let is_due = match self.kind {
            Kind::Container(Owner::Sandbox(_)) => return Ok(()),
            // Any other container may be a node of a cluster, as with kind or k3d.
            Kind::Container(_) => {
                let is_due = self.backoff.is_due(walk.now);
                self.identify(walk, is_due)?;
                is_due && !matches!(self.kind, Kind::Container(Owner::Sandbox(_)))
            }
            Kind::RuntimeParent => true,
            Kind::Pod | Kind::Other => self.sandbox().is_some() || self.backoff.is_due(walk.now),
        };
        if is_due && depth < MAX_DEPTH {
            match walk.unrecorded.directories(&self.path).optional() {
                Ok(names) => self.take_listing(names.unwrap_or_default(), walk.now),
                Err(why) if depth == 0 => return Err(why),
                // A group may be private to its owner, or be going away.
                Err(_) => {}
            }
        }
        for child in &mut self.children {
            child.visit(walk, depth + 1)?;
        }
        let of_pod = self.sandbox().filter(|_| matches!(self.kind, Kind::Pod));
        walk.found.extend(self.children.iter().filter_map(|child| child.as_container(of_pod)));
        Ok(())
    }

    /// Both lists are sorted alike, so a single pass pairs them.
    fn take_listing(&mut self, names: Vec<String>, now: Instant) {
        if self.children.iter().map(Self::name).eq(names.iter().map(String::as_str)) {
            return;
        }
        self.backoff = Backoff::new(now);
        let mut known = std::mem::take(&mut self.children).into_iter().peekable();
        for name in names {
            while known.next_if(|it| (it.name().len(), it.name()) < (name.len(), &name)).is_some() {
            }
            let kept = known.next_if(|it| it.name() == name);
            self.children
                .push(kept.unwrap_or_else(|| Self::new([&*self.path, &name].join("/"), now)));
        }
        let is_pod_or_container =
            |child: &Self| matches!(child.kind, Kind::Pod | Kind::Container(_));
        if matches!(self.kind, Kind::Other) && self.children.iter().any(is_pod_or_container) {
            self.kind = Kind::RuntimeParent;
        }
    }

    fn identify(&mut self, walk: &mut Walk, is_due: bool) -> Read<()> {
        let Kind::Container(Owner::UnknownSince(since)) = self.kind else { return Ok(()) };
        let marks = match &mut walk.marks {
            Some(marks) => marks,
            none => none.insert(Marks::new(walk.root, walk.unrecorded)?),
        };
        if !is_due {
            return Ok(());
        }
        let id = names::container_id(self.name()).unwrap_or_default();
        self.kind = Kind::Container(match marks.sandbox_of(id, &self.path) {
            Some(sandbox) => Owner::Sandbox(sandbox),
            None if walk.now - since >= STARTING_TIME => Owner::SomeoneElse,
            None => Owner::UnknownSince(since),
        });
        Ok(())
    }

    /// The sandbox of the first marked container directly below this group.
    fn sandbox(&self) -> Option<&str> {
        self.children.iter().find_map(|child| match &child.kind {
            Kind::Container(Owner::Sandbox(sandbox)) => Some(&**sandbox),
            _ => None,
        })
    }

    /// A container with no mark is a run's if its pod is.
    fn as_container(&self, sandbox_of_pod: Option<&str>) -> Option<Container> {
        let (sandbox, service) = match &self.kind {
            Kind::Container(Owner::Sandbox(sandbox)) => (&**sandbox, false),
            Kind::Container(_) => (sandbox_of_pod?, true),
            _ => return None,
        };
        let places = [base_name(parent(&self.path)), self.name()];
        Some(Container {
            path: self.path.clone(),
            id: names::container_id(self.name())?.to_owned(),
            pod_uid: places.into_iter().find_map(names::pod_uid).unwrap_or_default(),
            sandbox: sandbox.to_owned(),
            service,
        })
    }

    fn name(&self) -> &str {
        base_name(&self.path)
    }
}

impl Backoff {
    fn new(now: Instant) -> Self {
        Self { last: now, gap: 0, samples_left: 0 }
    }

    fn is_due(&mut self, now: Instant) -> bool {
        if self.samples_left > 0 && now - self.last < Pace::MAX_INVENTORY_PERIOD {
            self.samples_left -= 1;
            return false;
        }
        (self.last, self.samples_left) = (now, self.gap);
        self.gap = self.gap.saturating_mul(2).saturating_add(1);
        true
    }
}
