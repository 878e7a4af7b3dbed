use super::*;

/// The cycles of a vertex with this body, and the advice on its loops.
fn run(body: &str) -> (u64, String) {
    let folder = Folder::with(&format!(
        "target mk2(tiles = 1, workers = 1)
        vertex V(in a: f32[n, n], in b: f32[n, n], inout c: f32[n, n], in k: i32[n]) {{\n{body}\n}}
        var a: f32[48, 48] = 1 on 0
        var b = a on 0
        var c = a on 0
        execute {{ V(a, b, c, iota(i32, 48)) }}"
    ));
    let text = folder.says("a.tile --profile --profile-json p.json").split_whitespace().collect::<Vec<_>>().join(" ");
    let advice = text.split_once("advice[plain-loop]").map_or("", |(_, advice)| advice);
    (folder.json("p.json")["cycles"]["total"].as_u64().unwrap(), advice.into())
}

#[test]
fn following_the_hint_saves_about_what_is_at_stake() {
    let rows = |inner: &str| format!("for i in 0..n {{ {inner} }}");
    let cases = [
        (
            "for j in 0..n { c[i, j] = 2 * a[i, j] + c[i, j] }",
            "a range in place of the counter",
            "c[i] = 2 * a[i] + c[i]",
        ),
        ("for j in 1..n { c[i, j] += a[i, j - 1] }", "a range in place of the counter", "c[i, 1..] += a[i, ..n - 1]"),
        ("let mut s = 0.0; for j in 0..n { s += a[i, j] * b[0, j] }", "`dot`", "let _ = dot(a[i], b[0])"),
        ("for j in 0..n { c[i, 0] += a[i, j] }", "`sum`", "c[i, 0] += sum(a[i])"),
        ("let mut s = -INF; for j in 0..n { s = max(s, a[i, j]) }", "`max`", "let _ = max(a[i])"),
    ];
    let products = [
        "for j in 0..n { for l in 0..n { c[i, j] += a[i, l] * b[l, j] } }",
        "for l in 0..n { for j in 0..n { c[i, j] += b[l, j] * a[i, l] } }",
    ];
    let cases = cases.map(|(plain, hint, quick)| (rows(plain), hint, rows(quick))).into_iter();
    for (plain, hint, quick) in
        cases.chain(products.map(|plain| (rows(plain), "`matmul_add`", "matmul_add(c, a, b)".into())))
    {
        let ((before, advice), (after, left)) = (run(&plain), run(&quick));
        assert!(advice.contains("in `V`, the loop around line 3") && advice.contains(hint), "{plain}: {advice}");
        let stake = advice.split_once(" cycles at stake").unwrap().0.rsplit(' ').next().unwrap();
        let (stake, saved) = (stake.replace(',', "").parse::<u64>().unwrap(), before - after);
        assert!(saved > stake * 3 / 4 && saved < stake * 3 / 2, "{plain}: {saved} saved of {stake}");
        assert_eq!(left, "");
    }
}

#[test]
fn a_loop_that_no_operation_would_do_draws_none() {
    for inner in [
        "for j in 1..n { c[i, j] = c[i, j - 1] + a[i, j] }",
        "for j in 0..n { c[i, j] = c[i, j] / c[i, 0] }",
        "for j in 0..n { c[i, j] = a[i, k[j]] }",
        "for j in 0..n { c[j, i] = 2 * a[j, i] }",
        "for j in 0..n { c[i, j] = a[i, j] * f32(j) }",
        "for j in (0..n).step_by(2) { c[i, j] = 2 * a[i, j] }",
        "let mut s = 0.0; for j in 0..n { s = s * 0.5 + a[i, j] }",
        "let mut s = 0.0; for j in 0..n { s += s * a[i, j] }",
        "let mut s = 0; for j in 0..n { s += k[j] }",
        "for _ in 0..n { for j in 0..3 { c[i, j] += a[i, j] } }",
    ] {
        assert_eq!(run(&format!("for i in 0..n {{ {inner} }}")).1, "", "{inner}");
    }
}
