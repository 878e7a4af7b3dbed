//! The one table of built-in functions: for each form its signature, what it does, and an example that is run as a
//! test. The checker and the tools read it, and the build matches on it without a wildcard. Knows nothing of either.

mod signature;
mod table;

use std::sync::OnceLock;

pub use signature::{Accepts, Parameter, Preset, Signature, split_list};
pub use table::*;

/// One form of a built-in.
#[derive(Debug)]
pub struct Form {
    pub builtin: Builtin,
    /// As [`Signature`] reads it and the manual shows it.
    pub text: &'static str,
    pub doc: &'static str,
    /// A program, in which each comment is a line that it prints.
    pub example: &'static str,
}

#[derive(Debug)]
pub struct Chapter {
    pub title: &'static str,
    pub forms: &'static [Form],
}

impl Form {
    pub fn name(&self) -> &'static str {
        self.text.split('(').next().unwrap_or(self.text)
    }
}

pub fn all() -> impl Iterator<Item = &'static Form> {
    CHAPTERS.iter().flat_map(|chapter| chapter.forms)
}

/// The forms of a name, in the table's order, with their signatures.
pub fn forms(name: &str) -> &'static [(&'static Form, Signature)] {
    type Index = rustc_hash::FxHashMap<&'static str, OnceLock<Vec<(&'static Form, Signature)>>>;
    static INDEX: OnceLock<Index> = OnceLock::new();
    let index = INDEX.get_or_init(|| all().map(|form| (form.name(), OnceLock::new())).collect());
    let read = || all().filter(|form| form.name() == name).map(|form| (form, Signature::read(form.text))).collect();
    index.get(name).map_or(&[], |forms| forms.get_or_init(read))
}
