//! Tree shapes, recovery and limits. Which lines have errors is tested in `tests/golden/syntax`.

use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::ast::*;
use super::*;
use crate::diagnostic::Code;
use crate::limits::{CHAIN, NESTING};
use crate::source::Sources;

fn source(text: &str) -> Arc<Source> {
    Sources::default().add("test", Path::new(""), text)
}

fn statements(text: &str) -> Vec<StatementKind> {
    let (file, errors) = parse(&source(text));
    assert_eq!(errors, [], "{text}");
    file.statements.into_iter().map(|statement| statement.kind).collect()
}

/// An expression in prefix form. Leaves are shown by their spans.
fn shape(source: &Source, expr: &Expr) -> String {
    let show = |expr: &Expr| shape(source, expr);
    let bound = |expr: &Option<Expr>| expr.as_ref().map(show).unwrap_or_default();
    let (head, parts): (&str, Vec<String>) = match &expr.kind {
        ExprKind::Unary(op, operand) => (op.name(), vec![show(operand)]),
        ExprKind::Binary(op, left, right) => (op.name(), vec![show(left), show(right)]),
        ExprKind::Range(start, end) => ("..", vec![show(start), show(end)]),
        ExprKind::Tuple(items) => ("tuple", items.iter().map(show).collect()),
        ExprKind::If { condition, then, otherwise } => ("if", vec![show(condition), show(then), show(otherwise)]),
        ExprKind::Call { name, arguments, .. } => (&name.text, arguments.iter().map(|it| show(&it.value)).collect()),
        ExprKind::Comprehension { item, clauses } => {
            let clauses = clauses.iter().map(|(Clause::For(_, expr) | Clause::If(expr))| show(expr));
            ("for", std::iter::once(show(item)).chain(clauses).collect())
        }
        ExprKind::Index { base, indices } => {
            let indices = indices.iter().map(|index| match index {
                Index::At(at) => show(at),
                Index::Slice { start, end, .. } => format!("{}:{}", bound(start), bound(end)),
            });
            ("at", std::iter::once(show(base)).chain(indices).collect())
        }
        _ => return source.slice(expr.span).to_owned(),
    };
    format!("({head} {})", parts.join(" "))
}

#[test]
fn expressions_group_as_the_grammar_says() {
    for (text, expected) in [
        ("a || b && c == d | e ^ f & g << h + i * j", "(|| a (&& b (== c (| d (^ e (& f (<< g (+ h (* i j)))))))))"),
        ("a * b - c - d % e", "(- (- (* a b) c) (% d e))"),
        ("a + b * -c @ d.f @ e / g", "(+ a (/ (matmul (matmul (* b (- c)) (f d)) e) g))"),
        ("-!x.f(1)[2] * 3", "(* (- (! (at (f x 1) 2))) 3)"),
        ("1..2.abs + 1.5e-3", "(.. 1 (+ (abs 2) 1.5e-3))"),
        ("x[a..b, .., 1.., ..n >> 1, (a..b),]", "(at x a:b : 1: :(>> n 1) (a..b))"),
        ("(a < b) == (out, to,)", "(== (a < b) (tuple out to))"),
        ("if if a { b } else { c } { 1\n- 2 }\nelse if d { 3 } else { 4 }.f", "(f (if (if a b c) (- 1 2) (if d 3 4)))"),
        ("[if a { 1 } else { 2 } for i in 0..n if i > 1]", "(for (if a 1 2) (.. 0 n) (> i 1))"),
        ("[x for i in a if b if c for x in if d { e } else { f } if g]", "(for x a b c (if d e f) g)"),
    ] {
        let source = source(&format!("let _ = {text}"));
        let (file, errors) = parse(&source);
        let StatementKind::Let { value, .. } = &file.statements[0].kind else { panic!("{errors:?}") };
        assert_eq!((shape(&source, value).as_str(), source.slice(value.span)), (expected, text));
    }
}

