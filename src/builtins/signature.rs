//! Reads the signatures in the table.
//!
//! They are written like a `fn`'s, with a few additions. `name?` may be left out, and `...` takes any number of
//! values. `a|b` takes either. `number<T>` is a build number that must fit `T`, and `numbers<T>` is one or a nested
//! list of them. A capital letter is a type parameter:
//!
//! | Letter | Stands for |
//! |---|---|
//! | `T`, `P` | any element type |
//! | `R` | any element type; `T` if no argument says |
//! | `I` | an integer element type; `i32` if no argument says |
//! | `F`, `M` | a float element type; a float or integer one |
//! | `A`, `B`, `V` | any build type |
//! | `K` | one that can be the key of a dictionary |
//! | `E`, `N` | one that `==` takes; `int` or `float` |

use std::sync::Arc;

use crate::scalar::{Dtype, Number, Operands};
use crate::types::{Elem, Holder, Type, TypeParameter};

#[derive(Debug)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub result: Type,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub accepts: Accepts,
    pub preset: Preset,
}

#[derive(Clone, Debug)]
pub enum Accepts {
    /// The first of these that suits the argument.
    OneOf(Vec<Type>),
    Number(Elem),
    Numbers(Elem),
}

/// What a parameter is when no argument is given.
#[derive(Debug)]
pub enum Preset {
    Required,
    Absent,
    Number(Number),
    Str(&'static str),
}

impl Signature {
    /// The element type letters, in the order of their [`TypeParameter::index`].
    pub const LETTERS: &str = "TPRIFM";

    pub(super) fn read(text: &'static str) -> Signature {
        let (head, result) = text.split_once(" -> ").map_or((text, Type::Nothing), |(head, result)| (head, ty(result)));
        let list = head.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')).expect("a parameter list");
        let parameters = split_list(list).filter(|&item| item != "...").map(parameter).collect();
        Signature { parameters, variadic: list == "...", result }
    }
}

/// Cuts a text at the commas that stand in no bracket.
pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_outer_comma = move |c: char| {
        depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
        c == ',' && depth == 0
    };
    text.split_terminator(is_outer_comma).map(str::trim_start)
}

fn parameter(text: &'static str) -> Parameter {
    let (name, rest) = text.split_once(": ").expect("a name and a type");
    let (types, preset) = match rest.split_once(" = ") {
        Some((types, value)) => (types, preset(value)),
        None => (rest, if name.ends_with('?') { Preset::Absent } else { Preset::Required }),
    };
    let accepts = match applied(types) {
        Some(("number", argument)) => Accepts::Number(elem(argument)),
        Some(("numbers", argument)) => Accepts::Numbers(elem(argument)),
        _ => Accepts::OneOf(types.split('|').map(ty).collect()),
    };
    Parameter { name: name.trim_end_matches('?'), accepts, preset }
}

fn preset(text: &'static str) -> Preset {
    let number = text.parse().map(Number::Int).ok();
    let number = number.or(text.parse().map(Number::Float).ok()).or(text.parse().map(Number::Bool).ok());
    number.map_or(Preset::Str(text.trim_matches('"')), Preset::Number)
}

/// The two halves of `list<int>`.
fn applied(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix('>')?.split_once('<')
}

fn ty(text: &str) -> Type {
    if let Some(items) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        return Type::Tuple(split_list(items).map(ty).collect());
    }
    match applied(text) {
        Some(("list", item)) => Type::list(ty(item)),
        Some(("dict", parts)) if let Some((key, value)) = parts.split_once(", ") => Type::dict(ty(key), ty(value)),
        Some((holder, argument)) => Type::Of(Holder::named(holder).expect("a type with elements"), elem(argument)),
        None => Type::named(text).unwrap_or_else(|| Type::Letter(text.parse().expect("a type or a letter"))),
    }
}

fn elem(text: &str) -> Elem {
    Dtype::named(text).map(Elem::Known).unwrap_or_else(|| {
        let bound = match text {
            "I" => Operands::Integer,
            "F" => Operands::Float,
            "M" => Operands::Number,
            _ => Operands::Any,
        };
        let index = Signature::LETTERS.find(text).expect("an element type letter");
        Elem::Parameter(Arc::new(TypeParameter { name: text.into(), index, bound }))
    })
}
