//! Functions of dictionaries.

use std::rc::Rc;

use super::Arguments;
use crate::build::dict::{Dict, ENTRY_BYTES, Key};
use crate::build::{Builder, Value};
use crate::builtins::DictFn;
use crate::diagnostic::Result;

impl Builder<'_> {
    pub(super) fn dict_function(&mut self, function: DictFn, arguments: &Arguments) -> Result<Value> {
        let found = || arguments[0].dict().get(&Key(arguments[1].clone()));
        match function {
            DictFn::Dict => {
                let pairs = arguments.get(0).map_or(&[][..], Value::list);
                self.make_room_of(pairs.len() as i64, ENTRY_BYTES)?;
                let entry = |pair: &Value| (Key(pair.tuple()[0].clone()), pair.tuple()[1].clone());
                Ok(Value::Dict(Rc::new(pairs.iter().map(entry).collect())))
            }
            DictFn::Contains => Ok(found().is_some().into()),
            DictFn::Get => Ok(found().unwrap_or(&arguments[2]).clone()),
            DictFn::Keys => self.keys(arguments[0].dict()),
            DictFn::Values => {
                let dict = arguments[0].dict();
                self.make_room(dict.len() as i64)?;
                Ok(dict.values().cloned().collect())
            }
            DictFn::Items => {
                let dict = arguments[0].dict();
                self.make_room_of(dict.len() as i64, Value::PAIR_BYTES)?;
                Ok(dict.iter().map(|(key, value)| Value::pair(key.0.clone(), value.clone())).collect())
            }
        }
    }

    pub(in crate::build) fn keys(&mut self, dict: &Dict) -> Result<Value> {
        self.make_room(dict.len() as i64)?;
        Ok(dict.keys().map(|key| key.0.clone()).collect())
    }
}
