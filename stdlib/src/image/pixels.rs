//! Between a file's bytes and its pixels. Nothing here knows of scripts.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::imageops::{self, FilterType::Lanczos3};
use image::{
    DynamicImage, ImageDecoder, ImageEncoder, ImageError, ImageFormat, ImageReader, Limits, Rgb,
    RgbImage,
};

const OPAQUE: u32 = u16::MAX as u32;
const JPEG_QUALITY: u8 = 90;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Png,
    Jpeg,
}

impl Format {
    pub(super) fn named(name: &str) -> Option<Format> {
        match &*name.to_ascii_lowercase() {
            "png" => Some(Format::Png),
            "jpeg" | "jpg" => Some(Format::Jpeg),
            _ => None,
        }
    }

    /// What the bytes start like, or else what to say of them.
    pub(super) fn of(bytes: &[u8]) -> Result<Format, String> {
        match image::guess_format(bytes) {
            Ok(ImageFormat::Png) => Ok(Format::Png),
            Ok(ImageFormat::Jpeg) => Ok(Format::Jpeg),
            Ok(other) => Err(format!("this is {}, not PNG or JPEG", other.to_mime_type())),
            Err(_) => Err("this is not PNG or JPEG".to_owned()),
        }
    }

    pub(super) fn name(self) -> &'static str {
        if self == Format::Png { "png" } else { "jpeg" }
    }
}

pub(super) enum Fault {
    Malformed(String),
    TooLarge,
}

impl From<ImageError> for Fault {
    fn from(error: ImageError) -> Fault {
        match error {
            ImageError::Limits(_) => Fault::TooLarge,
            other => Fault::Malformed(other.to_string()),
        }
    }
}

/// An image the way up that it is shown.
pub(super) struct Pixels {
    pub(super) image: DynamicImage,
    /// Its colour profile, without which the same numbers are other colours.
    profile: Option<Vec<u8>>,
}

/// The decoder would paint the missing part of a JPEG grey. The segments in front of the first scan
/// are skipped by their lengths, since a thumbnail among them has an end of its own.
fn has_its_end(jpeg: &[u8]) -> bool {
    let mut rest = &jpeg[2..];
    while let &[0xFF, 0xC0..=0xCF | 0xDB..=0xFE, high, low, ..] = rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::find(rest, b"\xFF\xD9").is_some()
}

/// Changes each colour of each pixel, given its alpha.
fn weigh(samples: &mut [u16], change: fn(u32, u32) -> u32) {
    for [parts @ .., alpha] in samples.as_chunks_mut::<4>().0 {
        *parts = parts.map(|part| change(part.into(), (*alpha).into()) as u16);
    }
}

impl Pixels {
    /// Refuses, from the header alone, what would take more than `most` bytes.
    pub(super) fn decode(bytes: &[u8], most: usize) -> Result<Pixels, Fault> {
        let format = match Format::of(bytes).map_err(Fault::Malformed)? {
            Format::Png => ImageFormat::Png,
            Format::Jpeg if has_its_end(bytes) => ImageFormat::Jpeg,
            Format::Jpeg => return Err(Fault::Malformed("the JPEG is cut short".to_owned())),
        };
        let mut limits = Limits::no_limits();
        limits.max_alloc = Some(most as u64);
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        reader.limits(limits.clone());
        let mut decoder = reader.into_decoder()?;
        limits.reserve(decoder.total_bytes())?;
        let (orientation, profile) = (decoder.orientation()?, decoder.icc_profile()?);
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(Pixels { image, profile })
    }

    pub(super) fn resize(&mut self, width: u32, height: u32, most: usize) -> Result<(), Fault> {
        let color = self.image.color();
        let depth = if color.has_alpha() { 8 } else { color.bytes_per_pixel() };
        let fits = |width: u32, height: u32, depth: u8| {
            u128::from(width) * u128::from(height) * u128::from(depth) <= most as u128
        };
        let (old_width, old_height) = (self.image.width(), self.image.height());
        // It is scaled one way first, into four floats for each pixel.
        if !(fits(old_width, old_height, depth)
            && fits(old_width, height, 16)
            && fits(width, height, depth))
        {
            return Err(Fault::TooLarge);
        }
        if !color.has_alpha() {
            self.image = self.image.resize_exact(width, height, Lanczos3);
            return Ok(());
        }
        // Colours are weighted by their alpha meanwhile, or the black under transparent pixels would
        // darken every edge.
        let mut source = self.image.to_rgba16();
        weigh(&mut source, |part, alpha| part * alpha / OPAQUE);
        let mut scaled = imageops::resize(&source, width, height, Lanczos3);
        weigh(&mut scaled, |part, alpha| (part * OPAQUE / alpha.max(1)).min(OPAQUE));
        self.image = scaled.into();
        if color.bytes_per_pixel() == color.channel_count() {
            self.image = self.image.to_rgba8().into();
        }
        Ok(())
    }

    pub(super) fn encode(&self, format: Format) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        match format {
            Format::Png => {
                let (speed, filter) = (CompressionType::Default, FilterType::Adaptive);
                self.write(&self.image, PngEncoder::new_with_quality(&mut bytes, speed, filter))?;
            }
            Format::Jpeg => {
                self.write(
                    &self.on_white(),
                    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY),
                )?;
            }
        }
        Ok(bytes)
    }

    fn write(&self, image: &DynamicImage, mut encoder: impl ImageEncoder) -> Result<(), Fault> {
        // A profile names its colour space there. One for CMYK no longer fits the pixels.
        let space: &[u8] = if image.color().has_color() { b"RGB " } else { b"GRAY" };
        if let Some(profile) = self.profile.as_ref().filter(|it| it.get(16..20) == Some(space)) {
            encoder.set_icc_profile(profile.clone()).map_err(ImageError::Unsupported)?;
        }
        Ok(image.write_with_encoder(encoder)?)
    }

    /// JPEG has no transparency, and what lies under a transparent pixel is mostly black.
    fn on_white(&self) -> DynamicImage {
        let source = self.image.to_rgba8();
        let blended = RgbImage::from_fn(source.width(), source.height(), |x, y| {
            let [red, green, blue, alpha] = source.get_pixel(x, y).0.map(u32::from);
            Rgb([red, green, blue].map(|part| (255 - (255 - part) * alpha / 255) as u8))
        });
        blended.into()
    }
}
