//! The values that the library's operations give, whatever the mapping.

use crate::for_each_case;
use crate::program::Program;
use crate::view::{View, indices, position, replaced, size};

type Combine = fn(u64, u64) -> u64;

/// Each with its result over no elements, before wrapping.
const OPS: [(&str, u64, Combine); 4] =
    [("Add", 0, u64::wrapping_add), ("Mul", 1, u64::wrapping_mul), ("Min", u64::MAX, u64::min), ("Max", 0, u64::max)];

/// Now and then there are more tiles than one stage takes.
fn start(program: &mut Program) {
    if program.random.usize(..4) == 0 {
        program.tiles = program.random.usize(65..200);
        let shape = [program.random.usize(100..250), program.random.usize(1..3)];
        program.variable(&shape);
    } else {
        program.any_variable();
    }
}

fn some_axes(program: &mut Program, view: &View) -> Vec<usize> {
    (0..view.shape.len()).filter(|_| program.random.usize(..3) > 0).collect()
}

#[test]
fn reductions() {
    for_each_case(|mut program| {
        start(&mut program);
        for (op, identity, combine) in OPS {
            let x = program.view(|_| true);
            let axes = some_axes(&mut program, &x);
            let kept = |items: &[usize]| -> Vec<usize> {
                (0..items.len()).filter(|axis| !axes.contains(axis)).map(|axis| items[axis]).collect()
            };
            let shape = kept(&x.shape);
            let mut totals = vec![identity; size(&shape)];
            for index in indices(&x.shape) {
                let total = &mut totals[position(&kept(&index), &shape)];
                *total = combine(*total, program.value(x.at(&index)).unwrap());
            }
            let totals: Vec<_> = totals.into_iter().map(|total| Some(program.wrapped(total))).collect();
            program.expect_tensor(&format!("reduce({}, {op}, {axes:?})", x.text), &shape, &totals);
            let placed = format!("reduce({}, {op}, {axes:?}, layout = cyclic({}))", x.text, program.random.usize(1..4));
            program.expect_tensor(&placed, &shape, &totals);
            program.line(format!("let staged = reduce_on_tile({}, {}, {op}, {axes:?})", program.dtype(), x.text));
            program.expect_tensor(
                &format!("staged.reduce_stage({op}, 2).reduce_finish({op})"),
                &[size(&shape)],
                &totals,
            );
        }
        program.run();
    });
}

#[test]
fn a_float_sum_depends_on_shape_and_mapping_alone() {
    for_each_case(|mut program| {
        start(&mut program);
        program.line("var floats = random(f32, x0.shape) on like(x0)\nlet x0 = floats".into());
        for _ in 0..3 {
            let x = program.view(View::is_writable);
            let axes = some_axes(&mut program, &x);
            let tiles: Vec<usize> = x.cells.iter().filter_map(|&cell| program.tile(cell)).collect();
            program.line(format!("var copy = {} on per_element({tiles:?})", x.text));
            program.line(format!("assert_eq(sum({}, {axes:?}), sum(copy, {axes:?}))", x.text));
        }
        program.run();
    });
}

/// A run of items along an axis, which may go round the end: its axis, its offset as Tile code, and its elements.
fn window(program: &mut Program, x: &View) -> (usize, String, View) {
    let axis = program.random.usize(..x.shape.len());
    let length = x.shape[axis];
    let (offset, count) = (program.random.usize(..length), program.random.usize(1..=length.min(9)));
    program.line(format!("var offset: i16 = {offset} on {}", offset % program.tiles));
    let text = if program.random.usize(..4) == 0 { offset.to_string() } else { "offset".into() };
    (axis, text, x.picked("", axis, (offset..offset + count).map(|item| item % length)))
}

#[test]
fn dynamic_slices_and_updates() {
    for_each_case(|mut program| {
        start(&mut program);
        let x = program.view(|_| true);
        let (axis, offset, items) = window(&mut program, &x);
        let slice = format!("dynamic_slice({}, {offset}, {}, {axis})", x.text, items.shape[axis]);
        program.expect_tensor(&slice, &items.shape, &program.values(&items));

        let x = program.view(View::is_writable);
        let (axis, offset, place) = window(&mut program, &x);
        let items = program.view_shaped(&place.shape);
        program.line(format!("dynamic_update({}, {offset}, {}, {axis})", x.text, items.text));
        program.store(&place.cells, program.values(&items));
        program.expect_variables();
        program.run();
    });
}

/// Declares `indices`, as data or as constants, of which a few lie past the rows.
fn row_indices(program: &mut Program, base: &View, count: usize, sorted: bool) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..count).map(|_| program.random.usize(..base.shape[0] + 2)).collect();
    if sorted {
        rows.sort_unstable();
    }
    let declaration = match program.random.bool() {
        true => format!("var indices: i32[{count}] = {rows:?} on cyclic(3)"),
        false => format!("let indices = constant(i32, {rows:?})"),
    };
    program.line(declaration);
    rows
}

