//! Random choices that lean towards those on which code tends to fail.
//!
//! Each run has a temper of its own (how large its numbers and lists are, how many edge values it
//! has), since a mixture of such runs reaches more than any one distribution does. That is swarm
//! testing (Groce and others, ISSTA 2012). Only fixed-width numbers are drawn, so that a seed gives
//! the same run on every machine.

use fastrand::Rng;

/// The first runs are mostly made of edge values.
const EARLY_RUNS: u64 = 40;
/// How many of a run's numbers and texts can come again.
const REMEMBERED: usize = 32;

const AWKWARD_TEXTS: [&str; 20] = [
    "",
    " ",
    "\n",
    "\r\n",
    "\t",
    "\0",
    "0",
    "-1",
    "1e3",
    "null",
    "true",
    "\"",
    "'",
    "\\",
    "a,b",
    "{x}",
    "../a",
    "e\u{301}",
    "İß",
    "👩‍👧",
];
const AWKWARD_CHARACTERS: [char; 16] = [
    ' ', '\n', '\t', '\r', '\0', '"', '\\', 'é', 'ß', 'İ', '\u{301}', '\u{a0}', '\u{feff}', 'א',
    '字', '😀',
];

/// One random word, spent on several small decisions. Each takes the top of what is left of it, as in
/// Brackett-Rozinsky and Lemire, "Batched Ranged Random Integer Generation" (2024).
struct Dice(u64);

impl Dice {
    #[inline(always)]
    fn below(&mut self, bound: u64) -> u64 {
        let product = u128::from(self.0) * u128::from(bound);
        self.0 = product as u64;
        (product >> 64) as u64
    }

    /// True `share` times in 256.
    #[inline(always)]
    fn chance(&mut self, share: u8) -> bool {
        self.below(256) < share.into()
    }

    #[inline(always)]
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len() as u64) as usize]
    }
}

pub(crate) struct Sampler {
    rng: Rng,
    runs: u64,
    /// Of 256 values, how many are edge values.
    edge_share: u8,
    /// How many bits the run's numbers have.
    bits: u32,
    /// Whether a bounded number is spread over its whole range.
    is_spread: bool,
    longest: u64,
    /// How many more values may lie inside one of their own type.
    nodes_left: u64,
    /// The run's latest numbers, in a ring, and how many it has had.
    numbers: [i64; REMEMBERED],
    numbers_made: usize,
    texts: Vec<String>,
}

impl Sampler {
    pub fn new(seed: u64) -> Sampler {
        Sampler {
            rng: Rng::with_seed(seed),
            runs: 0,
            edge_share: 0,
            bits: 0,
            is_spread: false,
            longest: 0,
            nodes_left: 0,
            numbers: [0; REMEMBERED],
            numbers_made: 0,
            texts: Vec::new(),
        }
    }

    #[inline(always)]
    fn dice(&mut self) -> Dice {
        Dice(self.rng.u64(..))
    }

    pub(super) fn begin_run(&mut self) {
        let mut dice = self.dice();
        self.runs += 1;
        let edge_shares = if self.runs <= EARLY_RUNS { &[0, 0, 160, 160] } else { &[0, 0, 12, 64] };
        self.edge_share = dice.pick(edge_shares);
        self.bits = dice.pick(&[2, 2, 4, 4, 7, 10, 16, 32, 63]);
        self.is_spread = dice.chance(128);
        let longest = if dice.chance(8) { 60 } else { dice.pick(&[2, 4, 6, 10, 10, 16]) };
        self.longest = longest.min(self.runs);
        self.nodes_left = dice.below(3 * self.longest + 1);
        self.numbers_made = 0;
        self.texts.clear();
    }

    /// True `share` times in 256.
    pub fn chance(&mut self, share: u8) -> bool {
        self.dice().chance(share)
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        self.dice().pick(all)
    }

    #[inline]
    pub fn uniform(&mut self, low: i64, high: i64) -> i64 {
        self.rng.i64(low..=high)
    }

    pub fn wants_edge(&mut self) -> bool {
        self.chance(self.edge_share)
    }

    #[inline(always)]
    pub fn number(&mut self, low: i64, high: i64) -> i64 {
        let (origin, mut dice) = (low.max(0).min(high), self.dice());
        let value = if (EARLY_RUNS - 1..=EARLY_RUNS).contains(&self.runs) {
            // The last early runs make sure of the extremes.
            if self.runs == EARLY_RUNS { low } else { high }
        } else if dice.chance(self.edge_share) {
            let power = 1 << dice.pick(&[7, 8, 15, 16, 31, 32, 53]);
            let round = dice.pick(&[10, 100, 100, 1000]);
            let edge = dice.pick(&[origin, origin, low, high, power, -power, round]);
            edge.saturating_add(dice.pick(&[0, 0, 1, -1]))
        } else if dice.chance(40) && self.numbers_made > 0 {
            let earlier = dice.pick(&self.numbers[..self.numbers_made.min(REMEMBERED)]);
            let near = earlier.saturating_add(dice.pick(&[0, 0, 0, 0, 1, -1, 2, -3]));
            if dice.chance(32) { near.saturating_neg() } else { near }
        } else if self.is_spread && (low, high) != (i64::MIN, i64::MAX) {
            self.uniform(low, high)
        } else {
            let size = (self.rng.u64(..) >> (64 - self.bits)) as i64;
            // A processor would guess wrong at a branch on this.
            let is_negative = (high == origin) | (low < origin) & dice.chance(80);
            origin.saturating_add(std::hint::select_unpredictable(is_negative, -size, size))
        };
        let value = if (low..=high).contains(&value) { value } else { self.uniform(low, high) };
        self.numbers[self.numbers_made % REMEMBERED] = value;
        self.numbers_made += 1;
        value
    }

    /// The length of a list. Lists get shorter as a run gets larger, so nested ones stay small.
    #[inline]
    pub fn length(&mut self, min: usize, max: usize) -> usize {
        let (room, mut dice) = ((max - min) as u64, self.dice());
        if room <= 1000 && dice.chance(self.edge_share) {
            return dice.pick(&[min, max]);
        }
        let more = dice.below(room.min(self.longest) + 1);
        self.longest -= more / 8;
        min + more as usize
    }

    /// Whether a value inside one of its own type may have others inside it.
    pub fn may_grow(&mut self) -> bool {
        self.nodes_left = self.nodes_left.saturating_sub(1);
        self.nodes_left > 0
    }

    pub fn text(&mut self) -> String {
        if self.wants_edge() {
            return self.pick(&AWKWARD_TEXTS).to_owned();
        }
        if !self.texts.is_empty() && self.chance(48) {
            return self.texts[self.rng.u32(..self.texts.len() as u32) as usize].clone();
        }
        let longest = if self.chance(6) { 300 } else { self.longest };
        let length = self.rng.u64(..=longest);
        let text: String = (0..length).map(|_| self.character()).collect();
        if self.texts.len() < REMEMBERED {
            self.texts.push(text.clone());
        }
        text
    }

    fn character(&mut self) -> char {
        let bits = self.bits;
        match bits {
            _ if self.wants_edge() => self.pick(&AWKWARD_CHARACTERS),
            ..=2 => self.pick(&['a', 'b', 'A', ' ']),
            3..=4 => self.rng.alphanumeric(),
            63 if self.chance(64) => self.rng.char(..),
            _ => self.rng.char(' '..='~'),
        }
    }
}
