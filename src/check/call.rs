//! Calls in build code: of the user's functions, of vertices, and of types.

use std::rc::Rc;

use super::arguments::{Bindings, positions};
use super::scope::Namespace;
use super::tree::{Body, Call, Expr, ExprKind, Function, FunctionId, Operation, Takes};
use super::{Meaning, Pass};
use crate::builtins::{self, Form, Signature};
use crate::diagnostic::error;
use crate::scalar::{Dtype, Operands};
use crate::source::Span;
use crate::syntax::ast::{Argument, CallStyle, Direction, FunctionKind, Name};
use crate::types::{Elem, Type};

/// The most type parameters whose choice an error gives.
const NOTED_GENERICS: usize = 16;

pub enum Callee {
    Function(FunctionId, Rc<Function>),
    Cast(Elem),
    Builtin(&'static [(&'static Form, Signature)]),
    /// It has been reported.
    Unknown,
}

impl Function {
    pub(super) fn positions(&self, arguments: &[Argument]) -> crate::diagnostic::Result<Vec<usize>> {
        let parameters: Vec<_> =
            self.parameters.iter().map(|each| (&*each.name.text, each.default.is_none())).collect();
        positions(&self.name.text, &parameters, arguments).map_err(|error| error.label(self.name.span, "declared here"))
    }
}

impl Pass<'_, '_> {
    pub(super) fn callee(&mut self, name: &Name, style: CallStyle) -> Callee {
        let text = &*name.text;
        let (generic, declared) = match style {
            CallStyle::Operator if self.frame.function.as_ref().is_some_and(|it| it.1 != FunctionKind::Build) => {
                let error = error!(Stage, "`@` multiplies tensors in build code, and device code has none")
                    .hint("`matmul_add(c, a, b)` adds the product of two arrays to a third");
                self.report(name.span, error);
                return Callee::Unknown;
            }
            CallStyle::Operator => (None, None),
            _ => (self.frame.generics.get(text).cloned(), self.resolve(Namespace::Functions, name)),
        };
        let callee = match declared.map(|definition| definition.meaning) {
            _ if let Some(elem) = generic => Callee::Cast(elem),
            Some(Meaning::Function(id)) => Callee::Function(id, self.checker.functions[id.0].clone()),
            Some(Meaning::Type(elem)) => Callee::Cast(elem),
            Some(_) => Callee::Unknown,
            None if let Some(dtype) = Dtype::named(text) => Callee::Cast(Elem::Known(dtype)),
            None if !builtins::forms(text).is_empty() => Callee::Builtin(builtins::forms(text)),
            None if text == "T" && style != CallStyle::Plain => Callee::Cast(Elem::BOOL),
            None => {
                self.report_unknown(Namespace::Functions, name);
                Callee::Unknown
            }
        };
        let kind = match &callee {
            _ if style == CallStyle::Plain => return callee,
            Callee::Cast(_) => "a type",
            Callee::Builtin([(form, _)]) if matches!(form.builtin, builtins::Builtin::Type(_)) => "a type",
            Callee::Function(_, function) if matches!(function.body, Body::Vertex { .. }) => "a vertex",
            _ => return callee,
        };
        let error = match text {
            "T" => error!(Name, "there is no function `T`").hint("a transpose is `x.transpose`").replace(
                name.span,
                "T",
                "transpose",
            ),
            _ => error!(Name, "the name after `.` must be a function, and `{text}` is {kind}")
                .hint(format!("write `{text}(...)`")),
        };
        self.report(name.span, error);
        Callee::Unknown
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[Argument], style: CallStyle, span: Span) -> Expr {
        let takes_function = self.function_positions(name, arguments, style);
        let argument = |pass: &mut Self, at: usize| match takes_function.contains(&at) {
            true => Expr::postponed(arguments[at].value.span),
            false => pass.operand(&arguments[at].value),
        };
        // In `np.zeros(3)` the one mistake is `np`.
        let receiver = (style != CallStyle::Plain).then(|| argument(self, 0));
        if receiver.as_ref().is_some_and(|receiver| receiver.ty.is_error()) {
            return Expr::error(span);
        }
        let rest = usize::from(receiver.is_some())..arguments.len();
        if style != CallStyle::Operator
            && let Some((slot, function)) = self.function_parameter(name)
        {
            let values = receiver.into_iter().chain(rest.map(|at| argument(self, at))).collect();
            return self.apply(name, slot, &function, arguments, values, span);
        }
        let callee = self.callee(name, style);
        let values = receiver.into_iter().chain(rest.map(|at| argument(self, at))).collect();
        let (can_be_hidden, reported) =
            (matches!(callee, Callee::Builtin(_)) && style != CallStyle::Operator, self.diagnostics.len());
        let call = self.call_with(callee, name, arguments, values, span);
        if can_be_hidden {
            self.point_at_later_namesake(name, reported);
        }
        call
    }

    /// Finishes a call whose arguments have been typed.
    pub(super) fn call_with(
        &mut self,
        callee: Callee,
        name: &Name,
        arguments: &[Argument],
        values: Vec<Expr>,
        span: Span,
    ) -> Expr {
        match callee {
            Callee::Unknown => Expr::error(span),
            Callee::Builtin(forms) => self.builtin(forms, arguments, values, span),
            Callee::Cast(Elem::BOOL) if values.first().is_none_or(|value| value.ty.tensor_elem().is_none()) => {
                self.builtin(builtins::forms("bool"), arguments, values, span)
            }
            Callee::Cast(elem) if self.frame.casts_give_numbers => self.builtin(
                builtins::forms(if elem.is(Operands::Float) { "float" } else { "int" }),
                arguments,
                values,
                span,
            ),
            Callee::Cast(elem) => match self.attempt(span, positions(&name.text, &[("x", true)], arguments)) {
                Some(_) => {
                    values.into_iter().map(|value| self.cast(elem.clone(), value, span)).next().expect("one argument")
                }
                None => Expr::error(span),
            },
            Callee::Function(id, function) => {
                self.user_call(id, &function, arguments, values, span).unwrap_or(Expr::error(span))
            }
        }
    }