fn gather_and_scatter(program: &mut Program, suits: fn(&View) -> bool, count: usize) {
    let base = program.view(suits);
    let (rows, width) = (row_indices(program, &base, count, false), size(&base.shape[1..]));
    let cells = rows.iter().flat_map(|row| row * width..(row + 1) * width).map(|position| base.cells.get(position));
    let values: Vec<_> = cells.map(|cell| program.value(*cell?)).collect();
    let shape = replaced(&base.shape, 0, count);
    program.expect_tensor(&format!("multi_slice({}, indices, false)", base.text), &shape, &values);
    let filled: Vec<_> = values.iter().map(|value| value.or(Some(7))).collect();
    program.expect_tensor(&format!("multi_slice({}, indices, fill = 7)", base.text), &shape, &filled);
    if !base.is_writable() {
        return;
    }

    let (sorted, op) = (program.random.bool(), OPS.get(program.random.usize(..6)));
    let (rows, updates) = (row_indices(program, &base, count, sorted), program.view_shaped(&shape));
    let named = op.map_or(String::new(), |(name, ..)| format!(", {name}"));
    let (into, from) = (&base.text, &updates.text);
    program.line(format!("multi_update({into}, indices, {from}{named}, sorted = {sorted}, strict = false)"));
    for (at, new) in program.values(&updates).into_iter().enumerate() {
        let Some(&cell) = base.cells.get(rows[at / width] * width + at % width) else { continue };
        let old = program.value(cell).unwrap();
        let value = op.map_or(new.unwrap(), |(.., combine)| combine(old, new.unwrap()));
        program.store(&[cell], vec![Some(program.wrapped(value))]);
    }
    program.expect_variables();
}

#[test]
fn gathers_and_scatters() {
    for_each_case(|mut program| {
        start(&mut program);
        let count = program.random.usize(1..7);
        gather_and_scatter(&mut program, |_| true, count);
        program.run();
    });
}

#[test]
fn gathers_and_scatters_in_several_batches() {
    for_each_case(|mut program| {
        // The indices alone are more than an eighth of a tile's memory.
        (program.tiles, program.memory, program.bytes) = (program.random.usize(40..100), 1200, 1);
        program.variable(&[90, 2]);
        let count = program.random.usize(40..70);
        gather_and_scatter(&mut program, |view| view.is_writable() && size(&view.shape[1..]) <= 3, count);
        program.run();
    });
}

#[test]
fn circular_buffers() {
    for_each_case(|mut program| {
        let (shape, kept) = (program.any_variable().shape, program.random.usize(1..5));
        let layout = ["", ", like(x0)", ", cyclic(3)"][program.random.usize(..3)];
        program.line(format!("let buffer = circbuf({}, {kept}, {shape:?}{layout})", program.dtype()));
        let mut newest_first = vec![vec![None; size(&shape)]; kept];
        for added in 1..=6 {
            let (entry, age) = (program.view_shaped(&shape), program.random.usize(..kept));
            program.line(format!("add(buffer, {})", entry.text));
            newest_first.insert(0, program.values(&entry));
            program.expect_tensor(&format!("prev(buffer, {age})"), &shape, &newest_first[age]);
            let slot = (added + kept - age) % kept;
            program.expect_tensor(&format!("entries(buffer)[{slot}]"), &shape, &newest_first[age]);
            program.line(format!("assert_eq(count(buffer), {})", added.min(kept)));
        }
        program.run();
    });
}

#[test]
fn tiles_and_their_gradients() {
    for_each_case(|mut program| {
        program.any_variable();
        let x = program.view(|_| true);
        let repeats: Vec<usize> = x.shape.iter().map(|_| program.random.usize(1..3)).collect();
        let tiled = repeats.iter().enumerate().fold(x.clone(), |view, (axis, &times)| view.broadcast(axis, times));
        program.expect_tensor(&format!("tile({}, {repeats:?})", x.text), &tiled.shape, &program.values(&tiled));

        let gradient = program.view_shaped(&tiled.shape);
        let mut totals = vec![Some(0); x.cells.len()];
        for index in indices(&gradient.shape) {
            let first: Vec<usize> = index.iter().zip(&x.shape).map(|(item, length)| item % length).collect();
            let total = &mut totals[position(&first, &x.shape)];
            *total = total.zip(program.value(gradient.at(&index))).map(|(a, b)| program.wrapped(a + b));
        }
        program.expect_tensor(&format!("tile_grad({}, {repeats:?})", gradient.text), &x.shape, &totals);
        program.run();
    });
}
