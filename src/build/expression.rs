//! Expressions on build values.

use std::rc::Rc;

use super::value::Closure;
use super::{Builder, Value, check_length};
use crate::builtins::Maths;
use crate::check::tree::{Clause, Conversion, Expr, ExprKind, Pattern};
use crate::diagnostic::{At, Result};
use crate::limits::memory;
use crate::scalar::{Binary, Dtype, Number};
use crate::stack::with_more_room;
use crate::tensor::{View, regions};
use crate::types::{Elem, Type};

impl Builder<'_> {
    #[inline]
    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value> {
        match &expr.kind {
            ExprKind::Number(number) => Ok(Value::Number(*number)),
            ExprKind::Slot(slot) => Ok(self.get(*slot).clone()),
            ExprKind::Maths(..)
                if matches!(expr.ty, Type::Int)
                    && let Some(value) = self.whole(expr) =>
            {
                Ok(value.into())
            }
            _ => self.compound(expr).at(expr.span),
        }
    }

    fn compound(&mut self, expr: &Expr) -> Result<Value> {
        Ok(match &expr.kind {
            ExprKind::Number(_) | ExprKind::Slot(_) => self.eval(expr)?,
            ExprKind::Str(text) => text.to_string().into(),
            ExprKind::Dtype(elem) => Value::Dtype(self.dtype(elem)),
            ExprKind::Op(op) => Value::Op(*op),
            ExprKind::List(items) => {
                Value::List(Rc::new(items.iter().map(|item| self.eval(item)).collect::<Result<_>>()?))
            }
            ExprKind::Tuple(items) => Value::Tuple(items.iter().map(|item| self.eval(item)).collect::<Result<_>>()?),
            ExprKind::Comprehension { item, clauses } => {
                let mut list = Vec::new();
                self.comprehension(item, clauses, &mut list)?;
                Value::List(Rc::new(list))
            }
            ExprKind::If(parts) => {
                let taken = self.holds(&parts[0])?;
                self.eval(&parts[if taken { 1 } else { 2 }])?
            }
            ExprKind::Range(bounds) => Value::Range(self.eval(&bounds[0])?.int()..self.eval(&bounds[1])?.int()),
            ExprKind::Maths(Maths::Binary(op), sides) => match (op, self.eval(&sides[0])?) {
                (Binary::And | Binary::Or, left) if left.bool() == (*op == Binary::Or) => left,
                (_, mut left) => {
                    let right = self.eval(&sides[1])?;
                    self.spend(combine(&mut left, *op, &right)?)?;
                    left
                }
            },
            ExprKind::Maths(op, operands) => {
                let operands = operands.iter().map(|operand| Ok(self.eval(operand)?.number()));
                op.apply(&operands.collect::<Result<smallvec::SmallVec<[_; 3]>>>()?)?.into()
            }
            ExprKind::ElementWise(..) => self.element_wise(expr)?.into(),
            ExprKind::Convert(conversion, operand) => {
                let value = self.eval(operand)?;
                self.convert(*conversion, value, expr)?
            }
            ExprKind::Index { base, indices } => self.index(base, indices)?,
            ExprKind::Call(call) => self.call(call, expr.span).inspect(|result| self.observe(expr.span, result))?,
            ExprKind::Function(call) => {
                Value::Function(Rc::new(Closure { call: call.clone(), types: self.frame.types.clone() }))
            }
            ExprKind::Apply { function, arguments } => {
                self.apply(*function, arguments, expr.span).inspect(|result| self.observe(expr.span, result))?
            }
            ExprKind::Builtin { builtin, name, arguments } => {
                self.builtin(*builtin, name, arguments, expr).inspect(|result| self.observe(expr.span, result))?
            }
            ExprKind::Error => unreachable!("code with an error is not built"),
        })
    }

    pub(super) fn dtype(&self, elem: &Elem) -> Dtype {
        elem.resolve(&self.frame.types)
    }

    pub(super) fn dtype_of(&self, tensor: &Expr) -> Dtype {
        self.dtype(tensor.ty.tensor_elem().expect("the expression is a tensor"))
    }

    /// Adds to `list` the items that these clauses of a comprehension give.
    fn comprehension(&mut self, item: &Expr, clauses: &[Clause], list: &mut Vec<Value>) -> Result<()> {
        match clauses {
            [] => {
                list.push(self.eval(item)?);
                check_length(list.len() as i64)
            }
            [Clause::If(condition), inner @ ..] => match self.holds(condition)? {
                true => self.comprehension(item, inner, list),
                false => Ok(()),
            },
            [Clause::For(pattern, items), inner @ ..] => {
                let items = self.eval(items)?;
                if let (Value::Range(range), []) = (&items, inner) {
                    check_length(regions::length(range))?;
                }
                with_more_room(|| {
                    members(&items).try_for_each(|each| {
                        self.spend(1)?;
                        self.bind(pattern, each);
                        self.comprehension(item, inner, list)
                    })
                })
            }
        }
    }

    #[inline]
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Value) {
        match (pattern, value) {
            (Pattern::Slot(slot, name), value) => self.define(*slot, *name, value),
            (Pattern::Tuple(parts), Value::Tuple(items)) => {
                parts.iter().zip(items.iter()).for_each(|(part, item)| self.bind(part, item.clone()))
            }
            _ => {}
        }
    }

    fn convert(&mut self, conversion: Conversion, value: Value, expr: &Expr) -> Result<Value> {
        Ok(match (conversion, value) {
            (Conversion::Float, int) => Number::Float(int.number().to_float()).into(),
            (Conversion::Tensor, Value::Number(number)) => {
                View::fill(self.fit(number, self.dtype_of(expr), expr.span)?, &[]).into()
            }
            (Conversion::Tensor, list) => self.constant("", &list, self.dtype_of(expr), expr.span)?.into(),
            (Conversion::Cast, number) => View::fill(number.number().cast(self.dtype_of(expr)), &[]).into(),
            (Conversion::ListOfOne, item) => vec![item].into(),
            (Conversion::Keys, dict) => self.keys(dict.dict())?,
            (Conversion::Members, range) => {
                self.make_room(regions::length(&range.range()))?;
                range.range().collect()
            }
        })
    }
}

