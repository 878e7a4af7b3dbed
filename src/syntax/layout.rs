//! Finds where statements end, and settles what the parser could not see from one token: whether a `{` opens a block,
//! an `if` starts an expression, or a `<` or `>` belongs to a type.
//!
//! In what it gives, blocks always nest properly, and `End` stands only directly in a block or the file, and last.

use super::brackets::Word;
use super::token::TokenKind::{self, *};
use crate::source::Span;

/// A token as the parser sees it. One that was not written has an empty span, at the end of the token before.
#[derive(Clone, Copy)]
pub struct Lexeme {
    pub kind: TokenKind,
    pub span: Span,
}

pub fn lay_out(words: Vec<Word>) -> Vec<Lexeme> {
    let file = Frame { is_block: true, paired: true, ..Frame::default() };
    let mut layout = Layout { lexemes: Vec::with_capacity(words.len()), frame: file, outer: vec![] };
    for (at, &word) in words.iter().enumerate() {
        if word.starts_line {
            layout.line_end(word, starts_statement(&words[at..]));
        }
        layout.word(word);
    }
    while !layout.outer.is_empty() {
        layout.abandon_frame();
    }
    layout.end_statement();
    layout.lexemes
}

/// Whether the last of these is an operator that wants more. The `--` of `i--` is not.
pub fn awaits_operand(lexemes: &[Lexeme]) -> bool {
    match lexemes {
        [.., Lexeme { kind: Minus, .. }, Lexeme { kind: Minus, .. }] => false,
        [.., last] => last.kind.is_infix(),
        [] => false,
    }
}

/// Whether these words cannot be the operand that the line before lacks.
fn starts_statement(words: &[Word]) -> bool {
    let second = words.get(1).filter(|word| !word.starts_line).map_or(End, |word| word.kind);
    match words[0].kind {
        Device | Multi => matches!(second, Fn | Vertex),
        Program => second.is_name(),
        first => first == For || first.only_starts_statement(),
    }
}

/// The file, or the inside of a bracket.
#[derive(Clone, Copy, Default)]
struct Frame {
    is_block: bool,
    is_list: bool,
    /// If not, it ends at the first line that is indented no further than `indent`.
    paired: bool,
    /// It is a block that has no `{`.
    implied: bool,
    /// That of the statement that opened it.
    indent: u32,
    statement: Progress,
}

/// What is known of the statement being read.
#[derive(Clone, Copy, Default)]
struct Progress {
    indent: u32,
    owes_block: bool,
    /// `if` expressions that have not come to their `{`.
    conditions: u32,
    in_type: bool,
    /// Each `<` of a type that is still open.
    angles: u32,
}

struct Layout {
    lexemes: Vec<Lexeme>,
    frame: Frame,
    outer: Vec<Frame>,
}

impl Layout {
    fn line_end(&mut self, next: Word, starts_statement: bool) {
        while !self.frame.paired && next.indent <= self.frame.indent && !self.is_closed_by(next) {
            self.abandon_frame();
        }

        let goes_on = next.kind.joins_lines() || awaits_operand(&self.lexemes) && !starts_statement;
        if !self.frame.is_block || goes_on {
            return;
        }
        let Progress { owes_block, conditions, indent, .. } = self.frame.statement;
        let wants_brace = owes_block || conditions > 0 || self.back(1) == Execute;
        if wants_brace && (matches!(next.kind, OpenBrace | Cycles | Arrow) || next.kind.is_infix()) {
            self.insert(EarlyEnd);
        } else if (owes_block || matches!(self.back(1), Colon | Execute)) && next.indent > indent {
            self.insert(MissingOpen);
            self.enter(Frame { is_block: true, implied: true, ..Frame::default() });
        } else {
            self.end_statement();
        }
    }

    /// Whether a bracket without a partner is best taken to close the present frame, which has none either.
    fn is_closed_by(&self, word: Word) -> bool {
        let suits = if word.kind == CloseBrace { self.frame.implied } else { !self.frame.is_block };
        word.kind.is_closer() && !word.paired && suits && word.indent >= self.frame.indent
    }

