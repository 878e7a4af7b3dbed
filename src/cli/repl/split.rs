//! Cuts a stream of lines into entries and commands, so that each statement of a file is in one entry.
//!
//! An entry is given out only when the next word has been seen, since `else`, `on` or `.` would continue it. Each line
//! is lexed once, so a long entry takes no longer than its lines.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use super::{command, is_word};
use crate::limits::SOURCE_BYTES;
use crate::syntax::{TokenKind, tokens};

pub struct Splitter<R> {
    input: R,
    ready: VecDeque<Piece>,
    /// The lines that have been read and not given out.
    pending: Piece,
    lines: usize,
    /// Where in them the entry may end, in bytes and lines. Only comments follow, which go with the next entry.
    end: Option<(usize, usize)>,
    /// The closing brackets that are owed.
    closers: Vec<TokenKind>,
    last_words: [Option<TokenKind>; 2],
    in_comment: bool,
}

/// An entry or a command.
pub struct Piece {
    pub bytes: Vec<u8>,
    /// The number of its first line.
    pub line: usize,
}

impl<R: BufRead> Iterator for Splitter<R> {
    type Item = io::Result<Piece>;

    fn next(&mut self) -> Option<io::Result<Piece>> {
        while self.ready.is_empty() {
            let mut bytes = Vec::new();
            if let Err(cause) = (&mut self.input).take(SOURCE_BYTES as u64 + 1).read_until(b'\n', &mut bytes) {
                return Some(Err(cause));
            }
            let mut rest = bytes.strip_prefix("\u{feff}".as_bytes()).filter(|_| self.lines == 0).unwrap_or(&bytes);
            while !rest.is_empty() {
                let lone_return = memchr::memchr(b'\r', rest).filter(|&at| rest.get(at + 1) != Some(&b'\n'));
                let line;
                (line, rest) = rest.split_at(lone_return.map_or(rest.len(), |at| at + 1));
                self.line(line);
            }
            if bytes.is_empty() || self.pending.bytes.len() > SOURCE_BYTES {
                self.cut_here();
                break;
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl<R> Splitter<R> {
    pub fn new(input: R) -> Self {
        let (ready, lines, end, closers, last_words, in_comment) = Default::default();
        let pending = Piece { bytes: Vec::new(), line: 1 };
        Splitter { input, ready, pending, lines, end, closers, last_words, in_comment }
    }

    fn line(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        if self.is_command(&text) {
            self.cut_here();
            self.append(bytes);
            return self.cut_here();
        }
        let starts_in_comment = self.in_comment;
        let words = self.words(&text);
        match (words.first(), self.end) {
            (None, _) => {}
            (Some(first), _) if first.joins_lines() => self.end = None,
            (Some(_), Some(end)) => self.cut(end),
            // A lost `)` or operand should not take the rest of the input with it.
            (Some(first), None) => {
                let is_open = self.last_words[1].is_some() && !self.closers.contains(&TokenKind::CloseBrace);
                let is_type = (self.last_words[1], *first) == (Some(TokenKind::Colon), TokenKind::Fn);
                if is_open && !starts_in_comment && !is_type && first.only_starts_statement() {
                    self.cut_here();
                }
            }
        }
        for &word in &words {
            if word == TokenKind::UnclosedStr || word.is_closer() && self.closers.pop() != Some(word) {
                self.closers.retain(|&closer| closer == TokenKind::CloseBrace);
            }
            self.closers.extend(word.closer());
            self.last_words = [self.last_words[1], Some(word)];
        }
        self.append(bytes);
        if self.end.is_none() && self.is_complete() {
            self.end = Some((self.pending.bytes.len(), self.lines));
        } else if self.last_words[1].is_none() && !self.in_comment && self.pending.bytes.trim_ascii().is_empty() {
            self.pending = Piece { bytes: Vec::new(), line: self.lines + 1 };
        }
    }

    /// Within an entry a line may start with the `:` before a type, so there only a command's full name counts.
    fn is_command(&self, line: &str) -> bool {
        let Some(rest) = line.trim_start().strip_prefix(':').filter(|_| !self.in_comment) else { return false };
        let word = rest.split(char::is_whitespace).next();
        self.last_words[1].is_none() || self.end.is_some() || command::ALL.iter().any(|each| Some(each.name) == word)
    }

    fn words(&mut self, line: &str) -> Vec<TokenKind> {
        let code = if self.in_comment { line.split_once("*/").map(|(_, code)| code) } else { Some(line) };
        let Some(code) = code else { return Vec::new() };
        let mut words: Vec<_> = tokens(code).map(|token| token.kind).filter(|&kind| is_word(kind)).collect();
        self.in_comment = words.pop_if(|last| *last == TokenKind::UnclosedComment).is_some();
        words
    }

    fn is_complete(&self) -> bool {
        let ends_well = match self.last_words {
            [Some(TokenKind::Minus), Some(TokenKind::Minus)] => true,
            [_, last] => last.is_some_and(|last| !last.is_infix()),
        };
        ends_well && self.closers.is_empty() && !self.in_comment
    }

    fn append(&mut self, line: &[u8]) {
        self.pending.bytes.extend_from_slice(line);
        self.lines += 1;
    }

    fn cut_here(&mut self) {
        self.cut((self.pending.bytes.len(), self.lines));
    }

    fn cut(&mut self, (length, lines): (usize, usize)) {
        let rest = Piece { bytes: self.pending.bytes.split_off(length), line: lines + 1 };
        let piece = std::mem::replace(&mut self.pending, rest);
        self.ready.extend(Some(piece).filter(|piece| !piece.bytes.is_empty()));
        (self.end, self.closers, self.last_words) = Default::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pieces, joined by `|`.
    fn split(text: &str) -> String {
        let pieces = Splitter::new(text.as_bytes()).map(|piece| String::from_utf8(piece.unwrap().bytes).unwrap());
        pieces.collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_statement_stays_in_one_entry() {
        for expected in [
            "a\n|b\r\n|c\r|d",
            "if a {\n}\n\n// why\nelse {\n}\n|b\n",
            "var x: f32\r  on 0\r|x\n/* a\n b */ .shape\n",
            "let a = 1 +\n  2\n|f(a\n: int)\n",
            "a\n|/// of f\nfn f() {\nlet b = 1\n}\n",
            "fn f(g:\n  fn(int)) {}\n|b\n",
            "a /*\n:quit\n*/\n|:quit\n|b\n",
        ] {
            assert_eq!(split(&expected.replace('|', "")), expected);
        }
    }

    #[test]
    fn a_slip_spoils_only_its_own_entry() {
        for expected in ["f(1\n|let a = 1\n", "f(\"a)\n|b\n", "f(1]\n|b\n", "i--\n|b\n", "fn f() {\n|:vars\n|b\n"] {
            assert_eq!(split(&expected.replace('|', "")), expected);
        }
    }

    #[test]
    fn pieces_know_their_first_lines() {
        let lines = Splitter::new("\u{feff}\na\rf(\r\n)\n:vars\nb".as_bytes()).map(|piece| piece.unwrap().line);
        assert_eq!(lines.collect::<Vec<_>>(), [2, 3, 5, 6]);
    }
}
