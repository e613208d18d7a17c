//! Hashes that are slow on purpose.

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Argon2, Params};
use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use blowfish::Blowfish;
use ecko_eval::{Data, Error, Native, Result, Vm, give_way, native};
use subtle::ConstantTimeEq;

use crate::random::entropy;

pub(super) static NATIVES: &[&Native] = &[&BCRYPT, &PASSWORD, &VERIFY];

const SALT: usize = 16;
/// The most KiB that Argon2 may fill over all its passes, since nothing can interrupt it. Each of
/// RFC 9106's recommendations is within this.
const MOST_WORK: u64 = 2 << 20;
/// bcrypt reads no more of a password.
const LONGEST_FOR_BCRYPT: usize = 72;
const BCRYPT_BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD.with_decode_allow_trailing_bits(true));

/// The `bcrypt` crate runs these rounds in one go, which at a high cost would outlast any deadline.
fn bcrypt_digest(text: &[u8], salt: &[u8], cost: u32) -> Result<Vec<u8>> {
    let key: Vec<u8> = text.iter().copied().chain([0]).take(LONGEST_FOR_BCRYPT).collect();
    let mut state = Blowfish::bc_init_state();
    state.salted_expand_key(salt, &key);
    for _ in 0..1_u64 << cost {
        give_way()?;
        state.bc_expand_key(&key);
        state.bc_expand_key(salt);
    }
    let words =
        b"OrpheanBeholderScryDoubt".as_chunks().0.iter().map(|word| u32::from_be_bytes(*word));
    let words: Vec<_> = words.collect();
    let blocks = words
        .as_chunks()
        .0
        .iter()
        .flat_map(|block| (0..64).fold(*block, |block, _| state.bc_encrypt(block)));
    Ok(blocks.flat_map(u32::to_be_bytes).take(23).collect())
}

/// The cost, salt and digest of a bcrypt hash.
fn bcrypt_parts(stored: &str) -> Option<(u32, Vec<u8>, Vec<u8>)> {
    let ["", "2a" | "2b" | "2y", cost, rest] = stored.splitn(4, '$').collect::<Vec<_>>()[..] else {
        return None;
    };
    let cost = cost.parse().ok().filter(|cost| (4..=31).contains(cost) && stored.len() == 60)?;
    let (salt, digest) = rest.split_at_checked(22)?;
    Some((cost, BCRYPT_BASE64.decode(salt).ok()?, BCRYPT_BASE64.decode(digest).ok()?))
}

/// A salted Argon2id hash of a password, as a PHC string to store. It takes 19 MiB and two passes.
///
/// ```ecko
/// import std.hash
/// print(hash.password("open sesame")[..31])  # => $argon2id$v=19$m=19456,t=2,p=1$
/// ```
#[native(module = "hash")]
fn password(vm: &mut Vm, text: Data) -> Result<String> {
    vm.runtime().reserve(Params::DEFAULT_M_COST as usize * 1024)?;
    let hashed = Argon2::default().hash_password_with_salt(text.0, &entropy(vm, SALT)?);
    let hashed = hashed.map_err(|error| Error::new("crypto", format!("hash.password: {error}")))?;
    Ok(hashed.to_string())
}

/// A salted bcrypt hash, for a system that asks for one. `cost` is from 4 to 31, by default 10, and
/// each step doubles the time. A password of more than 72 bytes raises `crypto`.
///
/// ```ecko
/// import std.hash
/// print(hash.bcrypt("open sesame", cost: 4)[..7])  # => $2b$04$
/// ```
#[native(module = "hash")]
fn bcrypt(vm: &mut Vm, text: Data, #[named] cost: Option<i64>) -> Result<String> {
    let cost = match cost.unwrap_or(10) {
        cost @ 4..=31 => cost as u32,
        cost => {
            return Err(Error::bug(format!("hash.bcrypt: the cost must be 4 to 31, got {cost}")));
        }
    };
    if text.len() > LONGEST_FOR_BCRYPT {
        let message = format!("hash.bcrypt: it would ignore all past 72 bytes, got {}", text.len());
        return Err(Error::new("crypto", message).hint("hash.password takes any length"));
    }
    let salt = entropy(vm, SALT)?;
    let [salt, digest] =
        [&salt, &bcrypt_digest(text.0, &salt, cost)?].map(|part| BCRYPT_BASE64.encode(part));
    Ok(format!("$2b${cost:02}${salt}{digest}"))
}

/// Whether `stored` is a hash of this password, by Argon2 or by bcrypt (`$2a$`, `$2b$` or `$2y$`). A
/// malformed hash gives `false`. As wherever bcrypt is used, its hashes are of the first 72 bytes. An
/// Argon2 hash raises `limit` if it needs more than the allocation limit, or 2 GiB over all passes.
///
/// ```ecko
/// import std.hash
/// let stored = hash.bcrypt("open sesame", cost: 4)
/// print(hash.verify("open sesame", stored), hash.verify("open barley", stored))  # => true false
/// ```
#[native(module = "hash")]
fn verify(vm: &mut Vm, text: Data, stored: &str) -> Result<bool> {
    if let Some((cost, salt, digest)) = bcrypt_parts(stored) {
        return Ok(bcrypt_digest(text.0, &salt, cost)?.ct_eq(&digest).into());
    }
    let Ok(stored) = PasswordHash::new(stored) else { return Ok(false) };
    let Ok(params) = Params::try_from(&stored) else { return Ok(false) };
    vm.runtime().reserve((params.m_cost() as usize).saturating_mul(1024))?;
    if u64::from(params.m_cost()) * u64::from(params.t_cost()) > MOST_WORK {
        let error =
            Error::new("limit", "hash.verify: the hash needs more than 2 GiB over all passes");
        return Err(error.with("limit", MOST_WORK as i64 * 1024));
    }
    Ok(Argon2::default().verify_password(text.0, &stored).is_ok())
}
