//! Lists of ranges: merging them, wrapping them round a matrix, and sharing them out.

use super::{Range, ceil_div};
use crate::limits::guard::tick;

pub fn length(range: &Range) -> i64 {
    range.end.saturating_sub(range.start).max(0)
}

/// The least range that holds two others.
#[inline]
pub fn hull_of_both(a: &Range, b: &Range) -> Range {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// Appends a range that starts no earlier than the last, merging the two if they touch.
pub fn push_merged(ranges: &mut Vec<Range>, range: Range) {
    match ranges.last_mut() {
        Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
        _ => ranges.push(range),
    }
}

/// The same set, ascending and merged.
pub fn merge(ranges: impl IntoIterator<Item = Range>) -> Vec<Range> {
    let mut sorted: Vec<Range> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    sorted.sort_unstable_by_key(|range| range.start);
    let mut merged = Vec::new();
    sorted.into_iter().for_each(|range| push_merged(&mut merged, range));
    merged
}

/// A set of integers whose members are numbered from 0, ascending.
#[derive(Clone, Debug)]
pub struct RangeSet {
    ranges: Vec<Range>,
    /// How many members come before each range, and then how many there are.
    before: Vec<i64>,
}

impl RangeSet {
    pub fn new(ranges: impl IntoIterator<Item = Range>) -> RangeSet {
        let ranges = merge(ranges);
        let mut before = vec![0];
        ranges.iter().for_each(|range| before.push(before[before.len() - 1] + length(range)));
        RangeSet { ranges, before }
    }

    /// Ascending and merged.
    pub fn ranges(&self) -> &[Range] {
        &self.ranges
    }

    pub fn count(&self) -> i64 {
        self.before[self.ranges.len()]
    }

    pub fn number_of(&self, member: i64) -> Option<i64> {
        let index = self.ranges.partition_point(|range| range.end <= member);
        let range = self.ranges.get(index).filter(|range| range.start <= member)?;
        Some(self.before[index] + (member - range.start))
    }

    /// The numbers of a run of members.
    pub fn numbers_of(&self, run: &Range) -> Range {
        let first = self.number_of(run.start).expect("the run is in the set");
        first..first + length(run)
    }

    pub fn member(&self, number: i64) -> Option<i64> {
        let index = self.before.partition_point(|&before| before <= number).checked_sub(1)?;
        Some(self.ranges.get(index)?.start + number - self.before[index])
    }
}

/// Cuts wherever a range begins or ends, and visits each stretch that is covered, with the indices of the ranges
/// that cover it, ascending.
///
/// ```text
/// 0:  a a a a
/// 1:      b b b        0..2 [0],  2..4 [0, 1],  4..5 [1]
/// ```
pub fn sweep(ranges: &[Range], mut visit: impl FnMut(Range, &std::collections::BTreeSet<usize>)) {
    let indexed = ranges.iter().enumerate().filter(|(_, range)| !range.is_empty());
    let mut edges: Vec<(i64, usize)> =
        indexed.flat_map(|(index, range)| [(range.start, index), (range.end, index)]).collect();
    edges.sort_unstable();
    let mut open = std::collections::BTreeSet::new();
    let mut previous = 0;
    for (edge, index) in edges {
        if edge > previous && !open.is_empty() {
            tick(1);
            visit(previous..edge, &open);
        }
        previous = edge;
        if !open.remove(&index) {
            open.insert(index);
        }
    }
}

/// Part `index` of `0..count`, cut into `parts` as evenly as can be.
pub fn part(count: i64, parts: i64, index: i64) -> Range {
    part_in_grains(count, parts, index, 1)
}

/// The same in whole grains, cut off at `count`.
pub fn part_in_grains(count: i64, parts: i64, index: i64, grain: i64) -> Range {
    part_start(count, parts, index, grain)..part_start(count, parts, index + 1, grain)
}

pub fn part_start(count: i64, parts: i64, index: i64, grain: i64) -> i64 {
    let grains = index as u128 * ceil_div(count, grain) as u128 / parts as u128;
    (grains as i64).saturating_mul(grain).min(count)
}

/// The columns of a region in its first row, in any whole rows after that, and in a ragged last row.
fn wrapped(region: &Range, width: i64) -> [Range; 3] {
    let column = region.start % width;
    let first = length(region).min(width - column);
    let rest = length(region) - first;
    [column..column + first, 0..if rest >= width { width } else { 0 }, 0..rest % width]
}

pub fn wrap(regions: &[Range], width: i64) -> Vec<Range> {
    merge(regions.iter().flat_map(|region| wrapped(region, width)))
}

pub fn wrap_split(regions: &[Range], width: i64) -> Vec<Range> {
    let pieces: Vec<Range> = regions.iter().flat_map(|region| wrapped(region, width)).collect();
    let mut stretches = Vec::new();
    sweep(&pieces, |stretch, _| stretches.push(stretch));
    stretches
}

pub fn wrap_spans(regions: &[Range], width: i64) -> Vec<Range> {
    let spans = regions.iter().flat_map(|region| {
        let [first, whole, last] = wrapped(region, width);
        let whole = if first.start == 0 { 0..0 } else { whole };
        [first, whole, last]
    });
    spans.filter(|span| !span.is_empty()).collect()
}

/// The rows that a region touches.
pub fn rows(region: &Range, width: i64) -> Range {
    if region.is_empty() { 0..0 } else { region.start / width..ceil_div(region.end, width) }
}

pub fn wrap_rows(regions: &[Range], width: i64) -> impl Iterator<Item = (i64, Range)> {
    regions.iter().flat_map(move |region| {
        let columns = move |row: i64| (region.start - row * width).max(0)..(region.end - row * width).min(width);
        rows(region, width).map(move |row| (row, columns(row)))
    })
}

/// Into how many parts [`split`] cuts `count` elements.
pub fn split_count(count: i64, grain: i64, parts: i64, min_size: i64) -> i64 {
    let grains = ceil_div(count, grain);
    if grains == 0 {
        return 0;
    }
    let affordable = if min_size > 0 { (grains / ceil_div(min_size, grain)).max(1) } else { parts };
    ceil_div(grains, ceil_div(grains, parts.min(affordable)))
}

/// Shares out the regions, seen as one run of elements, in whole grains. Their total length must fit an `i64`.
pub fn split(regions: &[Range], grain: i64, parts: i64, min_size: i64) -> Vec<Vec<Range>> {
    let count = regions.iter().map(length).sum();
    let parts = split_count(count, grain, parts, min_size);
    let mut waiting = regions.iter().filter(|region| !region.is_empty()).cloned();
    let mut current = 0..0;
    let share = |index: i64| {
        let mut wanted = length(&part_in_grains(count, parts, index, grain));
        let mut share = Vec::new();
        while wanted > 0 {
            if current.is_empty() {
                current = waiting.next().expect("the parts add up to the regions");
            }
            let taken = wanted.min(length(&current));
            share.push(current.start..current.start + taken);
            current.start += taken;
            wanted -= taken;
        }
        share
    };
    (0..parts).map(share).collect()
}
