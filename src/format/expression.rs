//! Expressions. A chain is walked in a loop, so only brackets take stack.

use super::brackets::Overflow;
use super::printer::{Doc, INDENT, Printer, Separator, Spacing};
use crate::scalar::Unary::Neg;
use crate::syntax::ast::{Argument, CallStyle, Clause, Expr, ExprKind, Index};

impl<'a> Printer<'a> {
    pub fn expr(&mut self, expr: &Expr) -> Doc<'a> {
        self.indented_expr(expr, INDENT)
    }

    /// A space and an expression.
    pub fn operand(&mut self, expr: &Expr) -> Doc<'a> {
        self.gap(Spacing::Space) + self.expr(expr)
    }

    /// If it is a chain of operators, `indent` is for its later lines: 0 where it starts a line that is its alone.
    pub fn indented_expr(&mut self, expr: &Expr, indent: isize) -> Doc<'a> {
        use ExprKind::*;
        let doc = match &expr.kind {
            Int(_) | Float(_) | Bool(_) | Str(_) | Name(_) => self.word(),
            Paren(inner) if self.next().is_spread => {
                self.enclose(Spacing::Soft, Separator::None, |printer| printer.indented_expr(inner, 0))
            }
            Paren(inner) => self.word() + self.gap(Spacing::Tight) + self.expr(inner) + self.tight(),
            Tuple(items) => self.list(items, Overflow::Column, Self::expr),
            List(items) if items.iter().all(is_atom) => self.list(items, Overflow::Rows, Self::expr),
            List(items) => self.list(items, Overflow::Column, Self::expr),
            Comprehension { item, clauses } => self.enclose(Spacing::Soft, Separator::None, |printer| {
                let mut doc = printer.expr(item);
                for clause in clauses {
                    doc += printer.gap(Spacing::Line) + printer.clause(clause);
                }
                doc.group()
            }),
            If { .. } => self.conditional(expr),
            Call { arguments, style: CallStyle::Plain, .. } => self.word() + self.arguments(arguments),
            Binary(..) | Call { style: CallStyle::Operator, .. } => self.operators(expr, indent),
            Call { .. } | Index { .. } => self.postfixes(expr, indent.max(INDENT)),
            // `--x` would look like another language's decrement.
            Unary(Neg, operand) if matches!(operand.kind, Unary(Neg, _)) => self.word() + self.operand(operand),
            Unary(_, operand) => self.word() + self.gap(Spacing::Tight) + self.expr(operand),
            Range(start, end) => self.expr(start) + self.tight() + self.gap(Spacing::Tight) + self.expr(end),
        };
        doc.group()
    }

    /// With their parentheses.
    pub fn arguments(&mut self, arguments: &[Argument]) -> Doc<'a> {
        let is_text = |argument: &Argument| matches!(argument.value.kind, ExprKind::Str(_));
        let overflow = match arguments {
            [Argument { value: Expr { kind: ExprKind::List(items), .. }, .. }] if !items.is_empty() => Overflow::Stay,
            [Argument { value: Expr { kind: ExprKind::Comprehension { .. }, .. }, .. }] => Overflow::Stay,
            // A message, as of `print`, reads as a sentence.
            [.., Argument { name: None, .. }] if arguments.iter().any(is_text) => Overflow::Rows,
            _ => Overflow::Column,
        };
        self.gap(Spacing::Tight) + self.list(arguments, overflow, Self::argument).group()
    }

    fn argument(&mut self, argument: &Argument) -> Doc<'a> {
        match argument.name {
            Some(_) => self.word() + self.spaced() + self.operand(&argument.value),
            None => self.expr(&argument.value),
        }
    }

    fn clause(&mut self, clause: &Clause) -> Doc<'a> {
        match clause {
            Clause::For(pattern, items) => self.loop_head(pattern) + self.operand(items),
            Clause::If(condition) => self.word() + self.operand(condition),
        }
    }

    fn conditional(&mut self, mut expr: &Expr) -> Doc<'a> {
        let mut doc = self.nil();
        loop {
            let ExprKind::If { condition, then, otherwise } = &expr.kind else { unreachable!("it starts with `if`") };
            doc += self.word() + self.header(condition) + self.branch(then) + self.otherwise();
            // The tree does not tell `else if` from `else { if`.
            if self.is_before(otherwise.span.start) {
                return doc + self.branch(otherwise);
            }
            doc += self.gap(Spacing::Space);
            expr = otherwise;
        }
    }

    fn branch(&mut self, value: &Expr) -> Doc<'a> {
        self.gap(Spacing::Space) + self.enclose(Spacing::Line, Separator::None, |printer| printer.expr(value))
    }

    /// Operators of one precedence fill their lines. A line ends after an operator, where it does not end a statement.
    fn operators(&mut self, chain: &Expr, indent: isize) -> Doc<'a> {
        let operator_after = |left: &Expr| self.word_from(left.span.end);
        let (mut first, mut others, mut level, mut has_line_end) = (chain, vec![], None, false);
        while let Some((left, right)) = first.sides() {
            let precedence = operator_after(left).kind.precedence();
            if *level.get_or_insert(precedence) != precedence {
                break;
            }
            has_line_end |= operator_after(left).starts_line || self.word_from(right.span.start).starts_line;
            others.push(right);
            first = left;
        }
        let is_marked = self.word_from(others[0].span.start).is_marked;
        let stays = !has_line_end && (is_marked || self.word_before(chain.span.end).ends_spread);

        let mut doc = self.indented_expr(first, indent.max(INDENT));
        for operand in others.into_iter().rev() {
            if stays {
                doc += self.spaced() + self.operand(operand);
                continue;
            }
            let moves_line_end = self.next().starts_line && !self.must_break();
            let operator = self.gap(Spacing::Level) + self.word();
            let next = self.gap(if moves_line_end { Spacing::Hard } else { Spacing::Line }) + self.expr(operand);
            doc += (operator + next.group()).nest(indent);
        }
        doc
    }

    /// Indices and `.` calls. Two calls or more that do not fit on a line get one each.
    fn postfixes(&mut self, chain: &Expr, indent: isize) -> Doc<'a> {
        let (mut first, mut links, mut calls, mut has_line_end) = (chain, vec![], 0, false);
        loop {
            let base = match &first.kind {
                ExprKind::Index { base, .. } => base,
                ExprKind::Call { arguments, style: style @ (CallStyle::Method | CallStyle::Property), .. } => {
                    let dot = self.word_from(arguments[0].value.span.end);
                    calls += usize::from(*style == CallStyle::Method && !dot.is_marked);
                    has_line_end |= dot.starts_line;
                    &arguments[0].value
                }
                _ => break,
            };
            links.push(&first.kind);
            first = base;
        }
        let may_break = has_line_end || calls >= 2 && !self.word_before(chain.span.end).ends_spread;

        let (mut doc, mut nesting) = (self.expr(first), 0);
        for link in links.into_iter().rev() {
            let next = match link {
                ExprKind::Index { indices, .. } => {
                    self.gap(Spacing::Tight) + self.list(indices, Overflow::Stay, Self::index).group()
                }
                ExprKind::Call { arguments, style, .. } => {
                    let is_method = *style == CallStyle::Method;
                    let breaks = may_break && (is_method || self.next().starts_line);
                    nesting = if breaks { indent } else { nesting };
                    let name =
                        self.gap(if breaks { Spacing::Soft } else { Spacing::Tight }) + self.word() + self.tight();
                    name + is_method.then(|| self.arguments(&arguments[1..]))
                }
                _ => unreachable!("only these are links"),
            };
            doc += next.nest(nesting);
        }
        doc
    }

    fn index(&mut self, index: &Index) -> Doc<'a> {
        match index {
            Index::At(at) => self.expr(at),
            Index::Slice { start, end, .. } => {
                let dots = match start {
                    Some(start) => self.expr(start) + self.tight(),
                    None => self.word(),
                };
                dots + end.as_ref().map(|end| self.gap(Spacing::Tight) + self.expr(end))
            }
        }
    }
}

/// A literal or a name, perhaps with a sign: what has no place to break.
pub fn is_atom(expr: &Expr) -> bool {
    use ExprKind::*;
    match &expr.kind {
        Unary(_, operand) => is_atom(operand),
        kind => matches!(kind, Int(_) | Float(_) | Bool(_) | Str(_) | Name(_)),
    }
}
