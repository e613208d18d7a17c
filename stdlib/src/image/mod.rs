//! `std.image`.

mod pixels;

use ecko_eval::{
    Argument, Bytes, Error, Map, Native, NativeModule, Result, Value, Vm, map, native,
};

use self::pixels::{Fault, Format, Pixels};
use crate::data::{in_file, malformed};
use crate::waiting::{background, reason};
use crate::{files, reply};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.image",
    "PNG and JPEG images, to scale, cut and attach to a prompt with `on`.\n\n\
     An image is the plain map `{ bytes, format, width, height }`, in which `bytes` is a whole file. \
     A photo is measured and cut the way up that it is shown. `resize` and `crop` decode the file, and \
     give a PNG, so that nothing is lost between steps. It has the colour profile and no other \
     metadata.\n\n\
     What is no whole PNG or JPEG raises `parse`. Pixels that would take more than the allocation \
     limit raise `limit`, before any is decoded.",
    &[&[&CROP, &DECODE, &DIMENSIONS, &ENCODE, &HEIGHT, &LOAD, &RESIZE, &SAVE, &WIDTH]],
);

struct Image<'a> {
    bytes: &'a [u8],
    width: i64,
    height: i64,
}

impl<'a> Argument<'a> for Image<'a> {
    const ACCEPTS: &'static str = "Image";

    fn take(value: &'a mut Value) -> Result<Self, &'a Value> {
        let Value::Map(map) = &*value else { return Err(value) };
        match ["bytes", "width", "height"].map(|key| map.get(key)) {
            [Some(Value::Bytes(bytes)), Some(&Value::Int(width)), Some(&Value::Int(height))] => {
                Ok(Image { bytes, width, height })
            }
            _ => Err(value),
        }
    }
}

/// Decodes a file and has `work` use its pixels, which is told the most bytes that it may take. The
/// codecs cannot be interrupted, so they get a thread that a deadline can leave behind.
fn with_pixels<T: Send + 'static>(
    vm: &mut Vm,
    function: &str,
    file: &[u8],
    work: impl FnOnce(Pixels, usize) -> Result<T, Fault> + Send + 'static,
) -> Result<T> {
    let (file, most) = (file.to_vec(), vm.runtime().limits().allocation);
    let (sender, reply) = reply::channel();
    let run =
        move || sender.send(Pixels::decode(&file, most).and_then(|pixels| work(pixels, most)));
    background("ecko-image", run)
        .map_err(|error| Error::new("os", format!("{function}: {}", reason(&error))))?;
    match reply.wait(vm)?.unwrap_or_else(|| Err(Fault::Malformed("the image is corrupt".into()))) {
        Ok(result) => Ok(result),
        Err(Fault::Malformed(problem)) => Err(malformed(function, "image", problem)),
        Err(Fault::TooLarge) => Err(vm.runtime().too_large()),
    }
}

fn to_map(vm: &Vm, file: &[u8], format: Format, (width, height): (u32, u32)) -> Result<Map> {
    vm.runtime().reserve(file.len())?;
    let (bytes, format) = (Bytes::from(file), format.name());
    Ok(map! { "bytes" => bytes, "format" => format, "width" => width, "height" => height })
}

/// The image that a file holds.
pub(crate) fn from_file(vm: &mut Vm, function: &str, file: &[u8]) -> Result<Map> {
    let format = Format::of(file).map_err(|problem| malformed(function, "image", problem))?;
    let measure = |pixels: Pixels, _| Ok((pixels.image.width(), pixels.image.height()));
    let size = with_pixels(vm, function, file, measure)?;
    to_map(vm, file, format, size)
}

fn to_file(vm: &mut Vm, function: &str, image: &Image, name: &str) -> Result<Bytes> {
    let format = Format::named(name).ok_or_else(|| {
        Error::bug(format!("{function}: the format must be png, jpeg or jpg, got {name:?}"))
    })?;
    if Format::of(image.bytes) == Ok(format) {
        return Ok(image.bytes.into());
    }
    let file = with_pixels(vm, function, image.bytes, move |pixels, _| pixels.encode(format))?;
    vm.runtime().reserve(file.len()).map(|()| file.into())
}

