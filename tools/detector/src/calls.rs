//! The call stack, and 32-bit names for the places in it.
//!
//! A *node* is a window of 4 KB of one function's code, as reached by one chain of calls. A *site* is a
//! node and an offset in the window. A recursion is folded to its outermost call and its latest, so the
//! number of nodes depends on the program's text and not on its input.

use crate::shared::shared;
use rustc_hash::FxHashMap;

pub type Site = u32;
type NodeId = u32;

const WINDOW: usize = 1 << 12;
const MOST_NODES: usize = 1 << 20;
/// From here on, a new node keeps only its latest call.
const MOST_CHAINED_NODES: usize = MOST_NODES / 4;
const ROOT: NodeId = 0;
const UNKNOWN: NodeId = NodeId::MAX;
/// No code is in the window that starts here.
const NO_WINDOW: usize = usize::MAX / 2;
const CACHED: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
struct Node {
    parent: NodeId,
    /// The return address in the caller.
    call: usize,
    /// The function's own node starts where it calls its first hook.
    start: usize,
}

/// The nodes of all threads.
#[derive(Default)]
pub struct Nodes {
    /// Node `n` is at `n - 1`.
    all: Vec<Node>,
    ids: FxHashMap<Node, NodeId>,
}

impl Nodes {
    fn chain(&self, id: NodeId) -> impl Iterator<Item = (NodeId, &Node)> {
        let get = |id: NodeId| Some((id, self.all.get(id.checked_sub(1)? as usize)?));
        std::iter::successors(get(id), move |(_, node)| get(node.parent))
    }

    /// `function` is the start of the function's own node.
    fn intern(&mut self, mut node: Node, function: usize) -> NodeId {
        if let Some((outermost, _)) =
            self.chain(node.parent).filter(|(_, n)| n.start == function).last()
        {
            node.parent = outermost;
        }
        if self.all.len() >= MOST_CHAINED_NODES && !self.ids.contains_key(&node) {
            node.parent = ROOT;
        }
        match self.ids.get(&node) {
            Some(&id) => id,
            None if self.all.len() + 1 == MOST_NODES => ROOT,
            None => {
                self.all.push(node);
                self.ids.insert(node, self.all.len() as NodeId);
                self.all.len() as NodeId
            }
        }
    }

    /// The return addresses that lead to a site, from its own outwards.
    pub fn stack(&self, site: Site) -> Vec<usize> {
        let mut chain = self.chain(site / WINDOW as Site).map(|(_, node)| node).peekable();
        let own = chain.peek().map(|node| node.start.wrapping_add(site as usize % WINDOW));
        own.into_iter().chain(chain.map(|node| node.call)).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub call: usize,
    /// The return address of the function's first hook, and its two registers at that time.
    pub function: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    /// The window that was used last, and the site of its start.
    window: usize,
    site: Site,
    node: NodeId,
}

pub struct Calls {
    /// The last of `frames`, which is never empty.
    top: *mut Frame,
    /// The last that there is room for.
    last: *mut Frame,
    frames: Vec<Frame>,
    cache: Box<[(Node, NodeId); CACHED]>,
}

impl Calls {
    pub fn new() -> Calls {
        let (window, stack_pointer) = (NO_WINDOW, usize::MAX);
        let root = Frame {
            call: 0,
            function: 0,
            stack_pointer,
            frame_pointer: 0,
            window,
            site: 0,
            node: ROOT,
        };
        let mut frames = vec![root];
        let top = frames.as_mut_ptr();
        Calls { top, last: top, frames, cache: crate::boxed_array((Node::default(), ROOT)) }
    }

    pub fn depth(&self) -> usize {
        (self.top.addr() - self.frames.as_ptr().addr()) / size_of::<Frame>()
    }

    /// The calls of checked functions, from the outermost on.
    pub fn frames(&self) -> &[Frame] {
        &self.frames[1..=self.depth()]
    }

    #[inline(always)]
    pub fn top(&self) -> &Frame {
        // SAFETY: `top` points into `frames`.
        unsafe { &*self.top }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.top == self.last
    }

    pub fn grow(&mut self) {
        let depth = self.depth();
        self.frames.resize(self.frames.len() * 2, self.frames[0]);
        self.top = self.frames.as_mut_ptr().wrapping_add(depth);
        self.last = self.frames.as_mut_ptr().wrapping_add(self.frames.len() - 1);
    }

    #[inline(always)]
    pub fn enter(
        &mut self,
        call: usize,
        function: usize,
        stack_pointer: usize,
        frame_pointer: usize,
    ) {
        assert!(!self.is_full());
        self.top = self.top.wrapping_add(1);
        let frame = Frame {
            call,
            function,
            stack_pointer,
            frame_pointer,
            window: NO_WINDOW,
            site: 0,
            node: UNKNOWN,
        };
        // SAFETY: there was room.
        unsafe { self.top.write(frame) };
    }

    #[inline(always)]
    pub fn leave(&mut self) {
        if self.top.cast_const() != self.frames.as_ptr() {
            self.top = self.top.wrapping_sub(1);
        }
    }

    /// Drops the frames that a jump has left.
    pub fn unwind_to(&mut self, stack_pointer: usize) {
        while self.top().stack_pointer < stack_pointer {
            self.leave();
        }
    }

    #[inline(always)]
    pub fn site_quickly(&self, pc: usize) -> Option<Site> {
        let offset = pc.wrapping_sub(self.top().window);
        (offset < WINDOW).then(|| self.top().site + offset as Site)
    }

    /// The site of a return address in the running function.
    #[inline(always)]
    pub fn site(&mut self, pc: usize) -> Site {
        self.site_if_known(pc).unwrap_or_else(|| self.new_site(pc))
    }

    /// The same, if that takes no lock.
    #[inline(always)]
    pub fn site_if_known(&mut self, pc: usize) -> Option<Site> {
        self.site_quickly(pc).or_else(|| self.move_window(pc, |_, _| None))
    }

    #[cold]
    fn new_site(&mut self, pc: usize) -> Site {
        let intern = |node, function| Some(shared().nodes.intern(node, function));
        self.move_window(pc, intern).expect("every node can be interned")
    }

    #[inline(always)]
    fn move_window(
        &mut self,
        pc: usize,
        intern: impl Fn(Node, usize) -> Option<NodeId>,
    ) -> Option<Site> {
        let mut node = |node: Node, function| {
            let cached = &mut self.cache
                [(node.call ^ node.start >> 4 ^ (node.parent as usize * 37)) % CACHED];
            if cached.0 != node {
                *cached = (node, intern(node, function)?);
            }
            Some(cached.1)
        };
        let mut frame = self.top;
        // SAFETY: these are all in `frames`, whose first has a node and no function.
        unsafe {
            while (*frame).node == UNKNOWN {
                frame = frame.sub(1);
            }
            while frame != self.top {
                let parent = (*frame).node;
                frame = frame.add(1);
                let Frame { call, function, .. } = *frame;
                (*frame).node = node(Node { parent, call, start: function }, function)?;
            }
            let Frame { call, function, node: mut id, .. } = *frame;
            let start = pc.wrapping_sub(pc.wrapping_sub(function) % WINDOW);
            if start != function {
                let parent = if function == 0 { ROOT } else { (*frame.sub(1)).node };
                id = node(Node { parent, call, start }, function)?;
            }
            ((*frame).window, (*frame).site) = (start, id * WINDOW as Site);
            Some((*frame).site + pc.wrapping_sub(start) as Site)
        }
    }
}
