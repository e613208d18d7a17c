//! Authenticated encryption.

use chacha20poly1305::ChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use ecko_eval::{Bytes, Data, Error, Native, Result, Vm, native};

use crate::random::entropy;

pub(super) static NATIVES: &[&Native] = &[&DECRYPT, &ENCRYPT, &KEY];

const NONCE: usize = 12;
const TAG: usize = 16;

fn cipher(function: &str, key: &[u8]) -> Result<ChaCha20Poly1305> {
    ChaCha20Poly1305::new_from_slice(key).map_err(|_| {
        Error::new("crypto", format!("{function}: a key has 32 bytes, got {}", key.len()))
            .hint("make one with hash.key()")
    })
}

fn payload<'a>(msg: &'a [u8], aad: Option<Data<'a>>) -> Payload<'a, 'a> {
    Payload { msg, aad: aad.map_or(&[], |aad| aad.0) }
}

/// A new key for `encrypt`: 32 bytes from the operating system.
///
/// ```ecko
/// import std.hash
/// print(len(hash.key()))  # => 32
/// ```
#[native(module = "hash")]
fn key(vm: &mut Vm) -> Result<Bytes> {
    entropy(vm, 32).map(Bytes::from)
}

/// The data sealed with ChaCha20-Poly1305 (RFC 8439): a new nonce of 12 bytes, the ciphertext, and a
/// tag of 16. `aad` is not hidden or stored, but `decrypt` has to be given the same. A key that is not
/// 32 bytes raises `crypto`.
///
/// ```ecko
/// import std.hash
/// print(len(hash.encrypt(hash.key(), "pin", aad: "user 7")))  # => 31
/// ```
#[native(module = "hash")]
fn encrypt(vm: &mut Vm, key: &[u8], data: Data, #[named] aad: Option<Data>) -> Result<Bytes> {
    vm.runtime().reserve(NONCE + data.len() + TAG)?;
    let nonce: [u8; NONCE] = entropy(vm, NONCE)?.try_into().expect("as many as were asked for");
    let sealed = cipher("hash.encrypt", key)?.encrypt(&nonce.into(), payload(data.0, aad));
    let sealed = sealed.map_err(|_| vm.runtime().too_large())?;
    Ok([&nonce[..], &sealed].concat().into())
}

/// The bytes that `encrypt` sealed. Another key or `aad`, or any change to `sealed`, raises `crypto`.
///
/// ```ecko
/// import std.hash
/// let key = hash.key()
/// print(string(hash.decrypt(key, hash.encrypt(key, "pin"))))  # => pin
/// ```
#[native(module = "hash")]
fn decrypt(key: &[u8], sealed: &[u8], #[named] aad: Option<Data>) -> Result<Bytes> {
    let cipher = cipher("hash.decrypt", key)?;
    let open = |(nonce, rest): (&[u8; NONCE], _)| {
        cipher.decrypt(&(*nonce).into(), payload(rest, aad)).ok()
    };
    sealed.split_first_chunk().and_then(open).map(Bytes::from).ok_or_else(|| {
        Error::new("crypto", "hash.decrypt: the key or `aad` is wrong, or the data was changed")
    })
}
