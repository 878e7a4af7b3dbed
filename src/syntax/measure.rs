//! Enforces the limits on nesting, chains and height from the tokens alone, since a tree that passes them could not
//! even be dropped.

use super::layout::{Lexeme, after_block};
use super::token::TIGHTEST;
use super::token::TokenKind::{self, *};
use crate::limits::{CHAIN, NESTING, TREE_HEIGHT};

/// Replaces the rest of a statement, from where it passes a limit, by one lexeme that names the limit.
pub fn within_limits(lexemes: Vec<Lexeme>) -> Vec<Lexeme> {
    let mut meter = Meter { level: Level::default(), outer: vec![], previous: End };
    let mut kept = Vec::with_capacity(lexemes.len());
    let mut at = 0;
    while let Some(&lexeme) = lexemes.get(at) {
        let Err(kind) = meter.step(lexeme.kind) else {
            kept.push(lexeme);
            at += 1;
            continue;
        };
        kept.push(Lexeme { kind, ..lexeme });
        while !lexemes[at].kind.ends_statement() {
            at = if lexemes[at].kind.opens_block() { after_block(&lexemes, at) } else { at + 1 };
        }
        meter.start_statement();
    }
    kept
}

/// The inside of a bracket, a block, or the condition of an `if` expression.
#[derive(Default)]
struct Level {
    /// The token that opened it; none for a block or the file.
    opener: Option<TokenKind>,
    depth: usize,
    /// The height of the tallest finished expression.
    tallest: usize,
    /// For each precedence, the operators that wait for their right side.
    chains: [Chain; TIGHTEST + 1],
    operand: Operand,
}

#[derive(Clone, Copy, Default)]
struct Chain {
    operators: usize,
    /// Of all that stands left of the last operator.
    height: usize,
}

#[derive(Default)]
struct Operand {
    prefixes: usize,
    postfixes: usize,
    else_ifs: usize,
    height: usize,
}

struct Meter {
    level: Level,
    outer: Vec<Level>,
    previous: TokenKind,
}

/// Fails with the token that stands for a limit.
type Measured<T = ()> = Result<T, TokenKind>;

impl Meter {
    fn step(&mut self, kind: TokenKind) -> Measured {
        let previous = std::mem::replace(&mut self.previous, kind);
        let after_operand = previous.ends_operand();
        let operand = &mut self.level.operand;
        match kind {
            Bang | Minus if !after_operand => {
                operand.prefixes += 1;
                at_most(self.level.depth + operand.prefixes, NESTING, TooDeep)?;
            }
            Dot => operand.add_postfix()?,
            OpenBracket if after_operand => {
                operand.add_postfix()?;
                self.enter(Some(kind))?;
            }
            InlineIf if previous == Else => {
                operand.else_ifs = at_most(operand.else_ifs + 1, CHAIN, TooLong)?;
                self.enter(Some(kind))?;
            }
            OpenBrace if self.level.opener == Some(InlineIf) && previous != Else => {
                self.leave()?;
                self.enter(Some(kind))?;
            }
            OpenParen | OpenBracket | OpenBrace | TypeOpen | InlineIf => self.enter(Some(kind))?,
            CloseParen | CloseBracket | CloseBrace | TypeClose if self.level.opener.is_some() => self.leave()?,
            BlockOpen | MissingOpen => {
                self.level.end_expression()?;
                self.enter(None)?;
            }
            End | BlockClose | MissingClose => {
                self.level.end_expression()?;
                self.start_statement();
                if kind != End {
                    self.leave()?;
                }
            }
            DotDot => self.level.add_operator(0)?,
            _ if let Some(precedence) = kind.precedence() => self.level.add_operator(precedence)?,
            Else if previous == CloseBrace => {}
            _ if kind.ends_operand() && !after_operand => {}
            _ => {
                self.level.end_expression()?;
                // So that what follows `to` or `cycles` starts an operand.
                if kind.is_name() {
                    self.previous = Comma;
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, opener: Option<TokenKind>) -> Measured {
        let depth = at_most(self.level.depth + self.level.operand.prefixes + 1, NESTING, TooDeep)?;
        self.outer.push(std::mem::replace(&mut self.level, Level { opener, depth, ..Level::default() }));
        Ok(())
    }

    fn leave(&mut self) -> Measured {
        self.level.end_expression()?;
        let inside = self.level.tallest;
        self.level = self.outer.pop().expect("only what was entered is left");
        let operand = &mut self.level.operand;
        operand.height = operand.height.max(inside + operand.else_ifs + 1);
        Ok(())
    }

    /// Forgets the present statement, and any brackets that it left open.
    fn start_statement(&mut self) {
        while self.level.opener.is_some() {
            self.level = self.outer.pop().expect("a bracket stands in a block");
        }
        self.level = Level { depth: self.level.depth, ..Level::default() };
    }
}

impl Level {
    fn add_operator(&mut self, precedence: usize) -> Measured {
        let operators = at_most(self.chains[precedence].operators + 1, CHAIN, TooLong)?;
        self.chains[precedence] = Chain { operators, height: self.fold(precedence)? };
        Ok(())
    }

    fn end_expression(&mut self) -> Measured {
        self.tallest = self.tallest.max(self.fold(0)?);
        Ok(())
    }

    /// Ends the operand, and the chains of this precedence or a tighter one. Gives the height of what they make.
    fn fold(&mut self, precedence: usize) -> Measured<usize> {
        let operand = std::mem::take(&mut self.operand);
        let waiting =
            self.chains[precedence..].iter_mut().rev().filter(|chain| chain.operators > 0).map(std::mem::take);
        let height = waiting.fold(operand.height + operand.prefixes, |right, chain| chain.height.max(right) + 1);
        at_most(height, TREE_HEIGHT, TooTall)
    }
}

impl Operand {
    fn add_postfix(&mut self) -> Measured {
        self.postfixes = at_most(self.postfixes + 1, CHAIN, TooLong)?;
        self.height += 1;
        Ok(())
    }
}

fn at_most(count: usize, limit: usize, passed: TokenKind) -> Measured<usize> {
    if count <= limit { Ok(count) } else { Err(passed) }
}
