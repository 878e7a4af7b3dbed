//! Picks one of the named arrays of an archive.

use super::quoted_up_to;
use crate::diagnostic::{Result, counted, error};

/// The most names that an error lists.
const LISTED: usize = 30;
/// The names of a model's weights are long, and differ at their ends.
const LONGEST_NAME: usize = 100;

/// The place of `member` among the names, and what messages call it. An empty one stands for the only member.
pub fn find(file: &str, names: &[&str], member: &str) -> Result<(usize, String)> {
    let quoted = |name: &str| quoted_up_to(name, LONGEST_NAME);
    let only = (member.is_empty() && names.len() == 1).then_some(0);
    if let Some(index) = only.or_else(|| names.iter().position(|&name| name == member)) {
        return Ok((index, format!("member {} of {file}", quoted(names[index]))));
    }
    let Some(first) = names.first() else {
        return Err(error!(Io, "{file} holds no arrays").hint("save it again, with one array at least"));
    };
    let mut list = names.iter().take(LISTED).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
    if names.len() > LISTED {
        list += &format!(" and {} more", names.len() - LISTED);
    }
    let error = match member {
        "" => error!(Io, "{file} holds {}: {list}", counted(names.len(), "array")),
        _ => error!(Io, "{file} has no member {}; it holds {list}", quoted(member)),
    };
    let printable = names.iter().copied().filter(|name| !name.contains(char::is_control));
    Err(error.hint(format!("pick one, as in `name = {first:?}`")).suggest(member, printable))
}
