//! Arrays in device code: fields, tables and local arrays, and their parts.

use super::{Access, Array, Block, Compound, Expr, ExprKind, Index, Initial, Operand, Root, Type};
use crate::check::scope::Namespace;
use crate::check::{Meaning, Pass, tree};
use crate::diagnostic::{counted, error};
use crate::source::Span;
use crate::stack::with_room;
use crate::syntax::ast::{self, Name};
use crate::types::{self, Elem};

pub(super) const STORE_IT: &str = "give it to a local array first, as in `let t: f32[n] = ...`";

impl Array {
    /// A visible build list of numbers.
    pub(super) fn table(list: tree::Expr, name: Name) -> Array {
        let (leaf, rank) = list.ty.innermost();
        let elem = if *leaf == types::Type::Bool {
            Elem::BOOL
        } else {
            Elem::Open { float: *leaf == types::Type::Float }.or_default()
        };
        let (span, root) = (list.span, Root::Table(Box::new(list)));
        Array { root, indices: Vec::new(), elem, rank, list: false, access: Access::Table, name, span }
    }

    pub(super) fn into_operand(self) -> Operand {
        if self.rank > 0 || self.list {
            return Operand::Array(self);
        }
        Operand::Scalar(Expr { elem: self.elem.clone(), span: self.span, kind: ExprKind::Element(self) })
    }

    pub(super) fn describe(&self) -> String {
        describe(&self.elem, self.rank, self.list)
    }
}

pub(super) fn describe(elem: &Elem, rank: usize, list: bool) -> String {
    let array = format!("{elem}[{}]", vec!["_"; rank].join(", "));
    if list { format!("`list<{array}>`") } else { format!("`{array}`") }
}

impl Pass<'_, '_> {
    pub(super) fn array(&mut self, expr: &ast::Expr) -> Option<Array> {
        let operand = self.device_operand(expr)?;
        self.as_array(operand)
    }

    pub(super) fn as_array(&mut self, operand: Operand) -> Option<Array> {
        match operand {
            Operand::Array(array) => Some(array),
            other => {
                let (span, error) = (other.span(), error!(Type, "expected an array, found {}", other.describe()));
                let error = match other {
                    Operand::Scalar(Expr { kind: ExprKind::Element(array), .. }) => {
                        error.label(array.name.span, "declared here")
                    }
                    Operand::Block(_) => error.hint(STORE_IT),
                    _ => error,
                };
                self.refuse(span, error)
            }
        }
    }

    pub(super) fn device_index(&mut self, base: &ast::Expr, indices: &[ast::Index], span: Span) -> Option<Array> {
        let mut array = self.array(base)?;
        let axes = array.rank + usize::from(array.list);
        if indices.len() > axes {
            let error = error!(Type, "{} is given {}", array.describe(), counted(indices.len(), "index"));
            return self.refuse(span, error.label(array.name.span, "declared here"));
        }
        array.indices.reserve_exact(indices.len());
        let mut axis = 0;
        for index in indices {
            let (index, place) = match index {
                ast::Index::At(at) => match self.device_operand(at)? {
                    Operand::Compound(range @ Compound { ty: Type::Range(_), .. }) => (Index::Within(range), at.span),
                    other => (Index::At(self.as_scalar(other).and_then(|open| self.any_integer(open))?), at.span),
                },
                ast::Index::Slice { start, end, span } => {
                    let [start, end] =
                        [start, end].map(|bound| bound.as_ref().map(|bound| self.integer(bound).ok_or(())).transpose());
                    (Index::Slice { start: start.ok()?, end: end.ok()? }, *span)
                }
            };
            let keeps_axis = !matches!(index, Index::At(_));
            if keeps_axis && array.list {
                return self.refuse(place, error!(Type, "a list field is indexed one item at a time"));
            }
            array.indices.push((axis, index));
            axis += usize::from(keeps_axis);
            array.rank -= usize::from(!keeps_axis && !std::mem::take(&mut array.list));
        }
        Some(Array { span, ..array })
    }