#[test]
fn literals_have_their_values() {
    let values = statements(r#"0xff_ff; 0b101; 18446744073709551615; 1_0.2_5E1; "é\t\"\\n""#);
    let values = values.iter().map(|statement| match statement {
        StatementKind::Expr { expr, .. } => format!("{:?}", expr.kind),
        other => panic!("{other:?}"),
    });
    let expected = ["Int(65535)", "Int(5)", "Int(18446744073709551615)", "Float(102.5)", r#"Str("é\t\"\\n")"#];
    assert_eq!(values.collect::<Vec<_>>(), expected);
}

#[test]
fn line_ends_end_only_whole_statements() {
    for (text, count) in [
        ("a()\rb()\r\nc();; d() /*\n*/ e()", 5),
        ("a\n(b)\n[c]\n-d", 4),
        ("x <-\n a +\n b @\n d\n .c", 1),
        ("if a { b() }\n// why\nelse { c() }\nV()\n on 1", 2),
        ("var a: list<list<int>>\nlet b: list<list<int>>= c >\n d\nlet p: program = q\n  e()", 4),
        ("vertex V<T: Float,>(in x: T[n >> 1]) cycles n < 2 {}\ndevice\nmulti = 1\nmap to to to", 4),
    ] {
        assert_eq!(statements(text).len(), count, "{text}");
    }
}

#[test]
fn a_parameter_may_be_named_as_a_direction() {
    let parsed = statements("vertex V(out: i32, out out: f32, in inout: f32, inout to: f32) {}");
    let StatementKind::Function(vertex) = &parsed[0] else { panic!("{parsed:?}") };
    let found: Vec<_> = vertex.parameters.iter().map(|it| (it.direction, &*it.name.text)).collect();
    use Direction::*;
    assert_eq!(found, [(None, "out"), (Some(Out), "out"), (Some(In), "inout"), (Some(InOut), "to")]);
}

#[test]
fn a_broken_statement_keeps_its_names_and_its_neighbours() {
    for (text, expected) in [
        ("let mut (a, (b, _)) = (1", "a b"),
        ("var a: f32[ on b", "a"),
        ("var a on ?", "a"),
        ("param n: int 1", "n"),
        ("device fn f(a) {}", "f"),
        ("multi vertex V {}", "V"),
        ("compute c d {}", "c"),
        ("def f(a):\n      return a", "f"),
        ("const int a = b", "a"),
        ("let a = f(b = 1, 2)", "a"),
        ("let a = f(g(b = 1, 2)", "a"),
        ("let a = f(\n    [b)],\n    c,\n  )", "a"),
        ("a = \"", ""),
    ] {
        let (file, errors) = parse(&source(&format!("repeat 2 {{\n  before()\n  {text}\n  after()\n}}")));
        let StatementKind::Repeat { body, .. } = &file.statements[0].kind else { panic!("{errors:?}") };
        let [_, Statement { kind: StatementKind::Broken { declares, .. }, .. }, _] = &body.statements[..] else {
            panic!("{body:?}")
        };
        let names: Vec<_> = declares.iter().map(|name| &*name.text).collect();
        assert_eq!((names.join(" ").as_str(), errors.len()), (expected, 1), "{text}");
    }
}

#[test]
fn habits_are_given_their_tile_spelling() {
    for (text, hint) in [
        ("x[1:n, :]", "`[1..n, ..]`"),
        ("x[::2]", "step_by"),
        ("f(0 <= i + 1 < 4)", "`0 <= i + 1 && i + 1 < 4`"),
        ("f(.25)", "`0.25`"),
        ("f(3u32)", "`u32(3)`"),
        ("f(1.0f)", "`1.0`"),
        ("f('hi')", "`\"hi\"`"),
        ("if not a {}", "`!`"),
        ("while a = 1 {}", "`==`"),
        ("for i in range(n):", "0..n"),
        ("retrun x", "`return`"),
    ] {
        let errors = parse(&source(text)).1;
        assert!(
            matches!(&errors[..], [error] if error.hint.as_ref().is_some_and(|it| it.contains(hint))),
            "{errors:?}"
        );
    }
}

/// The codes of a text's errors, found on as large a stack as the session gives.
fn codes(text: String) -> Vec<Code> {
    stacker::grow(256 << 20, || parse(&source(&text)).1.iter().map(|error| error.code).collect())
}

#[test]
fn each_limit_allows_just_its_number() {
    for (limit, start, open, middle, close) in [
        (NESTING, "x = ", "(", "1", ")"),
        (NESTING, "x = ", "-", "1", ""),
        (NESTING / 2, "x = ", "!f(", "1", ")"),
        (NESTING, "", "if a {\n", "", "}\n"),
        (NESTING, "x = ", "if ", "a", " { b } else { c }"),
        (NESTING, "var x: ", "list<", "int", ">"),
        (CHAIN, "x = ", "-a * b + ", "1", ""),
        (CHAIN, "x = ", "a @ ", "b", ""),
        (CHAIN, "x = ", "", "a", ".f(1)"),
        (CHAIN, "x = ", "", "a", "[0]"),
        (CHAIN, "x = if a { 0 } else ", "if a { 1 } else ", "{ 2 }", ""),
    ] {
        let text = |count: usize| format!("{start}{}{middle}{}\nf()", open.repeat(count), close.repeat(count));
        assert_eq!(codes(text(limit)), [], "{open}{close}");
        assert_eq!(codes(text(limit + 1)), [Code::Limit], "{open}{close}");
        assert_eq!(codes(text(limit * 3)), [Code::Limit], "{open}{close}");
    }
}

#[test]
fn chains_inside_one_another_add_up() {
    let nested = |count| format!("x = {}1{}", "(".repeat(count), (" + 1".repeat(CHAIN) + ")").repeat(count));
    assert_eq!(codes(nested(2)), []);
    assert_eq!(codes(nested(4)), [Code::Limit]);
}

/// It would never end if a failed part were tried twice.
#[test]
fn an_error_deep_inside_is_found_once() {
    let (open, close) = ("a + b * f(n = x[1..(0, [if c { ".repeat(40), " } else { d }])])".repeat(40));
    assert_eq!(codes(format!("x = {open}?{close}")), [Code::Syntax]);
}

#[test]
fn the_prompt_waits_only_for_what_can_be_finished() {
    for text in ["f(1,", "if a {\n b()", "/* a", "let x =", "x <-", "a @", "a + // b\n", "a >"] {
        assert!(is_incomplete(text), "{text}");
    }
    for text in ["", "f(1)", "f(\"(", "f(]", ") (", "// (", "var x: list<int>", "i--", "i++", "a +;"] {
        assert!(!is_incomplete(text), "{text}");
    }
}

fn soup() -> impl Strategy<Value = String> {
    const OTHERS: &str = "( ) [ ] { } { } \n \n \n\t \r , : ; . .. -> <- = < > >>= - + @ ! a a é out to device cycles \
                          def not 1 1.5 1e999 0x 1f \" \"\\é\" ' # // /* */ ? \u{a0} 😀";
    let pieces: Vec<_> = OTHERS.split(' ').chain(RESERVED_WORDS.iter().copied()).collect();
    let piece = (prop::sample::select(pieces), prop::sample::select(vec!["", " ", " "]));
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.into_iter().flat_map(<[_; 2]>::from).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_tree_and_spans_within_it(text in soup()) {
        crate::fuzz::syntax(&text);
    }
}
