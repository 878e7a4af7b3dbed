//! What the prompt asks about top-level names: what they mean, which have been rebound, and what a function sees.

use std::path::Path;

use super::scope::Namespace;
use super::tree::{Function, FunctionId};
use super::{Checker, Definition, DefinitionId, Mark, Meaning};

impl Checker {
    /// The function or vertex, and the value, that have this name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Definition> {
        let ids = [Namespace::Functions, Namespace::Values].map(|namespace| self.scope.get(namespace, name));
        self.declarations(ids.into_iter().flatten())
    }

    pub fn function_named(&self, name: &str) -> Option<&Function> {
        match self.named(name).next()?.meaning {
            Meaning::Function(id) => Some(&self.functions[id.0]),
            _ => None,
        }
    }

    /// Each definition that a name has been given since a mark, with the one that it hides. The names of an imported
    /// file count once more, since importing it again brings them back.
    pub fn bound_since(&self, mark: Mark) -> impl Iterator<Item = (Option<DefinitionId>, DefinitionId)> {
        let imported = self.imported[mark.imported..].values().flat_map(|(scope, _)| scope.visible());
        self.scope.bound_since(mark.scope).chain(imported.map(|id| (None, id)))
    }

    /// What the names in a function's declaration mean.
    pub fn used_by(&self, function: FunctionId) -> impl Iterator<Item = DefinitionId> {
        self.references[self.uses[function.0].clone()].iter().map(|&(_, id)| id)
    }

    pub fn has_imported(&self, identity: &Path) -> bool {
        self.imported.contains_key(identity)
    }
}
