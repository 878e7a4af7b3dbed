//! Random vertices: loops of every kind over fields of every kind, now and then with a stray index or a race.

use fastrand::Rng;

use super::expression::{Generator, any_type, data, pick};

/// The arrays of a vertex, each of `n` items: two `in`, one `inout`, one `out`, and then a matrix, a list and a local.
/// It writes a second list, `sinks`, of the `inout` type.
struct Vertex {
    types: [&'static str; 7],
    multi: bool,
}

impl Vertex {
    fn index(&self, rng: &mut Rng, counter: &str) -> String {
        match rng.u8(..40) {
            0 => format!("{counter} + 1"),
            1 => format!("2 * {counter} - k"),
            2..5 => format!("n - 1 - {counter}"),
            5 | 6 => format!("mod(i32(a[{counter}]), n)"),
            7 => format!("u8({counter})"),
            8 => "k".into(),
            _ => counter.into(),
        }
    }

    /// An index of a list of two.
    fn item(&self, rng: &mut Rng) -> &'static str {
        if rng.u8(..40) == 0 { "k" } else { pick(rng, &["1", "1", "k & 1", "len(items) - 1"]) }
    }

    fn value(&self, rng: &mut Rng, ty: &str, counter: &str) -> String {
        let leaf = |rng: &mut Rng| {
            let index = self.index(rng, counter);
            match rng.u8(..40) {
                0 => (format!("y[{index}]"), self.types[3]),
                1..4 => (format!("m[k, {index}]"), self.types[4]),
                4 => (format!("m[{index}, 1]"), self.types[4]),
                5 | 6 => (format!("items[{}][{index}]", self.item(rng)), self.types[5]),
                7 => (format!("local[{counter} & 7]"), self.types[6]),
                8..11 => (format!("({counter} * 3 + k)"), "i32"),
                11 => (format!("first_above(b, b[{index}])"), "i32"),
                12 => ("carried".into(), self.types[2]),
                13..19 => (format!("z[{index}]"), self.types[2]),
                choice => {
                    (format!("{}[{index}]", ["a", "b"][usize::from(choice & 1)]), self.types[usize::from(choice & 1)])
                }
            }
        };
        let depth = rng.u32(..4);
        Generator { leaf: &leaf, branches: true }.expression(rng, ty, depth)
    }

    fn statement(&self, rng: &mut Rng, counter: &str, depth: u32) -> String {
        let ([_, _, z, y, .., local], index) = (self.types, self.index(rng, counter));
        match rng.u8(..if depth == 0 { 18 } else { 26 }) {
            0..6 => format!("y[{counter}] = {}", self.value(rng, y, counter)),
            6..12 => format!("z[{index}] = {}", self.value(rng, z, counter)),
            12 if rng.bool() => format!("sinks[{}][{index}] = {}", self.item(rng), self.value(rng, z, counter)),
            12 => format!("carried = {}", self.value(rng, z, counter)),
            13 => format!("local[{counter} % 8] = {}", self.value(rng, local, counter)),
            14 => format!("print({counter}, {}, z[0..2])", self.value(rng, y, counter)),
            15 if y == z => format!("y[{counter}] = z[{index}]"),
            16 if y == z => format!("z[{counter}..n] = y[0..n - {counter}]"),
            15..18 if !self.multi => format!("z[1..{counter} + 1] = z[0..{counter}]"),
            15..18 => "local[0..4] = local[2..6]".into(),
            18 => {
                let leave = pick(rng, &["break", "continue", "return", ""]);
                format!("if {} {{ {leave} }}", self.value(rng, "bool", counter))
            }
            19 | 20 => self.walk(rng, &format!("{counter}j"), depth - 1),
            21 => format!(
                "let mut left = {counter}\nwhile left > 0 && {} {{ left -= {} }}",
                self.value(rng, "bool", counter),
                rng.u8(..9)
            ),
            _ => {
                let [then, otherwise] = [(); 2].map(|()| self.statement(rng, counter, depth - 1));
                format!("if {} {{\n{then}\n}} else {{\n{otherwise}\n}}", self.value(rng, "bool", counter))
            }
        }
    }

