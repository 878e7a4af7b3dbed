//! `split_weighted`: cuts a list of weights into runs, so that the heaviest run is as light as can be.
//!
//! A binary search finds the least weight that lets the list be covered by so many runs. Many sets of cuts keep within
//! that weight, and filling each run in turn would leave the last ones idle. So each cut goes as near to an even share
//! of what is left as that weight allows.

use crate::build::Value;
use crate::diagnostic::{Result, bail};
use crate::limits::guard::tick;
use crate::scalar::Number;
use crate::tensor::Range;

/// Floats become integers, of which the greatest has this many bits. The sum of the longest list still fits in 128.
const FLOAT_BITS: i32 = 96;

/// For each place between two weights, the sum of all before it. These are exact, so a run has one weight however it
/// is reached.
struct Totals(Vec<u128>);

pub(super) fn split_weighted(weights: &[Value], parts: usize) -> Result<Vec<Range>> {
    Ok(Totals::of(weights)?.split(parts))
}

impl Totals {
    fn of(weights: &[Value]) -> Result<Totals> {
        let floats = || weights.iter().map(|weight| weight.number().to_float());
        if let Some(index) = floats().position(|weight| !(0.0..f64::INFINITY).contains(&weight)) {
            bail!(
                Argument,
                "a weight must be finite and not negative, and that at index {index} is {}",
                weights[index]
            );
        }
        let scale = FLOAT_BITS - libm::frexp(floats().fold(0.0, f64::max)).1;
        let mut totals = vec![0];
        totals.extend(weights.iter().scan(0, |total, weight| {
            *total += match weight.number() {
                Number::Int(weight) => weight as u128,
                other => libm::scalbn(other.to_float(), scale) as u128,
            };
            Some(*total)
        }));
        Ok(Totals(totals))
    }

    /// The number of weights.
    fn count(&self) -> usize {
        self.0.len() - 1
    }

    /// The end of the longest run from `start` that weighs at most `limit`.
    fn furthest_end(&self, start: usize, limit: u128) -> usize {
        tick(1);
        self.0.partition_point(|&total| total <= self.0[start] + limit) - 1
    }

    /// The start of the longest run to `end` that weighs at most `limit`.
    fn earliest_start(&self, end: usize, limit: u128) -> usize {
        self.0.partition_point(|&total| total + limit < self.0[end])
    }

    /// The least weight that the heaviest of so many runs can have.
    fn bottleneck(&self, parts: usize) -> u128 {
        let heaviest = self.0.array_windows().map(|[before, after]| after - before).max().unwrap_or(0);
        let share = self.0[self.count()].div_ceil(parts as u128);
        let (mut low, mut high) = (share.max(heaviest), share + heaviest);
        while low < high {
            let limit = low.midpoint(high);
            let reached = (0..parts.min(self.count())).fold(0, |start, _| self.furthest_end(start, limit));
            (low, high) = if reached == self.count() { (low, limit) } else { (limit + 1, high) };
        }
        low
    }

    /// Where a run from `start` ends that is nearest to an even share among `parts`: in weight, and then in length.
    fn even_end(&self, start: usize, parts: usize) -> usize {
        let wanted = self.0[start] + (self.0[self.count()] - self.0[start]).div_ceil(parts as u128);
        let above = self.0.partition_point(|&total| total < wanted);
        let neighbours = self.0[above.saturating_sub(1)..=above].iter().copied();
        let nearest = neighbours.min_by_key(|total| total.abs_diff(wanted)).expect("there is a total");
        let first = self.0.partition_point(|&total| total < nearest);
        let last = self.0.partition_point(|&total| total <= nearest) - 1;
        (start + (self.count() - start) / parts).clamp(first, last)
    }

    fn split(&self, parts: usize) -> Vec<Range> {
        let (count, limit) = (self.count(), self.bottleneck(parts));
        // For each number of runs, the earliest place from which they can cover the rest.
        let earliest: Vec<usize> =
            std::iter::successors(Some(count), |&end| Some(self.earliest_start(end, limit))).take(parts).collect();
        let mut start = 0;
        let run = |later: usize| {
            // While the weights last, this run takes one at least, and leaves one for each later run.
            let shortest = count.min(start + 1);
            let longest = shortest.max(count.saturating_sub(later));
            let (least, most) = (shortest.max(earliest[later]), longest.min(self.furthest_end(start, limit)));
            let end = self.even_end(start, later + 1).clamp(least, most);
            std::mem::replace(&mut start, end) as i64..end as i64
        };
        (0..parts).rev().map(run).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The least weight of the heaviest run, by trying every set of cuts.
    fn best(weights: &[i64], parts: usize) -> i64 {
        let heaviest = |cut: usize| weights[..cut].iter().sum::<i64>().max(best(&weights[cut..], parts - 1));
        if parts == 1 { weights.iter().sum() } else { (0..=weights.len()).map(heaviest).min().unwrap() }
    }

    #[test]
    fn no_cuts_are_better() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (parts, most) = (random.usize(1..6), [1, 3, 100][random.usize(..3)]);
            let weights: Vec<i64> = (0..random.usize(..10)).map(|_| random.i64(0..=most)).collect();
            let ints: Value = weights.clone().into();
            let floats: Value = weights.iter().map(|&weight| Number::Float(weight as f64 / 8.0)).collect();
            for given in [ints, floats] {
                let runs = split_weighted(given.list(), parts).unwrap();
                let context = format!("{given} in {parts}: {runs:?}");
                assert_eq!(runs.len(), parts, "{context}");
                assert!(runs.iter().cloned().flatten().eq(0..weights.len() as i64), "{context}");
                assert_eq!(runs.iter().filter(|run| !run.is_empty()).count(), parts.min(weights.len()), "{context}");
                let weight = |run: &Range| weights[run.start as usize..run.end as usize].iter().sum::<i64>();
                assert_eq!(runs.iter().map(weight).max(), Some(best(&weights, parts)), "{context}");
            }
        }
    }
}
