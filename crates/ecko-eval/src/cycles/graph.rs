//! Trial deletion (Bacon and Rajan, 2001), while other threads go on running.
//!
//! The graph has everything on a path from one container to another. A node with more references
//! than the graph accounts for is held from outside, and so is live, with all that it holds.
//!
//! Another thread can move its reference while the counts are read: take a part of a value, and drop
//! the whole. But blocks form no cycle among themselves, so their counts are read from the top down,
//! and a reference that moves down is still met. It can move back up only by way of a container's
//! contents, and a container that has been used meanwhile is taken as live.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use ecko_syntax::with_stack;
use foldhash::HashMap;

use super::{Container, SharedContainer};
use crate::heap::{Count, Shared};
use crate::module::Module;
use crate::sync::{Cell, Channel, Task};
use crate::variable::{Boxes, Copies, Variable};
use crate::{Handle, Value, checkpoint};

/// About what a block takes apart from its members, and how many bytes lie between checkpoints.
const BLOCK_SIZE: usize = 48;
const BYTES_UNCHECKED: usize = 256 << 10;

/// The pointers stay good while the graph exists. A listed box cannot be freed while its list is
/// locked. All else lies under [`Graph::contents`] or [`Graph::copies`], whose references also keep
/// other threads from changing it in place.
enum Kind {
    Block(NonNull<Count>),
    Box(NonNull<Variable>, NonNull<Count>),
    Shared(Arc<SharedContainer>),
}

struct Node {
    kind: Kind,
    /// The references to it that the graph accounts for.
    known: usize,
    /// Where in [`Graph::edges`] it says which nodes this holds.
    holds: Range<usize>,
    /// A container's uses when it was opened. `None` if it could not be.
    uses: Option<u64>,
}

impl Node {
    fn references(&self) -> usize {
        match &self.kind {
            // SAFETY: see `Kind`.
            Kind::Block(count) | Kind::Box(_, count) => unsafe { count.as_ref() }.references(),
            Kind::Shared(container) => {
                let references = Arc::strong_count(container);
                // What a thread did before it let go has to be seen from here on.
                fence(Ordering::Acquire);
                references
            }
        }
    }

    fn container(&self) -> Option<&dyn Container> {
        match &self.kind {
            Kind::Block(_) => None,
            // SAFETY: see `Kind`.
            Kind::Box(variable, _) => Some(unsafe { variable.as_ref() }),
            Kind::Shared(container) => Some(&**container),
        }
    }
}

/// See the module's description.
#[derive(Default)]
pub(crate) struct Graph<'a> {
    /// A block comes after every block that it holds.
    nodes: Vec<Node>,
    edges: Vec<usize>,
    /// The nodes found so far in each block that is being traced, innermost last.
    found: Vec<usize>,
    /// By address. `None` for a block that leads to no container.
    seen: HashMap<usize, Option<usize>>,
    unopened: Vec<usize>,
    contents: Vec<Value>,
    copies: Option<&'a Copies>,
    bytes: usize,
    is_abandoned: bool,
    /// If set, collects the handles that are met.
    handles: Option<Vec<Handle>>,
    /// If set, the first node is this module, and its functions hold it.
    module: Option<&'a Module>,
}

/// Every handle that can be reached from `values`.
pub(crate) fn handles_within<'v>(values: impl Iterator<Item = &'v Value>) -> Vec<Handle> {
    let mut graph = Graph { handles: Some(Vec::new()), ..Graph::default() };
    values.for_each(|value| graph.value(value));
    graph.found.clear();
    graph.open_all();
    graph.handles.take().unwrap_or_default()
}

/// Whether nothing can lead to the code of `module` but the caller's reference, and `values`, which
/// only that code can read.
pub(crate) fn is_held_only_by<'v>(
    module: &Shared<Module>,
    values: impl Iterator<Item = &'v Value>,
) -> bool {
    let mut graph = Graph { module: Some(module), ..Graph::default() };
    graph.add_node(Kind::Block(module.count().into()), 0..0);
    graph.nodes[0].known = 1;
    values.for_each(|value| graph.value(value));
    graph.nodes[0].holds = graph.add_edges(0);
    graph.open_all();
    !graph.is_abandoned && !graph.find_live()[0]
}

