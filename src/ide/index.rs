//! Every name of an analysis, with its declaration and its scope.
//!
//! The checker stops at the first mistake in an expression, and sees nothing of a statement that did not parse. A rename
//! must miss no name, so the index is made by a walk of its own, and a test holds it to what the checker resolves.

mod broken;
mod walk;

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Analysis;
use crate::check::Meaning;
use crate::source::{Source, Span};
use crate::syntax::ast::{FunctionKind, Name};
use crate::types::{Holder, Type};

#[derive(Default)]
pub struct Index {
    /// A function's parameters come after it.
    pub declarations: Vec<Declaration>,
    /// In the order of their places.
    pub mentions: Vec<Mention>,
    /// The bodies of vertices and of each `device fn`.
    pub device_code: Vec<Span>,
    /// The statements that did not parse and hold blocks, so that their names' meanings are guesses.
    pub unsure: Vec<Span>,
    /// By namespace and name.
    scopes: [IndexMap<Rc<str>, Scopes, FxBuildHasher>; 2],
}

/// Where a name means which declaration. A later one hides an earlier.
#[derive(Default)]
struct Scopes(Vec<Binding>);

struct Binding {
    scope: Span,
    declaration: usize,
    /// The last earlier one that ends after it, so that a search passes over all the closed scopes between.
    outlived_by: Option<usize>,
}

pub struct Declaration {
    pub name: Name,
    pub kind: Kind,
    /// What the checker made of it.
    pub meaning: Meaning,
    pub whole: Span,
    /// Without a function's body.
    pub heading: Span,
    pub annotation: Option<Span>,
    /// Its `///` comments; empty if it has none.
    pub doc: Span,
    /// The function, compute set or program that it stands in.
    pub owner: Option<usize>,
    pub is_top_level: bool,
    /// Whether it is a parameter of a `fn` type.
    pub takes_function: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function(FunctionKind),
    TypeParameter,
    Parameter,
    /// A name that the size of a field binds.
    Size,
    Param,
    Let,
    LetMut,
    /// What a `for` binds.
    Counter,
    Variable,
    ComputeSet,
    Program,
}

pub struct Mention {
    pub span: Span,
    pub usage: Usage,
    /// None for what is built in, or unknown.
    pub declaration: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Declares,
    Value,
    Type,
    /// With the whole call, or with the name alone for a function that is given as an argument.
    Call(Span),
    /// The name of an argument, with that of the callee.
    Argument(Span),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Namespace {
    Values,
    Functions,
}

impl Index {
    pub fn new(analysis: &Analysis) -> Index {
        let mut index = walk::walk(analysis);
        index.mentions.sort_by_key(|mention| mention.span);
        index
    }

    /// The name that an offset is in, or at the end of.
    pub fn mention_at(&self, offset: u32) -> Option<&Mention> {
        let before = &self.mentions[..self.mentions.partition_point(|mention| mention.span.start <= offset)];
        before.last().filter(|mention| offset <= mention.span.end)
    }

    pub fn lookup(&self, namespace: Namespace, name: &str, offset: u32) -> Option<usize> {
        self.scopes[namespace as usize].get(name)?.innermost(offset)
    }

    /// The declarations that can be named at an offset.
    pub fn visible(&self, offset: u32) -> impl Iterator<Item = &Declaration> {
        let scopes = self.scopes.iter().flat_map(IndexMap::values);
        scopes.filter_map(move |scopes| scopes.innermost(offset)).map(|id| &self.declarations[id])
    }
}

impl Declaration {
    /// Whether it names an element type.
    pub fn is_type(&self) -> bool {
        match self.kind {
            Kind::Param => matches!(self.ty(), Some(Type::Of(Holder::Type, _))),
            kind => kind == Kind::TypeParameter,
        }
    }

    /// Of a build value.
    pub fn ty(&self) -> Option<&Type> {
        match &self.meaning {
            Meaning::Value { ty, .. } if !ty.is_error() => Some(ty),
            _ => None,
        }
    }
}

impl Scopes {
    fn add(&mut self, scope: Span, declaration: usize) {
        let mut lasting = std::iter::successors(self.0.len().checked_sub(1), |&at| self.0[at].outlived_by);
        let outlived_by = lasting.find(|&at| self.0[at].scope.end > scope.end);
        self.0.push(Binding { scope, declaration, outlived_by });
    }

    fn innermost(&self, offset: u32) -> Option<usize> {
        let next = |&at: &usize| if self.0[at].scope.end < offset { self.0[at].outlived_by } else { at.checked_sub(1) };
        let mut bindings = std::iter::successors(self.0.len().checked_sub(1), next).map(|at| &self.0[at]);
        bindings.find(|binding| binding.scope.holds(offset)).map(|binding| binding.declaration)
    }
}

/// Where the `///` comments that stand just before an offset start.
pub fn documented_from(source: &Source, comments: &[Span], mut start: u32) -> u32 {
    for &comment in comments[..comments.partition_point(|comment| comment.end <= start)].iter().rev() {
        let is_next = source.slice(Span { start: comment.end, end: start }).trim_start().is_empty();
        if !is_next || !source.slice(comment).starts_with("///") {
            break;
        }
        start = comment.start;
    }
    start
}
