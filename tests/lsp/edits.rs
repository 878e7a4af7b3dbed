//! Renaming, quick fixes and formatting.

use serde_json::{Value, json};

use crate::editor::{Editor, applied, summary};
use crate::{LIB, MAIN, project};

/// What each changed file would hold, or the refusal.
fn rename(editor: &mut Editor, name: &str, needle: &str, new: &str) -> Result<Vec<(String, String)>, String> {
    let response = editor.ask_with("rename", name, needle, json!({ "newName": new }));
    response["error"]["message"].as_str().map_or_else(|| Ok(editor.edited(&response["result"])), |why| Err(why.into()))
}

#[test]
fn a_rename_reaches_imports_importers_and_named_arguments() {
    let mut editor = project();
    let both = |old: &str, new: &str| {
        Ok(vec![("lib.tile".into(), LIB.replace(old, new)), ("main.tile".into(), MAIN.replace(old, new))])
    };
    assert_eq!(rename(&mut editor, "main.tile", "|width", "size"), both("width", "size"));
    assert_eq!(rename(&mut editor, "main.tile", "|total", "result"), both("total", "result"));
    editor.close("main.tile");
    editor.open("lib.tile");
    assert_eq!(rename(&mut editor, "lib.tile", "|parts:", "count"), both("parts", "count"));
    assert_eq!(rename(&mut editor, "lib.tile", "|T:", "E").unwrap()[0].1, LIB.replace('T', "E"));
    assert_eq!(
        rename(&mut editor, "lib.tile", "[|n]", "m").unwrap()[0].1,
        LIB.replace("[n]", "[m]").replace("..n", "..m")
    );
    assert_eq!(editor.text("main.tile"), MAIN);
}

#[test]
fn a_rename_leaves_namesakes_alone_and_misses_nothing_in_broken_code() {
    let mut editor = Editor::new(&[]);
    // `@` is the name that is renamed, and `op` its namesakes.
    for marked in [
        "let @ = Add\nfn op(op: op = @) -> op { return op } // op\nprint(\"op\", op(op = @), @.op)",
        "let @ = 1\nvertex V(in a: f32[op], out b: f32[op]) { b[op - 1] = 0 }\nlet op = [op for op in 0..@]\nprint(op)",
        "let @ = 1\nprint(nothing.f(@), @ +)\nvertex V() { let a = unknown(@)[@] }\n@ + 1",
    ] {
        editor.set("a.tile", &marked.replace('@', "op"));
        assert_eq!(rename(&mut editor, "a.tile", "let |op", "new").unwrap()[0].1, marked.replace('@', "new"));
    }
}

#[test]
fn a_rename_follows_types_and_functions_that_are_given_as_arguments() {
    let mut editor = Editor::new(&[]);
    // `$` is the name that is renamed, and `it` its namesakes.
    for (needle, marked) in [
        ("param |it", "param $: type = f16\nfn f(x: tensor<$>, it: int) { var _y: $[it] = $(x) }\nf(iota($, 2), 2)"),
        (
            "fn |it",
            "fn $(n: int) -> int { return n }\nlet it = 1\nfn f(n: int, g: fn(int) -> int = $) {}\n\
             f(it, $)\nit.f(g = if it > 0 { $ } else { abs })",
        ),
        ("f(|it", "fn it(n: int) {}\nfn g(h: fn(int)) {}\nfn f($: fn(int)) { let it = 1; $(it); g($) }\nf($ = it)"),
        ("for |it", "print([it + 1 for $ in 0..3 if $ > 0 for it in 0..$ if it > 0])"),
    ] {
        editor.set("a.tile", &marked.replace('$', "it"));
        assert_eq!(rename(&mut editor, "a.tile", needle, "new").unwrap()[0].1, marked.replace('$', "new"));
    }
}

