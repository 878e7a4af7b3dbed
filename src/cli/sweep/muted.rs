//! The host of a sweep's runs. It reads real files, but what they print would bury the table, and what they save would
//! replace the user's files with those of whichever combination came last.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cli::disk::Disk;
use crate::files::Seekable;
use crate::host::{Gauge, Host};

pub struct Muted {
    disk: Disk<io::Sink>,
    gauge: Option<Arc<Gauge>>,
    /// The first file that would have been written.
    pub unwritten: Option<PathBuf>,
}

impl Muted {
    pub fn new(gauge: Option<Arc<Gauge>>) -> Muted {
        Muted { disk: Disk::new(io::sink()), gauge, unwritten: None }
    }
}

impl Host for Muted {
    fn read(&mut self, path: &Path, most: u64) -> io::Result<Vec<u8>> {
        self.disk.read(path, most)
    }

    fn open(&mut self, path: &Path) -> io::Result<Box<dyn Seekable>> {
        self.disk.open(path)
    }

    fn write(&mut self, path: &Path, _: &[u8]) -> io::Result<()> {
        self.unwritten.get_or_insert_with(|| path.to_owned());
        Ok(())
    }

    fn print(&mut self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn debug(&mut self, _: &str) {}

    fn gauge(&self) -> Option<Arc<Gauge>> {
        self.gauge.clone()
    }
}
