//! Remembers what planning has worked out. The layers of a model, and the rounds of a build loop, ask the same
//! questions again and again about new variables that are mapped like the old ones.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, Role};
use crate::tensor::{Mapping, Mappings, Strided, VarId, View};

/// A memo starts afresh once it holds about this many words.
const MOST_WORDS: usize = 1 << 21;

/// All that an answer depends on, written out as numbers.
#[derive(Default)]
pub struct Question {
    words: Vec<u64>,
    /// A variable is known only by its mapping, and by its place among those that have been mentioned.
    variables: SmallVec<[VarId; 8]>,
}

impl Question {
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

    /// The elements that a view holds, but not their order. None if it has too many variables to be worth asking about.
    pub fn elements(&mut self, graph: &Graph, view: &View) -> Option<&mut Self> {
        view.for_each_variable(|id, places| {
            let known = self.variables.iter().take(self.variables.inline_size()).position(|&known| known == id);
            self.words.push(known.unwrap_or(self.variables.len()) as u64);
            if known.is_none() {
                self.variables.push(id);
                self.mapping(graph.mapping(id));
                self.numbers([view.dtype as i64, (graph.variable(id).role == Role::Hidden).into()]);
            }
            self.places(places);
        });
        (!self.variables.spilled()).then(|| self.numbers([-1]))
    }

    /// A view with the order of its elements, if it is one box.
    pub fn view(&mut self, graph: &Graph, view: &View) -> Option<&mut Self> {
        self.places(view.as_box()?.1).elements(graph, view)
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
