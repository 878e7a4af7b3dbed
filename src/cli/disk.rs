//! The host of the command line: real files, and the standard streams.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Reporter, Status, progress};
use crate::diagnostic::Result;
use crate::files;
use crate::host::{Gauge, Host, Screen, file_error, output_error, source_text};
use crate::limits::SOURCE_BYTES;
use crate::source::Sources;

/// Output to a pipe or a file is passed on at least this often, while more comes.
const FLUSH_EVERY: Duration = Duration::from_millis(50);

pub struct Disk<W> {
    pub out: W,
    /// Whether whoever read the output has gone.
    pub closed: bool,
    pub gauge: Option<Arc<Gauge>>,
    /// Whether `out` leads to standard output, and if so whether that takes colour.
    color: Option<bool>,
}

impl<W: Write + Send> Disk<W> {
    pub fn new(out: W) -> Self {
        Disk { out, closed: false, gauge: None, color: None }
    }

    /// For an `out` that leads to standard output, so that pictures suit the terminal.
    pub fn on_screen(out: W, color: bool) -> Self {
        Disk { color: Some(color), ..Disk::new(out) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush().inspect_err(|cause| self.closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl<W: Write + Send> Host for Disk<W> {
    fn read(&mut self, path: &Path, most: u64) -> io::Result<Vec<u8>> {
        files::read(path, most)
    }

    fn open(&mut self, path: &Path) -> io::Result<Box<dyn files::Seekable>> {
        files::open(path)
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        replace_file(path, bytes)
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        self.out
            .write_all(text.as_bytes())
            .inspect_err(|cause| self.closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }

    fn debug(&mut self, text: &str) {
        _ = progress::aside(|| writeln!(io::stderr(), "{text}"));
    }

    fn screen(&self) -> Screen {
        let Some(color) = self.color else { return Screen::PLAIN };
        let size = terminal_size::terminal_size_of(io::stdout());
        Screen { width: size.map_or(Screen::PLAIN.width, |(width, _)| width.0.into()), color }
    }

    fn gauge(&self) -> Option<Arc<Gauge>> {
        self.gauge.clone()
    }
}

/// Standard output: at once on a terminal, and otherwise in batches.
pub struct Stdout {
    buffer: BufWriter<io::Stdout>,
    is_terminal: bool,
    flushed: Option<Instant>,
}

impl Stdout {
    pub fn new() -> Stdout {
        Stdout { buffer: BufWriter::new(io::stdout()), is_terminal: io::stdout().is_terminal(), flushed: None }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_terminal {
            return progress::aside(|| self.buffer.write_all(bytes).and_then(|()| self.flush())).map(|()| bytes.len());
        }
        let count = self.buffer.write(bytes)?;
        if self.flushed.is_none_or(|time| time.elapsed() > FLUSH_EVERY) {
            self.flush()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.flushed = Some(Instant::now());
        self.buffer.flush()
    }
}

/// Writes a command's own answer to standard output, and reports it if that fails.
pub fn print(text: &str, reporter: &Reporter) -> Result<(), Status> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        // Whoever closed the pipe has all that they wanted.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            reporter.report(&output_error(&cause), &Sources::default());
            Err(Status::Fault)
        }
        _ => Ok(()),
    }
}

/// Keeps the progress bar out of the way of a file that is a terminal.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_terminal = || File::options().append(true).open(path).is_ok_and(|stream| stream.is_terminal());
    let is_device = path.starts_with("/dev") && is_terminal();
    if is_device { progress::aside(|| files::replace(path, bytes)) } else { files::replace(path, bytes) }
}

/// A program that the command line names.
pub struct Program {
    pub name: String,
    pub folder: PathBuf,
    pub text: String,
}

impl Program {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Program> {
        let is_input = path == Path::new("-");
        let (most, mut typed) = (SOURCE_BYTES as u64 + 1, Vec::new());
        let bytes = if is_input {
            io::stdin().take(most).read_to_end(&mut typed).map(|_| typed)
        } else {
            files::read(path, most)
        };
        let bytes = bytes.map_err(|cause| file_error("read", path, &cause))?;
        let name = if is_input { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        Ok(Program { name, folder: path.parent().unwrap_or(path).to_owned(), text: source_text(bytes, path)? })
    }
}
