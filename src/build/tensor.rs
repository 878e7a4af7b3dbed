//! Variables, constants and mappings, and the statements and expressions that write tensors.

use std::sync::Arc;

use super::{Builder, Value};
use crate::builtins::Maths;
use crate::check::tree::{Expr, ExprKind, Operation, Slot, Var};
use crate::diagnostic::{At, Result, error};
use crate::graph::{Recipe, Role, StepKind};
use crate::lower::{Term, TermKind, shift_warning};
use crate::ops::Expression;
use crate::scalar::{Dtype, Number, Scalar};
use crate::source::Span;
use crate::tensor::{Mapping, Mappings, Shape, View, broadcast_shapes};

/// Enough for each field of a vertex to have its own.
const REMEMBERED_MAPPINGS: usize = 16;

/// The right side of `<-` or of a `var`, before it is known where it goes.
struct Pending {
    expression: Expression,
    term: Term,
    shape: Shape,
    /// The view, if nothing is computed.
    plain: Option<View>,
}

impl Builder<'_> {
    /// A number as an element, which it must fit.
    pub(super) fn fit(&mut self, number: Number, dtype: Dtype, span: Span) -> Result<Scalar> {
        let scalar = number.fit(dtype).at(span)?;
        self.warn(number.underflow(scalar), span);
        Ok(scalar)
    }

    /// `name` is the function that makes it, or empty for a list that serves as one.
    pub(super) fn constant(&mut self, name: &str, values: &Value, dtype: Dtype, span: Span) -> Result<View> {
        let mut warning = None;
        let array = values
            .to_array(dtype, &mut |number, scalar| warning = warning.take().or_else(|| number.underflow(scalar)))?;
        self.warn(warning, span);
        self.spend(array.elements.len() as u64)?;
        self.add_constant(name, dtype, &array.shape, Recipe::Given(Arc::new(array.elements)), span)
    }

    pub(super) fn add_constant(
        &mut self,
        name: &str,
        dtype: Dtype,
        shape: &[i64],
        recipe: Recipe,
        span: Span,
    ) -> Result<View> {
        self.fix_target(span);
        self.build.graph.add_constant(name, span, dtype, shape, recipe)
    }

    pub(super) fn use_view(&mut self, view: &View, span: Span) -> Result<()> {
        self.placed.clear();
        self.build.graph.use_view(view, span)
    }

    pub(super) fn mapping_of(&mut self, view: &View) -> Arc<Mapping> {
        if let Some((_, mapping)) = self.placed.iter().find(|(placed, _)| placed == view) {
            return mapping.clone();
        }
        let mapping = self.build.graph.mapping_of(view);
        self.placed.truncate(REMEMBERED_MAPPINGS - 1);
        self.placed.insert(0, (view.clone(), mapping.clone()));
        mapping
    }

    pub(super) fn map(&mut self, view: &View, to: &Expr) -> Result<()> {
        let target = self.eval(to)?;
        let layout = self.layout(&target).at(to.span)?;
        self.placed.clear();
        self.build.graph.map(view, &layout)
    }

    pub(super) fn declare(&mut self, var: &Var, span: Span) -> Result<()> {
        let mut sizes = None;
        for size in var.sizes.iter().flatten() {
            sizes.get_or_insert(Shape::new()).extend(match self.eval(size)? {
                Value::Number(size) => vec![size.to_int()?],
                whole => whole.ints(),
            });
        }
        let value = var.value.as_ref().map(|value| self.pending(value)).transpose()?;
        let shape = sizes
            .or(value.as_ref().filter(|_| var.sizes.is_none()).map(|value| value.shape.clone()))
            .unwrap_or_default();

        self.fix_target(span);
        let (dtype, site) = (self.dtype(&var.elem), self.site(span));
        let (id, view) = self.build.graph.add_variable(
            &(*var.name.text).into(),
            span.to(var.name.span),
            Role::Declared,
            dtype,
            &shape,
        )?;
        let variable = self.build.graph.edit(id);
        (variable.pins, variable.maps_itself) = (matches!(var.slot, Slot::Global(_)).into(), value.is_some());
        if let Some(on) = &var.on {
            self.map(&view, on)?;
        }
        self.define(var.slot, var.name.span, view.clone().into());

        let constants = value.as_ref().and_then(|value| value.plain.as_ref());
        let free = constants.filter(|constants| self.device_depth == 0 && self.build.graph.is_constant(constants));
        let initial = free.map(|constants| constants.broadcast_to(&shape)).transpose()?;
        let copied = value.filter(|_| initial.is_none());
        self.build.graph.push("var", &site, StepKind::Declare { variable: id, initial })?;
        let Some(value) = copied else { return Ok(()) };
        if var.on.is_none() {
            let layout = self.planner("var", span)?.result_layout(&value.expression, &shape)?;
            self.build.graph.map(&view, &layout)?;
        }
        self.store(&view, value, span)
    }

    /// `target <- value`
    pub(super) fn write(&mut self, target: &Expr, value: &Expr, span: Span) -> Result<()> {
        self.build.graph.check_no_open_set()?;
        let known = self.build.graph.variables.len();
        let to = self.eval(target)?;
        self.build.graph.check_writable(to.view())?;
        let mut fresh = None;
        to.view().for_each_variable(|id, _| fresh = fresh.or((id.index() >= known).then_some(id)));
        if let Some(copy) = fresh.map(|id| self.build.graph.variable(id)) {
            return Err(error!(ReadOnly, "{} is a new variable, so what is written to it here would be lost", copy.describe())
                .hint("`dynamic_update` and `multi_update` write at run-time places; to change the copy, bind it with `let` first"));
        }
        let value = self.pending(value)?;
        self.store(to.view(), value, span)
    }

    fn store(&mut self, to: &View, value: Pending, span: Span) -> Result<()> {
        let shape = to.shape();
        if !broadcast_shapes(&value.shape, &shape).is_ok_and(|joint| joint == shape) {
            let same_size = crate::tensor::size_of_shape(&value.shape) == to.size();
            return Err(error!(
                Shape,
                "cannot write a value of shape {:?} into a view of shape {shape:?}", value.shape
            )
            .hint(match same_size {
                true => "they have the same number of elements, so `reshape` one of them",
                false => {
                    "lined up from the last axis, each size of the value must be equal or 1; slice the larger side"
                }
            }));
        }
        match value.plain {
            Some(from) => self.planner("copy", span)?.copy(to, &from.broadcast_to(&shape)?),
            None => self.planner("element-wise", span)?.assign(to, value.expression, value.term),
        }
    }

    /// An element-wise expression whose result is a new variable.
    pub(super) fn element_wise(&mut self, expr: &Expr) -> Result<View> {
        let Pending { expression, term, shape, .. } = self.pending(expr)?;
        self.planner("element-wise", expr.span)?.evaluate(expression, term, &shape)
    }

    fn pending(&mut self, expr: &Expr) -> Result<Pending> {
        let mut expression = Expression::default();
        if let ExprKind::ElementWise(..) = expr.kind {
            let (term, shape) = self.term(expr, &mut expression)?;
            return Ok(Pending { expression, term, shape, plain: None });
        }
        let view = self.eval(expr)?.view().clone();
        Ok(Pending {
            term: expression.leaf(&view, self.fault_span(expr)),
            expression,
            shape: view.shape(),
            plain: Some(view),
        })
    }

    fn term(&mut self, expr: &Expr, expression: &mut Expression) -> Result<(Term, Shape)> {
        let ExprKind::ElementWise(operation, operands) = &expr.kind else {
            let leaf = self.eval(expr)?;
            return Ok((expression.leaf(leaf.view(), self.fault_span(expr)), leaf.view().shape()));
        };
        let (mut terms, mut shape) = (Vec::with_capacity(operands.len()), Shape::new());
        for operand in operands {
            let (term, own) = self.term(operand, expression)?;
            shape = broadcast_shapes(&shape, &own).map_err(|error| {
                let earlier = operands[0].span.to(operands[terms.len().saturating_sub(1)].span);
                let error = error.at(expr.span).label(earlier, format!("this has shape {shape:?}"));
                error.label(operand.span, format!("this has shape {own:?}"))
            })?;
            terms.push(term);
        }
        let kind = match operation {
            Operation::Maths(op) => {
                if let (Maths::Binary(op), Some(count)) = (op, expression.immediate(&terms[terms.len() - 1]))
                    && op.is_shift()
                {
                    self.warn(shift_warning(terms[0].dtype, count), expr.span);
                }
                TermKind::Maths(*op, terms)
            }
            Operation::Cast => TermKind::Cast(Box::new(terms.swap_remove(0))),
            Operation::Call { function, types } => TermKind::Call {
                function: *function,
                types: types.iter().map(|elem| self.dtype(elem)).collect(),
                arguments: terms,
            },
        };
        Ok((Term { kind, dtype: self.dtype_of(expr), span: self.fault_span(expr) }, shape))
    }

    /// Where a fault in a part of an expression is to point. One in the prelude is left to its step.
    fn fault_span(&self, expr: &Expr) -> Span {
        if self.caller.is_some() { Span::NONE } else { expr.span }
    }
}
