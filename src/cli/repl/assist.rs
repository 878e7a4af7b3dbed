//! Completions and hints for the text before the cursor: those of an editor, and the prompt's own commands.

use super::command;
use crate::builtins;
use crate::check::Meaning;
use crate::check::tree::Body;
use crate::diagnostic::Code;
use crate::ide::{self, Candidate, Offer, Role, Scope, Signature};
use crate::session::Session;
use crate::syntax::tokens;
use crate::types::{Holder, Type};

pub enum Completion {
    /// Where the word starts, and what it could be.
    Words(usize, Vec<String>),
    /// Files are wanted.
    Path,
}

pub fn complete<H>(session: &Session<H>, before: &str) -> Completion {
    let start = ide::word_start(before);
    let offer = |start: usize, words: Vec<String>| {
        let mut words: Vec<String> = words.into_iter().filter(|word| word.starts_with(&before[start..])).collect();
        words.sort();
        words.dedup();
        Completion::Words(start, words)
    };
    let mut code = before;
    if let Some(line) = before.strip_prefix(':') {
        let Some((word, argument)) = line.split_once(' ') else {
            return offer(0, command::ALL.iter().map(|command| format!(":{}", command.name)).collect());
        };
        match command::find(word).map(|command| command.argument) {
            Some("FILE") => return Completion::Path,
            Some("EXPR") => code = argument,
            Some("[NAME]") => {
                let declared = session.checker.visible().map(|definition| &*definition.name.text);
                let topics = builtins::all().map(|form| form.name()).chain(Code::ALL.iter().map(|code| code.name()));
                let names = declared.map(String::from).chain(topics.map(String::from));
                return offer(before.len() - argument.trim_start().len(), names.collect());
            }
            _ => return offer(start, Vec::new()),
        }
    }
    if before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
        return Completion::Words(start, vec!["    ".into()]);
    }
    let entry = Entry { session, typed: &code[..ide::word_start(code)] };
    let Offer::Words(mut candidates) = ide::complete(&entry, code) else { return Completion::Path };
    // With nothing typed yet, the arguments' names would be lost among all the others.
    if start == before.len() && candidates.iter().any(|candidate| candidate.role == Role::Argument) {
        candidates.retain(|candidate| candidate.role == Role::Argument);
    }
    offer(start, candidates.into_iter().map(|candidate| candidate.text).collect())
}

/// The signature of the call that is being written, or what a command takes.
pub fn hint<H>(session: &Session<H>, before: &str) -> Option<String> {
    if let Some(command) = before.strip_prefix(':').and_then(|line| command::find(line.trim_end())) {
        return Some(format!("{}  {}", command.argument, command.summary).trim_start().into());
    }
    let help = ide::call_help(&Entry { session, typed: before }, before)?;
    let (text, count) = (&help.forms[help.chosen].0.text, help.forms.len());
    Some(if count > 1 { format!("{text} (1 of {count} forms)") } else { text.clone() })
}

/// What an entry sees. It has not been checked yet, so any name in what has been typed may be one that it declares.
struct Entry<'a, H> {
    session: &'a Session<H>,
    typed: &'a str,
}

impl<H> Scope for Entry<'_, H> {
    fn declared(&self) -> Vec<Candidate> {
        let checker = &self.session.checker;
        let earlier = checker.visible().map(|definition| {
            let role = match definition.meaning {
                Meaning::Function(id) if matches!(checker.functions[id.0].body, Body::Vertex { .. }) => Role::Vertex,
                Meaning::Function(_) => Role::Function,
                Meaning::Value { ty: Type::Of(Holder::Type, _), .. } => Role::Type,
                _ => Role::Value,
            };
            Candidate::new(&*definition.name.text, role)
        });
        let typed = tokens(self.typed).filter(|token| token.kind.is_name());
        earlier.chain(typed.map(|name| Candidate::new(&self.typed[name.bytes], Role::Value))).collect()
    }

    fn signature(&self, name: &str) -> Option<Signature> {
        self.session.checker.function_named(name).map(|function| Signature::of(function, &self.session.sources))
    }

    fn type_of(&self, name: &str) -> Option<Type> {
        self.session.checker.named(name).find_map(|definition| match &definition.meaning {
            Meaning::Value { ty, .. } => Some(ty.clone()),
            _ => None,
        })
    }
}