/// Empties the containers that only cycles hold, and gives the bytes that it looked through.
/// `None` if the work has to stop first.
///
/// An entry of `copies` is needed only while its original box can be reached, so it counts as
/// something that the original holds.
pub(super) fn empty_garbage(
    containers: Vec<Arc<SharedContainer>>,
    lists: &[Arc<Boxes>],
    copies: Option<&mut Copies>,
) -> Option<usize> {
    // Freeing a box takes its list's lock, so these are dropped after the locks.
    let (mut trash, mut graph) =
        (Vec::new(), Graph { copies: copies.as_deref(), ..Graph::default() });
    let lists: Vec<_> = lists.iter().map(|boxes| boxes.lock()).collect();
    containers.into_iter().for_each(|container| _ = graph.shared(container));
    for (variable, count) in lists.iter().flat_map(|boxes| boxes.iter()) {
        graph.variable(variable, count);
    }
    for entry in graph.copies.into_iter().flat_map(Copies::values) {
        let original = graph.variable(&entry.0, entry.0.count());
        graph.nodes[original].known += 1;
    }
    graph.open_all();
    if graph.is_abandoned {
        return None;
    }

    let is_live = graph.find_live();
    let garbage = graph.nodes.iter().zip(&is_live).filter(|(_, is_live)| !**is_live);
    garbage.filter_map(|(node, _)| node.container()).for_each(|it| it.empty(&mut trash));
    drop(lists);
    let (seen, bytes) = (std::mem::take(&mut graph.seen), graph.bytes);
    drop(graph);
    if let Some(copies) = copies {
        copies.retain(|_, entry| seen[&address(&*entry.0)].is_some_and(|node| is_live[node]));
    }
    Some(bytes)
}

fn address<T: ?Sized>(thing: &T) -> usize {
    std::ptr::from_ref(thing).addr()
}

/// What the storage of lists and maps reports to.
impl Graph<'_> {
    /// Notes a counted reference to a block, whose own references `trace` notes.
    pub(crate) fn block(&mut self, count: &Count, trace: impl FnOnce(&mut Self)) {
        // One that gains a second holder meanwhile becomes two nodes, and each of those is live.
        let is_shared = !count.is_unique();
        if let Some(&node) = is_shared.then(|| self.seen.get(&address(count))).flatten() {
            return self.found.extend(node);
        }
        self.count_bytes(BLOCK_SIZE);
        if self.is_abandoned {
            return;
        }
        let start = self.found.len();
        with_stack(|| trace(self));
        let node = (self.found.len() > start).then(|| {
            let holds = self.add_edges(start);
            self.add_node(Kind::Block(count.into()), holds)
        });
        if is_shared {
            self.seen.insert(address(count), node);
        }
        self.found.extend(node);
    }

    /// Notes the references of `values`.
    #[inline]
    pub(crate) fn values<'v>(&mut self, values: impl ExactSizeIterator<Item = &'v Value>) {
        self.count_bytes(values.len() * size_of::<Value>());
        values.filter(|value| value.may_close_a_cycle()).for_each(|value| self.value(value));
    }
}

