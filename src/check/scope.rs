//! Which declaration a name means. Functions, vertices and the parameters that take functions share one namespace, and
//! values another.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::tree::{FunctionId, Slot};
use super::{BlockKind, Pass, device};
use crate::diagnostic::error;
use crate::scalar::{Dtype, Number, Reduction};
use crate::syntax::ast::Name;
use crate::types::{Elem, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DefinitionId(pub usize);

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Name,
    pub meaning: Meaning,
}

#[derive(Clone, Debug)]
pub enum Meaning {
    /// `depth` is the number of blocks open around its declaration.
    Value {
        slot: Slot,
        ty: Type,
        mutable: bool,
        depth: usize,
    },
    Device(device::Local),
    Function(FunctionId),
    /// A `param` that is an element type. It stands among the functions too, since it can be called as a cast.
    Type(Elem),
    /// Its declaration had an error, which has been reported.
    Broken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    Values,
    Functions,
}

#[derive(Debug, Default)]
pub(super) struct Scope {
    names: [FxHashMap<Rc<str>, DefinitionId>; 2],
    /// Each binding made, with the one that it hid.
    log: Vec<(Namespace, Rc<str>, Option<DefinitionId>)>,
}

impl Scope {
    pub fn get(&self, namespace: Namespace, name: &str) -> Option<DefinitionId> {
        self.names[namespace as usize].get(name).copied()
    }

    pub fn names(&self, namespace: Namespace) -> impl Iterator<Item = &str> {
        self.names[namespace as usize].keys().map(|name| &**name)
    }

    pub fn bind(&mut self, namespace: Namespace, name: Rc<str>, id: DefinitionId) {
        let hidden = self.names[namespace as usize].insert(name.clone(), id);
        self.log.push((namespace, name, hidden));
    }

    pub fn bind_all(&mut self, other: &Scope) {
        for namespace in [Namespace::Values, Namespace::Functions] {
            for (name, &id) in &other.names[namespace as usize] {
                if self.get(namespace, name) != Some(id) {
                    self.bind(namespace, name.clone(), id);
                }
            }
        }
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for (namespace, name, hidden) in self.log.drain(mark..).rev() {
            match hidden {
                Some(id) => self.names[namespace as usize].insert(name, id),
                None => self.names[namespace as usize].remove(&name),
            };
        }
    }

    /// What each name that was bound since a mark meant then, and means now.
    pub fn bound_since(&self, mark: usize) -> impl Iterator<Item = (Option<DefinitionId>, DefinitionId)> {
        let mut seen = rustc_hash::FxHashSet::default();
        let firsts =
            self.log[mark..].iter().filter(move |(namespace, name, _)| seen.insert((*namespace as usize, name)));
        firsts.map(|(namespace, name, hidden)| (*hidden, self.names[*namespace as usize][name]))
    }

    pub fn visible(&self) -> impl Iterator<Item = DefinitionId> {
        self.names.iter().flat_map(|names| names.values().copied())
    }
}

pub const FLOATS: [(&str, Number); 3] = [
    ("INF", Number::Float(f64::INFINITY)),
    ("NAN", Number::Float(f64::NAN)),
    ("PI", Number::Float(std::f64::consts::PI)),
];

/// The values that need no declaration.
pub fn predeclared() -> impl Iterator<Item = &'static str> {
    let ops = Reduction::ALL.iter().map(|op| op.name());
    FLOATS.map(|(name, _)| name).into_iter().chain(Dtype::ALL.map(Dtype::name)).chain(ops)
}

impl Pass<'_, '_> {
    pub(super) fn define(&mut self, namespace: Namespace, name: &Name, meaning: Meaning) -> DefinitionId {
        let id = DefinitionId(self.checker.definitions.len());
        self.checker.definitions.push(Definition { name: name.clone(), meaning });
        self.checker.scope.bind(namespace, name.text.clone(), id);
        id
    }

    pub(super) fn at_top_level(&self) -> bool {
        self.frame.blocks.is_empty() && self.frame.function.is_none()
    }

    pub(super) fn next_local(&mut self) -> usize {
        self.frame.locals += 1;
        self.frame.locals - 1
    }

    pub(super) fn declare(&mut self, name: &Name, ty: Type, mutable: bool) -> (Slot, DefinitionId) {
        let slot = if self.at_top_level() {
            self.checker.globals += 1;
            Slot::Global(self.checker.globals - 1)
        } else {
            Slot::Local(self.next_local())
        };
        let depth = self.frame.blocks.len();
        let namespace = if matches!(ty, Type::Function(_)) { Namespace::Functions } else { Namespace::Values };
        (slot, self.define(namespace, name, Meaning::Value { slot, ty, mutable, depth }))
    }

    /// Checks something in a scope of its own.
    pub(super) fn within<T>(&mut self, kind: BlockKind, check: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, locals) = (self.checker.scope.mark(), self.frame.locals);
        self.frame.blocks.push(kind);
        let checked = check(self);
        self.frame.blocks.pop();
        self.checker.scope.rewind(mark);
        self.frame.locals = locals;
        checked
    }

    /// What a declared name means. This is no use of it.
    pub(super) fn meaning_of(&self, namespace: Namespace, name: &str) -> Option<&Meaning> {
        self.checker.scope.get(namespace, name).map(|id| &self.checker.definitions[id.0].meaning)
    }

    /// What a declared name means. This counts as a use of it.
    pub(super) fn resolve(&mut self, namespace: Namespace, name: &Name) -> Option<Definition> {
        let id = self.checker.scope.get(namespace, &name.text)?;
        self.checker.references.push((name.span, id));
        let mut definition = self.checker.definitions[id.0].clone();
        if let Meaning::Value { slot: Slot::Global(_), mutable: true, .. } = definition.meaning
            && self.frame.function.is_some()
        {
            let error = error!(Name, "a function or vertex cannot see `{}`, which is bound by `let mut`", name.text)
                .label(definition.name.span, "declared here")
                .hint("pass it as an argument, or bind it with a plain `let`");
            self.report(name.span, error);
            definition.meaning = Meaning::Broken;
        }
        Some(definition)
    }
}
