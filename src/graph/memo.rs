//! Remembers what planning has worked out. The layers of a model, and the rounds of a build loop, ask the same
//! questions again and again about new variables that are mapped like the old ones.

use std::sync::Mutex;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Graph, Role};
use crate::tensor::{Mapping, Mappings, Source, Strided, VarId, View};

/// A memo starts afresh once it holds about this many words.
const MOST_WORDS: usize = 1 << 21;
const MOST_PIECES: usize = 256;

/// All that an answer depends on, written out as numbers.
#[derive(Clone, Default)]
pub struct Question {
    words: Vec<u64>,
    /// A variable is known only by its mapping, and by its place among those that have been mentioned.
    variables: IndexSet<VarId, FxBuildHasher>,
}

impl Question {
    /// The topic tells questions of different kinds apart.
    pub fn about(topic: &str) -> Question {
        Question { words: topic.bytes().map(u64::from).chain([0]).collect(), ..Question::default() }
    }

    pub fn numbers(&mut self, numbers: impl IntoIterator<Item = i64>) -> &mut Self {
        self.words.extend(numbers.into_iter().map(|number| number as u64));
        self
    }

    pub fn places(&mut self, places: &Strided) -> &mut Self {
        self.numbers([places.offset, places.dims.len() as i64]);
        self.numbers(places.dims.iter().flat_map(|dim| [dim.size, dim.stride]))
    }

    pub fn mapping(&mut self, mapping: &Mapping) -> &mut Self {
        self.words.extend(mapping.fingerprint());
        self
    }

    /// None if the view is too tangled to be worth asking about.
    pub fn view(&mut self, graph: &Graph, view: &View) -> Option<&mut Self> {
        self.numbers([view.dtype as i64, view.rank() as i64]).numbers(view.shape());
        let mut pieces = 0;
        view.for_each_piece(&mut |source, piece| {
            pieces += 1;
            if pieces > MOST_PIECES {
                return;
            }
            match source {
                Source::Immediate(bits) => self.numbers([-1, bits as i64]),
                Source::Variable(id) => {
                    let (number, is_hidden) =
                        (self.variables.insert_full(id).0, graph.variable(id).role == Role::Hidden);
                    self.numbers([number as i64, is_hidden.into()]).mapping(graph.mapping(id))
                }
            };
            self.places(&piece.places).places(&piece.positions);
        });
        (pieces <= MOST_PIECES).then(|| self.numbers([-2]))
    }

    /// The numbers, and the variables that they stand for.
    pub fn into_parts(self) -> (Vec<u64>, Vec<VarId>) {
        (self.words, self.variables.into_iter().collect())
    }
}

#[derive(Debug)]
pub struct Memo<T>(Mutex<(FxHashMap<Vec<u64>, T>, usize)>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// `work` gives the answer, and about how many words it takes. Without a question nothing is remembered.
    pub fn answer(&self, question: Option<Question>, work: impl FnOnce() -> (T, usize)) -> T {
        let Some(Question { words, .. }) = question else { return work().0 };
        let lock = || self.0.lock().expect("nothing panics while it is held");
        if let Some(answer) = lock().0.get(&words) {
            return answer.clone();
        }
        let (answer, weight) = work();
        let (answers, held) = &mut *lock();
        if *held > MOST_WORDS {
            (*answers, *held) = Default::default();
        }
        *held += words.len() + weight;
        answers.insert(words, answer.clone());
        answer
    }
}
