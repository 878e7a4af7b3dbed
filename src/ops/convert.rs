//! Casts, for the operations that work in a `partial` type.

use super::{Expression, Planner};
use crate::diagnostic::Result;
use crate::scalar::{Dtype, Scalar};
use crate::source::Span;
use crate::tensor::View;

impl Planner<'_> {
    /// The view itself if it has that type, and otherwise a cast that is mapped like it.
    pub(super) fn converted(&mut self, view: &View, dtype: Dtype) -> Result<View> {
        if view.dtype == dtype {
            return Ok(view.clone());
        }
        if let Some(value) = view.as_immediate() {
            let bits = crate::scalar::cast(view.dtype, dtype, value.bits);
            return Ok(View::fill(Scalar { dtype, bits }, &view.shape()));
        }
        let mut expression = Expression::default();
        let term = expression.leaf(view, Span::NONE).cast(dtype);
        self.evaluate(expression, term, &view.shape())
    }

    /// `to <- from`, cast to the type of `to`.
    pub(super) fn convert(&mut self, to: &View, from: &View) -> Result<()> {
        if to.dtype == from.dtype {
            return self.copy(to, from);
        }
        let mut expression = Expression::default();
        let term = expression.leaf(from, Span::NONE).cast(to.dtype);
        self.assign(to, expression, term)
    }
}
