//! What a sweep has found, written for people, spreadsheets or programs.

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use indicatif::HumanCount;
use serde_json::{Value as Json, json};
use unicode_width::UnicodeWidthStr;

use super::axes::Axes;
use crate::build::Value;
use crate::cli::Status;
use crate::diagnostic::Diagnostic;
use crate::machine::Cycles;
use crate::message::{self, harmless};
use crate::scalar::Number;
use crate::source::Sources;

/// The figures that are compared: their names as data, and their headings in the table.
const FIGURES: [&str; 3] = ["cycles", "exchange_bytes", "peak_bytes"];
const HEADINGS: [&str; 3] = ["cycles", "exchange", "peak memory"];
/// The columns of CSV after those.
const OTHER_COLUMNS: [&str; 3] = ["best", "error", "message"];

const BEST: Style = AnsiColor::Green.on_default().bold();
const FAILED: Style = AnsiColor::BrightRed.on_default();

pub struct Results<'a> {
    pub axes: &'a Axes,
    /// For the first combinations: all of them, unless the sweep was interrupted.
    pub rows: Vec<Row>,
    /// A file that the program would have written.
    pub unwritten: Option<PathBuf>,
}

pub type Row = Result<Cost, Error>;

pub struct Cost {
    pub cycles: Cycles,
    pub exchange_bytes: u64,
    /// Of the fullest tile.
    pub peak_bytes: u64,
}

pub struct Error {
    pub status: Status,
    code: &'static str,
    /// With its place.
    message: String,
    json: Json,
}

impl Cost {
    fn figures(&self) -> [u64; 3] {
        [self.cycles.total(), self.exchange_bytes, self.peak_bytes]
    }

    /// The names of the figures in which no other row does better.
    fn best(&self, least: [u64; 3]) -> Vec<&'static str> {
        (0..FIGURES.len()).filter(|&at| self.figures()[at] == least[at]).map(|at| FIGURES[at]).collect()
    }
}

impl Error {
    pub fn new(error: &Diagnostic, sources: &Sources, status: Status) -> Error {
        let place = message::position(error.span, sources).map_or(String::new(), |place| place + ": ");
        Error { status, code: error.code.name(), message: place + &error.message, json: message::json(error, sources) }
    }
}

