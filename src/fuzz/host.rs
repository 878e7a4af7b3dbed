//! A host that touches no real file.

use std::io;
use std::path::{Path, PathBuf};

use crate::host::Host;

/// Any name leads to a small file of the kind that its extension says.
#[derive(Debug, Default, PartialEq)]
pub struct Sandbox {
    pub printed: String,
    pub written: Vec<(PathBuf, Vec<u8>)>,
}

impl Host for Sandbox {
    fn read(&mut self, path: &Path, _: u64) -> io::Result<Vec<u8>> {
        let bytes: &[u8] = match path.extension().and_then(|extension| extension.to_str()) {
            Some("tile") => b"param n = 4\nfn twice(x: int) -> int { return 2 * x }\n",
            Some("csv" | "tsv" | "txt") => b"1,2,3\n4,5,6\n",
            Some("npy") => include_bytes!("../../tests/golden/data/npy_int32.npy"),
            Some("npz") => include_bytes!("../../tests/golden/data/npz_stored.npz"),
            Some("safetensors") => include_bytes!("../../tests/golden/data/safetensors_one.safetensors"),
            _ => return Err(io::ErrorKind::NotFound.into()),
        };
        Ok(bytes.to_vec())
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.written.push((path.to_owned(), bytes.to_vec()));
        Ok(())
    }

    fn identify(&mut self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        self.printed += text;
        Ok(())
    }

    fn debug(&mut self, text: &str) {
        self.printed += text;
    }
}