/// The items of a list, or the members of a range.
fn members(value: &Value) -> impl Iterator<Item = Value> {
    let (range, items) = match value {
        Value::Range(range) => (range.clone(), &[][..]),
        list => (0..0, list.list()),
    };
    range.map(Value::from).chain(items.iter().cloned())
}

/// `left = left op right`, in place where nothing else shares a list or string. Gives the number of items made.
#[inline]
pub(super) fn combine(left: &mut Value, op: Binary, right: &Value) -> Result<u64> {
    match (&mut *left, right) {
        (Value::Number(a), Value::Number(b)) => *a = a.binary(op, *b)?,
        (Value::List(items), Value::List(more)) if op == Binary::Add => {
            check_length((items.len() + more.len()) as i64)?;
            let copied = if Rc::strong_count(items) > 1 { items.len() } else { 0 };
            let items = Rc::make_mut(items);
            memory::reserve(items, more.len())?;
            items.extend_from_slice(more);
            return Ok((copied + more.len()) as u64);
        }
        (Value::Str(text), Value::Str(more)) if op == Binary::Add => {
            check_length((text.len() + more.len()) as i64)?;
            // Bytes are copied far faster than items.
            let copied = if Rc::strong_count(text) > 1 { text.len() / size_of::<Value>() } else { 0 };
            Rc::make_mut(text).push_str(more);
            return Ok((copied + more.len()) as u64);
        }
        _ => *left = (left.is(right) == (op == Binary::Eq)).into(),
    }
    Ok(0)
}