impl Graph<'_> {
    fn value(&mut self, value: &Value) {
        let Some(count) = value.count() else { return };
        match value {
            Value::List(list) => list.0.trace(self),
            Value::Map(map) => map.0.trace(self),
            Value::Struct(record) => {
                self.block(count, |graph| graph.values(record.values().iter()))
            }
            Value::Function(function) => self.block(count, |graph| {
                graph.values(function.captures().iter());
                graph.found.extend(graph.module.filter(|it| it.has(function)).map(|_| 0));
            }),
            Value::Secret(inner) => self.block(count, |graph| graph.value(inner)),
            Value::Handle(handle) => self.block(count, |graph| {
                graph.handles.iter_mut().for_each(|handles| handles.push(handle.clone()));
                let node = container_behind(handle).map(|container| graph.shared(container));
                graph.found.extend(node);
            }),
            Value::Variable(variable) => {
                let node = self.variable(variable, count);
                self.found.push(node);
            }
            _ => {}
        }
    }

    fn count_bytes(&mut self, bytes: usize) {
        if self.bytes % BYTES_UNCHECKED + bytes >= BYTES_UNCHECKED {
            self.is_abandoned |= checkpoint().is_err();
        }
        self.bytes += bytes;
    }

    fn add_node(&mut self, kind: Kind, holds: Range<usize>) -> usize {
        let known = matches!(kind, Kind::Shared(_)).into();
        self.nodes.push(Node { kind, known, holds, uses: None });
        self.nodes.len() - 1
    }

    /// Makes edges to what has been found since `start`.
    fn add_edges(&mut self, start: usize) -> Range<usize> {
        let first = self.edges.len();
        self.found[start..].iter().for_each(|&node| self.nodes[node].known += 1);
        self.edges.extend(self.found.drain(start..));
        first..self.edges.len()
    }

    fn shared(&mut self, container: Arc<SharedContainer>) -> usize {
        self.container(address(&*container), Kind::Shared(container))
    }

    fn variable(&mut self, variable: &Variable, count: &Count) -> usize {
        self.container(address(variable), Kind::Box(variable.into(), count.into()))
    }

    fn container(&mut self, address: usize, kind: Kind) -> usize {
        if let Some(&Some(node)) = self.seen.get(&address) {
            return node;
        }
        let node = self.add_node(kind, 0..0);
        self.seen.insert(address, Some(node));
        self.unopened.push(node);
        node
    }

    fn open_all(&mut self) {
        while let Some(node) = self.unopened.pop().filter(|_| !self.is_abandoned) {
            self.open(node);
        }
    }

    fn open(&mut self, node: usize) {
        let mut contents = std::mem::take(&mut self.contents);
        let start = contents.len();
        let uses = self.nodes[node].container().and_then(|it| it.open(&mut contents));
        self.count_bytes(BLOCK_SIZE);
        self.values(contents[start..].iter());
        self.contents = contents;
        // The graph's own copies of the contents are references too.
        self.found.iter().for_each(|&held| self.nodes[held].known += 1);
        if let Kind::Box(variable, _) = self.nodes[node].kind
            && let Some(entry) = self.copies.and_then(|copies| copies.get(&variable.addr().get()))
        {
            let copy = self.variable(&entry.1, entry.1.count());
            self.found.push(copy);
        }
        self.nodes[node].holds = self.add_edges(0);
        self.nodes[node].uses = uses;
    }

    fn find_live(&self) -> Vec<bool> {
        let numbered = |is_container: bool| {
            let nodes = self.nodes.iter().enumerate().rev();
            nodes.filter(move |(_, node)| node.container().is_some() == is_container)
        };
        let was_used = |node: &Node| {
            node.uses.is_none() || node.container().and_then(Container::uses) != node.uses
        };
        let held = numbered(false)
            .chain(numbered(true))
            .filter(|(_, node)| node.references() != node.known);
        let used = numbered(true).filter(|(_, node)| was_used(node));
        let mut reached: Vec<_> = held.chain(used).map(|(number, _)| number).collect();
        let mut is_live = vec![false; self.nodes.len()];
        while let Some(node) = reached.pop() {
            if !std::mem::replace(&mut is_live[node], true) {
                reached.extend(&self.edges[self.nodes[node].holds.clone()]);
            }
        }
        is_live
    }
}

fn container_behind(handle: &Handle) -> Option<Arc<SharedContainer>> {
    fn of<T: crate::Object + Container>(handle: &Handle) -> Option<Arc<SharedContainer>> {
        handle.downcast::<T>()?;
        Some(handle.to_arc::<T>()?)
    }
    of::<Cell>(handle).or_else(|| of::<Channel>(handle)).or_else(|| of::<Task>(handle))
}
