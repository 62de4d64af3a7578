//! Comparing two sets that are held as ascending lists.

/// Visits the items of two ascending lists, each with the one side that has it, or `None` for both.
pub fn visit_union(mut lists: [&[u32]; 2], mut visit: impl FnMut(u32, Option<usize>)) {
    while let [[first, ..], [second, ..]] = lists {
        let order = first.cmp(second);
        visit(*first.min(second), order.is_ne().then_some(usize::from(order.is_gt())));
        lists = [&lists[0][usize::from(order.is_le())..], &lists[1][usize::from(order.is_ge())..]];
    }
    for (side, rest) in lists.into_iter().enumerate() {
        rest.iter().for_each(|&item| visit(item, Some(side)));
    }
}
