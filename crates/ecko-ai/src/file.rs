//! An image or a PDF that goes with a prompt.

use std::fmt;
use std::sync::{Arc, OnceLock};

use imagesize::ImageType;

/// An attachment. A clone shares its bytes.
#[derive(Clone)]
pub struct File(Arc<Contents>);

struct Contents {
    media_type: &'static str,
    bytes: Vec<u8>,
    hash: OnceLock<String>,
}

impl File {
    const PDF: &str = "application/pdf";

    /// Tells the kind of file from its first bytes, or says that no model takes it.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<File, String> {
        let bytes = bytes.into();
        // Readers of PDF allow other bytes before the header, within the first 1,024.
        let is_pdf = || bytes.windows(5).take(1024).any(|window| window == b"%PDF-");
        let media_type = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ if is_pdf() => File::PDF,
            _ => return Err("the file is not a PNG, JPEG, GIF, WebP or PDF".to_owned()),
        };
        Ok(File(Arc::new(Contents { media_type, bytes, hash: OnceLock::new() })))
    }

    /// Such as `image/png`.
    pub fn media_type(&self) -> &'static str {
        self.0.media_type
    }

    /// Whether it is a PDF and not an image.
    pub fn is_pdf(&self) -> bool {
        self.0.media_type == File::PDF
    }

    /// The file itself.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The SHA-256 of the bytes in hex, which stands for the file wherever calls are kept.
    pub fn hash(&self) -> &str {
        self.0.hash.get_or_init(|| crate::sha256_hex(self.bytes()))
    }

    /// An image's width and height in pixels.
    pub fn dimensions(&self) -> Option<(usize, usize)> {
        imagesize::blob_size(self.bytes()).ok().map(|size| (size.width, size.height))
    }
}

impl PartialEq for File {
    fn eq(&self, other: &File) -> bool {
        self.bytes() == other.bytes()
    }
}

impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} of {} bytes", self.media_type(), self.bytes().len())
    }
}
