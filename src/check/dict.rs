//! What may be the key of a dictionary, and looking one up.

use super::Pass;
use super::tree::{Expr, ExprKind, Index};
use crate::diagnostic::{Result, error};
use crate::source::Span;
use crate::syntax::ast;
use crate::types::Type;

/// Floats are left out, since two that should be equal often are not, and NaN is not even equal to itself.
pub(super) fn check_key(ty: &Type) -> Result<()> {
    match ty {
        Type::Int | Type::Bool | Type::Str | Type::Range | Type::Undecided | Type::Error => Ok(()),
        Type::Tuple(parts) => parts.iter().try_for_each(check_key),
        _ => Err(error!(Type, "a `{ty}` cannot be the key of a dictionary")
            .hint("a key is an `int`, `bool`, `str` or `range`, or a tuple of those")),
    }
}

impl Pass<'_, '_> {
    /// `d[key]`. As in Python, `d[i, j]` is `d[(i, j)]`.
    pub(super) fn entry(&mut self, dict: Expr, [key, value]: &[Type; 2], indices: &[ast::Index], span: Span) -> Expr {
        let mut parts: Vec<Expr> = indices.iter().map(|index| self.key_part(index)).collect();
        let given = match &parts[..] {
            [first, .., last] => {
                let (ty, span) = (parts.iter().map(|part| part.ty.clone()).collect(), first.span.to(last.span));
                Expr { kind: ExprKind::Tuple(parts), ty: Type::Tuple(ty), span }
            }
            _ => parts.remove(0),
        };
        let indices = vec![Index::At(self.coerce(given, key))];
        Expr { kind: ExprKind::Index { base: Box::new(dict), indices }, ty: value.clone(), span }
    }

    fn key_part(&mut self, index: &ast::Index) -> Expr {
        match index {
            ast::Index::At(at) => self.operand(at),
            ast::Index::Slice { start: Some(start), end: Some(end), span } => {
                let bounds = [start, end].map(|bound| self.expect(bound, &Type::Int));
                Expr { kind: ExprKind::Range(Box::new(bounds)), ty: Type::Range, span: *span }
            }
            ast::Index::Slice { span, .. } => {
                let error = error!(Type, "a dictionary cannot be sliced");
                self.reject(*span, error.hint("`keys(d)`, `values(d)` and `items(d)` are lists, which can"))
            }
        }
    }
}
