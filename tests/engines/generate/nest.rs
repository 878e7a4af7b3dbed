//! Random nests of loops, whose outer trips the fast engine runs several at a time.

use fastrand::Rng;

use super::expression::{Generator, any_type, data, pick};

const EMPTY_LOOP: &str = "for _ in 0..m {}";

/// The body of a loop over `i`, which keeps an `acc` of this type and a `count`.
struct Nest {
    /// Of the arrays, and of `acc`.
    stored: &'static str,
    ty: &'static str,
}

impl Nest {
    /// `k` is an index below `m`.
    fn value(&self, rng: &mut Rng, ty: &str, k: &str) -> String {
        let leaf = |rng: &mut Rng| {
            let i = match rng.u8(..60) {
                0 => "i + 1",
                1 => "2 * i",
                2 => "i / 2",
                3 => "i64(i)",
                4 => "u32(i)",
                5..10 => "n - 1 - i",
                10 | 11 => "t",
                _ => "i",
            };
            match rng.u8(..16) {
                0..3 => (format!("a[{i}, {k}]"), self.stored),
                3..6 => (format!("b[{k}, {i}]"), self.stored),
                6 => (format!("a[t, {k}]"), self.stored),
                7 | 8 => (format!("x[{i}]"), self.stored),
                9 => (format!("(i * 3 - {k})"), "i32"),
                10 => ("count".into(), "i32"),
                11 if rng.bool() => (format!("halvings(i32(x[{i}]), {k})"), "i32"),
                11 => (format!("first_above(b, i, x[{i}])"), "i32"),
                12 if rng.u8(..6) == 0 => (format!("z[{i}]"), self.ty),
                _ => ("acc".into(), self.ty),
            }
        };
        let depth = pick(rng, &[0, 1, 1, 2]);
        Generator { leaf: &leaf, branches: true }.expression(rng, ty, depth)
    }

    fn condition(&self, rng: &mut Rng, k: &str) -> String {
        match rng.u8(..4) {
            0 => self.value(rng, "bool", k),
            1 => format!("(i + count) & 3 == {}", rng.u8(..4)),
            _ => format!("{} < {}", self.value(rng, "f32", k), self.value(rng, "f32", k)),
        }
    }

    fn statement(&self, rng: &mut Rng, k: &str, depth: u32) -> String {
        match rng.u8(..if depth == 0 { 9 } else { 15 }) {
            0..3 if self.ty != "bool" => format!("acc += {}", self.value(rng, self.ty, k)),
            0..5 => format!("acc = {}", self.value(rng, self.ty, k)),
            5 | 6 => format!("count = count * 3 + {}", self.value(rng, "i32", k)),
            7 | 8 => {
                format!("if {} {{ {} }}", self.condition(rng, k), pick(rng, &["break", "continue", "", EMPTY_LOOP]))
            }
            9 | 10 => self.inner_loop(rng, &format!("k{depth}"), depth - 1),
            arms => {
                let mut arm = || format!("if {} {{\n{}\n}}", self.condition(rng, k), self.statement(rng, k, depth - 1));
                let chain = (0..if arms < 13 { 1 } else { 2 }).map(|_| arm()).collect::<Vec<_>>().join(" else ");
                chain + pick(rng, &["", " else { count += 1 }"])
            }
        }
    }

    fn inner_loop(&self, rng: &mut Rng, k: &str, depth: u32) -> String {
        let is_counted = rng.u8(..4) > 0;
        let index = if is_counted { k } else { "t" };
        let mut body = (0..rng.u8(1..3)).map(|_| self.statement(rng, index, depth)).collect::<Vec<_>>().join("\n");
        if rng.u8(..4) == 0 {
            body += &format!("\nif {} {{}}", self.condition(rng, index));
        }
        if is_counted {
            let others = ["(0..m).reverse()", "(t..m).step_by(2)", "0..t", "0..3", "0..min(i, m)"];
            return format!("for {k} in {} {{\n{body}\n}}", if rng.u8(..3) > 0 { "0..m" } else { pick(rng, &others) });
        }
        let also = if rng.bool() { format!("&& {}", self.condition(rng, index)) } else { String::new() };
        format!(
            "if true {{\nlet mut left = (i * 5 + count) & 7\nwhile left > 0 {also} {{\nleft -= 1\n{body}\n}}\ncount += left\n}}"
        )
    }

    fn outer_loop(&self, rng: &mut Rng, multi: bool) -> String {
        let items = match (multi, rng.u8(..12)) {
            (true, 0) => "part(n, 2, worker_id())",
            (true, 1) => "0..n",
            (true, _) => "part(n, num_workers(), worker_id(), 4)",
            (_, 0) => "1..n - 1",
            (_, 1) => "(0..n).step_by(2)",
            (_, 2) => "(0..n).reverse()",
            _ => "0..n",
        };
        let start = format!("let mut acc = {}(x[i])\nlet mut count = t", self.ty);
        let is_carried = rng.u8(..12) == 0;
        let (before, first) =
            if is_carried { (start.replace("[i]", "[0]"), String::new()) } else { (String::new(), start) };
        let mut inner = self.inner_loop(rng, "k", 2);
        if rng.u8(..6) == 0 {
            inner = format!("if {} {{\n{inner}\n}}", self.condition(rng, "t"));
        }
        let last = match rng.u8(..20) {
            0 => "z[n - 1 - i] = acc",
            1 => "z[t] = acc",
            2 => "if count > 2 { z[i] = acc }",
            3 => "z[i] = acc\nif count == 3 { return }",
            4 => "z[i] = z[n - 1 - i]\nz[n - 1 - i] = acc",
            5 => "z[i + 1] = acc",
            6..10 if self.ty != "bool" => "z[i] += acc",
            _ => "z[i] = acc",
        };
        format!("{before}\nfor i in {items} {{\n{first}\n{inner}\ny[i] = count\n{last}\n}}")
    }
}

