//! Parts of a report that are written out of order.

use std::io::{self, BufWriter, Seek, Write};

use tempfile::SpooledTempFile;

/// Holds a part of a report that must wait for something later, on disk once it is large.
pub(crate) struct Spool(pub BufWriter<SpooledTempFile>);

impl Spool {
    pub fn new() -> Spool {
        Spool(BufWriter::new(SpooledTempFile::new(1024 * 1024)))
    }

    /// Writes out what it holds, and is empty again.
    pub fn empty_into(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.0.rewind()?;
        io::copy(self.0.get_mut(), out)?;
        self.0.rewind()?;
        self.0.get_mut().set_len(0)
    }
}
