//! Matches a call's arguments to parameters, and infers its type parameters.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::{Pass, habits};
use crate::diagnostic::{Diagnostic, Result, counted, error};
use crate::scalar::Operands;
use crate::source::Span;
use crate::syntax::ast::{Argument, Name};
use crate::types::{Elem, Type};

/// For each argument, the position of its parameter. Each parameter comes with whether it must be given.
pub fn positions(callee: &str, parameters: &[(&str, bool)], arguments: &[Argument]) -> Result<Vec<usize>> {
    let names = || parameters.iter().map(|&(name, _)| name);
    let takes = || match parameters {
        [] => format!("`{callee}` takes no arguments"),
        _ => format!("`{callee}` takes {}", listed(names())),
    };
    let by_name = LazyCell::new(|| names().enumerate().rev().map(|(at, name)| (name, at)).collect::<FxHashMap<_, _>>());
    let (mut positions, mut is_given) = (Vec::with_capacity(arguments.len()), vec![false; parameters.len()]);
    for (index, argument) in arguments.iter().enumerate() {
        let position = match &argument.name {
            None if index < parameters.len() => index,
            None => {
                let error =
                    error!(Type, "`{callee}` is given {}, which is too many", counted(arguments.len(), "argument"));
                let hint = match names().next_back() {
                    Some("shape") => "a shape is one list, as in `[2, 3]`".into(),
                    _ => takes(),
                };
                return Err(error.at(argument.value.span).hint(hint));
            }
            Some(Name { text, span }) => match by_name.get(&**text) {
                Some(&position) if !is_given[position] => position,
                Some(_) => return Err(error!(Type, "`{text}` is given twice").at(*span).hint(takes())),
                None => {
                    let error = error!(Type, "`{callee}` has no argument called `{text}`").at(*span).hint(takes());
                    return Err(
                        match habits::for_argument(text).iter().find(|meant| names().any(|name| name == **meant)) {
                            Some(meant) => error.instead_of(text, meant),
                            None => error.suggest(text, names()),
                        },
                    );
                }
            },
        };
        positions.push(position);
        is_given[position] = true;
    }
    let is_missing = |&position: &usize| parameters[position].1 && !is_given[position];
    let missing: Vec<&str> = (0..parameters.len()).filter(is_missing).map(|position| parameters[position].0).collect();
    if !missing.is_empty() {
        return Err(error!(Type, "this call of `{callee}` lacks {}", listed(missing.into_iter())).hint(takes()));
    }
    Ok(positions)
}

/// `` `a`, `b` and `c` ``
pub fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// What a call's arguments say of its callee's type parameters. The first to speak decides.
#[derive(Default)]
pub struct Bindings {
    pub elems: Vec<Option<Elem>>,
    pub letters: Vec<(char, Type)>,
}

impl Bindings {
    pub fn new(parameters: usize) -> Bindings {
        Bindings { elems: vec![None; parameters], letters: Vec::new() }
    }

    pub fn learn_elem(&mut self, pattern: &Elem, own: &Elem) {
        if let (Elem::Parameter(parameter), false) = (pattern, own.is_open()) {
            self.elems[parameter.index].get_or_insert(own.clone());
        }
    }

    pub fn learn(&mut self, pattern: &Type, own: &Type) {
        match (pattern, own) {
            (Type::Of(wanted, pattern), Type::Of(holder, own)) if wanted == holder => self.learn_elem(pattern, own),
            (Type::List(pattern), Type::List(own)) => self.learn(pattern, own),
            (Type::List(pattern), Type::Range) => self.learn(pattern, &Type::Int),
            (Type::Tuple(patterns), Type::Tuple(own)) => {
                patterns.iter().zip(own.iter()).for_each(|(a, b)| self.learn(a, b))
            }
            (Type::Dict(patterns), Type::Dict(own)) => {
                patterns.iter().zip(own.iter()).for_each(|(a, b)| self.learn(a, b))
            }
            (Type::Function(pattern), Type::Function(own)) => {
                pattern.parameters.iter().zip(&own.parameters).for_each(|(a, b)| self.learn(a, b));
                self.learn(&pattern.result, &own.result)
            }
            (Type::Letter(letter), _) => match self.letters.iter_mut().find(|(known, _)| known == letter) {
                Some((_, ty)) => *ty = super::convert::common(ty, own).unwrap_or(ty.clone()),
                None => self.letters.push((*letter, own.clone())),
            },
            _ => {}
        }
    }

    /// Gives an error that says which type parameter is unknown or outside its bound.
    pub fn elem(&self, pattern: &Elem) -> Result<Elem> {
        let Elem::Parameter(parameter) = pattern else { return Ok(pattern.clone()) };
        match &self.elems[parameter.index] {
            Some(elem) if elem.is(parameter.bound) => Ok(elem.clone()),
            Some(elem) => {
                let wider = if parameter.bound == Operands::Integer { "i32" } else { "f32" };
                Err(error!(Type, "this call takes elements that are {}, not `{elem}`", parameter.bound.describe())
                    .hint(format!("cast the argument, as in `{wider}(x)`")))
            }
            None => Err(error!(Type, "no argument says what the element type `{}` is", parameter.name).hint(
                "only tensors and types do; cast a number, as in `f32(1)`, or write `constant(f32, xs)` for a list",
            )),
        }
    }

    pub fn apply(&self, pattern: &Type) -> Result<Type> {
        Ok(match pattern {
            Type::Of(holder, elem) => Type::Of(*holder, self.elem(elem)?),
            Type::List(item) => Type::list(self.apply(item)?),
            Type::Tuple(items) => Type::Tuple(items.iter().map(|item| self.apply(item)).collect::<Result<_>>()?),
            Type::Dict(parts) => Type::dict(self.apply(&parts[0])?, self.apply(&parts[1])?),
            Type::Function(function) => Type::function(
                function.parameters.iter().map(|parameter| self.apply(parameter)).collect::<Result<_>>()?,
                self.apply(&function.result)?,
            ),
            Type::Letter(letter) => {
                self.letters.iter().find(|(known, _)| known == letter).map_or(Type::Undecided, |(_, ty)| ty.clone())
            }
            _ => pattern.clone(),
        })
    }
}

impl Pass<'_, '_> {
    /// Reports the error of a helper, if it has one.
    pub(super) fn attempt<T>(&mut self, span: Span, result: Result<T, Box<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.report(span, error)).ok()
    }
}