fn size(function: &str, width: i64, height: i64) -> Result<(u32, u32)> {
    let side = |length: i64| (length > 0).then(|| u32::try_from(length).unwrap_or(u32::MAX));
    side(width).zip(side(height)).ok_or_else(|| {
        Error::bug(format!("{function}: the size must be at least 1x1, got {width}x{height}"))
    })
}

/// The image in the file at `path`, whatever its name ends in.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// write_file("dots.png", dots.bytes)
/// print(image.load("dots.png") == dots)  # => true
/// ```
#[native(module = "image", needs = FsRead)]
fn load(vm: &mut Vm, path: &str) -> Result<Map> {
    let file = files::read_bytes(vm, "image.load", path)?;
    from_file(vm, "image.load", &file).map_err(|error| in_file(error, path))
}

/// The image that the bytes of a file hold.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(dots.format)  # => png
/// ```
#[native(module = "image")]
fn decode(vm: &mut Vm, bytes: &[u8]) -> Result<Map> {
    from_file(vm, "image.decode", bytes)
}

/// The bytes of a file in `format`, which is `"png"` or `"jpeg"`. An image that is in that format
/// gives its own bytes, metadata included. A new JPEG has quality 90, and white for transparency.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(image.decode(image.encode(dots, "jpeg")).format)  # => jpeg
/// ```
#[native(module = "image")]
fn encode(vm: &mut Vm, image: Image, format: &str) -> Result<Bytes> {
    to_file(vm, "image.encode", &image, format)
}

/// Writes what `encode` gives for the format that `path` ends in, as `fs.write` does.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// image.save(dots, "dots.jpg")
/// print(image.load("dots.jpg").format)  # => jpeg
/// ```
#[native(module = "image", needs = FsWrite)]
fn save(vm: &mut Vm, image: Image, path: &str) -> Result<()> {
    let extension = std::path::Path::new(path).extension().unwrap_or_default().to_string_lossy();
    let file = to_file(vm, "image.save", &image, &extension)?;
    files::write_bytes(vm, "image.save", path, &file)
}

/// The width in pixels.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(image.width(dots))  # => 2
/// ```
#[native(module = "image")]
fn width(image: Image) -> i64 {
    image.width
}

/// The height in pixels.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(image.height(dots))  # => 1
/// ```
#[native(module = "image")]
fn height(image: Image) -> i64 {
    image.height
}

/// `{ width, height }` in pixels.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(image.dimensions(dots))  # => {height: 1, width: 2}
/// ```
#[native(module = "image")]
fn dimensions(image: Image) -> Map {
    map! { "width" => image.width, "height" => image.height }
}

/// The image scaled to exactly this size, whatever its proportions were.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(image.resize(dots, 8, 8).height)  # => 8
/// ```
#[native(module = "image")]
fn resize(vm: &mut Vm, image: Image, width: i64, height: i64) -> Result<Map> {
    let (width, height) = size("image.resize", width, height)?;
    let file = with_pixels(vm, "image.resize", image.bytes, move |mut pixels, most| {
        pixels.resize(width, height, most)?;
        pixels.encode(Format::Png)
    })?;
    to_map(vm, &file, Format::Png, (width, height))
}

/// The part whose top left corner is `x` pixels from the left and `y` from the top. One that reaches
/// outside the image raises `bug`.
///
/// ```ecko
/// import std.encoding
/// import std.image
/// let dots = image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII="))
/// print(image.crop(dots, 1, 0, 1, 1).width)  # => 1
/// ```
#[native(module = "image")]
fn crop(vm: &mut Vm, image: Image, x: usize, y: usize, width: i64, height: i64) -> Result<Map> {
    let part = size("image.crop", width, height)?;
    let file = with_pixels(vm, "image.crop", image.bytes, move |mut pixels, _| {
        let fits = |start: usize, length: u32, whole: u32| {
            start as u64 + u64::from(length) <= whole.into()
        };
        if !fits(x, part.0, pixels.image.width()) || !fits(y, part.1, pixels.image.height()) {
            return Ok(None);
        }
        pixels.image = pixels.image.crop_imm(x as u32, y as u32, part.0, part.1);
        pixels.encode(Format::Png).map(Some)
    })?;
    let file = file.ok_or_else(|| {
        let whole = format!("{}x{}", image.width, image.height);
        Error::bug(format!(
            "image.crop: {width}x{height} at ({x}, {y}) reaches outside the {whole} image"
        ))
    })?;
    to_map(vm, &file, Format::Png, part)
}