#[test]
fn a_rename_that_would_change_the_program_is_refused() {
    let mut editor = project();
    editor.write("user.tile", "let depth = 2\nimport \"lib.tile\"\nprint(depth)");
    editor.set("a.tile", "let n = 1\nvertex V(in a: f32[n] { print(n) }");
    editor.set("b.tile", "fn f(a: int, b: int) {}\nvertex V(in a: f32[n]) {}");
    for (name, needle, new, why) in [
        ("main.tile", "|tail", "2x", "`2x` is not a name"),
        ("main.tile", "|tail", "", "`` is not a name"),
        ("main.tile", "|tail", "map", "`map` is a reserved word"),
        ("main.tile", "|print", "say", "`print` is not declared by this program"),
        ("main.tile", "|tail", "y", "would change what `y` means at main.tile:10"),
        ("main.tile", "|rows", "print", "would change what `print` means at main.tile:16"),
        ("main.tile", "|width", "depth", "would change what `depth` means at user.tile:3"),
        ("a.tile", "let |n", "m", "the statement at a.tile:2 does not parse"),
        ("b.tile", "|a: int", "b", "`b` is declared twice"),
        ("b.tile", "[|n]", "N", "would change what `n` means at b.tile:2"),
    ] {
        let refusal = rename(&mut editor, name, needle, new).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    assert_eq!(editor.ask("prepareRename", "main.tile", "ta|il")["start"], json!({ "line": 8, "character": 12 }));
    assert_eq!(editor.ask_with("prepareRename", "main.tile", "|print", json!({}))["error"]["code"], -32803);
}

/// The fixes at the first diagnostic of a text.
fn fixes(editor: &mut Editor, text: &str) -> Vec<Value> {
    let first = editor.build("a.tile", text).first().unwrap_or_else(|| panic!("{text}")).clone();
    let params = json!({ "textDocument": { "uri": editor.uri("a.tile") }, "range": first["range"], "context": { "diagnostics": [first] } });
    let actions = editor.request("textDocument/codeAction", params)["result"].as_array().unwrap().clone();
    assert!(actions.iter().all(|action| action["diagnostics"][0] == first));
    actions
}

#[test]
fn a_quick_fix_mends_its_mistake() {
    let mut editor = Editor::new(&[]);
    // `«written¦meant»`
    for marked in [
        "let width = 1\nprint(«widht¦width»)",
        "print(iota(f32, 4).«reshpe¦reshape»([2, 2]))",
        "print(sum(iota(f32, 4), «axis¦axes» = 0))",
        "print(iota(f32, 4).pad(1, 1, mode = \"«egde¦edge»\"))",
        "print(iota(f32, [2, 2]).«T¦transpose», 1)",
        "print(«length¦len»([1]), 1)",
        "var «¦_»idle: f32 on 0",
        "var _x: «float¦f32»[4] on 0",
        "let «¦mut »n = 1\nn += 1",
        "«¦let »total = 1",
        "«¦let _ = »len([1])",
        "var x: f32[4] on 0\nx[if 1 == 1 { 0 } else { 1 }] «=¦<-» 1",
        "var x: f32[4] on 0\nx <- «iota(i32, 4)¦f32(iota(i32, 4))»",
        "vertex V(«in¦inout» a: f32[n]) { a[0] = 1 }",
        "vertex V(out a: f32) { a «<-¦=» 1 }",
        "vertex V(in a: i32, out b: f32) { b = «a + 1¦f32(a + 1)» }",
        "print(true «and¦&&» false)",
        "if true {} «elif¦else if» false {}",
        "«#¦//» a comment",
        "print(«'a'¦\"a\"», 1)",
        "print(«¦0».5)",
    ] {
        let parts: Vec<&str> = marked.split(['«', '¦', '»']).collect();
        let [written, meant] = [1, 2].map(|side| [parts[0], parts[side], parts[3]].concat());
        let actions = fixes(&mut editor, &written);
        assert_eq!(actions.len(), 1, "{marked}");
        assert_eq!(editor.edited(&actions[0]["edit"]), [("a.tile".into(), meant.clone())]);
        assert_eq!(summary(&editor.build("a.tile", &meant)), [""; 0], "{marked}");
    }
    // There is no `for mut i`.
    assert_eq!(fixes(&mut editor, "for i in 0..4 { i += 1 }"), [Value::Null; 0]);
}

#[test]
fn formatting_edits_only_the_lines_that_need_it() {
    let mut editor = Editor::new(&[]);
    for (mark, end) in [("", "\n"), ("", "\r"), ("\u{feff}", "\r\n")] {
        let text = format!("{mark}let 𐐀=1{end}let b = 2{end}print( 𐐀,b )");
        editor.set("a.tile", &text);
        let edits =
            editor.ask_with("formatting", "a.tile", "|", json!({ "options": { "tabSize": 2, "insertSpaces": false } }));
        assert_eq!(edits["result"].as_array().unwrap().len(), 2);
        assert_eq!(applied(&text, &edits["result"]), format!("{mark}let 𐐀 = 1{end}let b = 2{end}print(𐐀, b){end}"));
    }
    for (text, expected) in [("let a = 1\n", json!([])), ("let a=(", Value::Null)] {
        editor.set("a.tile", text);
        let edits =
            editor.ask_with("formatting", "a.tile", "|", json!({ "options": { "tabSize": 4, "insertSpaces": true } }));
        assert_eq!(edits.get("result"), Some(&expected));
    }
}
