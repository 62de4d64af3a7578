//! Disjoint sets (union-find).

pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len as u32).collect() }
    }

    #[inline]
    pub fn is_root(&self, item: u32) -> bool {
        self.parents[item as usize] == item
    }

    #[inline]
    pub fn root(&mut self, item: u32) -> u32 {
        let mut root = self.parents[item as usize];
        while !self.is_root(root) {
            let grandparent = self.parents[self.parents[root as usize] as usize];
            self.parents[root as usize] = grandparent;
            root = grandparent;
        }
        self.parents[item as usize] = root;
        root
    }

    /// Both must be roots, and `survivor` stays one.
    #[inline]
    pub fn attach(&mut self, absorbed: u32, survivor: u32) {
        self.parents[absorbed as usize] = survivor;
    }

    /// Joins the sets of two items under the lower root.
    #[inline]
    pub fn unite(&mut self, first: u32, second: u32) {
        let (first, second) = (self.root(first), self.root(second));
        self.attach(first.max(second), first.min(second));
    }
}