/// The product of `a` and `b`, with its loops in any order.
fn product(rng: &mut Rng, ty: &str, multi: bool) -> String {
    let rows = if multi { "part(n, num_workers(), worker_id(), 4)" } else { "0..n" };
    let term = format!("{ty}(a[i, k]) * {ty}(b[k, j])");
    let [i, j, k] = [format!("for i in {rows}"), "for j in 0..n".into(), "for k in 0..m".into()];
    let dot = format!("let mut acc = {ty}(0)\n{k} {{ acc += {term} }}\nc[i, j] {} acc", pick(rng, &["=", "+="]));
    match rng.u8(..5) {
        0 => format!("{i} {{ {k} {{ {j} {{ c[i, j] += {term} }} }} }}"),
        1 => format!("{i} {{ {j} {{ {k} {{ c[i, j] += {term} }} }} }}"),
        2 => format!("{j} {{ {i} {{\n{dot}\n}} }}"),
        _ => format!("{i} {{ {j} {{\n{dot}\n}} }}"),
    }
}

pub fn program(rng: &mut Rng) -> String {
    let stored = if rng.u8(..8) > 0 { pick(rng, &["f32", "f32", "i32", "u32"]) } else { any_type(rng) };
    let ty = if rng.bool() { stored } else { any_type(rng) };
    let (n, m, multi) = (rng.usize(8..40), rng.usize(3..10), rng.u8(..5) == 0);
    let mut text = "target mk2(tiles = 2, workers = 2)\n".to_string();
    for (name, ty, size) in [("a", stored, n * m), ("b", stored, n * m), ("x", stored, 2 * n), ("z", ty, 2 * n)] {
        // Long sums of the types' edges would all end as NaN.
        let tame = format!("{ty}(random(f32, [{size}], seed = {}) * 40.0 - 9.0)", rng.u8(..));
        text += &format!("var {name} = {} on cyclic(5)\n", if rng.u8(..4) > 0 { tame } else { data(rng, ty, size) });
        if rng.u8(..40) == 0 {
            text += &format!("var gap: {ty} on 0\n{name}[{}] <- gap\n", rng.usize(..size));
        }
    }
    let is_product = ty != "bool" && rng.u8(..5) == 0;
    let fill = format!("for i in {} {{ y[i] = i }}\n", if multi { "part(n, 2, worker_id())" } else { "0..n" });
    let body = if is_product { fill + &product(rng, ty, multi) } else { Nest { stored, ty }.outer_loop(rng, multi) };
    let mut matrix = |name: &str, [rows, columns]: [usize; 2]| match rng.u8(..8) {
        0 => format!("{name}.reshape([{columns}, {rows}]).transpose"),
        1 => format!("{name}.reshape([{rows}, {columns}]).reverse(1)"),
        2 => format!("{name}[..{rows}].reshape([{rows}, 1]).broadcast_to([{rows}, {columns}])"),
        _ => format!("{name}.reshape([{rows}, {columns}])"),
    };
    let (a, b) = (matrix("a", [n, m]), matrix("b", [m, n]));
    let [x, z] = ["x", "z"].map(|name| match rng.u8(..6) {
        0 => format!("{name}[t..].step_by(2)"),
        1 => format!("{name}.reshape([2, {n}])[t].roll(3)"),
        _ => format!("{name}.reshape([2, {n}])[t]"),
    });
    text + &format!(
        "device fn halvings(from: i32, floor: i32) -> i32 {{
    let mut left = from
    let mut steps = 0
    while left != 0 {{
        if left & 7 == floor {{ return -steps }}
        if steps > 12 {{ break }}
        left >>= 1
        steps += 1
    }}
    return steps
}}
device fn first_above<T>(in rows: T[m, n], column: i32, x: T) -> i32 {{
    for k in 0..m {{ if f32(rows[k, column]) > f32(x) {{ return k }} }}
    return -1
}}
{multi} vertex V(in a: {stored}[n, m], in b: {stored}[m, n], in x: {stored}[n], inout z: {ty}[n], out y: i32[n], inout c: {ty}[{c}], t: i32) {{
{body}
}}
var y: i32[2, {n}] on linear()
var c: {ty}[2, {side}, {side}] = {ty}(1) on linear()
repeat {rounds} {{
    execute {{ for t in 0..2 {{ V({a}, {b}, {x}, {z}, y[t], c[t], t) on t }} }}
}}
print(z, y, c, halvings(i32(x), 3))
",
        multi = if multi { "multi" } else { "" },
        c = if is_product { "n, n" } else { "1, 1" },
        side = if is_product { n } else { 1 },
        rounds = rng.u8(1..4),
    )
}
