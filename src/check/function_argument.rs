//! Functions as arguments.
//!
//! A function is no value. A name means one only where it is called or given to a parameter of a `fn` type, and such a
//! parameter is a function in the body. So a function is never stored, and never outlives the call that it is given to.
//!
//! To pass `f` as a `fn(A) -> R` is to check the call `f(a)` for some `a: A`. Whatever could be called so can be passed:
//! a generic function, one with defaults, a `device fn`, a cast or a built-in.

use std::rc::Rc;
use std::sync::Arc;

use super::convert::mismatch;
use super::scope::Namespace;
use super::tree::{Body, Expr, ExprKind, Parameter, Slot, Takes};
use super::{Meaning, Pass};
use crate::diagnostic::{Fix, counted, error};
use crate::source::Span;
use crate::stack::with_room;
use crate::syntax::ast::{self, Argument, CallStyle, Name};
use crate::types::{FunctionType, Type};

impl Expr {
    /// Stands for a function until the call's other arguments have settled the type that it must have.
    pub(super) fn postponed(span: Span) -> Expr {
        Expr { kind: ExprKind::Error, ty: Type::Undecided, span }
    }

    pub(super) fn is_postponed(&self) -> bool {
        self.ty == Type::Undecided
    }
}

impl Parameter {
    fn value_type(&self) -> Option<&Type> {
        if let Takes::Value(ty) = &self.takes { Some(ty) } else { None }
    }
}

impl Pass<'_, '_> {
    /// Which of a call's arguments go to parameters that take functions.
    pub(super) fn function_positions(&self, callee: &Name, arguments: &[Argument], style: CallStyle) -> Vec<usize> {
        let parameters = match self.meaning_of(Namespace::Functions, &callee.text) {
            Some(Meaning::Function(id)) if style != CallStyle::Operator => &self.checker.functions[id.0].parameters,
            // What a broken declaration takes is unknown, so a function among the arguments is no further error.
            Some(Meaning::Broken) => {
                return (0..arguments.len()).filter(|&at| self.names_only_function(&arguments[at].value)).collect();
            }
            _ => return Vec::new(),
        };
        let takers = parameters.iter().enumerate().filter(|(_, it)| matches!(it.value_type(), Some(Type::Function(_))));
        let argument_of = |(position, parameter): (usize, &Parameter)| match arguments.get(position) {
            Some(Argument { name: None, .. }) => Some(position),
            _ => arguments.iter().position(|it| it.name.as_ref().is_some_and(|name| name.text == parameter.name.text)),
        };
        takers.filter_map(argument_of).collect()
    }

    fn names_only_function(&self, expr: &ast::Expr) -> bool {
        matches!(&expr.kind, ast::ExprKind::Name(name)
            if self.is_known(Namespace::Functions, name) && !self.is_known(Namespace::Values, name))
    }

    /// The parameter of this name that takes a function, if there is one. This counts as a use of it.
    pub(super) fn function_parameter(&mut self, name: &Name) -> Option<(Slot, Arc<FunctionType>)> {
        let Meaning::Value { slot, ty: Type::Function(function), .. } =
            self.meaning_of(Namespace::Functions, &name.text)?.clone()
        else {
            return None;
        };
        self.resolve(Namespace::Functions, name);
        Some((slot, function))
    }

    /// The type of the function that an argument names, if it has just one.
    pub(super) fn type_of_function(&self, expr: &ast::Expr) -> Option<Type> {
        let ast::ExprKind::Name(name) = &expr.bare().kind else { return None };
        let function = match self.meaning_of(Namespace::Functions, name)? {
            Meaning::Value { ty, .. } => return Some(ty.clone()),
            Meaning::Function(id) => &self.checker.functions[id.0],
            _ => return None,
        };
        let (Body::Build { result, .. }, []) = (&function.body, &function.generics[..]) else { return None };
        Some(Type::function(
            function.parameters.iter().filter_map(Parameter::value_type).cloned().collect(),
            result.clone(),
        ))
    }

    /// The name of a function, or an `if` that chooses between names.
    pub(super) fn function_argument(&mut self, expr: &ast::Expr, wanted: &Arc<FunctionType>) -> Expr {
        let (ty, span) = (Type::Function(wanted.clone()), expr.span);
        let kind = match &expr.bare().kind {
            _ if wanted.has_error() => return Expr::error(span),
            ast::ExprKind::Name(text) => {
                let name = Name { text: text.clone(), span: expr.bare().span };
                match self.function_parameter(&name) {
                    Some((slot, own)) if own == *wanted || own.has_error() => ExprKind::Slot(slot),
                    Some((_, own)) => return self.reject(span, mismatch(&Type::Function(own), &ty)),
                    None => ExprKind::Function(Rc::new(self.forwarding_call(&name, wanted))),
                }
            }
            ast::ExprKind::If { condition, then, otherwise } => {
                let condition = self.build_condition(condition);
                let [then, otherwise] = [then, otherwise].map(|it| with_room(|| self.function_argument(it, wanted)));
                ExprKind::If(Box::new([condition, then, otherwise]))
            }
            _ => {
                let error = error!(Type, "expected the name of a function, which is to be a `{ty}`");
                return self.reject(span, error.hint("pass a function by its name alone, as in `solve(apply, b)`"));
            }
        };
        Expr { kind, ty, span }
    }

    /// A call of `name` on the first slots of a frame, which hold the parameters of `wanted`.
    fn forwarding_call(&mut self, name: &Name, wanted: &Arc<FunctionType>) -> Expr {
        let (span, reported) = (name.span, self.diagnostics.len());
        let slot = |(at, ty): (usize, &Type)| Expr { kind: ExprKind::Slot(Slot::Local(at)), ty: ty.clone(), span };
        let values: Vec<Expr> = wanted.parameters.iter().enumerate().map(slot).collect();
        let unnamed = |_| Argument { name: None, value: ast::Expr { kind: ast::ExprKind::Name("_".into()), span } };
        let written: Vec<Argument> = values.iter().map(unnamed).collect();
        let callee = self.callee(name, CallStyle::Plain);
        let call = self.call_with(callee, name, &written, values, span);
        let call = self.coerce(call, &wanted.result);
        for error in &mut self.diagnostics[reported..] {
            error.notes.push(format!("`{}` is passed here as a `{}`", name.text, Type::Function(wanted.clone())));
            // There is no argument here to put a cast round.
            if let Some(Fix::Wrap { .. }) = error.fix {
                (error.fix, error.hint) = (None, None);
            }
        }
        call
    }

    /// A call of a parameter that takes a function.
    pub(super) fn apply(
        &mut self,
        name: &Name,
        slot: Slot,
        function: &Arc<FunctionType>,
        written: &[Argument],
        values: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let (text, FunctionType { parameters, result }) = (&name.text, &**function);
        let error = match written.iter().find_map(|argument| argument.name.as_ref()) {
            Some(named) => error!(Type, "the arguments of `{text}` have no names").at(named.span),
            None if values.len() != parameters.len() => {
                error!(Type, "`{text}` takes {}, and is given {}", counted(parameters.len(), "argument"), values.len())
            }
            None => {
                let arguments = values.into_iter().zip(parameters).map(|(value, ty)| self.coerce(value, ty)).collect();
                return Expr { kind: ExprKind::Apply { function: slot, arguments }, ty: result.clone(), span };
            }
        };
        self.reject(span, error.hint(format!("`{text}` is a `{}`", Type::Function(function.clone()))))
    }
}

impl FunctionType {
    fn has_error(&self) -> bool {
        self.parameters.iter().chain([&self.result]).any(Type::is_error)
    }
}
