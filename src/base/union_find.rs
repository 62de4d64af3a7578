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

    /// The number of each item's set. Sets count from 0, in the order that they first come up.
    pub fn number_sets(&mut self, items: impl Iterator<Item = u32>) -> Vec<u32> {
        const UNSEEN: u32 = u32::MAX;
        let mut numbers = vec![UNSEEN; self.parents.len()];
        let mut count = 0;
        let number = |item: u32| {
            let number = &mut numbers[self.root(item) as usize];
            if *number == UNSEEN {
                *number = count;
                count += 1;
            }
            *number
        };
        items.map(number).collect()
    }
}
