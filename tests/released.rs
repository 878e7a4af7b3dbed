//! What a release wrote must open in this one, and its program must cost no more. Never rewrite `tests/released`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/v1");

fn released(name: &str) -> Vec<u8> {
    fs::read(Path::new(VERSION_1).join(name)).unwrap()
}

fn folder_with(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    names.iter().for_each(|name| fs::write(folder.path().join(name), released(name)).unwrap());
    folder
}

/// The output and the messages of a command that must succeed.
fn tile(folder: &TempDir, line: &str) -> [String; 2] {
    let output = Command::new(env!("CARGO_BIN_EXE_tile")).args(line.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn has_the_fields_of(new: &Value, old: &Value) -> bool {
    match old {
        Value::Object(fields) => {
            fields.iter().all(|(name, old)| new.get(name).is_some_and(|new| has_the_fields_of(new, old)))
        }
        Value::Array(items) => items.iter().zip(0..).all(|(old, at)| has_the_fields_of(&new[at], old)),
        _ => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}

#[test]
fn a_program_prints_and_saves_the_same_with_no_warning() {
    let folder = folder_with(&["program.tile"]);
    let [output, messages] = tile(&folder, "run program.tile");
    assert_eq!((output.into_bytes(), messages.as_str()), (released("program.out"), ""));
    for name in ["saved.npy", "saved.csv"] {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), released(name), "{name}");
    }
}

#[test]
fn saved_data_loads() {
    let folder = folder_with(&["saved.npy", "saved.csv"]);
    fs::write(folder.path().join("a.tile"), r#"print(load(f32, "saved.npy"), shape(load(f16, "saved.csv")))"#).unwrap();
    let expected = "[0.18510345, 0.17196919, 0.1737174, 0.15613092, 0.15482962, 0.15824947] [5, 3]\n";
    assert_eq!(tile(&folder, "run a.tile")[0], expected);
}

#[test]
fn a_profile_serves_as_a_baseline_and_keeps_its_fields() {
    let folder = folder_with(&["program.tile", "profile.json"]);
    let [_, summary] = tile(&folder, "run program.tile --baseline profile.json --profile-json now.json");
    assert!(summary.contains("before") && summary.contains("10,192"), "{summary}");
    let [old, new] = [released("profile.json"), fs::read(folder.path().join("now.json")).unwrap()]
        .map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap());
    assert!(has_the_fields_of(&new, &old), "{new}");
}

#[test]
fn a_sweep_keeps_its_fields_and_no_cost_rises() {
    let [output, _] = tile(&folder_with(&["program.tile"]), "sweep program.tile -D tiles=2,4 --format json");
    let [old, new] =
        [released("sweep.json"), output.into_bytes()].map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap());
    assert!(has_the_fields_of(&new, &old), "{new}");
    for row in 0..2 {
        for cost in ["cycles/total", "exchange_bytes", "peak_bytes"] {
            let place = format!("/rows/{row}/{cost}");
            let [before, now] = [&old, &new].map(|sweep| sweep.pointer(&place).and_then(Value::as_u64).unwrap());
            assert!(now <= before, "{place} has risen from {before} to {now}");
        }
    }
}
