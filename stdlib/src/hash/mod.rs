//! `std.hash`.

mod passwords;
mod sealing;

use std::io::Read;
use std::sync::Arc;

use blake2::Blake2b512;
use ecko_eval::{
    Argument, Bytes, Data, Error, Native, NativeModule, Object, ObjectArgument, Result, Value, Vm,
    native,
};
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use sha3::Sha3_256;
use subtle::ConstantTimeEq;

#[cfg(feature = "system")]
use crate::stream::Stream;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.hash",
    "Digests, HMAC, password hashes and encryption. The `input` of a digest is a string, as UTF-8, or bytes, or a stream, whose rest \
     is read in constant memory.",
    &[
        &[
            &BLAKE2B,
            &BLAKE2B_BYTES,
            &CONSTANT_EQ,
            &FINISH,
            &FINISH_BYTES,
            &HASHER,
            &HMAC_SHA256,
            &HMAC_SHA256_BYTES,
            &MD5,
            &MD5_BYTES,
            &SHA1,
            &SHA1_BYTES,
            &SHA256,
            &SHA256_BYTES,
            &SHA3_256,
            &SHA3_256_BYTES,
            &SHA512,
            &SHA512_BYTES,
            &UPDATE,
        ],
        passwords::NATIVES,
        sealing::NATIVES,
    ],
);

/// A digest under way, of any algorithm.
trait State: Send + Sync {
    fn feed(&mut self, data: &[u8]);
    fn digest(&self) -> Vec<u8>;
    fn copy(&self) -> Box<dyn State>;
}

impl<D: Digest + Clone + Send + Sync + 'static> State for D {
    fn feed(&mut self, data: &[u8]) {
        Digest::update(self, data);
    }

    fn digest(&self) -> Vec<u8> {
        self.clone().finalize().to_vec()
    }

    fn copy(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

/// It never changes, which makes it a value.
struct Hasher(Box<dyn State>);

impl Object for Hasher {
    fn type_name(&self) -> &'static str {
        "hasher"
    }
}

impl ObjectArgument for Hasher {
    const ACCEPTS: &'static str = "Hasher";
}

