//! Sorting that is compiled once.
//!
//! The standard library compiles its whole sort afresh for each closure that it is given, which
//! would be an eighth of this crate's code. These methods sort indices instead, and then put each
//! item in its place. All are stable.

use std::cmp::Ordering;

use rayon::slice::ParallelSliceMut;

pub(crate) trait Sorting<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Each key is made once.
    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    fn par_order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering + Sync)
    where
        T: Sync;
}

impl<T> Sorting<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = sorted_indices(self.len(), &|one, other| compare(&self[one], &self[other]));
        arrange(order, &mut |one, other| self.swap(one, other));
    }

    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = Vec::from_iter(self.iter().map(key));
        let order = sorted_indices(keys.len(), &|one, other| keys[one].cmp(&keys[other]));
        arrange(order, &mut |one, other| self.swap(one, other));
    }

    fn par_order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering + Sync)
    where
        T: Sync,
    {
        let order = par_sorted_indices(self.len(), &|one, other| compare(&self[one], &self[other]));
        arrange(order, &mut |one, other| self.swap(one, other));
    }
}

#[inline(never)]
fn sorted_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|&one, &other| compare(one, other));
    order
}

#[inline(never)]
fn par_sorted_indices(
    count: usize,
    compare: &(dyn Fn(usize, usize) -> Ordering + Sync),
) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.par_sort_by(|&one, &other| compare(one, other));
    order
}

/// Brings the item at `order[place]` to each place, by going round each cycle of the order.
#[inline(never)]
fn arrange(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut order[place], place);
            if source == start || source == place {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn each_gives_the_order_of_a_stable_sort(items: Vec<(bool, bool, u8)>) {
            let [mut expected, mut compared, mut keyed, mut shared] = [(); 4].map(|()| items.clone());
            expected.sort_by_key(|item| (item.0, item.1));
            compared.order_by(|one, other| (one.0, one.1).cmp(&(other.0, other.1)));
            keyed.order_by_key(|item| (item.0, item.1));
            shared.par_order_by(|one, other| (one.0, one.1).cmp(&(other.0, other.1)));
            prop_assert_eq!([&compared, &keyed, &shared], [&expected; 3]);
        }
    }
}
