//! Matrix products, and the operations along one axis.

use super::Arguments;
use crate::build::{Builder, Value};
use crate::builtins::AlgebraFn;
use crate::diagnostic::Result;
use crate::ops::Product;

impl Builder<'_> {
    pub(super) fn algebra_function(&mut self, function: AlgebraFn, arguments: &Arguments) -> Result<Value> {
        match function {
            AlgebraFn::Matmul => {
                let (a, result) = (arguments[0].view(), self.dtype_of(arguments.call));
                let partial = arguments.get(3).map_or(Product::default_partial(a.dtype, result), Value::dtype);
                let (product, grid) =
                    (Product::new(a, arguments[1].view(), partial, result)?, arguments.get(2).map(Value::ints));
                self.planner(arguments.name, arguments.span)?.matmul(&product, grid.as_deref()).map(Value::from)
            }
        }
    }
}