    fn user_call(
        &mut self,
        id: FunctionId,
        function: &Function,
        written: &[Argument],
        values: Vec<Expr>,
        span: Span,
    ) -> Option<Expr> {
        let name = &function.name.text;
        let error = match &function.body {
            Body::Build { result, .. } => {
                let (call, bindings) = self.connect(id, function, written, values, span)?;
                return Some(Expr {
                    kind: ExprKind::Call(call),
                    ty: self.attempt(span, bindings.apply(result))?,
                    span,
                });
            }
            Body::Vertex { .. } => error!(Type, "a vertex gives no value").hint(format!(
                "call `{name}` as a statement, in a `compute` or `execute` block; its results are its `out` fields"
            )),
            Body::Device { result: Some(super::device::Type::Scalar(result)), .. }
                if function.parameters.iter().all(|each| matches!(each.takes, Takes::Scalar(_))) =>
            {
                if values.iter().any(|value| value.ty.tensor_elem().is_some() || value.ty.is_error()) {
                    let (mut call, bindings) = self.connect(id, function, written, values, span)?;
                    call.arguments.sort_by_key(|&(position, _)| position);
                    let operands = call.arguments.into_iter().map(|(_, operand)| operand).collect();
                    let kind = ExprKind::ElementWise(Operation::Call { function: id, types: call.types }, operands);
                    return Some(Expr { kind, ty: Type::tensor(self.attempt(span, bindings.elem(result))?), span });
                }
                error!(Stage, "`{name}` is a `device fn`, and none of its arguments is a tensor").hint(
                    "cast one, as in `f32(2)`, to run it on the device; or declare a plain `fn` for build numbers",
                )
            }
            Body::Device { .. } => error!(Stage, "only device code can call `{name}`")
                .hint("a `device fn` works element by element on tensors only if it takes scalars and returns one"),
        };
        self.report(span, error.label(function.name.span, "declared here"));
        None
    }

    /// Gives each parameter or field its argument.
    pub(super) fn connect(
        &mut self,
        id: FunctionId,
        function: &Function,
        written: &[Argument],
        values: Vec<Expr>,
        span: Span,
    ) -> Option<(Call, Bindings)> {
        let positions = self.attempt(span, function.positions(written))?;
        if values.iter().any(|value| value.ty.is_error()) {
            return None;
        }
        let is_vertex = matches!(function.body, Body::Vertex { .. });
        let pattern = |position: usize| match &function.parameters[position].takes {
            Takes::Value(ty) => ty.clone(),
            Takes::Compound(_) => unreachable!("only device code passes one"),
            Takes::Array { elem, list: true, .. } => Type::list(Type::tensor(elem.clone())),
            Takes::Array { elem, .. } | Takes::Scalar(elem) => Type::tensor(elem.clone()),
        };
        let mut bindings = Bindings::new(function.generics.len());
        positions.iter().zip(&values).for_each(|(&position, value)| bindings.learn(&pattern(position), &value.ty));
        for ((&position, value), argument) in positions.iter().zip(&values).zip(written) {
            if let Some(own) = value.is_postponed().then(|| self.type_of_function(&argument.value)).flatten() {
                bindings.learn(&pattern(position), &own);
            }
        }
        let types = function.generics.iter().map(|generic| bindings.elem(generic)).collect::<Result<Vec<_>, _>>();
        let types = self.attempt(span, types.map_err(|error| error.label(function.name.span, "declared here")))?;

        let mut arguments = Vec::with_capacity(values.len());
        for ((position, value), argument) in positions.into_iter().zip(values).zip(written) {
            let (parameter, reported) = (&function.parameters[position], self.diagnostics.len());
            let wanted = self.attempt(span, bindings.apply(&pattern(position)))?;
            let value = match (&parameter.takes, wanted.tensor_elem()) {
                (Takes::Scalar(_), Some(elem)) if is_vertex => self.fixed(value, elem),
                _ if let (Type::Function(wanted), true) = (&wanted, value.is_postponed()) => {
                    self.function_argument(&argument.value, wanted)
                }
                _ => self.coerce(value, &wanted),
            };
            for error in &mut self.diagnostics[reported..] {
                error.labels.push((parameter.span, format!("`{}` is declared here", parameter.name.text)));
                let chosen = function.generics.iter().zip(&types).take(NOTED_GENERICS);
                error.notes.extend(chosen.map(|(generic, elem)| format!("in this call `{generic}` is `{elem}`")));
                if let Takes::Array { direction: Direction::Out | Direction::InOut, .. } = parameter.takes {
                    // A cast would make a copy, and the vertex would write that.
                    error.hint = Some(format!("the vertex writes this field, so connect a `var` that is a `{wanted}`"));
                    error.fix = None;
                }
            }
            arguments.push((position, value));
        }
        Some((Call { function: id, types, arguments }, bindings))
    }

    /// The value of a fixed field, or of a built-in's `number<T>`.
    pub(super) fn fixed(&mut self, value: Expr, elem: &Elem) -> Expr {
        if value.ty.is_scalar() || value.ty.is_error() {
            return self.numbers(value, elem);
        }
        let error = error!(Type, "expected a build number, found `{}`", value.ty);
        let hint = "this value is fixed in the build; only an `in`, `out` or `inout` field connects to a tensor";
        self.reject(value.span, if value.ty.tensor_elem().is_some() { error.hint(hint) } else { error })
    }
}