impl Results<'_> {
    pub fn table(&self, color: bool) -> String {
        let paint = |style: Style, text: &str| if color { format!("{style}{text}{style:#}") } else { text.into() };
        let (least, names) = (self.least(), self.axes.axes.iter().map(|axis| axis.name.clone()));
        // A column in which all rows agree has no best.
        let is_contested =
            |at: usize| self.rows.iter().any(|row| !row.as_ref().is_ok_and(|it| it.figures()[at] == least[at]));
        let contested = [0, 1, 2].map(is_contested);

        let mut lines: Vec<Vec<String>> = vec![names.chain(HEADINGS.map(|heading| format!("{heading}  "))).collect()];
        for (number, row) in self.rows.iter().enumerate() {
            let figures = row.iter().flat_map(Cost::figures).enumerate().map(|(at, figure)| {
                format!("{} {}", HumanCount(figure), if contested[at] && figure == least[at] { '*' } else { ' ' })
            });
            lines.push(self.axes.combination(number).map(shown).chain(figures).collect());
        }
        let width = |column| lines.iter().filter_map(|line| line.get(column)).map(|cell: &String| cell.width()).max();
        let widths: Vec<usize> = (0..).map_while(width).collect();

        let (mut text, mut has_best) = (String::new(), false);
        for (cells, row) in lines.iter().zip([None].into_iter().chain(self.rows.iter().map(Some))) {
            let mut line = String::new();
            for (column, cell) in cells.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                line += &match self.axes.axes.get(column) {
                    Some(axis) if !matches!(axis.values[0], Value::Number(_)) => format!("{cell}{padding}  "),
                    None if cell.ends_with('*') => {
                        has_best = true;
                        format!("{padding}{}  ", paint(BEST, cell))
                    }
                    _ => format!("{padding}{cell}  "),
                };
            }
            if let Some(Err(Error { code, message, .. })) = row {
                line += &format!("{}: {}", paint(FAILED, &format!("error[{code}]")), harmless(message));
            }
            text += &format!("{}\n", line.trim_end());
        }
        text + &self.footnotes(has_best)
    }

    fn footnotes(&self, has_best: bool) -> String {
        let units = "exchange is in bytes, and peak memory in bytes of the fullest tile";
        let unwritten = self.unwritten.as_ref().map(|path| harmless(&path.to_string_lossy()));
        let notes = [
            has_best.then(|| "* is the best of its column".to_string()),
            self.rows.iter().any(Result::is_ok).then(|| units.into()),
            unwritten.map(|path| format!("a sweep writes no files, such as `{path}`")),
        ];
        let notes: String = notes.into_iter().flatten().map(|note| note + "\n").collect();
        if notes.is_empty() { notes } else { format!("\n{notes}") }
    }

    pub fn csv(&self) -> String {
        let own = || FIGURES.into_iter().chain(OTHER_COLUMNS);
        let names = self.axes.axes.iter().map(|axis| match own().any(|column| column == axis.name) {
            true => format!("param.{}", axis.name),
            false => axis.name.clone(),
        });
        let least = self.least();
        let record = |(number, row): (usize, &Row)| -> Vec<String> {
            let values = self.axes.combination(number).map(|value| match value {
                Value::Str(text) => as_text(text),
                number => number.to_string(),
            });
            let (figures, others) = match row {
                Ok(cost) => {
                    (cost.figures().map(|it| it.to_string()), [cost.best(least).join(" "), "".into(), "".into()])
                }
                Err(error) => (Default::default(), ["".into(), error.code.into(), as_text(&error.message)]),
            };
            values.chain(figures).chain(others).collect()
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in
            [names.chain(own().map(String::from)).collect()].into_iter().chain(self.rows.iter().enumerate().map(record))
        {
            writer.write_record(record).expect("the records are of one length");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("memory takes every write")).into_owned()
    }

    /// Fields may be added; none is ever renamed or given another meaning.
    pub fn json(&self) -> Json {
        let least = self.least();
        let row = |(number, row): (usize, &Row)| {
            let names = self.axes.axes.iter().map(|axis| axis.name.clone());
            let cost = row.as_ref().ok();
            let cycles = cost.map(|&Cost { cycles, .. }| {
                let Cycles { compute, exchange, sync, host } = cycles;
                json!({ "total": cycles.total(), "compute": compute, "exchange": exchange, "sync": sync, "host": host })
            });
            json!({
                "params": names.zip(self.axes.combination(number).map(to_json)).collect::<Json>(),
                "cycles": cycles,
                "exchange_bytes": cost.map(|cost| cost.exchange_bytes),
                "peak_bytes": cost.map(|cost| cost.peak_bytes),
                "best": cost.map_or(Vec::new(), |cost| cost.best(least)),
                "error": row.as_ref().err().map(|error| &error.json),
            })
        };
        json!({ "version": 1, "combinations": self.axes.count, "rows": self.rows.iter().enumerate().map(row).collect::<Json>() })
    }

    fn least(&self) -> [u64; 3] {
        [0, 1, 2].map(|at| self.rows.iter().flatten().map(|cost| cost.figures()[at]).min().unwrap_or(0))
    }
}

/// A value in the table, in quotes if it would not show where it ends.
fn shown(value: &Value) -> String {
    let text = harmless(&value.to_string()).replace('\t', "\\t");
    if text.is_empty() || text.trim() != text { format!("\"{text}\"") } else { text }
}

/// With an apostrophe before what a spreadsheet would take for a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Number(Number::Int(int)) => json!(int),
        Value::Number(Number::Bool(truth)) => json!(truth),
        Value::Number(Number::Float(float)) if float.is_finite() => json!(float),
        other => json!(other.to_string()),
    }
}
