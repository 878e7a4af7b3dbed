//! Dictionaries, which keep their keys in the order in which they were added.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Value;
use super::show::glimpse;
use crate::diagnostic::{Diagnostic, counted, error};
use crate::scalar::Number;

pub type Dict = IndexMap<Key, Value, FxBuildHasher>;

/// About what a key and its value take, with their hash and their place in the table.
pub const ENTRY_BYTES: usize = 3 * size_of::<Value>();

/// A value of a type that the checker allows as a key.
#[derive(Clone, Debug)]
pub struct Key(pub Value);

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        self.0.is(&other.0)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match &self.0 {
            Value::Number(Number::Int(int)) => int.hash(hasher),
            Value::Number(Number::Bool(truth)) => truth.hash(hasher),
            Value::Str(text) => text.hash(hasher),
            Value::Range(range) => range.hash(hasher),
            Value::Tuple(parts) => parts.iter().for_each(|part| Key(part.clone()).hash(hasher)),
            other => unreachable!("the checker let {other:?} pass as a key"),
        }
    }
}

impl Key {
    /// The error for looking it up in a dictionary of `count` other keys.
    pub(super) fn missing(&self, count: usize) -> Box<Diagnostic> {
        error!(
            OutOfBounds,
            "the key {} is not in the dictionary, which has {}",
            glimpse(&self.0, true),
            counted(count, "key")
        )
        .hint("`get(d, key, default)` gives a value either way, `contains(d, key)` tests, and `d[key] = v` adds")
    }
}