    fn walk(&self, rng: &mut Rng, counter: &str, depth: u32) -> String {
        let items = match self.multi {
            true => pick(
                rng,
                &["part(n, num_workers(), worker_id(), 4)"; 9]
                    .into_iter()
                    .chain(["part(n, 2, worker_id())"])
                    .collect::<Vec<_>>(),
            ),
            false => pick(
                rng,
                &[
                    "0..n",
                    "0..n",
                    "0..n",
                    "1..n - 1",
                    "(0..n).reverse()",
                    "(k..n).step_by(k + 1)",
                    "(0..n).step_by(3).reverse()",
                    "n..k",
                    "0..3",
                    "(0..3).reverse()",
                ],
            ),
        };
        let mut body: Vec<String> = (0..rng.u8(..4)).map(|_| self.statement(rng, counter, depth)).collect();
        // More than the compiler will optimise.
        if depth == 2 && rng.u8(..20) == 0 {
            body.push(format!("mixed = mixed * 3 + {counter}\n").repeat(1400));
        }
        format!("for {counter} in {items} {{\n{}\n}}", body.join("\n"))
    }
}

pub fn program(rng: &mut Rng) -> String {
    let (shared, n) = (any_type(rng), rng.usize(3..24));
    let vertex = Vertex {
        types: [(); 7].map(|()| if rng.u8(..3) > 0 { shared } else { any_type(rng) }),
        multi: rng.u8(..5) == 0,
    };
    let mut text = "target mk2(tiles = 3, workers = 2)\n".to_string();
    for (name, ty) in ["a", "b", "z", "y", "m", "items"]
        .into_iter()
        .zip(vertex.types)
        .chain(["sinks", "spare"].map(|name| (name, vertex.types[2])))
    {
        text += &format!("var {name} = {}.reshape([3, -1]) on cyclic(5)\n", data(rng, ty, 6 * n));
        if rng.u8(..25) == 0 {
            text += &format!("var gap: {ty} on 0\n{name}[1, {}] <- gap\n", rng.usize(..n));
        }
    }
    let [a, b, z, y, m, items, local] = vertex.types;
    let body: Vec<String> = (0..rng.u8(1..3)).map(|_| vertex.walk(rng, "i", 2)).collect();
    let mut view = |name: &str, is_written: bool| match rng.u8(..if is_written { 12 } else { 14 }) {
        0 => format!("{name}[t].step_by(2)"),
        1 => format!("{name}[t, ..{n}].reverse"),
        2 => format!("{name}[t, ..{n}].roll(2)"),
        12 => format!("{name}[t, ..1].broadcast({n})"),
        13 => format!("{name}[t, 1..{n}].pad(1, 0)"),
        _ => format!("{name}[t, ..{n}]"),
    };
    let views = [view("a", false), view("b", false), view("z", true), view("y", true)].join(", ");
    let (item, sink, matrix) = (view("items", false), view("sinks", true), view("m", false));
    text + &format!(
        "device fn first_above<T>(in xs: T[n], x: T) -> i32 {{
    for i in 0..n {{ if f32(xs[i]) > f32(x) {{ return i }} }}
    return -1
}}
{} vertex V(in a: {a}[n], in b: {b}[n], inout z: {z}[n], out y: {y}[n], in m: {m}[n, n], in items: list<{items}[_]>, inout sinks: list<{z}[_]>, k: i32) {{
    let mut local: {local}[8] = {local}(k)
    let mut carried = {z}(1)
    let mut mixed = k
    {}
    print(carried, mixed, local)
}}
repeat 2 {{
    execute {{ for t in 0..3 {{ V({views}, {matrix}.broadcast_to([{n}, {n}]), [items[0], {item}], [spare[t], {sink}], t) on t }} }}
    print(z, y, sinks, spare)
}}",
        if vertex.multi { "multi" } else { "" },
        body.join("\n"),
    )
}
