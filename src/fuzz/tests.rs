//! Each property on seeded mutations of the project's own files.

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::*;

/// The files below a folder of the project that have one of these extensions, in order.
pub fn files(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let (mut folders, mut found) = (vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match path.extension() {
                _ if path.is_dir() => folders.push(path),
                Some(extension) if extensions.iter().any(|wanted| extension == *wanted) => found.push(path),
                _ => {}
            }
        }
    }
    assert!(!found.is_empty());
    found.sort();
    found
}

/// Changes each golden file of those kinds `rounds` times over. Both kinds of verdict must be common.
fn try_changed(
    extensions: &[&str],
    rounds: usize,
    change: fn(Vec<u8>, &mut Rng) -> Vec<u8>,
    property: impl Fn(&[u8]) -> bool + std::panic::RefUnwindSafe,
) {
    let (mut rng, mut verdicts) = (Rng::with_seed(1), [0; 2]);
    for path in files("tests/golden", extensions) {
        let original = std::fs::read(&path).unwrap();
        for _ in 0..rounds {
            let case = (0..rng.u8(1..4)).fold(original.clone(), |case, _| change(case, &mut rng));
            let verdict = catch_unwind(|| property(&case));
            verdicts[usize::from(verdict.unwrap_or_else(|_| panic!("it failed on {}", case.escape_ascii())))] += 1;
        }
    }
    let [refused, accepted] = verdicts;
    assert!(refused.min(accepted) * 20 > refused + accepted, "{refused} were refused, and {accepted} accepted");
}

fn try_programs(rounds: usize, property: fn(&str) -> bool) {
    let change = |case: Vec<u8>, rng: &mut Rng| match rng.u8(..8) {
        0 => damage(case, rng),
        _ => mutate(&String::from_utf8_lossy(&case), rng).into_bytes(),
    };
    try_changed(&["tile"], rounds, change, |case| property(&String::from_utf8_lossy(case)));
}

fn damage(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    let [at, other] = [(); 2].map(|()| rng.usize(..bytes.len().max(1)));
    match rng.u8(..8) {
        _ if bytes.is_empty() => bytes.push(rng.u8(..)),
        0 => bytes.truncate(at),
        1 => _ = bytes.remove(at),
        2 => bytes.insert(at, bytes[other]),
        3..6 => bytes[at] = bytes[other],
        _ => bytes[at] = rng.u8(..),
    }
    bytes
}

#[test]
fn any_text_gives_a_tree() {
    try_programs(10, syntax);
}

#[test]
fn any_program_is_built_or_has_an_error_that_can_be_shown() {
    try_programs(5, check);
}

#[test]
fn any_text_is_answered_for_in_an_editor() {
    try_programs(2, editor);
}

#[test]
fn formatting_keeps_any_program_and_its_comments() {
    try_programs(5, format);
}

#[test]
fn any_bytes_give_an_array_or_an_error() {
    try_changed(&["npy", "npz", "safetensors", "csv", "tsv", "txt"], 30, damage, data);
}

#[test]
fn the_engines_agree_on_any_program() {
    try_programs(4, engines);
}
