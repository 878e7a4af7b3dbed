use super::*;

#[test]
fn each_view_shows_the_plan() {
    let program = "target mk2(tiles = 8)\nvar a: f16[2, 32, 64] = 1 on linear()\nlet _ = matmul(a, a.transpose([0, 2, 1]), [2, 1, 2])";
    let folder = Folder::with(program);
    for command in ["run a.tile --profile --profile-json p.json --report r.html", "check a.tile --profile"] {
        assert_line(&folder.says(command), "f16 [2, 32, 64] @ [2, 64, 32] line 3 [2, 1, 2] 8 1");
    }
    let plan =
        serde_json::json!({ "product": "f16 [2, 32, 64] @ [2, 64, 32]", "grid": [2, 1, 2], "tiles": 8, "passes": 1 });
    assert_eq!(folder.json("p.json")["steps"][0]["plans"][0], plan);
    assert!(folder.read("r.html").contains("grid [2, 1, 2], 1 pass"));
}

#[test]
fn the_planner_goes_in_passes_only_where_one_would_not_fit() {
    let program = "param memory = 0\nparam planned = true\ntarget mk2(tiles = 4, memory = memory)
        var a: f32[64, 64] = 1 on linear()\nlet c = if planned { a @ a } else { matmul(a, a, [2, 2, 1]) }\nprint(c[63, 63])";
    let folder = Folder::with(program);
    let passes = |memory: u32| {
        assert_eq!(folder.tile(&format!("a.tile -D memory={memory} --profile-json p.json")).out, "64.0\n");
        folder.json("p.json")["steps"][0]["plans"][0]["passes"].as_u64().unwrap()
    };
    // The operand and the result take 8192 bytes of each tile.
    assert!(passes(100_000) == 1 && passes(12_000) > 1 && passes(8400) > passes(12_000));
    assert!(folder.tile("a.tile -D memory=12000 -D planned=false").err.contains("out-of-memory"));
}