    /// Whether a name may be written; if not, reports why.
    pub(super) fn check_writable(&mut self, access: Access, name: &Name, span: Span) -> Option<()> {
        let text = &name.text;
        let (what, hint) = match access {
            Access::Mutable => return Some(()),
            Access::In => ("is `in`, and so read-only", "declare it `inout`, or `out` if it is only written".into()),
            Access::Parameter => ("is fixed for this call", format!("copy it first: `let mut {text} = {text}`")),
            Access::Let | Access::Size => ("cannot be changed", format!("bind it with `let mut {text}`")),
            Access::Counter => ("counts a `for` loop", "use `while` for a loop that moves its own counter".into()),
            Access::Table => ("is a build value", "copy it into a local with `let mut`, or write to a field".into()),
        };
        let error = error!(Type, "`{text}` {what}").label(name.span, "declared here").hint(hint);
        let mut parameters = self.checker.functions.last().into_iter().flat_map(|function| &function.parameters);
        let error = match (access, parameters.find(|parameter| parameter.name.span == name.span)) {
            (Access::In, Some(parameter)) => error.replace(parameter.span, "in", "inout"),
            (Access::Let | Access::Size, _) => error.wrap(name.span, "mut ", ""),
            _ => error,
        };
        self.refuse(span, error)
    }

    /// Whether an expression is made of literals, sizes and fixed fields alone.
    pub(super) fn is_size(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ast::ExprKind::Int(_) => true,
            ast::ExprKind::Name(name) => {
                let id = self.checker.scope.get(Namespace::Values, name);
                match id.map(|id| &self.checker.definitions[id.0].meaning) {
                    Some(Meaning::Device(local)) => matches!(local.access, Access::Parameter | Access::Size),
                    _ => true,
                }
            }
            ast::ExprKind::Paren(inner) | ast::ExprKind::Unary(_, inner) => with_room(|| self.is_size(inner)),
            ast::ExprKind::Binary(_, left, right) | ast::ExprKind::Range(left, right) => {
                with_room(|| self.is_size(left) && self.is_size(right))
            }
            ast::ExprKind::Call { name, arguments, .. } => {
                ["len", "dim"].contains(&&*name.text) || arguments.iter().all(|each| self.is_size(&each.value))
            }
            _ => false,
        }
    }

    pub(super) fn local_sizes(&mut self, sizes: &[ast::Size], value: Option<&Initial>) -> Option<Vec<Expr>> {
        let size = |size: &ast::Size| {
            let expr = match size {
                ast::Size::Expr(expr) => expr,
                ast::Size::Any(span) => return self.refuse(*span, error!(Type, "a local array must say its sizes")),
            };
            let size = self.integer(expr)?;
            let error = match value {
                _ if matches!(size.kind, ExprKind::Literal(_)) => return Some(size),
                Some(Initial::List(_) | Initial::Build(_)) => {
                    error!(Type, "a local array that starts from a list must have literal sizes")
                        .hint("write the number of the list's items")
                }
                _ if self.is_size(expr) => return Some(size),
                _ => error!(Type, "the size of a local array cannot change while its vertex runs")
                    .hint("make it of literals, the sizes of fields and fixed fields; then slice off what you need"),
            };
            self.refuse(expr.span, error)
        };
        sizes.iter().map(size).collect()
    }

    /// For a local array with so many axes. Within a list there are none.
    pub(super) fn initial(&mut self, value: &ast::Expr, elem: &Elem, rank: usize) -> Option<Initial> {
        if let ast::ExprKind::List(items) = &value.bare().kind {
            let items: Vec<_> = items.iter().map(|item| self.initial(item, elem, 0)).collect();
            return Some(Initial::List(items.into_iter().collect::<Option<_>>()?));
        }
        match self.device_operand(value)? {
            Operand::Array(Array { root: Root::Table(list), indices, .. }) if indices.is_empty() => {
                Some(self.numbers(*list, elem)).filter(|list| !list.ty.is_error()).map(Initial::Build)
            }
            other => {
                let Block { each, rank } = self.fitting_block(other, rank)?;
                self.settle_scalar(each, elem).map(if rank == 0 { Initial::Scalar } else { Initial::Block })
            }
        }
    }
}