    fn word(&mut self, word: Word) {
        let at_start = self.at_start();
        if at_start {
            self.frame.statement = Progress { indent: word.indent, ..Progress::default() };
        }
        let previous = self.back(1);
        let after_else = previous == Else && self.back(2).closes_block();
        let names_function = matches!(self.back(2), Fn | Vertex);
        let Frame { is_block, is_list, ref mut statement, .. } = self.frame;
        statement.owes_block |= is_block
            && match word.kind {
                Fn | Vertex => !statement.in_type,
                Else => previous.closes_block(),
                kind => at_start && kind.needs_block(),
            };
        statement.in_type = match word.kind {
            Colon | Arrow => true,
            Lt => statement.in_type || names_function,
            Cycles if previous == CloseParen => false,
            Fn | Program | Comma | OpenParen | OpenBracket | Gt | Shr => statement.in_type,
            kind => statement.in_type && kind.is_name(),
        };
        let kind = match word.kind {
            OpenParen | OpenBracket => return self.open_bracket(word),
            OpenBrace => return self.open_brace(word),
            CloseParen | CloseBracket | CloseBrace => return self.close(word),
            Gt | Ge | Shr | ShrAssign if statement.angles > 0 => return self.close_angle(word),
            Lt if statement.in_type => {
                statement.angles += 1;
                TypeOpen
            }
            If if at_start || after_else || is_list && previous.ends_operand() => If,
            If => {
                statement.conditions += 1;
                InlineIf
            }
            Semicolon if is_block && !statement.owes_block => End,
            kind => kind,
        };
        self.push(kind, word.span);
    }

    fn open_bracket(&mut self, word: Word) {
        let in_type = self.frame.statement.in_type && word.kind == OpenParen;
        self.push(word.kind, word.span);
        self.enter(Frame { is_list: word.kind == OpenBracket, paired: word.paired, ..Frame::default() });
        self.frame.statement.in_type = in_type;
    }

    fn open_brace(&mut self, word: Word) {
        let mut is_inline = self.back(1) == Else && self.back(2) == CloseBrace;
        if !is_inline && self.frame.statement.conditions > 0 {
            self.frame.statement.conditions -= 1;
            is_inline = true;
        }
        // As in `if f(x {`.
        while !is_inline && !self.frame.is_block && !self.frame.paired {
            self.abandon_frame();
        }
        let is_block = !is_inline && self.frame.is_block;
        self.push(if is_block { BlockOpen } else { OpenBrace }, word.span);
        self.enter(Frame { is_block, paired: word.paired, ..Frame::default() });
    }

    fn close(&mut self, word: Word) {
        while word.paired && !self.frame.paired {
            self.abandon_frame();
        }
        if !word.paired && (self.frame.paired || !self.is_closed_by(word)) {
            return self.push(word.kind, word.span);
        }
        self.push(if self.frame.is_block { BlockClose } else { word.kind }, word.span);
        self.leave();
    }

    /// Takes one `>` off the front of a word, and reads the rest afresh.
    fn close_angle(&mut self, word: Word) {
        let middle = word.span.start + 1;
        self.frame.statement.angles -= 1;
        self.push(TypeClose, Span { end: middle, ..word.span });
        let kind = match word.kind {
            Ge => Assign,
            Shr => Gt,
            ShrAssign => Ge,
            _ => return,
        };
        self.word(Word { kind, span: Span { start: middle, ..word.span }, ..word });
    }

    fn enter(&mut self, frame: Frame) {
        self.frame.statement.owes_block &= !frame.is_block;
        let indent = self.frame.statement.indent;
        let frame = Frame { indent, statement: Progress { indent, ..Progress::default() }, ..frame };
        self.outer.push(std::mem::replace(&mut self.frame, frame));
    }

    fn leave(&mut self) {
        self.frame = self.outer.pop().expect("the file is paired, so no bracket closes it");
    }

    fn abandon_frame(&mut self) {
        if self.frame.is_block {
            self.insert(MissingClose);
        }
        self.leave();
    }

    fn end_statement(&mut self) {
        if !self.at_start() {
            self.insert(End);
        }
        self.frame.statement = Progress::default();
    }

    fn at_start(&self) -> bool {
        self.back(1) == End || self.back(1).opens_block()
    }

    /// The kind of the lexeme that is `count` back.
    fn back(&self, count: usize) -> TokenKind {
        self.lexemes.len().checked_sub(count).map_or(End, |at| self.lexemes[at].kind)
    }

    fn push(&mut self, kind: TokenKind, span: Span) {
        self.lexemes.push(Lexeme { kind, span });
    }

    fn insert(&mut self, kind: TokenKind) {
        let end = self.lexemes.last().map_or(0, |last| last.span.end);
        self.push(kind, Span { start: end, end });
    }
}

/// The position just after the block that opens at `open`.
pub fn after_block(lexemes: &[Lexeme], open: usize) -> usize {
    let mut depth = 0;
    let length = lexemes[open..].iter().position(|lexeme| {
        depth += i32::from(lexeme.kind.opens_block()) - i32::from(lexeme.kind.closes_block());
        depth == 0
    });
    open + length.expect("blocks nest properly") + 1
}
