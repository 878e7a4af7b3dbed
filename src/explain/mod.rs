//! The manual that `tile explain` and the prompt show: each code with a failing and a mended program, and each
//! built-in with its forms and examples. Every program in it is run as a test.

mod codes;
#[cfg(test)]
mod library_page;
#[cfg(test)]
mod tests;
mod values;

use indexmap::IndexSet;

use self::values::VALUES;
use crate::builtins::{self, CHAPTERS, Form};
use crate::check::habits;
use crate::diagnostic::{Code, nearest};

const WIDTH: usize = 100;
const INDENT: &str = "    ";

/// The words of a signature that are not types of the language.
const NOTATION: &[(&[&str], &str)] = &[
    (&["T", "P"], "any element type"),
    (&["R"], "any element type; that of the input, unless an argument says otherwise"),
    (&["I"], "an integer type"),
    (&["F"], "a float type"),
    (&["M"], "an integer or float type"),
    (&["A", "B", "V"], "any build type"),
    (&["K"], "`int`, `bool`, `str`, `range`, or a tuple of those"),
    (&["E"], "any build type that `==` takes"),
    (&["N"], "`int` or `float`"),
    (&["number"], "a build number that fits the element type"),
    (&["numbers"], "a build number, or a nested list of them"),
];

/// The page for a code or a built-in; both, for a name such as `shape`. For an empty topic, the list of all topics.
pub fn text(topic: &str) -> Option<String> {
    let topic = if topic.trim() == "@" { "matmul" } else { topic.trim() };
    if topic.is_empty() {
        return Some(contents());
    }
    let forms: Vec<&Form> = builtins::all().filter(|form| form.name() == topic).collect();
    let code = Code::ALL.iter().find(|code| code.name() == topic);
    let value = VALUES.iter().find(|(name, _)| *name == topic);
    let sections: Vec<String> = (forms.iter().map(|form| form_section(form)))
        .chain(legend(&forms))
        .chain(value.map(|(name, meaning)| format!("{name}\n{}", paragraph(meaning))))
        .chain(code.map(|&code| code_section(code)))
        .collect();
    (!sections.is_empty()).then(|| sections.join("\n"))
}

/// What to say when [`text`] has nothing for a topic.
pub fn unknown(topic: &str) -> String {
    let advice = match (habits::for_name(topic), nearest(topic, topics())) {
        (Some(habit), _) => habit.into(),
        (_, Some(other)) => format!("did you mean `{other}`?"),
        _ => "`tile explain` lists them all".into(),
    };
    format!("no error code or built-in function is called `{topic}`; {advice}")
}

fn topics() -> impl Iterator<Item = &'static str> {
    let codes = Code::ALL.iter().map(|code| code.name());
    codes.chain(builtins::all().map(Form::name)).chain(VALUES.iter().map(|&(name, _)| name))
}

fn contents() -> String {
    let chapter =
        |title: &str, names: IndexSet<&str>| format!("{title}\n{}", paragraph(&Vec::from_iter(names).join(" ")));
    let codes =
        |warnings| Code::ALL.iter().filter(|code| code.is_warning() == warnings).map(|code| code.name()).collect();
    let mut chapters = vec![chapter("Errors", codes(false)), chapter("Warnings", codes(true))];
    chapters.extend(CHAPTERS.iter().map(|each| chapter(each.title, each.forms.iter().map(Form::name).collect())));
    chapters.push(chapter("Named values", VALUES.iter().map(|&(name, _)| name).collect()));
    chapters.join("\n")
}

fn code_section(code: Code) -> String {
    let page = codes::page(code);
    let severity = if code.is_warning() { "warning" } else { "error" };
    format!(
        "{severity}[{}]\n{}\nThis program gives the {severity}:\n\n{}\nThis one does not:\n\n{}",
        code.name(),
        paragraph(page.meaning),
        textwrap::indent(page.failing, INDENT),
        textwrap::indent(page.mended, INDENT),
    )
}

fn form_section(form: &Form) -> String {
    format!("{}\n{}\n{}\n", form.text, paragraph(form.doc), textwrap::indent(form.example, &INDENT.repeat(2)))
}

/// Explains the notation that these signatures use.
fn legend(forms: &[&Form]) -> Option<String> {
    let words = forms.iter().flat_map(|form| form.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut lines: IndexSet<String> =
        words.filter_map(|word| Some(format!("`{word}` is {}.", meaning_of_word(word)?))).collect();
    let signs = [
        ("?", "A parameter with `?` may be left out."),
        ("|", "`a|b` takes either type."),
        ("...", "`...` is any number of values."),
    ];
    let used = signs.into_iter().filter(|(sign, _)| forms.iter().any(|form| form.text.contains(sign)));
    lines.extend(used.map(|(_, meaning)| meaning.to_owned()));
    if forms.iter().any(|form| matches!(form.builtin, builtins::Builtin::Maths(_))) {
        lines.insert(
            "A maths function takes build numbers, scalars in a vertex, and tensors element by element.".into(),
        );
    }
    (!lines.is_empty()).then(|| format!("Notation\n{}", paragraph(&Vec::from_iter(lines).join("\n"))))
}

fn meaning_of_word(word: &str) -> Option<&'static str> {
    NOTATION.iter().find(|(words, _)| words.contains(&word)).map(|&(_, meaning)| meaning)
}

fn paragraph(text: &str) -> String {
    let options = textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(text, options.initial_indent(INDENT).subsequent_indent(INDENT)) + "\n"
}