enum Input<'a> {
    Data(&'a [u8]),
    #[cfg(feature = "system")]
    Stream(&'a Stream),
}

impl<'a> Argument<'a> for Input<'a> {
    const ACCEPTS: &'static str = "String, Bytes or Stream";

    fn take(value: &'a mut Value) -> Result<Self, &'a Value> {
        match &*value {
            Value::Str(text) => Ok(Input::Data(text.as_bytes())),
            Value::Bytes(bytes) => Ok(Input::Data(bytes)),
            #[cfg(feature = "system")]
            other if let Some(stream) = other.as_object() => Ok(Input::Stream(stream)),
            other => Err(other),
        }
    }
}

#[cfg_attr(not(feature = "system"), expect(unused_variables))]
fn digest(vm: &mut Vm, function: &str, state: &mut dyn State, input: Input) -> Result<Vec<u8>> {
    match input {
        Input::Data(data) => state.feed(data),
        #[cfg(feature = "system")]
        Input::Stream(stream) => {
            let mut piece = vec![0; 1 << 16];
            loop {
                let count = stream.reader(vm).read(&mut piece);
                match count.map_err(|error| Stream::failure(vm, function, &error))? {
                    0 => break,
                    count => state.feed(&piece[..count]),
                }
                vm.poll()?;
            }
        }
    }
    Ok(state.digest())
}

/// The 512-bit BLAKE2b digest, in hex.
///
/// ```ecko
/// import std.hash
/// print(hash.blake2b("abc")[..16])  # => ba80a53f981c4d0d
/// ```
#[native(module = "hash", bulk)]
fn blake2b(vm: &mut Vm, input: Input) -> Result<String> {
    digest(vm, "hash.blake2b", &mut Blake2b512::new(), input).map(hex::encode)
}

/// The 512-bit BLAKE2b digest, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.blake2b_bytes("abc")))  # => 64
/// ```
#[native(module = "hash", bulk)]
fn blake2b_bytes(vm: &mut Vm, input: Input) -> Result<Bytes> {
    digest(vm, "hash.blake2b_bytes", &mut Blake2b512::new(), input).map(Bytes::from)
}

/// Whether two strings or bytes are equal, in a time that does not depend on their contents. Use it
/// to check signatures.
///
/// ```ecko
/// import std.hash
/// print(hash.constant_eq("abc", b"abc"))  # => true
/// ```
#[native(module = "hash")]
fn constant_eq(a: Data, b: Data) -> bool {
    a.0.ct_eq(b.0).into()
}

/// The digest in hex of what a hasher has been given.
///
/// ```ecko
/// import std.hash
/// print(hash.finish(hash.hasher("md5")))  # => d41d8cd98f00b204e9800998ecf8427e
/// ```
#[native(module = "hash")]
fn finish(hasher: &Hasher) -> String {
    hex::encode(hasher.0.digest())
}

/// The digest as bytes of what a hasher has been given.
///
/// ```ecko
/// import std.hash
/// print(len(hash.finish_bytes(hash.hasher("sha1"))))  # => 20
/// ```
#[native(module = "hash")]
fn finish_bytes(hasher: &Hasher) -> Bytes {
    hasher.0.digest().into()
}

/// A hasher, for data that comes in parts. `algorithm` is `"sha256"`, `"sha512"`, `"sha3_256"`,
/// `"sha1"` or `"md5"`.
///
/// ```ecko
/// import std.hash
/// let hasher = hash.hasher("sha256") |> hash.update("a") |> hash.update("bc")
/// print(hash.finish(hasher) == hash.sha256("abc"))  # => true
/// ```
#[native(module = "hash")]
fn hasher(algorithm: &str) -> Result<Arc<Hasher>> {
    let state: Box<dyn State> = match algorithm {
        "sha256" => Box::new(Sha256::new()),
        "sha512" => Box::new(Sha512::new()),
        "sha3_256" => Box::new(Sha3_256::new()),
        "sha1" => Box::new(Sha1::new()),
        "md5" => Box::new(Md5::new()),
        _ => {
            let known = "sha256, sha512, sha3_256, sha1 or md5";
            return Err(Error::bug(format!(
                "hash.hasher: unknown algorithm '{algorithm}' - use {known}"
            )));
        }
    };
    Ok(Arc::new(Hasher(state)))
}

/// The HMAC-SHA-256 of `message`, in hex.
///
/// ```ecko
/// import std.hash
/// print(hash.hmac_sha256("key", "text")[..16])  # => 6afa9046a9579cad
/// ```
#[native(module = "hash", bulk)]
fn hmac_sha256(key: Data, message: Data) -> String {
    hex::encode(&*hmac_sha256_bytes(key, message))
}

/// The HMAC-SHA-256 of `message`, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.hmac_sha256_bytes("key", "text")))  # => 32
/// ```
#[native(module = "hash", bulk)]
fn hmac_sha256_bytes(key: Data, message: Data) -> Bytes {
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    mac.chain_update(message.0).finalize().into_bytes()[..].into()
}

/// The MD5 digest, in hex. It is broken for security: use it only where a format asks for it.
///
/// ```ecko
/// import std.hash
/// print(hash.md5("abc")[..16])  # => 900150983cd24fb0
/// ```
#[native(module = "hash", bulk)]
fn md5(vm: &mut Vm, input: Input) -> Result<String> {
    digest(vm, "hash.md5", &mut Md5::new(), input).map(hex::encode)
}

/// The MD5 digest, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.md5_bytes("abc")))  # => 16
/// ```
#[native(module = "hash", bulk)]
fn md5_bytes(vm: &mut Vm, input: Input) -> Result<Bytes> {
    digest(vm, "hash.md5_bytes", &mut Md5::new(), input).map(Bytes::from)
}

/// The SHA-1 digest, in hex. It is broken for security: use it only where a format asks for it.
///
/// ```ecko
/// import std.hash
/// print(hash.sha1("abc")[..16])  # => a9993e364706816a
/// ```
#[native(module = "hash", bulk)]
fn sha1(vm: &mut Vm, input: Input) -> Result<String> {
    digest(vm, "hash.sha1", &mut Sha1::new(), input).map(hex::encode)
}

/// The SHA-1 digest, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.sha1_bytes("abc")))  # => 20
/// ```
#[native(module = "hash", bulk)]
fn sha1_bytes(vm: &mut Vm, input: Input) -> Result<Bytes> {
    digest(vm, "hash.sha1_bytes", &mut Sha1::new(), input).map(Bytes::from)
}

/// The SHA-256 digest, in hex.
///
/// ```ecko
/// import std.hash
/// print(hash.sha256("abc")[..16])  # => ba7816bf8f01cfea
/// ```
#[native(module = "hash", bulk)]
fn sha256(vm: &mut Vm, input: Input) -> Result<String> {
    digest(vm, "hash.sha256", &mut Sha256::new(), input).map(hex::encode)
}

/// The SHA-256 digest, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.sha256_bytes("abc")))  # => 32
/// ```
#[native(module = "hash", bulk)]
fn sha256_bytes(vm: &mut Vm, input: Input) -> Result<Bytes> {
    digest(vm, "hash.sha256_bytes", &mut Sha256::new(), input).map(Bytes::from)
}

/// The SHA3-256 digest, in hex.
///
/// ```ecko
/// import std.hash
/// print(hash.sha3_256("abc")[..16])  # => 3a985da74fe225b2
/// ```
#[native(module = "hash", bulk)]
fn sha3_256(vm: &mut Vm, input: Input) -> Result<String> {
    digest(vm, "hash.sha3_256", &mut Sha3_256::new(), input).map(hex::encode)
}

/// The SHA3-256 digest, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.sha3_256_bytes("abc")))  # => 32
/// ```
#[native(module = "hash", bulk)]
fn sha3_256_bytes(vm: &mut Vm, input: Input) -> Result<Bytes> {
    digest(vm, "hash.sha3_256_bytes", &mut Sha3_256::new(), input).map(Bytes::from)
}

/// The SHA-512 digest, in hex.
///
/// ```ecko
/// import std.hash
/// print(hash.sha512("abc")[..16])  # => ddaf35a193617aba
/// ```
#[native(module = "hash", bulk)]
fn sha512(vm: &mut Vm, input: Input) -> Result<String> {
    digest(vm, "hash.sha512", &mut Sha512::new(), input).map(hex::encode)
}

/// The SHA-512 digest, as bytes.
///
/// ```ecko
/// import std.hash
/// print(len(hash.sha512_bytes("abc")))  # => 64
/// ```
#[native(module = "hash", bulk)]
fn sha512_bytes(vm: &mut Vm, input: Input) -> Result<Bytes> {
    digest(vm, "hash.sha512_bytes", &mut Sha512::new(), input).map(Bytes::from)
}

/// A new hasher that has also been given `data`. `hasher` itself is unchanged.
///
/// ```ecko
/// import std.hash
/// let empty = hash.hasher("md5")
/// print(hash.finish(hash.update(empty, "abc")) == hash.md5("abc"))  # => true
/// print(hash.finish(empty) == hash.md5(""))  # => true
/// ```
#[native(module = "hash", bulk)]
fn update(hasher: &Hasher, data: Data) -> Arc<Hasher> {
    let mut state = hasher.0.copy();
    state.feed(&data);
    Arc::new(Hasher(state))
}
